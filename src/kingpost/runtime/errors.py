"""The error that a user can put right."""


class InputError(ValueError):
    """A fault in the data or the settings. The message names the cause and the remedy."""
