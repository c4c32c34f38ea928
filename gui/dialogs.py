"""Questions for the user. None of them blocks: each calls back with its answer."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QMessageBox,
    QPlainTextEdit,
    QPushButton,
    QTextEdit,
    QVBoxLayout,
    QWidget,
)

from tiepoint.gui.widgets import arrange, label
from tiepoint.gui.workspace import Workspace


def present(dialog: QDialog) -> None:
    """Show a dialog over its window, and free it once it is closed."""
    dialog.finished.connect(dialog.deleteLater)
    dialog.open()


def bring_forward(dialog: QDialog) -> None:
    """Show one that is kept while it is closed."""
    dialog.show()
    dialog.raise_()
    dialog.activateWindow()


def show_page(parent: QWidget, title: str, page: QTextEdit | QPlainTextEdit, height: int) -> None:
    dialog = QDialog(parent)
    dialog.setWindowTitle(title)
    page.document().setDocumentMargin(14)
    arrange(QVBoxLayout(dialog), page)
    dialog.resize(820, height)
    present(dialog)


def button_row(dialog: QDialog, go: str) -> tuple[QDialogButtonBox, QPushButton]:
    """Cancel, and a default button of that name which accepts the dialog."""
    box = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
    button = box.addButton(go, QDialogButtonBox.ButtonRole.AcceptRole)
    button.setDefault(True)
    box.accepted.connect(dialog.accept)
    box.rejected.connect(dialog.reject)
    return box, button


def ask(
    parent: QWidget,
    question: str,
    answers: Mapping[str, Callable[[], object]],
    refusal: str = "Cancel",
) -> None:
    """The first answer is the default. `refusal` names the button that does nothing."""
    box = QMessageBox(QMessageBox.Icon.Question, "Tiepoint", question, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    roles = (QMessageBox.ButtonRole.AcceptRole, QMessageBox.ButtonRole.DestructiveRole)
    buttons = [box.addButton(text, roles[min(n, 1)]) for n, text in enumerate(answers)]
    box.addButton(refusal, QMessageBox.ButtonRole.RejectRole)
    box.setDefaultButton(buttons[0])
    for button, answer in zip(buttons, answers.values(), strict=True):
        button.clicked.connect(lambda _=False, call=answer: call())
    present(box)


def choose_files(
    workspace: Workspace,
    title: str,
    kinds: Mapping[str, Sequence[str]],
    then: Callable[[list[Path]], object],
    *,
    several: bool = False,
) -> None:
    """`kinds` gives each filter's name and patterns."""
    dialog = _file_dialog(workspace, title, {**kinds, "All files": ["*"]}, then)
    modes = QFileDialog.FileMode
    dialog.setFileMode(modes.ExistingFiles if several else modes.ExistingFile)
    present(dialog)


def choose_destination(
    workspace: Workspace, title: str, kind: str, suggested: Path, then: Callable[[Path], object]
) -> None:
    kinds = {kind: [f"*{suggested.suffix}"]}
    dialog = _file_dialog(workspace, title, kinds, lambda paths: then(paths[0]))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suggested.suffix)
    dialog.selectFile(str(suggested))
    present(dialog)


def _file_dialog(
    workspace: Workspace,
    title: str,
    kinds: Mapping[str, Sequence[str]],
    then: Callable[[list[Path]], object],
) -> QFileDialog:
    dialog = QFileDialog(workspace.window, title, str(workspace.settings.value("folder", "")))
    dialog.setNameFilters([f"{name} ({' '.join(patterns)})" for name, patterns in kinds.items()])
    dialog.setOption(QFileDialog.Option.HideNameFilterDetails)

    def answer(names: list[str]) -> None:
        workspace.settings.setValue("folder", str(Path(names[0]).parent))
        then([Path(name) for name in names])

    dialog.filesSelected.connect(answer)
    return dialog


class ColumnChooser(QDialog):
    """For a table whose header does not say which columns hold the positions."""

    def __init__(
        self,
        parent: QWidget,
        path: Path,
        names: Sequence[str],
        then: Callable[[tuple[str, ...]], object],
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Choose columns")
        form = QFormLayout(self)
        form.addRow(label(f"Which columns of {path.name} hold the positions?"))
        self.across, self.down = QComboBox(), QComboBox()
        buttons, self.go = button_row(self, "OK")
        for index, (text, box) in enumerate((("x, across", self.across), ("y, down", self.down))):
            box.addItems(names)
            box.setCurrentIndex(index)
            box.currentIndexChanged.connect(self._check)
            form.addRow(text, box)
        self.deep = QComboBox()
        self.deep.addItems(["None: match in 2-D", *names])
        self.deep.currentIndexChanged.connect(self._check)
        if len(names) > 2:
            form.addRow("z", self.deep)
        form.addRow(buttons)
        self.accepted.connect(lambda: then(self.columns))

    @property
    def columns(self) -> tuple[str, ...]:
        boxes = self.across, self.down, *[self.deep] * bool(self.deep.currentIndex())
        return tuple(box.currentText() for box in boxes)

    def _check(self) -> None:
        self.go.setEnabled(len(set(self.columns)) == len(self.columns))
