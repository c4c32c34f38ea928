"""Starting the window."""

import gc
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from PySide6.QtCore import QStandardPaths, QTimer
from PySide6.QtWidgets import QApplication

from tiepoint.algorithms.progress import Progress
from tiepoint.gui.window import MainWindow

# The interface thread waits this long for a busy job each time that it needs the interpreter
# back, which is hundreds of times in a frame. Python's own 5 ms would make it stutter.
_SWITCH_SECONDS = 0.0002
_FIRST_PAINT_MS = 100  # by when the empty window is on screen
_NEEDED_SOON = (
    "tiepoint.formats.sources",
    "tiepoint.display.pyramid",
    "tiepoint.project.running",
    "tiepoint.vision.snapping",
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
    window = MainWindow(home)
    window.show()
    QTimer.singleShot(0, window, window.recovery.offer)
    QTimer.singleShot(_FIRST_PAINT_MS, window, window.docks.plots.build_current)
    QTimer.singleShot(
        _FIRST_PAINT_MS, window, lambda: window.workspace.jobs.run("warm", _warm_up, _settle)
    )
    return window


def _warm_up(progress: Progress) -> None:
    """Load what the first result needs while the user is still choosing files."""
    for name in _NEEDED_SOON:
        progress("")
        import_module(name)
    from threadpoolctl import threadpool_limits

    # Waking a second BLAS thread costs more than a refit, and it spins while a frame waits.
    threadpool_limits(1, "blas")


def _settle(_: None) -> None:
    gc.freeze()  # or each full collection would walk every loaded library, for a visible pause
