"""The one error that is the user's to fix."""


class InputError(ValueError):
    """A file, array or setting cannot be used. The message is one line: the value, what is wrong and what to do."""
