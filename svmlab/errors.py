"""The one error that means "the input is wrong", as opposed to "svmlab is wrong"."""


class InputError(ValueError):
    """Bad data or settings. The message names the cause and, where there is one, the remedy."""
