"""The common style of the benchmark's figures."""

from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

from cases import IMAGE_DIRECTORY

# Okabe and Ito's colors, which color-blind readers can distinguish.
BLUE, ORANGE, GREEN, GRAY = "#0072b2", "#d55e00", "#009e73", "#555555"


def create_figure(width: float, height: float) -> Any:
    """`width` and `height` are in inches."""
    mpl.rcParams.update({"font.size": 9, "axes.spines.top": False, "axes.spines.right": False})
    return Figure(figsize=(width, height), layout="constrained")


def save_figure(figure: Any, name: str) -> None:
    """Writes an SVG that changes only when the plotted values do."""
    IMAGE_DIRECTORY.mkdir(parents=True, exist_ok=True)
    with mpl.rc_context({"svg.hashsalt": name}):
        figure.savefig(IMAGE_DIRECTORY / name, metadata={"Date": None, "Creator": None})
    print(f"Wrote {IMAGE_DIRECTORY / name}")
