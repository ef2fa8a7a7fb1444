from pathlib import Path

import pytest

CLEAN = "name,price,weight,volume,count\ntent,19.99,2.5,30,1\n=rope,7.10,0.1,4,3\nstove,12.01,0.2,9,1\n"
SAVED = (
    "\ufeffPacking list\r\n\r\nWeight;Item;Count;Price;Volume\r\n2,5;tent;1;19,99 €;30\r\n"
    ";;;;\r\n0,1;=rope;3;7,10 €;4\r\n0,2;stove;1;12,01 €;9\r\n"
)


def written(text):
    Path("items").write_text(text, encoding="utf-8", newline="")
    return "items"


@pytest.mark.parametrize("text", [CLEAN, SAVED])
def test_decimals_add_exactly(incerta, text):
    # In doubles, 0.1 + 0.1 + 0.1 is more than 0.3.
    summary, rows = incerta.rows("knapsack", written(text), "--capacity", 0.3)
    assert (summary["value"], summary["optimal"], summary["used"], rows) == (21.3, True, [0.3], [["'=rope", "3"]])


@pytest.mark.computes
@pytest.mark.parametrize("rule", ["repair", "zero"])
def test_several_capacities_are_searched_and_give_a_gap(incerta, rule):
    summary, _ = incerta.rows(
        "knapsack",
        written(CLEAN),
        "--capacity",
        3,
        "--capacity",
        "volume=41",
        "--overweight",
        rule,
        "--evaluations",
        300,
    )
    assert (summary["counts"], summary["value"], summary["optimal"], summary["method"]) == (
        [1, 2, 0],
        34.19,
        False,
        "genetic",
    )
    assert summary["gap"] == pytest.approx(1 - 34.19 / summary["upper_bound"])


def test_the_benchmark_layouts_and_their_variants(incerta):
    pairs = written("3 50\r\n60 10\r\n100 20\r\n120 30\r\n1 1 0\r\n")
    assert incerta.rows("knapsack", pairs)[0]["counts"] == [0, 1, 1]
    assert incerta.rows("knapsack", pairs, "--unbounded")[0]["value"] == 300
    assert incerta.rows("knapsack", pairs, "--method", "fractional")[0]["value"] == pytest.approx(240)
    several = written("2\n1 1 0 5 3 4\n2 2 0\n7 9 1 2\n2 1 2 2\n")
    assert incerta.rows("knapsack", several, "--instance", 2, "--evaluations", 20)[0]["counts"] == [0, 1]
    assert "--instance" in incerta.refusal("knapsack", several)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("3 50\n60 10\n100 20\n", "cut short"),
        ("2 5\n1 2\n3 x\n", "line 3"),
        (CLEAN.replace("0.1", "-1"), "line 3"),
        (CLEAN.replace("4,3", "4,2.5"), "whole"),
        ("name,value\na,1\n", "no column"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(incerta, text, cause):
    assert cause in incerta.refusal("knapsack", written(text), "--capacity", 5)


def test_a_comment_shaped_like_a_row_is_asked_about(incerta):
    items = written("# For a trip, a list, of things\nname,value,weight\npot,30,1\n% milk,90,1\nrope,20,1\n")
    assert "line 4: this may be a comment or a row" in incerta.refusal("knapsack", items, "--capacity", 2)
    for choice, value in (("yes", 50), ("no", 120)):
        assert incerta.rows("knapsack", items, "--capacity", 2, "--comments", choice)[0]["value"] == value


def test_an_item_is_a_total_only_if_it_adds_up(incerta):
    for last, value in (("Total,10,1", 13), ("Total,3,2", 3), ("Sum of all,3,2", 3)):
        text = f"name,value,weight\nShell,1,1\nBP,2,1\n{last}\n"
        assert incerta.rows("knapsack", "-", "--capacity", 9, input=text)[0]["value"] == value


def test_weights_may_have_all_the_digits_of_a_double(incerta):
    text = "value,weight\n" + f"1,{2 / 3!r}\n" * 3 + "0.30000000000000004,0.097116349681444225\n"
    assert incerta.rows("knapsack", written(text), "--capacity", 2)[0]["counts"] == [1, 1, 1, 0]
