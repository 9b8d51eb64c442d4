"""Records to tables, tests, figures and HTML. Nothing here fits a model."""
