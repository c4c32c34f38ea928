"""The strip under the toolbar: whether to trust the map, why, and what to do next."""

import math

from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from tiepoint.algorithms.choices import Verdict
from tiepoint.gui.panels import wording
from tiepoint.gui.theme import icon
from tiepoint.gui.widgets import ElidedLabel, Refresher, arrange, label, tool_button
from tiepoint.gui.workspace import Workspace

_PAIRS_TO_GUIDE = 3


class VerdictStrip(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._expected_error = workspace, math.nan
        self._badge, self.word = label(), label()
        self.summary, self.reason = ElidedLabel(), ElidedLabel("muted")
        self.offers = {
            name: tool_button(workspace.actions[name], with_text=True, style="offer")
            for name in (
                *("previous_rival", "next_rival", "choose_rival"),
                *("select_suspects", "tool_add", "match_guided"),
            )
        }
        lines = arrange(QVBoxLayout(), None, self.summary, self.reason, None, gap=1)
        row = arrange(
            QHBoxLayout(self), self._badge, self.word, lines, *self.offers.values(), gap=8
        )
        row.setContentsMargins(12, 0, 8, 0)
        row.setStretch(2, 1)
        self.setFixedHeight(2 * self.fontMetrics().height() + 14)
        changes = (workspace.document, workspace.jobs, workspace.theme)
        Refresher(self, self._refresh, *(model.changed for model in changes))

    def _refresh(self) -> None:
        document, theme = self._workspace.document, self._workspace.theme.value
        project, result = document.project, document.project.result
        matching = self._workspace.jobs.is_running("match")
        if result and not matching:
            colours = {Verdict.RELIABLE: theme.good, Verdict.NO_MATCH: theme.bad}
            colour = colours.get(result.verdict, theme.doubtful)
            self._show_word(wording.VERDICTS[result.verdict], result.verdict, colour)
            which = f"Map {project.rival + 1} of {len(result.rivals) + 1}:  " * bool(result.rivals)
            if not document.previewing:  # it would slow each step of a drag
                self._expected_error = project.expected_error
            summary = which + wording.summary(result, document.measures.unit, self._expected_error)
            summary += wording.found_besides(project)
            failed = result.verdict == Verdict.NO_MATCH
            lines = wording.untried_planes(project) if failed else summary, result.reason
        elif matching:
            self._show_word("Matching", "waiting", theme.muted)
            lines = "", "Looking for the pairs and the map. Esc cancels."
        elif project.a and project.b:
            self._show_word("Not matched", "waiting", theme.muted)
            lines = "", "Press Match, or add pairs by hand."
        else:
            self._show_word("Waiting", "waiting", theme.muted)
            lines = "", f"Open {'B' if project.a else 'A'}, and matching starts by itself."
        self.summary.show_text(lines[0] or lines[1], lines=1 if lines[0] else 2)
        self.reason.show_text(lines[1])
        self.reason.setVisible(bool(lines[0]))
        offered = set() if matching else self._offered()
        for name, button in self.offers.items():
            button.setVisible(name in offered)

    def _show_word(self, word: str, icon_name: str, colour: str) -> None:
        style = f"color: {colour}; font-size: 12pt; font-weight: bold; padding-right: 8px"
        if (word, style) != (self.word.text(), self.word.styleSheet()):
            self.word.setText(word)
            self.word.setStyleSheet(style)
            self._badge.setPixmap(icon(icon_name, colour).pixmap(24))

    def _offered(self) -> set[str]:
        project = self._workspace.document.project
        if not (project.a and project.b):
            return set()
        result, pairs = project.result, project.pairs
        if result and result.rivals:
            return {"previous_rival", "next_rival", "choose_rival"}
        offered = {"select_suspects"} if len(project.suspects) else set()
        proven = project.found is not None and project.found.verdict == Verdict.RELIABLE
        if not proven:
            guides = pairs.guides.sum() >= _PAIRS_TO_GUIDE
            offered.add("match_guided" if guides else "tool_add")
        return offered
