"""Plots each backend's time against n, d and k, with fitted and predicted exponents."""

from typing import Any, NamedTuple

import numpy as np

import plots
from cases import Case, format_duration
from datasets import MatrixSpec
from worker_pool import WorkerPool, open_worker_pool


class _Axis(NamedTuple):
    name: str
    values: tuple[int, ...]
    fixed_sizes: dict[str, int]
    predicted_exponents: tuple[int, int, int]
    """The leading term's exponent: nd^2 for EIGEN and SVD, and ndk for KRYLOV."""

    def make_case(self, value: int, backend: str) -> Case:
        sizes = self.fixed_sizes | {self.name: value}
        return Case(
            MatrixSpec(sizes["n"], sizes["d"]), sizes["k"], interface="c", backend=backend, validation="nothing"
        )


_BACKENDS = {"eigen": (plots.BLUE, "o"), "svd": (plots.ORANGE, "s"), "krylov": (plots.GREEN, "^")}
_AXES = (
    _Axis("n", (10_000, 20_000, 40_000, 80_000, 160_000), {"d": 256, "k": 10}, (1, 1, 1)),
    _Axis("d", (100, 200, 400, 800, 1600), {"n": 20_000, "k": 10}, (2, 2, 1)),
    _Axis("k", (8, 16, 32, 64, 128), {"n": 20_000, "d": 800}, (0, 0, 1)),
)


def _draw_panel(pool: WorkerPool, axis: _Axis, panel: Any) -> bool:
    # The minimum of two rounds, some seconds apart, so that transient load does not distort a curve.
    results = [pool.time_libpca(axis.make_case(value, backend)) for value in 2 * axis.values for backend in _BACKENDS]
    if failures := [result.failure for result in results if result.failure]:
        print(f"FAILED against {axis.name}: {failures[0]}")
        return False
    min_seconds = np.reshape([result.seconds for result in results], (2, -1, len(_BACKENDS))).min(axis=0)
    for (backend, (color, marker)), seconds, predicted in zip(
        _BACKENDS.items(), min_seconds.T, axis.predicted_exponents, strict=True
    ):
        exponent = np.polyfit(np.log(axis.values), np.log(seconds), 1)[0]
        label = f"{backend.upper()}: fitted {exponent:z.2f}, predicted {predicted}"
        print(f"{axis.name}  {label:36}{''.join(f'{format_duration(time):>10}' for time in seconds)}", flush=True)
        panel.loglog(axis.values, 1e3 * seconds, color=color, marker=marker, markersize=4, label=label)
    panel.set_title(", ".join(f"{name} = {value:,}" for name, value in axis.fixed_sizes.items()))
    panel.set_xlabel(axis.name)
    panel.set_xticks(axis.values, [f"{value // 1000}k" if value >= 10_000 else str(value) for value in axis.values])
    panel.set_xticks([], minor=True)
    panel.yaxis.set_major_formatter("{x:,.0f}")
    panel.grid(alpha=0.3)
    panel.legend(loc="upper center", bbox_to_anchor=(0.5, -0.18), frameon=False, title=f"Exponent of {axis.name}")
    return True


def run() -> bool:
    """Returns whether every fit succeeded."""
    figure = plots.create_figure(10, 4.2)
    panels = figure.subplots(1, len(_AXES), sharey=True)
    panels[0].set_ylabel("time of an f64 fit, ms")
    with open_worker_pool(0.1, is_temporary=True) as pool:
        if not all(_draw_panel(pool, axis, panel) for axis, panel in zip(_AXES, panels, strict=True)):
            return False
    plots.save_figure(figure, "scaling.svg")
    return True
