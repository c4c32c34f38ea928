"""Starting the window."""

import gc
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from PySide6.QtCore import QStandardPaths, QTimer
from PySide6.QtWidgets import QApplication
from threadpoolctl import threadpool_limits

from tiepoint.algorithms.progress import Progress
from tiepoint.gui.window import MainWindow

# The interface thread waits this long for a busy job each time that it needs the interpreter
# back, which is hundreds of times in a frame. Python's own 5 ms would make it stutter.
_SWITCH_SECONDS = 0.0002
_PAUSE_MS = 100  # by when the window has been placed and painted
_NEEDED_SOON = (
    "tiepoint.formats.sources",
    "tiepoint.display.rendering",
    "tiepoint.project.running",
    "tiepoint.vision.matching",
    "tiepoint.vision.snapping",
    "tiepoint.project.storage",
    "tiepoint.vision.tabulated",
    "tiepoint.algorithms.review.amending",
    "scipy.spatial",
)


def run(paths: Sequence[Path]) -> int:
    """Open the window on nothing, on one or two inputs, or on a project, until it is closed."""
    application = QApplication(["tiepoint"])
    application.setApplicationName("Tiepoint")
    home = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.AppDataLocation)
    window = start(Path(home))
    sys.excepthook = lambda _kind, error, _trace: window.workspace.notices.report(error)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # or Ctrl+C would count as an unexpected error
    window.opening.open_paths(paths)
    return application.exec()


def start(home: Path) -> MainWindow:
    """Show an empty window in a running application, and get ready for work behind it."""
    QApplication.setStyle("Fusion")
    sys.setswitchinterval(_SWITCH_SECONDS)
    threadpool_limits(1, "blas")  # waking a second thread takes longer than a refit
    window = MainWindow(home)
    window.show()
    QTimer.singleShot(_PAUSE_MS, window, window.recovery.offer)
    QTimer.singleShot(_PAUSE_MS, window, lambda: _get_ready(window))
    return window


def _get_ready(window: MainWindow) -> None:
    """Do what the first result and the first edit would wait for, while nothing else runs."""
    if not window.workspace.jobs.idle:
        QTimer.singleShot(_PAUSE_MS, window, lambda: _get_ready(window))
        return
    window.docks.plots.build_current()
    # Unless they are frozen, each full collection walks every loaded library, for a visible pause.
    window.workspace.jobs.run("load libraries", _load_libraries, lambda _: gc.freeze())


def _load_libraries(progress: Progress) -> None:
    for name in _NEEDED_SOON:
        progress("")
        import_module(name)
