import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np
import pytest

PRICES = 50 * np.cumprod(1 + np.random.default_rng(0).normal(0.01, 0.05, (25, 3)), axis=0).round(4)
RETURNS = PRICES[1:] / PRICES[:-1] - 1
QUICK = ["--evaluations", 100]


def written(values, date="2024-03-{:02}", step=1, separator=","):
    rows = [separator.join([date.format(day + 1), *map(repr, map(float, row))]) for day, row in enumerate(values)]
    text = "\r\n".join([separator.join(["When", "A", "=B", "<C>"]), *rows[::step]])
    Path("market.csv").write_text(
        "\ufeffMy shares\r\n" + (text.replace(".", ",") if separator == ";" else text), "utf-8"
    )
    return "market.csv"


@pytest.mark.computes
@pytest.mark.parametrize(
    "saved",
    [
        (PRICES,),
        (RETURNS,),
        (PRICES, "03/{:02}/2024", -1),
        (PRICES, "{:02}/03/2024", -1, ";"),
        (PRICES, "{} Mar 2024", -1),
        (PRICES, "202403{:02}", -1),
    ],
    ids=["prices", "returns", "newest-first", "european", "month-names", "packed"],
)
def test_a_history_gives_the_closed_form_however_it_is_saved(incerta, saved):
    summary, _ = incerta.rows("portfolio", written(*saved), "--risk-aversion", 400, *QUICK)
    system = np.block([[800 * np.cov(RETURNS.T), np.ones((3, 1))], [np.ones((1, 3)), 0]])
    np.testing.assert_allclose(summary["weights"], np.linalg.solve(system, [*RETURNS.mean(0), 1])[:3], atol=1e-7)


def test_lots_are_bought_at_the_latest_prices(incerta):
    summary, _ = incerta.rows("portfolio", written(PRICES, step=-1), "--budget", 5000, "--lot", 10, *QUICK)
    assert all(shares % 10 == 0 for shares in summary["shares"])
    assert summary["cash"] == pytest.approx(5000 - PRICES[-1] @ summary["shares"])
    assert 0 <= summary["cash"] < 10 * PRICES[-1].min()


def test_the_front_is_a_table_and_a_plot(incerta):
    Path("two.txt").write_text("2\n.01 .1\n.03 .2\n1 1 1\n1 2 0\n2 2 1\n")
    _, front = incerta.table(
        "portfolio", "two.txt", "--front", "--points", 10, "--plot", "front.svg", "--evaluations", 200
    )
    share = (front["mean"] - 0.01) / 0.02
    np.testing.assert_allclose(front["risk"], np.hypot(0.1 * (1 - share), 0.2 * share))
    assert len(ET.parse("front.svg").findall(".//{*}circle")) == len(front) + 4


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("date,A\n2024-01-01,5\n2024-01-03,6\n2024-01-02,7\n", "line 4"),
        ("date,A\n2024-01-01,5\n2024-01-02,\n2024-01-03,7\n", "--missing drop"),
        ("date,A\n2024-01-01,1.1\n2024-01-02,0.9\n2024-01-03,1\n", "--prices or --returns"),
        ("date,A\n2024-01-01,1.1\n2024-01-02,-2.5\n2024-01-03,1\n", "--percent"),
        ("2\n.01 .1\n.03 .2\n1 1 1\n1 2 0\n", "cut short"),
    ],
)
def test_faults_are_named(incerta, text, cause):
    Path("market").write_text(text)
    assert cause in incerta.refusal("portfolio", "market")


def test_a_row_counter_is_not_an_asset(incerta):
    Path("counted.csv").write_text("No,Date,A,B\n1,2024-01-01,100,50\n2,2024-02-01,110,48\n3,2024-03-01,105,55\n")
    assert len(incerta.rows("portfolio", "counted.csv", "--evaluations", 500)[0]["weights"]) == 2


@pytest.mark.parametrize(
    ("header", "label", "flags"),
    [(",A,B", "{}", []), ("FY,A,B", "{}", []), ("Q,A,B", "{}Q1", []), (",A,B", "Y{}", ["--order", "newest-first"])],
)
def test_prices_from_the_newest_are_never_read_backward(incerta, header, label, flags):
    rows = [f"{label.format(2023 - i)},{150 - 5 * i},{60 + 2 * i}" for i in range(8)]
    text = "\n".join([header, *rows, ""])
    if flags:
        assert "--order" in incerta.refusal("portfolio", "-", input=text)
    assert incerta.rows("portfolio", "-", *QUICK, *flags, input=text)[1] == [["A", "1"]]


def test_small_per_cents_are_not_taken_for_fractions(incerta):
    text = "date,A\n" + "".join(f"2024-01-{day:02},{0.25 if day % 2 else -0.05}\n" for day in range(1, 11))
    assert "--percent" in incerta.refusal("portfolio", "-", input=text)
    for flag, mean in (("--percent", 0.001), ("--returns", 0.1)):
        assert incerta.rows("portfolio", "-", flag, *QUICK, input=text)[0]["mean"] == pytest.approx(mean)


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        ("Season,A,B\n2023/24,130,70\n2022/23,121,81\n2021/22,110,90\n", [], "--order"),
        (
            "Date,A\n2024-01-01,100\n2024-01-02,110\n2024-01-03,121\nMittel,110\n",
            ["--order", "oldest-first"],
            "no date",
        ),
        ("Date,A\n2024-01-01,100\n2024-01-01,11\n2024-01-02,121\n", ["--order", "oldest-first"], "repeats"),
        ("Date,A,Change\n2024-01-01,101,1%\n2024-01-02,100,-1%\n2024-01-03,102,2%\n", [], "--ignore"),
    ],
)
def test_no_advice_reads_what_is_no_history(incerta, text, flags, cause):
    assert cause in incerta.refusal("portfolio", "-", *flags, input=text)


def test_a_heading_may_say_that_returns_are_per_cents(incerta):
    text = "Year,A (%)\nFY2024,0.04\nFY2023,-0.02\nFY2022,0.04\n"
    assert incerta.rows("portfolio", "-", *QUICK, input=text)[0]["mean"] == pytest.approx(0.0002)
