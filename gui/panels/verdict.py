"""The strip over the images: whether to trust the map, how far, why, and what to do next."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QHBoxLayout, QLabel, QSizePolicy, QVBoxLayout, QWidget

from tiepoint.algorithms.choices import Verdict
from tiepoint.display.lengths import coarser_pixel
from tiepoint.gui import wording
from tiepoint.gui.theme import icon
from tiepoint.gui.widgets import Refresher, arrange, label, styled, tipped, tool_button
from tiepoint.gui.workspace import Workspace
from tiepoint.project.state import Project

_PAIRS_TO_GUIDE = 3
_VISIBLE_ERROR = 2  # pixels of the coarser image, from which an overlay is plainly doubled
_ABOUT_ERROR = (
    "How far the map is likely to be off: the root mean square over the overlap.\n"
    "It turns amber at two pixels of the coarser image. Press E to see where it is largest."
)


class VerdictStrip(QFrame):
    """It grows as tall as its reason needs, which is never cut off."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._badge, self.word = label(), label()
        self.error, self.error_caption = label(), label(style="muted")
        self._error_box = tipped(QWidget(), _ABOUT_ERROR)
        arrange(QVBoxLayout(self._error_box), None, self.error, self.error_caption, None, gap=0)
        self._error_box.setContentsMargins(0, 0, 8, 0)
        self.reason, self.summary = label(wrap=True), label(style="muted", wrap=True)
        for part in (self, self.reason, self.summary):
            part.setMinimumWidth(1)  # or it would widen the window
        self.offers = {
            name: tool_button(
                workspace.actions[name], with_text=name != "previous_rival", style="offer"
            )
            for name in (
                *("previous_rival", "next_rival", "choose_rival"),
                *("select_suspects", "tool_add", "match_guided", "georeference", "import_pairs"),
            )
        }
        lines = arrange(QVBoxLayout(), self.reason, self.summary, gap=0)
        lines.setAlignment(Qt.AlignmentFlag.AlignVCenter)
        row = arrange(QHBoxLayout(styled(self, "strip")), self._badge, self.word, gap=8)
        arrange(row, self._error_box, lines, *self.offers.values(), gap=8)
        for button in self.offers.values():
            button.hide()  # all at once, they would take width from the panels
        row.setContentsMargins(10, 2, 8, 2)
        row.setStretch(3, 1)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Minimum)
        workspace.document.replaced.connect(self._error_box.hide)
        changes = workspace.document.settled, workspace.jobs.changed, workspace.theme.changed
        Refresher(self, self._refresh, *changes)

    def _refresh(self) -> None:
        document, theme = self._workspace.document, self._workspace.theme.value
        project, result = document.project, document.project.result
        if document.previewing:  # other words could move the images under the pointer
            return
        matching, summary = self._workspace.jobs.is_running("match"), ""
        if result and not matching:
            colour = theme.of_verdict(result.verdict)
            self._show_word(wording.VERDICTS[result.verdict], result.verdict, colour)
            reason, summary = result.reason, wording.summary(project, document.measures.unit)
        elif matching:
            self._show_word("Matching", "waiting", theme.muted)
            reason = "Looking for the pairs and the map. Esc cancels."
        elif project.is_on_ground:
            self._show_word("Not placed", "waiting", theme.muted)
            reason = "Click points in A whose coordinates you know, spread over the whole image."
        elif project.a and project.b:
            self._show_word("Not matched", "waiting", theme.muted)
            reason = "Press Match, or add pairs by hand."
        else:
            self._show_word("Waiting", "waiting", theme.muted)
            reason = f"Open {'B' if project.a else 'A'}, and matching starts by itself."
        if matching or document.measures.knows_error:  # or else its job is about to end
            self._show_error(None if matching else project)
        # While pairs are edited it does not shrink, so that the images keep still.
        least = 2 * self.fontMetrics().height() + 12
        self.setMinimumHeight(max(least, self.height() * project.edited))
        self.reason.setText(reason)
        self.summary.setText(summary)
        self.summary.setVisible(bool(summary))
        offered = set() if matching else self._offered()
        for name, button in self.offers.items():
            button.setVisible(name in offered)

    def _show_word(self, word: str, icon_name: str, colour: str) -> None:
        if _headline(self.word, word, colour):
            self._badge.setPixmap(icon(icon_name, colour).pixmap(24))

    def _show_error(self, project: Project | None) -> None:
        words = project and wording.expected_error(project, self._workspace.document.measures.unit)
        self._error_box.setVisible(bool(words))
        if project and words:
            theme, pixel = self._workspace.theme.value, coarser_pixel(project)
            is_visible = pixel is not None and project.expected_error >= _VISIBLE_ERROR * pixel[0]
            _headline(self.error, words[0], theme.doubtful if is_visible else theme.text)
            self.error_caption.setText(words[1])

    def _offered(self) -> set[str]:
        project = self._workspace.document.project
        if not (project.a and project.b):
            return {"georeference"} if project.a and project.a.image else set()
        result, pairs = project.result, project.pairs
        if result and result.rivals:
            return {"previous_rival", "next_rival", "choose_rival"}
        offered = {"select_suspects"} if len(project.suspects) else set()
        if project.is_on_ground:
            return offered | {"tool_add", "import_pairs"}
        proven = project.found is not None and project.found.verdict == Verdict.RELIABLE
        if not proven:
            guides = pairs.guides.sum() >= _PAIRS_TO_GUIDE
            offered.add("match_guided" if guides else "tool_add")
        return offered


def _headline(shown: QLabel, text: str, colour: str) -> bool:
    """Whether anything changed. A style sheet is slow to set."""
    style = f"color: {colour}; font-size: 12pt; font-weight: bold; padding-right: 6px"
    is_new = (text, style) != (shown.text(), shown.styleSheet())
    shown.setText(text)
    shown.setIndent(0)
    if style != shown.styleSheet():
        shown.setStyleSheet(style)
    return is_new
