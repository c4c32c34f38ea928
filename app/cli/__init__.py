"""The `tiepoint` command. Its modules import numerical libraries only inside their `run`."""

import argparse
import atexit
import gc
import sys
import traceback
from collections.abc import Sequence
from contextlib import redirect_stderr, redirect_stdout
from importlib import import_module
from pathlib import Path
from typing import TextIO, cast

from tiepoint.algorithms.errors import InputError
from tiepoint.cli.options import BAD_INPUT
from tiepoint.cli.streams import Forgiving

_COMMANDS = ("match", "georeference", "batch", "stabilize", "apply", "analysis")
"""Modules here, each with a `register`. The window starts without them."""
_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Status 1 is a verdict, so no failure may end with it."""
    output, errors = Forgiving(sys.stdout), Forgiving(sys.stderr)
    with redirect_stdout(cast(TextIO, output)), redirect_stderr(cast(TextIO, errors)):
        try:
            status = _run(list(sys.argv[1:] if arguments is None else arguments))
        except InputError as error:
            print(f"tiepoint: {error}", file=sys.stderr)
            status = BAD_INPUT
        except KeyboardInterrupt:
            status = _INTERRUPTED
        except Exception:
            traceback.print_exc()
            status = BAD_INPUT
        output.flush()
        if output.failure:
            cause = output.failure.strerror
            print(f"tiepoint: Cannot write to standard output: {cause}.", file=sys.stderr)
        errors.flush()
    return BAD_INPUT if output.failure else status


def _run(words: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="tiepoint",
        usage="%(prog)s [A B | FILE.tiepoint]\n       %(prog)s COMMAND ...",
        description="Find which point is which in two images or point tables, and the map between "
        "them. With no command, open the window.",
        epilog="Exit status: 0 for a reliable match, 1 for any other verdict, 2 for an error.",
    )
    if not words or _is_file_name(words[0]):
        return _open_window(parser, words)
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    parser.set_defaults(run=_print_version)  # a command sets its own
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", prog="tiepoint")
    for name in _COMMANDS:
        import_module(f"tiepoint.cli.{name}").register(commands)
    chosen = parser.parse_args(words)
    atexit.register(gc.freeze)  # or leaving walks every loaded library, for a tenth of a match
    return int(chosen.run(chosen))


def _print_version(_: argparse.Namespace) -> int:
    from importlib.metadata import version

    print(f"Tiepoint {version('tiepoint')}")
    return 0


def _is_file_name(word: str) -> bool:
    """A word with no suffix is taken for a command, so that a mistyped one opens no window."""
    return not word.startswith("-") and (bool(Path(word).suffix) or Path(word).name != word)


def _open_window(parser: argparse.ArgumentParser, words: list[str]) -> int:
    if len(words) > 2 or any(word.startswith("-") for word in words):
        parser.error(
            "the window takes up to two files and no options; did you mean `tiepoint match`?"
        )
    gc.disable()  # loading makes many objects and no garbage
    from tiepoint.gui.application import run

    gc.freeze()
    gc.enable()
    return run([Path(word) for word in words])
