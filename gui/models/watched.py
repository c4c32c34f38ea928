"""A value that tells its viewers when it is replaced."""

from typing import Generic, TypeVar

from PySide6.QtCore import QObject, Signal

T = TypeVar("T")


class Watched(QObject, Generic[T]):
    changed = Signal()

    def __init__(self, value: T, parent: QObject) -> None:
        super().__init__(parent)
        self.value = value

    def set(self, value: T) -> None:
        if value is not self.value:
            self.value = value
            self.changed.emit()
