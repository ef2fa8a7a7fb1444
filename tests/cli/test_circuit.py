import itertools
import json
import re
from pathlib import Path

import pytest

XOR = ".i 2\n.o 1\n.ilb a b\n.ob y\n01 1\n10 1\n.e\n"


def written(text):
    Path("table.pla").write_text(text, encoding="utf-8", newline="")
    return "table.pla"


def outputs_of(summary, bits):
    signals = list(bits)
    for gate in summary["gates"]:
        signals.append(gate["table"][int("".join(signals[i] for i in gate["inputs"]), 2)])
    return "".join(signals[i] for i in summary["outputs"])


@pytest.mark.computes
def test_xor_is_evolved_damaged_and_repaired(incerta):
    first, rows = incerta.rows("circuit", written(XOR), "--save", "xor.json", "--evaluations", 500)
    assert ([outputs_of(first, bits) for bits in ("00", "01", "10", "11")], len(rows)) == (list("0110"), 2)
    cell = first["cells_used"][-1]
    again = ["circuit", "table.pla", "--evaluations", 500]
    mended, _ = incerta.rows(*again, "--from", "xor.json", "--stuck", f"{cell}=1", "--save", "mended.json")
    assert (mended["wrong_at_start"], mended["correct"]) == (2, True)
    assert json.loads(Path("mended.json").read_text())["stuck"] == [{"cell": cell, "value": 1}]


def test_a_version_1_configuration_opens(incerta):
    summary, _ = incerta.rows("circuit", written(XOR), "--from", Path(__file__).with_name("version-1.configuration"))
    assert (summary["wrong_at_start"], summary["cells_used"]) == (0, [2])


@pytest.mark.parametrize(
    ("rows", "gates"),
    [
        ("11 1\n00 1\n", 1),
        ("11 1\n00 1\n10 -\n", 1),
        ("11 1\n10 -\n", 0),
        (".type fr\n1- 1\n00 0\n", 0),
        (".TYPE f\r\n1 1|1\r\n10 -\r\n", 1),
    ],
)
def test_dont_cares_save_gates(incerta, rows, gates):
    summary, _ = incerta.rows("circuit", written("\ufeff# a title\n.i 2\n.o 1\n" + rows), "--evaluations", 200)
    assert (len(summary["gates"]), outputs_of(summary, "11")) == (gates, "1")


@pytest.mark.parametrize(
    "text",
    [
        "exclusive or\n" + XOR,
        ".i 2\n.o 1\n.ilb a\n b\n.phase 0\n01\n1\n10\n1\n",
        ".i 2\n.o 1\n.type r\n00 0\n11 0\n",
    ],
)
def test_a_table_opens_as_espresso_takes_it(incerta, text):
    summary, _ = incerta.rows("circuit", written(text), "--evaluations", 200)
    assert [outputs_of(summary, bits) for bits in ("00", "01", "10", "11")] == list("0110")


def test_verilog_computes_the_table_and_names_stay_names(incerta):
    rows = [f"{a}{b}{c} {a + b + c:02b}{1 - a}1" for a, b, c in itertools.product((0, 1), repeat=3)]
    table = written(".i 3\n.o 4\n.ilb wire a);endmodule g0\n.ob c s n k\n" + "\n".join(rows))
    assert incerta.run("circuit", table, "--evaluations", 5000, "--no-shrink", "-o", "adder.v").returncode == 0
    text = Path("adder.v").read_text()
    assert "input \\wire , \\a__endmodule , g0," in text
    for row in rows:
        values = dict(zip(("wire", "a__endmodule", "g0"), map(int, row[:3]), strict=True))
        for name, formula in re.findall(r"(?:wire|assign) (\w+) +=(.*);", text.replace("\\", "").replace("1'b", "")):
            values[name] = eval(formula, {}, values) & 1
        assert "".join(str(values[name]) for name in "csnk") == row[4:]


def test_a_table_that_is_not_met_says_so(incerta):
    done = incerta.run("circuit", written(XOR), "--cells", 1, "--stuck", "0=0", "--evaluations", 20, "-o", "x.v")
    assert (done.returncode, "NOT met" in done.stdout, "NOT meet" in Path("x.v").read_text()) == (3, True, True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (".i 17\n", "line 1: .i takes a number from 1 to 16"),
        (".i 2\n.o 1\n.kiss\n", 'line 3: ".kiss" is not supported'),
        (".i 2\n.o 1\n011 1\n", "line 3: the row from here has 4 marks"),
        (".i 2\n.o 1\n.p 2\n01 1\n", "cut short"),
        (".i 2\n.o 1\n.type fr\n0- 1\n-0 0\n", "line 5: an earlier row"),
    ],
)
def test_faults_are_named(incerta, text, cause):
    assert cause in incerta.refusal("circuit", written(text))


@pytest.mark.parametrize("number", ["4e19", "4294967296", "-1", "0.5"])
def test_a_configuration_with_a_number_out_of_range_is_refused(incerta, number):
    text = Path(__file__).with_name("version-1.configuration").read_text()
    Path("saved").write_text(text.replace('"slots":[', f'"slots":[{number},0,'))
    assert "is damaged" in incerta.refusal("circuit", Path(__file__).parents[2] / "examples/xor.pla", "--from", "saved")
