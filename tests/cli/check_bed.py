"""The pca program reads PLINK files with mean imputation and binomial scaling."""

import math
import random
from collections.abc import Sequence

from cli_case import CliCase, Matrix, assert_matrix_close, parse_csv, parse_values, transpose
from example_case import assert_close, assert_contains, main, parse_variances

SAMPLE_COUNT, VARIANT_COUNT = 23, 40


def generate_variants(missing_rate: float) -> list[list[float]]:
    """Returns each variant's dosages in three populations."""
    rng = random.Random(1)
    variants = []
    for _ in range(VARIANT_COUNT):
        frequencies = [rng.uniform(0.1, 0.9) for _ in range(3)]
        dosages = [sum(rng.random() < frequencies[i % 3] for _ in range(2)) for i in range(SAMPLE_COUNT)]
        variants.append([math.nan if rng.random() < missing_rate else dosage for dosage in dosages])
    return variants


def encode_record(dosages: Sequence[float]) -> bytes:
    codes = [1 if math.isnan(dosage) else [3, 2, 0][int(dosage)] for dosage in dosages]
    return sum(code << 2 * i for i, code in enumerate(codes)).to_bytes((len(codes) + 3) // 4, "little")


def compute_mean(dosages: Sequence[float]) -> float:
    observed = [dosage for dosage in dosages if not math.isnan(dosage)]
    return sum(observed) / len(observed)


def standardize(dosages: Sequence[float]) -> list[float]:
    mean = compute_mean(dosages)
    return [0 if math.isnan(dosage) else (dosage - mean) / math.sqrt(mean * (1 - mean / 2)) for dosage in dosages]


def compute_dot(first: Sequence[float], second: Sequence[float]) -> float:
    return math.fsum(a * b for a, b in zip(first, second, strict=True))


class Bed(CliCase):
    def write_fileset(self, variants: Matrix, bim_lines: Sequence[str] = ()) -> str:
        bim_lines = bim_lines or [f"1\trs{j}\t0\t{j + 1}\tA\tG" for j in range(len(variants))]
        self.write_file("g.bim", "".join(line + "\n" for line in bim_lines))
        self.write_file("g.fam", "".join(f"pop{i % 3} s{i} 0 0 0 -9\n" for i in range(len(variants[0]))))
        return self.write_file("g.bed", b"\x6c\x1b\x01" + b"".join(map(encode_record, variants)))

    def test_scores_are_eigenvectors_of_the_relationship_matrix(self) -> None:
        for missing_rate in (0, 0.1):
            variants = generate_variants(missing_rate)
            report = self.run_ok("fit", self.write_fileset(variants), "--scores", "s.csv").stdout
            header, first_row, *_ = parse_csv(self.read_text("s.csv"))
            assert (header[1:4], header[-1], first_row[1:3]) == (["FID", "IID", "PC1"], "PC10", ["pop0", "s0"])
            columns = [standardize(dosages) for dosages in variants]
            scores = transpose(parse_values(self.read_text("s.csv"), 3))
            for vector, variance in zip(scores, parse_variances(report), strict=True):
                assert_close([compute_dot(vector, vector) / (SAMPLE_COUNT - 1) / variance], [1], 1e-4)
                loadings = [compute_dot(column, vector) / (SAMPLE_COUNT - 1) / variance for column in columns]
                assert_close([compute_dot(row, loadings) for row in transpose(columns)], vector, 1e-3)
            total_variance = sum(compute_dot(column, column) for column in columns) / (SAMPLE_COUNT - 1)
            all_variances = parse_variances(self.run_ok("fit", "g.bed", "--variance", "0.5").stdout)
            assert sum(all_variances[:-1]) < total_variance / 2 <= sum(all_variances)

    def test_fits_many_blocks_with_different_scales(self) -> None:
        """Two kinds of variant, whose centered dosages are orthogonal, give one component each."""
        counts = (25000, 20000)
        for fifth_dosage, row_count in ((1, 100), (math.nan, 80)):
            kinds = [[2, 0, 2, 0, fifth_dosage] * 20, [1, 1, 0, 0, math.nan] * 20]
            self.write_fileset(kinds, [f"1 rs{j} 0 {j} A G" for j in range(sum(counts))])
            records = (encode_record(kind) * count for kind, count in zip(kinds, counts, strict=True))
            report = self.run_ok("fit", self.write_file("g.bed", b"\x6c\x1b\x01" + b"".join(records)), "-k2").stdout
            # Each of 80 rows has squared standardized dosages of 2 and 2/3. A row with no genotype does not count.
            factor = 80 / (row_count - 1)
            assert_close(parse_variances(report), [2 * counts[0] * factor, 2 / 3 * counts[1] * factor], 5)

    def test_large_file_tries_lanczos_before_the_direct_solver(self) -> None:
        rng, size = random.Random(2), 1800
        kinds = [[2, 0, 2, 0] * (size // 4), [1, 1, 0, 0] * (size // 4)]
        self.write_fileset(kinds, [f"1 rs{j} 0 {j} A G" for j in range(size)])
        structured = b"".join(encode_record(kind) * (size // 2) for kind in kinds)
        report = self.run_ok("fit", self.write_file("g.bed", b"\x6c\x1b\x01" + structured), "-k2").stdout
        assert "backend krylov" in report
        assert_close(parse_variances(report), [size**2 / (size - 1), size**2 / (size - 1) / 3], 0.1)
        # Random bytes give standardized dosages of variance 1. The Marchenko-Pastur spectrum then ends at 4.
        report = self.run_ok("fit", self.write_file("g.bed", b"\x6c\x1b\x01" + rng.randbytes(size**2 // 4))).stdout
        assert "backend eigen" in report
        assert_close(parse_variances(report), [3.93] * 10, 0.15)

    def test_transform_matches_variants_by_name_and_allele(self) -> None:
        variants = generate_variants(0.1)
        self.run_ok("fit", self.write_fileset(variants), "--model", "m.pca", "--scores", "s.csv")
        lines = [f"1 rs{j} 0 {j + 1} {'G A' if j % 2 else 'A G'}" for j in range(VARIANT_COUNT)]
        swapped = [[2 - dosage if j % 2 else dosage for dosage in variants[j][:6]] for j in range(VARIANT_COUNT)]
        self.write_fileset([[0] * 6, *swapped[::-1]], ["2 extra 0 1 C T", *lines[::-1]])
        scores = parse_values(self.run_ok("transform", "m.pca", "g.bed").stdout, 3)
        assert_matrix_close(scores, parse_values(self.read_text("s.csv"), 3)[:6], 1e-4)
        self.assert_fails(["transform", "m.pca", self.write_fileset(variants[:-1])], '"rs39_A"', "absent")

    def test_impute_and_diagnose_read_samples(self) -> None:
        variants = generate_variants(0.1)
        self.run_ok("fit", self.write_fileset(variants), "--model", "m.pca", "--label", "FID", "--biplot", "b.svg")
        assert ">pop2<" in self.read_text("b.svg")
        output = self.run_ok("impute", "m.pca", "g.bed").stdout
        assert parse_csv(output)[0][:3] == ["FID", "IID", "rs0_A"]
        expected = [[compute_mean(dosages) if math.isnan(x) else x for x in dosages] for dosages in variants]
        assert_matrix_close(parse_values(output, 2), transpose(expected), 1e-6)
        rows = parse_csv(self.run_ok("diagnose", "m.pca", "g.bed").stdout)[1:]
        assert_close([sum(float(row[3]) for row in rows)], [10 * (SAMPLE_COUNT - 1)], 1e-2)

    def test_excludes_sex_chromosomes_and_unobserved_variants(self) -> None:
        variants: Matrix = [[0, 1, 2], [2, 2, 2], [math.nan] * 3, [0, 0, 2], [2, 0, 0]]
        lines = [f"{chromosome} . 0 {j} A G" for j, chromosome in enumerate(["1", "chr2", "3", "X", "26"])]
        result = self.run_ok("fit", self.write_fileset(variants, lines))
        assert_close(parse_variances(result.stdout), [2, 0], 1e-5)
        assert_contains(result.stdout, ["2 features", "chr2:1_A"])
        assert_contains(result.stderr, ["left out 2 variants on X", "1 variants with no genotype"])
        assert "4 features" in self.run_ok("fit", "g.bed", "--all-chromosomes").stdout

    def test_rejects_truncated_or_mismatched_files(self) -> None:
        self.write_fileset(generate_variants(0))
        bed, bim, fam = ((self.directory / f"g.{suffix}").read_bytes() for suffix in ("bed", "bim", "fam"))
        for name, content, *words in (
            ("g.bed", bed[:-1], "byte 242", "243 bytes", "truncated"),
            ("g.bed", bed[:2] + b"\0" + bed[3:], "byte 2", "variant-major"),
            ("g.bed", b"chr1\t10\t20\n", "signature"),
            ("g.bim", bim[: bim.index(b"1\trs39")], "39 variants", "do not match"),
            ("g.bim", bim[:-5], "g.bim, line 40", "6 fields, not 4"),
            ("g.fam", fam + fam, "46 samples", "do not match"),
            ("g.fam", b"", "g.fam", "empty"),
        ):
            original = (self.directory / name).read_bytes()
            self.write_file(name, content)
            self.assert_fails(["fit", "g.bed", "--model", "m.pca"], *words)
            self.write_file(name, original)
        (self.directory / "g.fam").unlink()
        self.assert_fails(["fit", "g.bed"], "g.fam", "No such file")
        assert self.list_files() == ["g.bed", "g.bim"]


if __name__ == "__main__":
    main()
