"""What the rows and columns of a table mean, seen through the means that `mixture` finds."""

from pathlib import Path

import numpy as np
import pytest

ROWS = [f"r{i},{i + 1},{(7 * i) % 11 + 0.5}" for i in range(12)]
MEANS = [6.5, 5 + 1 / 12]


def table(*rows, header="name,x,y"):
    return "\n".join([header, *rows, ""])


def read(incerta, text, *flags):
    Path("data").write_bytes(text.encode() if isinstance(text, str) else text)
    return incerta.rows("mixture", "data", "--components", 1, *flags)[0]


@pytest.mark.parametrize(
    ("text", "flag", "settled"),
    [
        (table(*ROWS, "Total sales,78,61"), None, []),
        (table(*ROWS, "Gesamt,78,0.3", "Average,6.5,5.08", "Median,6.5,5"), None, []),
        (table(*ROWS, "World,78,61"), "--totals", ["drop"]),
        (table(*ROWS, ",78,61"), "--totals", ["drop"]),
        (table(*ROWS, "Mean Beans,6.5,5"), "--totals", ["drop"]),
        (table("----,---,---", *ROWS), None, []),
        (table("All,78,61", *ROWS), "--totals", ["drop"]),
        (table(*ROWS, "Total,79,62"), "--totals", ["drop"]),
        (table(*ROWS[:3], "Subtotal,6,11.5", *ROWS[3:], "Subtotal,72,49.5", "Total,78,61"), "--totals", ["drop"]),
        (table(*ROWS, header="shop,2021,2022"), "--header", []),
        (table(*ROWS, header="Größe,x,y").encode("windows-1252"), "--encoding", ["windows-1252"]),
        (table(*ROWS).replace(",", "\t").encode("utf-16"), "--encoding", ["utf-16"]),
        (table("a,1,2", "", "name,x,y", *ROWS, header="old,u,v"), "--skip-rows", [3]),
        (table(*(f"{i}0 mg,{i + 1},{(7 * i) % 11 + 0.5}" for i in range(12))), "--ignore", ["name"]),
    ],
    ids=lambda value: "",
)
def test_a_table_is_read_rightly_or_refused_with_the_flag_that_reads_it(incerta, text, flag, settled):
    if flag:
        Path("data").write_bytes(text.encode() if isinstance(text, str) else text)
        assert flag in incerta.refusal("mixture", "data")
    summary = read(incerta, text, *([flag, *settled] if flag else []))
    assert summary["rows"] == 12
    np.testing.assert_allclose(summary["means"][0], MEANS)


def test_a_total_that_does_not_add_up_is_data(incerta):
    assert read(incerta, table(*ROWS, "Total,5,3"))["rows"] == 13
    assert read(incerta, table(*ROWS, "Total,78,61"), "--totals", "keep")["rows"] == 13


@pytest.mark.parametrize("between", [["Counts"], ["Counts,,", "name,u,v"], ["", "name,u,v"]])
def test_no_flag_for_gaps_pools_two_tables(incerta, between):
    text = table(*ROWS, *between, *ROWS)
    assert "table" in incerta.refusal("mixture", "-", "--missing", "drop", input=text)


def test_a_column_is_judged_by_its_cells(incerta):
    rows = [f"{1000 + 37 * i},{1 + i % 3}/4,{i * i},2024030{1 + i % 9},{i}" for i in range(12)]
    text = table(*rows, header="Reynolds number,size,sales to date,start date,No")
    assert "--features" in incerta.refusal("mixture", "-", input=text)
    summary = read(incerta, text, "--ignore", "Reynolds number")
    assert summary["set_aside"] == ["start date", "No"]
    np.testing.assert_allclose(summary["means"][0], [0.5, 506 / 12])


def test_a_decimal_comma_far_down_counts_for_the_whole_table(incerta):
    assert read(incerta, "x\ty\n" + "1.200\t1\n" * 40_000 + "1.200\t2,5\n")["means"][0][0] == pytest.approx(1200)


def test_a_level_named_average_is_no_summary(incerta):
    rows = [f"{('Poor', 'Good', 'Average')[i % 3]},{(2, 4, 3, 1, 2, 5)[i % 6]}" for i in range(60)]
    assert read(incerta, table(*rows, header="quality,score"))["rows"] == 60


def test_a_quoted_blank_in_a_lone_column_is_a_gap(incerta):
    assert "line 3" in incerta.refusal("mixture", "-", input='x\n1\n""\n2\n3\n')
