"""What the commands have in common."""

import argparse
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from tiepoint.algorithms.choices import Detector, Method, Model
from tiepoint.algorithms.progress import Progress, silent
from tiepoint.formats.warping.framing import CHOICES, Framing

if TYPE_CHECKING:
    from tiepoint.algorithms.options import Options


BAD_INPUT = 2
"""The exit status, which is also argparse's."""
DOUBTFUL_HINT = "--doubtful writes it anyway."


def add_command(
    commands: "argparse._SubParsersAction[Any]",
    name: str,
    run: Callable[[argparse.Namespace], int],
    about: str,
    details: str = "",
) -> argparse.ArgumentParser:
    description = f"{about[0].upper()}{about[1:]}. {details}".rstrip()
    parser: argparse.ArgumentParser = commands.add_parser(name, help=about, description=description)
    parser.set_defaults(run=run)
    return parser


def add_match_options(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("matching")
    for name, choices in (("method", Method), ("model", Model), ("detector", Detector)):
        words = [str(choice) for choice in choices]
        group.add_argument(
            f"--{name}", metavar="NAME", choices=words, default="auto", help=", ".join(words)
        )
    group.add_argument("--keypoints", metavar="N", type=int, help="the most to detect per image")
    about = "of an elastic map, from 0.1 to 10 times what the pairs call for (default: 1)"
    group.add_argument("--stiffness", metavar="FACTOR", type=float, default=1.0, help=about)
    group.add_argument(
        "--no-mirror", dest="mirror", action="store_false", help="rule out mirror images"
    )
    return group


def add_framing_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("warped images")
    for name, about in (("extent", "what they cover"), ("resolution", "whose pixel size")):
        words = CHOICES[name]
        text = f"{about}: {words[0]} (the default), {', '.join(words[1:])}"
        group.add_argument(f"--{name}", metavar="OF", choices=words, default=words[0], help=text)


def framing_from(arguments: argparse.Namespace) -> Framing:
    return Framing(arguments.extent, arguments.resolution)


def options_from(arguments: argparse.Namespace) -> "Options":
    from tiepoint.arguments import as_options

    choices = arguments.method, arguments.model, arguments.detector, arguments.keypoints
    return as_options(*choices, arguments.mirror, stiffness=arguments.stiffness)


@contextmanager
def stage_line() -> Iterator[Progress]:
    """Names the stage on a terminal's standard error, and clears the line afterwards."""
    if not sys.stderr.isatty():
        yield silent
        return
    from tqdm import tqdm

    with tqdm(bar_format="{desc}", leave=False) as line:
        yield line.set_description_str
