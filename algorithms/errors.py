"""The ways in which a job can stop without a result."""


class InputError(ValueError):
    """Input that cannot be used. The message names the file, if there is one, and the cause."""


class FitError(InputError):
    """Pairs that do not determine a map of the model asked for."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the job that called it."""
