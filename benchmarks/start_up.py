"""How long the empty window takes to appear, beside a bare PySide6 and pyqtgraph window.

    xvfb-run python benchmarks/start_up.py

Each is a fresh process, timed from its launch until the window has first been painted.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time

RUNS = 7
ALLOWED_RATIO = 1.5
LEAVE_ONCE_PAINTED = """
import os
from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtWidgets import QApplication

class Watcher(QObject):
    def eventFilter(self, watched, event):
        if event.type() == QEvent.Type.Paint:
            QTimer.singleShot(0, lambda: os._exit(0))
        return False

def watch_and_run(*_, run=QApplication.exec):
    watcher = Watcher()
    next(w for w in QApplication.topLevelWidgets() if w.isVisible()).installEventFilter(watcher)
    run()

QApplication.exec = watch_and_run
"""
PROGRAMS = {
    "bare": """
import pyqtgraph
from PySide6.QtWidgets import QMainWindow
application, window = QApplication([]), QMainWindow()
window.setCentralWidget(pyqtgraph.PlotWidget())
window.setContentsMargins(1, 1, 1, 1)  # so that the window itself has something to paint
window.show()
application.exec()
""",
    "tiepoint": "from tiepoint.cli import main; main([])",
}


def seconds(program, home):
    begun = time.perf_counter()
    command = [sys.executable, "-P", "-c", LEAVE_ONCE_PAINTED + program]
    subprocess.run(command, env=os.environ | {"XDG_DATA_HOME": home}, check=True)
    return time.perf_counter() - begun


def main():
    with tempfile.TemporaryDirectory() as home:
        runs = [[seconds(program, home) for program in PROGRAMS.values()] for _ in range(RUNS)]
    bare, ours = map(statistics.median, zip(*runs, strict=True))
    print(f"bare {bare:.3f} s, tiepoint {ours:.3f} s: {ours / bare:.2f} times as long")
    return int(ours > ALLOWED_RATIO * bare)


if __name__ == "__main__":
    sys.exit(main())
