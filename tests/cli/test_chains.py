import io
import json
from pathlib import Path

import numpy as np
import pytest

WEATHER = ",sun,rain\nsun,0.1,0.9\nrain,0.4,0.6\n"


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


@pytest.mark.parametrize(
    ("data", "names", "flags"),
    [
        (b"0.1,0.9\n0.4,0.6", "12", []),
        (b"\xef\xbb\xbfMy chain\r\n\r\n0,1;0,9\r\n0,4;0,6\r\n;\r\n", "12", []),
        (b"1/10 9/10\n2/5 3/5\n", "12", []),
        (b"10\t90\n2\t3\n", "12", ["--normalize"]),
        (b"b,a\n0.1,0.9\n0.4,0.6\n", "ba", []),
        (b"b,0.1,0.9\na,0.4,0.6\n", "ba", []),
        (b"from/to,b,a\na,0.4,0.6\nb,0.1,0.9\n", "ba", []),
        (b'"b" "a"\n"1" 0.1 0.9\n"2" 0.4 0.6\n', "ba", []),
        (b",b,a\nA,0.4,0.6\nB,0.1,0.9\n", "ba", []),
        (b",from,to\nfrom,0.1,0.9\nto,0.4,0.6\n", ["from", "to"], []),
        (b"from,to,cost,probability\nb,a,7,0.4\na,b,7,0.9\na,a,7,0.1\nb,b,7,0.6\n", "ab", []),
        (b",0,1\n0,0.1,0.9\n1,0.4,0.6\n", "01", []),
        (b"state,5,7\n5,0.1,0.9\n7,0.4,0.6\n", "57", []),
        (b"state,1 star,2 stars\n1 star,0.1,0.9\n2 stars,0.4,0.6\n", ["1 star", "2 stars"], []),
        (b"b,a\na,0.4,0.6\nb,0.1,0.9\n", "ba", []),
        (b"5,7\n0.1,0.9\n0.4,0.6\n", "57", ["--header"]),
        (b"from,to,probability\nb,a,0.4\na,b,0.9\na,a,0.1\nb,b,0.6\n", "ab", []),
        (b"0 0 1\n0 1 9\n1 0 4\n1 1 6\n", "01", ["--lines", "--normalize"]),
        (b"%%MatrixMarket matrix array real general\n2 2\n0.1\n0.4\n0.9\n0.6\n", "12", []),
        (b"%%MatrixMarket matrix coordinate integer symmetric\n2 2 3\n1 1 2\n2 1 18\n2 2 27\n", "12", ["--normalize"]),
        (npy(np.asfortranarray([[0.1, 0.9], [0.4, 0.6]])), "12", []),
    ],
    ids=lambda value: "",
)
def test_every_form_of_a_chain_gives_four_thirteenths(incerta, data, names, flags):
    path = Path("chain.npy" if b"NUMPY" in data else "chain.txt")
    path.write_bytes(data)
    rows = incerta.rows("markov", path, *flags)[1]
    assert [row[0] for row in rows] == list(names)
    assert [float(row[2]) for row in rows] == pytest.approx([4 / 13, 9 / 13], rel=1e-14)


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        ("0.5,0.5\n0.5,0.4\n", [], "row 2: a row sums to 0.9, not 1. For counts, pass --normalize"),
        (",a,b\na,1,0\nb,0,0\n", ["--normalize"], 'row "b": a state has no way out'),
        ("1,0\n-0.5,1.5\n", [], "line 2: the entry in column 1"),
        ("1,0\n0,x\n", [], "line 2: the entry in column 2"),
        ("a,b\n0.1,O.9\n0.4,0.6\n", [], "line 2: the entry in column 2"),
        (",a,b,All\na,1,2,3\nb,2,2,4\nAll,3,4,7\n", ["--normalize"], "are totals"),
        (",a,b,All\na,50,50,100\nb,33,66,100\nAll,42,58,100\n", ["--normalize"], "are totals"),
        (",a,b,c\na,1,2,3\nb,2,2,4\nc,3,4,7\n", ["--normalize"], "are totals"),
        (",a,b\na,1,2\nb,2,2\nTotal,3,4\n", ["--normalize"], 'last row, "Total", holds totals'),
        (",a,b,Sum\na,1,2,3\nb,2,2,4\n", ["--normalize"], 'last column, "Sum", holds totals'),
        ("a,b,Total\n1,2,3\n2,2,4\n", ["--normalize"], 'last column, "Total", holds totals'),
        ("a,1,2\nb,2,2\nTotal,3,4\n", ["--normalize"], 'last row, "Total", holds totals'),
        ("1,0,0\n0,1\n", [], "line 2: there are 2 fields"),
        ("1,0,0\n0,1,0\n", [], "2 by 3, not square"),
        ("0,1\n1,0\n0,1\n", [], "pass --header"),
        (",a,b\na,1,0\nc,0,1\n", [], '"b" has a column, but no row'),
        ("a,a\n1,0\n0,1\n", [], "two states are named"),
        ("1\n", ["--targets", "0"], '"0" is not a state'),
    ],
    ids=lambda value: "",
)
def test_a_bad_chain_is_refused_with_its_place(incerta, text, flags, cause):
    assert cause in incerta.refusal("markov", "-", *flags, input=text)


@pytest.mark.computes
def test_endings_and_times(incerta):
    text = ",lose,play,win\nlose,1,0,0\nplay,0.1,0.6,0.3\nwin,0,0,1\n"
    summary, rows = incerta.rows("markov", "-", "--targets", "win", "--absorption", "ends.csv", input=text)
    assert (summary["closed_classes"], summary["period"]) == ([["lose"], ["win"]], [1, 1])
    assert summary["hitting_times"] == [None, None, 0]
    assert np.allclose(summary["absorption"], [[1, 0], [0.25, 0.75], [0, 1]], rtol=1e-14, atol=0)
    assert rows[1] == ["play", "0", "0", "2.5", "inf"]
    ends = [line.split(",") for line in Path("ends.csv").read_text().split()[1:]]
    assert [end[:2] for end in ends] == [["lose", "1"], ["play", "1"], ["play", "2"], ["win", "2"]]


def test_many_classes_are_listed_sparsely(incerta):
    lines = [f"{state} {state} 1\n" for state in range(2, 3001)] + ["1 2 0.5\n1 3000 0.5\n"]
    summary = incerta.rows("markov", "-", "--lines", input="".join(lines))[0]
    assert summary["stationary_of_members"] == [[1]] * 2999
    assert summary["absorption_by_class"][:2] == [[[1, 0.5], [2999, 0.5]], [[1, 1]]]


def test_an_unproved_answer_is_written_with_status_3(incerta):
    text = "0.1,0.2,0.7\n0.5,0.4,0.1\n0.3,0.3,0.4\n"
    done = incerta.run("markov", "-", "--method", "iterative", "--max-iterations", 0, "--json", input=text)
    assert done.returncode == 3 and not json.loads(done.stdout)["converged"]


@pytest.mark.computes
def test_advancing_is_a_matrix_power(incerta):
    Path("chain.csv").write_text(WEATHER)
    Path("start.csv").write_text("state,weight\nrain,3\nsun,1\n")
    power = np.linalg.matrix_power([[0.1, 0.9], [0.4, 0.6]], 5)
    for flags, exact in [(["--from", "rain,sun"], power[::-1]), (["--initial", "start.csv"], [0.25, 0.75] @ power)]:
        rows = incerta.rows("advance", "chain.csv", "--steps", 5, *flags)[1]
        assert [float(row[2]) for row in rows] == pytest.approx(np.ravel(exact), rel=1e-14)


@pytest.mark.computes
def test_a_chain_is_recovered_from_its_own_paths(incerta):
    incerta.rows("simulate", "-", "--from", "sun", "--paths", 40, "--steps", 500, "--seed", 3, input=WEATHER)
    Path("out.csv").rename("paths.csv")
    summary, rows = incerta.rows("estimate", "paths.csv", "--column", "state", "--by", "path")
    assert (summary["sequences"], summary["steps"]) == (40, 20_000)
    assert [float(row[2]) for row in rows] == pytest.approx([0.6, 0.4, 0.9, 0.1], abs=0.015)
    Path("out.csv").rename("chain.csv")
    assert incerta.rows("markov", "chain.csv")[0]["stationary"][0] == pytest.approx([9 / 13, 4 / 13], abs=0.01)


def test_sequences_are_lines_or_one_column(incerta):
    exact = [["2", "2", "0.5"], ["2", "10", "0.5"], ["10", "2", "1"]]
    for text in ("2 > 2 > 10\n10 > 2\n", "2\n2\n10\n2\n", ",0,1,2\n0,2,2,10.0\n1,10,2,NA\n"):
        assert incerta.rows("estimate", "-", input=text)[1] == exact
    assert incerta.rows("estimate", "-", input="sun\nlight rain\nsun\n")[0]["states"] == 2
    assert "--header or --no-header" in incerta.refusal("estimate", "-", input="weather\nsun\nsun\n")
    assert "--absorb-dead-ends" in incerta.refusal("estimate", "-", input="visit,visit,buy\n")


@pytest.mark.parametrize(
    "date", ["2024-03-0{}", "3/{}/2024", "{}.3.2024", "{} Mar 2024", "2024030{}", "202{}", "{}:00"]
)
def test_estimate_follows_the_dates_either_way(incerta, date):
    rows = [f"{date.format(day)},{state}" for day, state in enumerate("abcab", 1)]
    for ordered in (rows, rows[::-1]):
        steps = incerta.rows("estimate", "-", "--column", "state", input="\n".join(["when,state", *ordered, ""]))[1]
        assert steps == [["a", "b", "1"], ["b", "c", "1"], ["c", "a", "1"]]


def test_estimate_asks_about_what_it_cannot_tell(incerta):
    table = "date,state\n2024-01-02,a\n2024-01-03,b\n2024-01-01,a\n"
    assert "--order oldest-first" in incerta.refusal("estimate", "-", "--column", "state", input=table)
    assert incerta.rows("estimate", "-", "--column", "state", "--order", "oldest-first", input=table)[0]["steps"] == 2
    assert "--column" in incerta.refusal("estimate", "-", "--header", input=table)
    assert "--case" in incerta.refusal("estimate", "-", input="sun Rain sun rain sun\n")
    assert incerta.rows("estimate", "-", "--case", "fold", input="sun Rain sun rain sun\n")[0]["states"] == 2
    with_ids = "u1,a,b\nu2,b,a\nu3,a,a\nu4,b,b\n"
    assert "--by 1" in incerta.refusal("estimate", "-", input=with_ids)
    assert incerta.rows("estimate", "-", "--by", 1, input=with_ids)[0]["states"] == 2


@pytest.mark.parametrize("names", [["+1-2", "=A1", "'=A1"], ["1", "2", "x"], ["#a", "a|b", "1.5"], ["a;b", "%c", 'd"']])
def test_states_keep_their_names_from_estimate_to_markov(incerta, names):
    written = ["'" + name if name.startswith("'") else name for name in names]
    Path("path.tsv").write_text("\t".join(["1" if names[0] == "1" else "z", *written * 2]) + "\n")
    estimated = incerta.rows("estimate", "path.tsv")[0]["transitions"]
    Path("out.csv").rename("chain.csv")
    assert (
        set(incerta.rows("markov", "chain.csv")[0]["state_names"]) == {step["from"] for step in estimated} >= {*names}
    )


@pytest.mark.parametrize("heading", ["id", "user_id", "Customer ID", "customerID", "userid", "UUID"])
def test_a_first_column_of_ids_holds_no_states(incerta, heading):
    _, rows = incerta.rows("estimate", "-", "--header", input=f"{heading},first,second,third\nu1,a,b,a\nu2,b,a,a\n")
    assert {row[0] for row in rows} == {"a", "b"}


def test_a_state_may_be_named_as_a_margin_is(incerta):
    _, rows = incerta.rows("markov", "-", input=",a,b,all\na,0.25,0.25,0.5\nb,0.2,0.3,0.5\nall,0,0,1\n")
    assert [row[0] for row in rows] == ["a", "b", "all"]


@pytest.mark.parametrize(
    ("text", "flag"),
    [
        ("jour,state\n3 janv. 2024,a\n2 janv. 2024,b\n1 janv. 2024,a\n", "--order"),
        ("month,state\nMarch,a\nFebruary,b\nJanuary,a\n", "--order"),
        ("id,state\n1,a\n2,b\n1,a\n2,b\n", "--by"),
    ],
)
def test_estimate_asks_about_unread_dates_and_unnamed_sequences(incerta, text, flag):
    assert flag in incerta.refusal("estimate", "-", "--column", "state", input=text)
