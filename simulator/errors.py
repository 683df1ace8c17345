"""The one root exception."""


class TwinError(Exception):
    """Bad input. The message names the file, the line or key, and the fix."""
