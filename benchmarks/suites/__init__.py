"""Every suite, by the name that the command line takes, in the order of the report."""

from benchmarks.suites import commands, fits, models, reducers, scale, tuning, twin

SUITES = fits.SUITES | tuning.SUITES | twin.SUITES | reducers.SUITES | scale.SUITES
SUITES |= commands.SUITES | models.SUITES
