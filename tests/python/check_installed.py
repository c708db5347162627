"""check_installed.py STRIDE: checks an installed package on every STRIDE-th row and column of Fashion-MNIST's pixels.

It runs in a virtual environment that has only libpca and NumPy.
"""

import gzip
import re
import sys
from pathlib import Path

import numpy as np

import libpca

IMAGES = Path("/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz")


def check_fits(stride: int) -> None:
    images = np.frombuffer(gzip.decompress(IMAGES.read_bytes()), np.uint8, offset=16).reshape(-1, 28, 28)
    x = images[:: stride**2, ::stride, ::stride].reshape(-1, (28 // stride) ** 2)
    expected = np.linalg.eigvalsh(np.cov(x, rowvar=False))[::-1][:10]
    for backend in ("auto", "eigen", "svd", "krylov"):
        for engine in ("native", "cblas"):
            model = libpca.fit(x, libpca.Options(10, backend=backend, engine=engine))
            np.testing.assert_allclose(model.explained_variance, expected, rtol=2e-8, err_msg=f"{backend}, {engine}")
    print(f"Fitted {x.shape[0]} x {x.shape[1]} under every backend and engine: {libpca.build_info()}")


def check_loaded_libraries() -> None:
    paths = {Path(path) for path in re.findall(r"/\S+\.so\S*", Path("/proc/self/maps").read_text())}
    numerical = {path for path in paths if re.search("blas|lapack|pca|fortran|quadmath", path.name)}
    assert all(path.is_relative_to(Path(sys.prefix).resolve()) for path in numerical), numerical
    assert {"libpca", "libscipy_openblas_libpca"} <= {path.name.split(".")[0] for path in numerical}, numerical


def check_missing_extra() -> None:
    assert (Path(libpca.__file__).parent / "py.typed").exists()
    np.testing.assert_raises_regex(ImportError, r"libpca\[sklearn\]", getattr, libpca, "PCA")


if __name__ == "__main__":
    check_fits(int(sys.argv[1]))
    check_loaded_libraries()
    check_missing_extra()
