"""Times libpca against scikit-learn, oneDAL, faiss and RSpectra. The exit status is 1 if a result was inaccurate or
over its memory bound; a missed speed target is only reported."""

import argparse
import importlib
import itertools
import sys

from workloads import FIT_WORKLOADS, WORKLOADS

_COMMANDS = {
    "table": "every workload against its fastest baseline (the default)",
    "sweep": "random shapes, types, layouts and options against the baselines, worst first",
    "grid": "AUTO against each backend, and estimated against allocated bytes",
    "scaling": "plot time against n, d and k in docs/images/scaling.svg",
    "huge": "time and memory for 200 million stored values",
    "chart": "draw docs/images/speed.svg and print Markdown, from the saved table",
    # The `run` script starts these itself.
    "cli": "the pca program against polars and pandas on CSV, and against plink2 on PLINK files",
    "missing": "EM against softImpute and statsmodels; column means and cross-validation against one fit",
    "kernels": "the library's own kernels against the equivalent BLAS and LAPACK routines",
}


def _parse_positive_integer(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"is {text}, but must be at least 1")
    return int(text)


def _parse_workload(name: str) -> list[str]:
    if name != "fits" and name not in WORKLOADS:
        raise argparse.ArgumentTypeError(f"no workload is named {name}; choose from fits, {', '.join(WORKLOADS)}")
    return list(FIT_WORKLOADS) if name == "fits" else [name]


def _parse_arguments(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    subparsers = parser.add_subparsers(dest="command")
    commands = {name: subparsers.add_parser(name, help=text, description=text) for name, text in _COMMANDS.items()}
    table, sweep, grid = commands["table"], commands["sweep"], commands["grid"]
    table.add_argument(
        "workloads", nargs="*", type=_parse_workload, help=f"fits (the first twenty), {', '.join(WORKLOADS)}"
    )
    table.add_argument(
        "--repeat", type=_parse_positive_integer, default=1, metavar="N", help="take the median of N rounds"
    )
    library_group = table.add_mutually_exclusive_group()
    library_group.add_argument(
        "--libpca-only", action="store_true", help="time only libpca, against the baselines' saved times"
    )
    library_group.add_argument("--baselines-only", action="store_true", help="time only the baselines")
    sweep.add_argument("--seed", type=_parse_positive_integer, default=1)
    sweep.add_argument("--count", type=_parse_positive_integer, default=40, help="how many cases to sample")
    sweep.add_argument("--growth", action="store_true", help="also time each case with ten times the rows")
    for command in (sweep, grid):
        command.add_argument("cases", nargs="*", type=int, help="run only the cases with these numbers")
    return parser.parse_args(argv if argv and argv[0] in (*_COMMANDS, "-h", "--help") else ["table", *argv])


def main() -> bool:
    arguments = _parse_arguments(sys.argv[1:])
    # Imported on demand: matplotlib alone takes longer than a small workload.
    command = importlib.import_module(arguments.command)
    match arguments.command:
        case "table":
            names = [name for group in arguments.workloads for name in group] or list(WORKLOADS)
            has_passed = (
                command.run_baselines(names)
                if arguments.baselines_only
                else command.run(names, arguments.repeat, arguments.libpca_only)
            )
        case "sweep":
            count = len(arguments.cases) or arguments.count
            has_passed = command.run(arguments.seed, arguments.cases or itertools.count(), count, arguments.growth)
        case "grid":
            has_passed = command.run(arguments.cases)
        case _:
            has_passed = command.run()
    return bool(has_passed)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
