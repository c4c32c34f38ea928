"""Messages for the user."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from PySide6.QtCore import QObject, Signal

from tiepoint.algorithms.errors import InputError


class Notices(QObject):
    told = Signal(str)
    """Good news, shown briefly."""
    warned = Signal(str)
    """A problem, shown until it is dismissed or out of date."""
    withdrawn = Signal()

    def tell(self, text: str) -> None:
        self.told.emit(text)

    def warn(self, text: str) -> None:
        self.warned.emit(text)

    def withdraw(self) -> None:
        """Before an attempt whose own outcome must not be mistaken for the last one's."""
        self.withdrawn.emit()

    def report(self, error: BaseException) -> None:
        if isinstance(error, InputError):
            self.warn(str(error))
        elif isinstance(error, OSError) and error.filename:
            self.warn(f"{error.filename} cannot be used: {error.strerror}.")
        else:
            logging.getLogger("tiepoint").error("Unexpected error", exc_info=error)
            self.warn(
                f"Something unexpected went wrong ({type(error).__name__}: {error}). "
                "Your work is still here: you can save it and carry on."
            )

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """For work on the interface thread that may refuse what the user gave."""
        try:
            yield
        except InputError as error:
            self.report(error)
