"""Principal component analysis by the libpca C library, which reads NumPy and SciPy matrices in place."""

import importlib
from typing import TYPE_CHECKING

from ._abi import build_info, version
from ._errors import Error, Status
from ._fit import Cost, cross_validate, estimate_cost, fit, fit_covariance, from_parts
from ._model import Model
from ._optional import import_optional
from ._options import Options
from ._plots import plot_biplot, plot_scree
from ._source import Source
from ._stream import Stream

if TYPE_CHECKING:
    from ._estimator import PCA as PCA
    from ._incremental_pca import IncrementalPCA as IncrementalPCA
    from ._truncated_svd import TruncatedSVD as TruncatedSVD
else:
    _ESTIMATOR_MODULES = {
        "PCA": "._estimator",
        "IncrementalPCA": "._incremental_pca",
        "TruncatedSVD": "._truncated_svd",
    }

    def __getattr__(name: str) -> type:
        """Imports an estimator on first use, since nothing else needs scikit-learn."""
        if name not in _ESTIMATOR_MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        import_optional("sklearn", f"libpca.{name}", extra="sklearn")
        globals()[name] = getattr(importlib.import_module(_ESTIMATOR_MODULES[name], __name__), name)
        return globals()[name]


__all__ = [
    "Cost",
    "Error",
    "Model",
    "Options",
    "Source",
    "Status",
    "Stream",
    "build_info",
    "cross_validate",
    "estimate_cost",
    "fit",
    "fit_covariance",
    "from_parts",
    "plot_biplot",
    "plot_scree",
    "version",
]
