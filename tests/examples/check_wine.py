"""pca-wine prints the published values under both backends."""

import math

from example_case import WINE, WINE_VARIANCES, ExampleCase, assert_close, main, parse_numbers


class Wine(ExampleCase):
    def test_each_backend_prints_the_published_values(self) -> None:
        sections = self.run_ok(str(WINE)).stdout.split("Backend ")[1:]
        assert [section.split()[0] for section in sections] == ["eigen", "svd"]
        for section in sections:
            variances, ratios, first_scores, _, _, error = map(parse_numbers, section.strip().splitlines()[1:])
            assert_close(variances, WINE_VARIANCES, 5e-6)
            assert_close(ratios, [variance / 13 for variance in WINE_VARIANCES], 5e-6)
            assert_close([abs(score) for score in first_scores[:2]], [3.307421, 1.439402], 5e-6)  # from NumPy's SVD
            # The squared error is the variance that the four components do not explain.
            assert_close(error, [math.sqrt((13 - sum(WINE_VARIANCES)) * 177 / (178 * 13))], 5e-6)

    def test_rejects_other_files(self) -> None:
        (self.directory / "short.csv").write_text(WINE.read_text()[:5000])
        self.assert_fails(["short.csv"], "short.csv", "pca fit")
        self.assert_fails(["absent.csv"], "absent.csv")


if __name__ == "__main__":
    main()
