"""The one error that users are meant to see."""


class InputError(ValueError):
    """Something that the user can mend. The message says where and how; no traceback is shown."""
