"""pca-monitor raises about 1% false alarms, and detects each fault with the expected statistic."""

from example_case import ExampleCase, assert_close, main, parse_numbers


class Monitor(ExampleCase):
    def test_t2_limit_and_alarm_rates_match_theory(self) -> None:
        limits, _, _, normal, overload, bearing = self.run_ok().stdout.splitlines()

        # With two components, the F distribution's quantile has a closed form.
        _, n, t2_limit, _ = parse_numbers(limits)
        quantile = (n - 2) / 2 * (0.01 ** (-2 / (n - 2)) - 1)
        assert_close([t2_limit], [2 * (n * n - 1) / (n * (n - 2)) * quantile], 5e-5)

        # 0.7 is three standard deviations of a 1% rate over 2,000 rows.
        assert_close(parse_numbers(normal), [1, 1], 0.7)
        assert parse_numbers(overload)[0] > 99
        assert_close(parse_numbers(overload)[1:], [1], 0.7)
        assert parse_numbers(bearing)[0] < 3
        assert parse_numbers(bearing)[1] > 99
        assert bearing.endswith("bearing temperature")
        assert normal.endswith("%")


if __name__ == "__main__":
    main()
