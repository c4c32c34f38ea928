from dataclasses import replace

from frames import save_frames
from PySide6.QtWidgets import QPlainTextEdit

from tiepoint.algorithms.result import Attempt


def test_what_was_tried_is_listed_as_plain_text(app, tmp_path):
    reference, (frame,) = save_frames(tmp_path, 1)
    app.open(frame, reference)
    found = replace(app.project.found, attempts=(Attempt("<b>Spots</b>", "too few"),))
    app.begin(replace(app.project, found=found))
    app.choose("attempts")
    lines = app.dialog.findChild(QPlainTextEdit).toPlainText().splitlines()
    assert lines == ["<b>Spots</b>: too few", f"reliable: {found.reason}"]
