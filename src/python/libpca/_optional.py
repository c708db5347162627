"""Imports the libraries that only some features need."""

import importlib
from typing import Any


def import_optional(module_name: str, feature: str, extra: str) -> Any:
    """The module that `feature` needs. If it is not installed, the error names the `extra` that installs it."""
    try:
        return importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        raise ImportError(f"{feature} needs {error.name}: pip install 'libpca[{extra}]'") from error
