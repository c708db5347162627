"""Draws the speedups of the fits, and prints the table as Markdown, from the saved results."""

import statistics

import plots
import table
from cases import Result
from table import Comparison
from workloads import FIT_WORKLOADS, WORKLOADS

_TYPE_NAMES = {"float64": "f64", "float32": "f32", "float16": "f16", "uint8": "u8", "int8": "i8", "int32": "i32"}
_HEADINGS = "| Workload | Input | libpca | Baseline | Its time | Ratio | Target | Error | Its error | MiB | Limit |"


def _format_input(name: str) -> str:
    case = WORKLOADS[name].case
    rows = 1 if case.operation == "row" else case.matrix.n
    components = f"{case.fraction:.0%}" if case.fraction else f"k = {case.k:,}"
    return f"{rows:,} \N{MULTIPLICATION SIGN} {case.matrix.d:,} {_TYPE_NAMES[case.matrix.dtype]}, {components}"


def _format_speedup(speedup: float) -> str:
    return f"{speedup:.{0 if speedup >= 20 else 1 if speedup >= 5 else 2}f}\N{MULTIPLICATION SIGN}"


def _format_markdown_row(name: str, comparison: Comparison, utilization: str) -> str:
    (result, baseline, _), target = comparison, WORKLOADS[name].get_target()
    missed = " (missed)" if target and comparison.speedup < target else ""
    target_text = f"{target:.2g}\N{MULTIPLICATION SIGN}{missed}" if target else ""
    times = (result.duration, baseline.solver, baseline.duration, _format_speedup(comparison.speedup), target_text)
    errors = (f"{result.error:.0e}", f"{baseline.error:.0e}")
    columns = (f"`{name}`", _format_input(name), *times, *errors, result.format_memory(" of "), utilization)
    return f"| {' | '.join(columns)} |"


def _draw_speedups(speedups: dict[str, float], machine: str) -> None:
    figure = plots.create_figure(8, 1.1 + 0.28 * len(speedups))
    axes = figure.subplots()
    labels = [
        f"{name}{' (from C)' * (WORKLOADS[name].case.interface == 'c')}: {_format_input(name)}" for name in speedups
    ]
    bars = axes.barh(labels, [speedup - 1 for speedup in speedups.values()], left=1, height=0.65, color=plots.BLUE)
    axes.bar_label(bars, [_format_speedup(speedup) for speedup in speedups.values()], padding=3)
    axes.axvline(1, color=plots.GRAY, linewidth=1)
    axes.set_xscale("log")
    ticks = (0.2, 0.5, 1, 2, 3, 5, 10, 20, 50, 100)
    axes.set_xticks(ticks, [f"{tick}\N{MULTIPLICATION SIGN}" for tick in ticks])
    axes.set_xticks([], minor=True)
    axes.set_xlim(min(1, 0.7 * min(speedups.values())), 1.4 * max(speedups.values()))
    axes.invert_yaxis()
    axes.grid(axis="x", alpha=0.3)
    axes.set_axisbelow(True)
    axes.set_xlabel(f"speed over the fastest baseline, on {machine.split(':')[0]}")
    mean = statistics.geometric_mean(speedups.values())
    axes.set_title(f"Speed of a fit: geometric mean {_format_speedup(mean)}", loc="left")
    plots.save_figure(figure, "speed.svg")


def run() -> bool:
    """Returns whether there was an accurate saved result for every fit."""
    saved = table.read_results(table.RESULTS_PATH)
    entries = {name: saved["workloads"][name] for name in WORKLOADS if name in saved["workloads"]}
    comparisons, invalid_names = {}, []
    for name, entry in entries.items():
        result, baseline = Result(**entry["libpca_result"]), Result(**entry["baseline"])
        comparisons[name] = Comparison(result, baseline, [])
        if not (result.is_accurate and baseline.is_accurate):
            invalid_names.append(name)
    if invalid_names := invalid_names + [name for name in FIT_WORKLOADS if name not in entries]:
        print(
            f"No accurate result is saved for {', '.join(invalid_names)}: run the table on them, without --libpca-only"
        )
        return False
    print(f"{saved['machine']}\n")
    print("\n".join(f"- {library}: {description}" for library, description in saved["libraries"].items()))
    print(f"\n{_HEADINGS}\n|---|---|--:|---|{'--:|' * 7}")
    for name, comparison in comparisons.items():
        print(_format_markdown_row(name, comparison, entries[name]["utilization"]))
    print()
    _draw_speedups({name: comparisons[name].speedup for name in FIT_WORKLOADS}, saved["machine"])
    return True
