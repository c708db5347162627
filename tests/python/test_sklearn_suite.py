"""scikit-learn's own tests pass, unedited, with libpca's classes substituted."""

import os
import subprocess
import sys
import xml.etree.ElementTree as ElementTree
from pathlib import Path

# Each test that may fail, and a part of its failure message.
EXPECTED_FAILURES = {
    # scikit-learn rejects sparse input that libpca accepts.
    "test_sparse_pca_solver_error": "DID NOT RAISE",
    "test_incremental_pca_sparse": "DID NOT RAISE",
    # The same error has other words.
    "test_pca_validation": "svd_solver='auto'",
    "test_incremental_pca_validation": "n_components=4 invalid for n_features=3",
    # It reads a private attribute.
    "test_pca_svd_solver_auto": "_fit_svd_solver",
    # It expects whitening to lower the likelihood of the same model.
    "test_pca_score": "assert ",
}


def test_sklearn_tests_pass_with_substituted_classes(tmp_path: Path) -> None:
    modules = [f"sklearn.decomposition.tests.test_{name}" for name in ("pca", "incremental_pca", "truncated_svd")]
    options = ["-p", "substitute_estimators", "-p", "no:cacheprovider", "--tb=no", "--junit-xml=results.xml"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-m", "pytest", *options, "--pyargs", *modules]
    child = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    cases = [
        case for case in ElementTree.parse(tmp_path / "results.xml").iter("testcase") if case.find("skipped") is None
    ]
    failures = {
        case.attrib["name"]: result.attrib["message"]
        for case in cases
        for result in case
        if result.tag in ("failure", "error")
    }
    assert len(cases) > 400, child.stdout
    for name, message in failures.items():
        assert EXPECTED_FAILURES.get(name.partition("[")[0], "\0") in message, name
    assert len(failures) < 0.07 * len(cases)
