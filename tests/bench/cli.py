"""Times whole runs of the pca program against other tools, on a large CSV file and a PLINK .bed file.

`cli.py PROGRAM CACHE_DIRECTORY [WORKLOAD...]` exits with 1 if a result was inaccurate or over its memory bound.
"""

import dataclasses
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from datasets import POPULATION_COUNT, draw_genotypes, open_atomic_file

type Command = Sequence[str | Path]

_REPEAT_COUNT = 3
_CSV_BYTES, _CSV_COLUMN_COUNT = 500_000_000, 20
_SAMPLE_COUNT, _VARIANT_COUNT, _COMPONENT_COUNT = 2500, 100_000, 10

# Each reads the file in sys.argv[1] as x. The script then prints the variances.
_CSV_READERS = {
    "polars": "import polars; x = polars.read_csv(sys.argv[1]).to_numpy(writable=True)",
    "pandas": "import pandas; x = pandas.read_csv(sys.argv[1], engine='pyarrow').to_numpy(copy=True)",
}
_CSV_SCRIPT = "import sys, numpy; {}; x -= x.mean(axis=0); print(*numpy.linalg.eigh(x.T @ x / (len(x) - 1))[0][::-1])"


@dataclasses.dataclass(frozen=True)
class Run:
    seconds: float
    peak_mib: float
    output: str


def _run_once(command: Command) -> Run:
    # A direct child would inherit this process's peak resident size.
    start = time.perf_counter()
    result = subprocess.run(["time", "-f", "%M", *command], capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise SystemExit(result.stdout + result.stderr)
    return Run(time.perf_counter() - start, int(result.stderr.split()[-1]) / 1024, result.stdout)


def _time_command(command: Command) -> Run:
    return min((_run_once(command) for _ in range(_REPEAT_COUNT)), key=lambda run: run.seconds)


def _parse_variances(report: str) -> NDArray[np.float64]:
    return np.array([float(line.split()[1]) for line in report.splitlines() if line.startswith("PC")])


def _report_runs(name: str, run: Run, baselines: dict[str, Run], target: float, max_mib: int) -> bool:
    """Returns whether `run` was within `max_mib`."""
    print(f"{name}: pca takes {run.seconds:.2f} s and {run.peak_mib:.0f} MiB of {max_mib}")
    for baseline_name, baseline in baselines.items():
        print(f"  {baseline_name} takes {baseline.seconds:.2f} s and {baseline.peak_mib:.0f} MiB")
    ratio = min(baseline.seconds for baseline in baselines.values()) / run.seconds
    print(f"  ratio {ratio:.2f}, target {target}{' (missed)' if ratio < target else ''}")
    return run.peak_mib <= max_mib


def _cache_csv(directory: Path) -> Path:
    import polars

    path = directory / f"table-{_CSV_BYTES}x{_CSV_COLUMN_COUNT}.csv"
    if path.exists():
        return path
    rng = np.random.default_rng(1)
    mixing = rng.standard_normal((_CSV_COLUMN_COUNT, _CSV_COLUMN_COUNT))
    with open_atomic_file(path) as file:
        while file.tell() < _CSV_BYTES:
            frame = polars.DataFrame(rng.standard_normal((20_000, _CSV_COLUMN_COUNT)) @ mixing)
            file.write(frame.write_csv(include_header=file.tell() == 0, float_precision=6).encode())
    return path


def _cache_bed(directory: Path, missing_rate: float) -> Path:
    path = directory / f"genotypes-{_SAMPLE_COUNT}x{_VARIANT_COUNT}-{missing_rate}.bed"
    if path.exists():
        return path
    rng = np.random.default_rng(1)
    populations = np.arange(_SAMPLE_COUNT) % POPULATION_COUNT
    block_size = 1000
    with open_atomic_file(path) as file:
        path.with_suffix(".fam").write_text("".join(f"p{group} s{i} 0 0 0 -9\n" for i, group in enumerate(populations)))
        path.with_suffix(".bim").write_text("".join(f"1 v{j} 0 {j + 1} A G\n" for j in range(_VARIANT_COUNT)))
        file.write(b"\x6c\x1b\x01")
        for _ in range(_VARIANT_COUNT // block_size):
            codes = np.array([3, 2, 0], np.uint8)[draw_genotypes(rng, block_size, _SAMPLE_COUNT)]
            codes[rng.random(codes.shape, np.float32) < missing_rate] = 1
            file.write((codes[:, ::4] | codes[:, 1::4] << 2 | codes[:, 2::4] << 4 | codes[:, 3::4] << 6).tobytes())
    return path


def _run_csv(program: Path, directory: Path) -> bool:
    path = _cache_csv(directory)
    run = _time_command([program, "fit", path])
    baselines = {
        name: _time_command([sys.executable, "-c", _CSV_SCRIPT.format(reader), path])
        for name, reader in _CSV_READERS.items()
    }
    is_within_memory = _report_runs("csv", run, baselines, target=1, max_mib=64)
    error = np.abs(_parse_variances(run.output) / np.array(baselines["polars"].output.split(), float) - 1).max()
    print(f"  the six printed digits of the variances differ from NumPy's by {error:.0e}")
    return is_within_memory and bool(error <= 1e-5)


def _make_bed_commands(program: Path, path: Path, output_directory: Path) -> tuple[Command, Command]:
    return (
        [program, "fit", path, "--scores", output_directory / "scores.npy"],
        [
            "plink2",
            "--bfile",
            path.with_suffix(""),
            "--pca",
            f"{_COMPONENT_COUNT}",
            "--out",
            output_directory / "plink",
        ],
    )


def _run_bed(program: Path, directory: Path) -> bool:
    with tempfile.TemporaryDirectory() as name:
        command, baseline = _make_bed_commands(program, _cache_bed(directory, 0.02), Path(name))
        return _report_runs("bed", _time_command(command), {"plink2": _time_command(baseline)}, target=5, max_mib=200)


def _compare_with_plink(program: Path, directory: Path) -> bool:
    """Uses complete data: PLINK divides each pair of samples by its own number of observed variants."""
    with tempfile.TemporaryDirectory() as name:
        output_directory = Path(name)
        for command in _make_bed_commands(program, _cache_bed(directory, 0), output_directory):
            _run_once(command)
        scores = np.load(output_directory / "scores.npy")
        expected_values = np.loadtxt(output_directory / "plink.eigenval")
        expected_vectors = np.loadtxt(output_directory / "plink.eigenvec", usecols=range(2, 2 + _COMPONENT_COUNT))
    norms = np.linalg.norm(scores, axis=0)
    vectors = scores / norms * np.sign((scores * expected_vectors).sum(axis=0))
    value_error = np.abs(norms**2 / _VARIANT_COUNT / expected_values - 1).max()
    vector_error = np.linalg.norm(vectors - expected_vectors, axis=0).max()
    print(f"bed-accuracy: eigenvalues differ from plink2's by {value_error:.0e}, eigenvectors by {vector_error:.0e}")
    return bool(value_error <= 1e-4 and vector_error <= 1e-3)


_WORKLOADS: dict[str, Callable[[Path, Path], bool]] = {
    "csv": _run_csv,
    "bed": _run_bed,
    "bed-accuracy": _compare_with_plink,
}


def main() -> bool:
    program, directory, *names = sys.argv[1:]
    if not set(names) <= _WORKLOADS.keys():
        raise SystemExit(f"choose workloads from {', '.join(_WORKLOADS)}")
    results = [_WORKLOADS[name](Path(program), Path(directory)) for name in names or _WORKLOADS]
    return all(results)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
