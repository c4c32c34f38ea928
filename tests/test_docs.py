"""Runs the manual's examples: its `python` blocks, and the `$ tiepoint` lines of its consoles."""

import re
import shlex
from pathlib import Path

import pytest
import tifffile

from tiepoint.cli import main
from tiepoint.resources.examples import EXAMPLES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    return re.findall(r"^```(python|console)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples(page)], ids=lambda page: page.name
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scene, names = EXAMPLES["stars"].draw(), {}
    tifffile.imwrite("round1.tif", scene.a)
    tifffile.imwrite("round2.tif", scene.b)
    for language, text in examples(page):
        if language == "python":
            exec(compile(text, page.name, "exec"), names)
        for line in re.findall(r"^\$ tiepoint (.*)", text, re.M):
            assert main(shlex.split(line, comments=True)) == 0, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
