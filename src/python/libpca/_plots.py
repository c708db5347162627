"""Scree plots and biplots, on matplotlib."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from ._arguments import check_integer, convert_to_array
from ._input import Matrix
from ._model import Model
from ._optional import import_optional

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class FittedEstimator(Protocol):
    """One of the estimators."""

    @property
    def model_(self) -> Model: ...

    def transform(self, x: Matrix, /) -> Any: ...


def _resolve_axes(ax: "Axes | None", feature: str) -> "Axes":
    axes: Axes = ax or import_optional("matplotlib.pyplot", feature, extra="plot").subplots(layout="constrained")[1]
    return axes


def _get_attribute(model: Model | FittedEstimator, name: str) -> Any:
    """An estimator's own attribute has the user's edits, such as a sign flip."""
    return getattr(model, name if isinstance(model, Model) else f"{name}_")


def plot_scree(model: Model | FittedEstimator, *, ax: "Axes | None" = None) -> "Axes":
    """Draws each component's percentage of the variance as a bar, and their running sum as a line."""
    percentages = 100 * _get_attribute(model, "explained_variance_ratio")
    numbers = np.arange(1, len(percentages) + 1)
    ax = _resolve_axes(ax, "plot_scree")
    ax.bar(numbers, percentages, label="Each component")
    ax.plot(numbers, np.cumsum(percentages), color="C1", marker=".", label="Cumulative")
    ax.set(xlabel="Component", ylabel="Explained variance (%)")
    ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    ax.legend()
    return ax


def _draw_scores(ax: "Axes", scores: Any, groups: Any) -> None:
    style: dict[str, Any] = {"s": np.clip(4000 / max(len(scores), 1), 1, 20), "alpha": 0.7, "linewidths": 0}
    if groups is None:
        ax.scatter(*scores.T, **style)
        return
    names = groups.astype(str)
    for name in dict.fromkeys(names):
        ax.scatter(*scores[names == name].T, label=name, **style)
    ax.legend()


def _draw_loadings(ax: "Axes", tips: Any, names: Sequence[str]) -> None:
    for (x, y), name in zip(tips, names, strict=True):
        ax.annotate("", (x, y), (0, 0), arrowprops={"arrowstyle": "->", "color": "0.2", "shrinkA": 0, "shrinkB": 0})
        alignment: dict[str, Any] = {"ha": "left" if x >= 0 else "right", "va": "bottom" if y >= 0 else "top"}
        ax.text(x, y, name, fontsize="small", parse_math=False, **alignment)
    ax.update_datalim(1.3 * tips)
    ax.autoscale_view()


def plot_biplot(
    model: Model | FittedEstimator,
    x: Matrix,
    *,
    components: tuple[int, int] = (0, 1),
    groups: ArrayLike | None = None,
    feature_names: Sequence[str] | None = None,
    max_features: int = 15,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draws the scores of `x` on two `components`, with a color for each value of `groups`.

    The `max_features` columns with the longest loadings on those components are arrows, which share one scale factor.
    """
    vectors, indices = _get_attribute(model, "components"), [check_integer("components", i) for i in components]
    if len(indices) != 2 or not all(0 <= index < len(vectors) for index in indices):
        raise ValueError(f"components is {components!r}, but must be two indices below {len(vectors)}")
    if check_integer("max_features", max_features) < 0:
        raise ValueError(f"max_features is {max_features}, but must not be negative")
    if feature_names is None:
        saved_names = (model if isinstance(model, Model) else model.model_).feature_names
        feature_names = saved_names or [f"x{index}" for index in range(vectors.shape[1])]
    names = list(feature_names)
    if len(names) != vectors.shape[1]:
        raise ValueError(f"feature_names has {len(names)} names, but the model has {vectors.shape[1]} columns")
    scores = np.asarray(model.transform(x))[:, indices]
    row_groups = None if groups is None else convert_to_array("groups", groups)
    if row_groups is not None and row_groups.shape != (len(scores),):
        raise ValueError(f"groups has shape {row_groups.shape}, but x has {len(scores)} rows")

    loadings = vectors[indices].T * np.sqrt(_get_attribute(model, "explained_variance")[indices])
    lengths = np.hypot(*loadings.T)
    longest = np.argsort(-lengths, kind="stable")[:max_features]
    arrow_scale = 0.8 * (np.abs(scores).max(initial=0) or 1) / (lengths.max() or 1)
    ax = _resolve_axes(ax, "plot_biplot")
    _draw_scores(ax, scores, row_groups)
    _draw_loadings(ax, arrow_scale * loadings[longest], [names[index] for index in longest])
    ratios = _get_attribute(model, "explained_variance_ratio")
    x_label, y_label = (f"PC{index + 1} ({ratios[index]:.1%})" for index in indices)
    ax.set(xlabel=x_label, ylabel=y_label)
    ax.set_aspect("equal", adjustable="datalim")
    return ax
