"""What the scikit-learn estimators share: a model that is solved on demand, and attributes that may be edited."""

import copy
import inspect
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, Generic, Self, TypeVar, cast

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from ._attribute_model import AttributeModel
from ._element_types import F32, F64, select_output_type
from ._errors import Error, Status
from ._estimator_input import convert_later_input
from ._input import Floats, Matrix, convert_matrix
from ._model import Model
from ._stream import Stream

_Value = TypeVar("_Value")

_MODEL_ATTRIBUTES = frozenset(("components_", "mean_", "scale_", "explained_variance_", "noise_variance_"))
"""The attributes that results depend on."""


def _take_snapshot(value: Any) -> object:
    return (value.shape, value.tobytes()) if isinstance(value, np.ndarray | np.generic) else None


class FittedAttribute(Generic[_Value]):
    """An attribute that is computed on first use, and is then an ordinary one until the next fit."""

    def __init__(self, compute: Callable[[Any], _Value]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, estimator: "Estimator | None", owner: type | None = None) -> _Value:
        if estimator is None:
            return cast(_Value, self)
        with estimator._get_lock():
            if self._name not in estimator.__dict__:
                value = self._compute(estimator)
                if self._name in _MODEL_ATTRIBUTES:
                    estimator._snapshots[self._name] = _take_snapshot(value)
                estimator.__dict__[self._name] = value
            return cast(_Value, estimator.__dict__[self._name])


class Estimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """The base class of the estimators."""

    _model: Model | None
    """Absent until the first fit, and None from a `partial_fit` until a result is used."""
    _snapshots: dict[str, object]
    """The contents of each of _MODEL_ATTRIBUTES when it was computed, to detect edits."""
    _dtype: np.dtype[Any] = F64
    """The type of the attributes."""
    _is_empty = False
    """Whether `n_components` is 0. The model then has one component, which is hidden."""
    _fitted_names: frozenset[str] = frozenset()
    """The names of the FittedAttributes."""
    _editable_names = _MODEL_ATTRIBUTES

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        members = (member for base in cls.__mro__ for member in vars(base).items())
        cls._fitted_names = frozenset(name for name, member in members if isinstance(member, FittedAttribute))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        try:
            return "components_" in self.__dict__ or ("_model" in self.__dict__ and self._solve_model() is not None)
        except Error as error:
            return error.status != Status.SHAPE  # partial_fit has had too few rows so far.

    def __getstate__(self) -> dict[str, Any]:
        """A snapshot that shares no stream or array with this estimator, and omits what the model also holds."""
        with self._get_lock():
            omitted_names = {"_lock", *filter(self._is_unedited, _MODEL_ATTRIBUTES)}
            state = {
                name: copy.copy(value) if isinstance(value, Stream | np.ndarray) else value
                for name, value in super().__getstate__().items()
                if name not in omitted_names
            }
        return state | {"_snapshots": {}} if "_model" in state else state

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A pickle of an earlier release lacks the parameters that were added since.
        parameters = inspect.signature(type(self)).parameters.values()
        defaults = {item.name: item.default for item in parameters if item.default is not item.empty}
        super().__setstate__(defaults | {"_snapshots": {}} | state)
        if model := state.get("_model"):
            model.set_threads(getattr(self, "threads", 0))  # A saved model does not hold its thread limit.

    def __copy__(self) -> Self:
        duplicate = type(self).__new__(type(self))
        duplicate.__dict__.update(self.__getstate__())  # __setstate__ would change the model, which both share.
        return duplicate

    def _get_lock(self) -> AbstractContextManager[object]:
        """Guards the fitted state. scikit-learn forbids creating it in __init__, and `setdefault` is atomic."""
        lock: AbstractContextManager[object] = self.__dict__.setdefault("_lock", threading.RLock())
        return lock

    def _set_fitted_state(self, model: Model | None, **state: Any) -> None:
        """Replaces the model, and forgets the attributes of the previous one."""
        with self._get_lock():
            for name in self._fitted_names & self.__dict__.keys():
                del self.__dict__[name]
            if "n_features_in_" in state:
                self.__dict__.pop("feature_names_in_", None)
            self.__dict__.update(state, _model=model, _snapshots={})

    def _fit_stream(self) -> Model:
        """The model of the rows that `partial_fit` was given."""
        raise NotImplementedError

    def _solve_model(self) -> Model:
        """The model of the rows so far, solved at most once for each `partial_fit`."""
        model: Model | None = self.__dict__.get("_model")
        if model is not None:
            return model
        if "_model" not in self.__dict__:
            check_is_fitted(self)
            raise NotFittedError(f"this {type(self).__name__} has no model: its attributes were assigned")
        with self._get_lock():
            if self._model is None:
                self._model = self._fit_stream()
            return self._model

    def _require_model(self) -> Model:
        """`_solve_model` for attributes. NotFittedError is an AttributeError, which `hasattr` and `getattr` handle."""
        try:
            return self._solve_model()
        except Error as error:
            raise NotFittedError(f"the rows given to partial_fit so far have no model: {error}") from error

    @property
    def model_(self) -> Model:
        """The model as it was fitted, without any edit of the attributes."""
        if self._is_empty:
            raise NotFittedError("n_components is 0, but a Model has at least 1 component")
        return self._require_model()

    def _is_unedited(self, name: str) -> bool:
        snapshot = self.__dict__.get("_snapshots", {}).get(name)
        return snapshot is not None and snapshot == _take_snapshot(self.__dict__.get(name))

    def _create_attribute_model(self) -> AttributeModel:
        check_is_fitted(self)
        model = self._solve_model() if "_model" in self.__dict__ else None
        return AttributeModel(self, model if model and model.missing != "error" else None)

    def _select_model(self) -> Model | AttributeModel:
        """The library's model, unless the attributes describe another one."""
        state = self.__dict__
        if "_model" in state or "components_" not in state:
            model = self._solve_model()
            is_unedited = all(map(self._is_unedited, state.keys() & self._editable_names))
            if is_unedited and not self._is_empty and model.whitens == bool(state.get("whiten")):
                return model
        return self._create_attribute_model()

    def _select_result_type(self, matrix: Any) -> np.dtype[Any]:
        """As in scikit-learn, a result is float32 only if the fit and `matrix` are."""
        return F32 if matrix.dtype == F32 and self._dtype == F32 else F64

    def _compute_rows(
        self, model: Model | AttributeModel, method: Callable[..., Floats], matrix: Any, width: str
    ) -> Floats:
        """Calls a `method` of `model` whose result has as many columns as the model's property `width`."""
        dtype = self._select_result_type(matrix)
        if isinstance(model, AttributeModel):
            return method(matrix).astype(dtype, copy=False)
        if dtype == select_output_type(matrix.dtype):
            return method(matrix)
        return method(matrix, np.empty((matrix.shape[0], getattr(model, width)), dtype))

    def transform(self, X: Matrix) -> Floats:
        """The n x k scores of X."""
        model = self._select_model()
        return self._compute_rows(model, model.transform, convert_later_input(self, X), "n_components")

    def inverse_transform(self, X: Matrix) -> Floats:
        """The n x d rows whose scores are X."""
        model = self._select_model()
        return self._compute_rows(model, model.inverse_transform, convert_matrix(X)[0], "n_features")

    def _copy_per_component(self, array: Floats) -> Floats:
        return array[: 0 if self._is_empty else None].astype(self._dtype)

    @FittedAttribute
    def components_(self) -> Floats:
        """k x d. Later results follow any edit of it, such as a sign flip."""
        return self._copy_per_component(self._require_model().components)

    @FittedAttribute
    def singular_values_(self) -> Floats:
        """k values, largest first."""
        return self._copy_per_component(self._require_model().singular_values)

    @property
    def _n_features_out(self) -> int:
        if "components_" in self.__dict__:
            return len(self.components_)
        return 0 if self._is_empty else self._require_model().n_components


class CenteredEstimator(Estimator):
    """The base class of PCA and IncrementalPCA."""

    @FittedAttribute
    def n_components_(self) -> int:
        """k."""
        return self._n_features_out

    @FittedAttribute
    def explained_variance_(self) -> Floats:
        """k variances, largest first."""
        return self._copy_per_component(self._require_model().explained_variance)

    @FittedAttribute
    def explained_variance_ratio_(self) -> Floats:
        """k fractions of the variance of all d columns."""
        return self._copy_per_component(self._require_model().explained_variance_ratio)

    @FittedAttribute
    def mean_(self) -> Floats:
        """d column means."""
        return self._require_model().mean.astype(self._dtype)

    @FittedAttribute
    def noise_variance_(self) -> float:
        """The residual variance, divided by d - k."""
        model = self._require_model()
        variance = model.total_variance / model.n_features if self._is_empty else model.noise_variance
        return cast(float, self._dtype.type(variance))

    def get_covariance(self) -> Floats:
        """The d x d covariance of probabilistic PCA, in the data's own units."""
        return self._create_attribute_model().compute_covariance().astype(self._dtype, copy=False)

    def get_precision(self) -> Floats:
        """The inverse of `get_covariance`."""
        return self._create_attribute_model().compute_precision().astype(self._dtype, copy=False)
