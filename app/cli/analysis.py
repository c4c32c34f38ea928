"""`tiepoint regress`, `tiepoint denoise` and `tiepoint embed`."""

import argparse
import sys
from collections.abc import Callable
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tiepoint.algorithms.progress import Progress
from tiepoint.analysis.choices import Denoiser, Embedder, Regressor
from tiepoint.cli.options import add_command, stage_line
from tiepoint.formats.atomic import check_destinations

if TYPE_CHECKING:
    from tiepoint.analysis.report import AnalysisReport
    from tiepoint.formats.tables.numeric import NumericTable

Analyse = Callable[[list["NumericTable"], argparse.Namespace, Progress], "AnalysisReport"]


def register(commands: "argparse._SubParsersAction[Any]") -> None:
    about = "find which row of A each row of Y came from, and the linear map between them"
    tables = {"A": "the known table", "Y": "A's rows, shuffled and mapped"}
    add = _add_analysis(commands, "regress", about, tables, Regressor, _regress).add_argument
    add("--shift", action="store_true", help="allow a constant to be added to each column of Y")

    about = "remove the noise from a wide table of low rank"
    tables = {"Y": "the noisy table, of three columns or more"}
    add = _add_analysis(commands, "denoise", about, tables, Denoiser, _denoise).add_argument
    add("--sigma", type=float, help="the noise's standard deviation (default: estimate it)")

    about = "place the rows of two tables in one space, by what the tables have in common"
    tables = {"X": "a table", "Y": "a table with the same columns, and any number of rows"}
    add = _add_analysis(commands, "embed", about, tables, Embedder, _embed).add_argument
    add("--components", metavar="N", type=int, default=3, help="of the space (default: 3)")
    bandwidth = "of the distances, as the kernel's width (default: 0.5)"
    add("--quantile", metavar="Q", type=float, default=0.5, help=bandwidth)


def _add_analysis(
    commands: "argparse._SubParsersAction[argparse.ArgumentParser]",
    name: str,
    about: str,
    tables: dict[str, str],
    methods: type[StrEnum],
    analyse: Analyse,
) -> argparse.ArgumentParser:
    parser = add_command(commands, name, partial(_run, analyse), about)
    add = parser.add_argument
    for letter, text in tables.items():
        add("paths", metavar=letter, type=Path, action="append", help=text)
    add("--json", action="store_true", help="print the whole result as one JSON object")
    add("-o", "--output", metavar="FILE", type=Path, help="write the result as .csv or .npy")
    add("--overwrite", action="store_true", help="replace an existing file")
    words = [str(method) for method in methods]
    add("--method", choices=words, default=words[0], help=f"default: {words[0]}")
    return parser


def _run(analyse: Analyse, arguments: argparse.Namespace) -> int:
    from tiepoint.formats.matchfiles.json import json_text
    from tiepoint.formats.tables.numeric import check_table_name, read_numbers

    protection = {"overwrite": arguments.overwrite, "inputs": arguments.paths}
    if arguments.output:
        check_table_name(arguments.output)
        check_destinations([arguments.output], **protection)
    with stage_line() as progress:
        report = analyse([read_numbers(path) for path in arguments.paths], arguments, progress)
    print(json_text(report.json_fields()).rstrip() if arguments.json else "\n".join(report.summary))
    for warning in report.warnings:
        print(f"tiepoint: warning: {warning}", file=sys.stderr)
    if arguments.output:
        report.save(arguments.output, **protection)
        print(f"Wrote {arguments.output}", file=sys.stderr)
    elif not arguments.json:
        print("Add -o FILE to save the result, or --json to print it.", file=sys.stderr)
    return 0


def _regress(
    tables: list["NumericTable"], chosen: argparse.Namespace, tell: Progress
) -> "AnalysisReport":
    from tiepoint.analysis.regression import regress_tables

    a, y = tables
    return regress_tables(a, y, Regressor(chosen.method), shift=chosen.shift, progress=tell)


def _denoise(
    tables: list["NumericTable"], chosen: argparse.Namespace, tell: Progress
) -> "AnalysisReport":
    from tiepoint.analysis.denoising import denoise_table

    tell("Denoising")
    return denoise_table(tables[0], Denoiser(chosen.method), chosen.sigma)


def _embed(
    tables: list["NumericTable"], chosen: argparse.Namespace, tell: Progress
) -> "AnalysisReport":
    from tiepoint.analysis.embedding import embed_tables

    x, y = tables
    return embed_tables(x, y, Embedder(chosen.method), chosen.components, chosen.quantile, tell)
