"""The `tiepoint` command. Its modules import numerical libraries only inside their `run`."""

import argparse
import sys
from collections.abc import Sequence

from tiepoint.algorithms.errors import InputError


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="tiepoint")
    parser.add_subparsers(title="commands", required=True)
    chosen = parser.parse_args(arguments)
    try:
        return int(chosen.run(chosen))
    except InputError as error:
        print(f"tiepoint: {error}", file=sys.stderr)
        return 2
