"""The one kind of error that users are shown. Any other exception is a bug of ours."""


class UserError(ValueError):
    """Something that the user can correct. Its text gives the cause and the remedy.

    It is a ValueError so that pydantic's validators can raise it, and because programs that use
    the SDK catch that. Our own code catches UserError, so that a bug is never shown as advice.
    """
