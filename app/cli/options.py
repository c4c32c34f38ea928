"""What the commands that match have in common."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from tiepoint.algorithms.choices import Detector, Method, Model
from tiepoint.algorithms.progress import Progress, silent

if TYPE_CHECKING:
    from tiepoint.algorithms.options import Options


def add_match_options(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("matching")
    for name, choices in (("method", Method), ("model", Model), ("detector", Detector)):
        words = [str(choice) for choice in choices]
        group.add_argument(
            f"--{name}", metavar="NAME", choices=words, default="auto", help=", ".join(words)
        )
    group.add_argument("--keypoints", metavar="N", type=int, help="the most to detect per image")
    return group


def options_from(arguments: argparse.Namespace) -> "Options":
    from tiepoint.arguments import as_options

    return as_options(arguments.method, arguments.model, arguments.detector, arguments.keypoints)


@contextmanager
def stage_line() -> Iterator[Progress]:
    """Names the stage on a terminal's standard error, and clears the line afterwards."""
    if not sys.stderr.isatty():
        yield silent
        return
    from tqdm import tqdm

    with tqdm(bar_format="{desc}", leave=False) as line:
        yield line.set_description_str
