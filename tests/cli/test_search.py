import json
from pathlib import Path

import pytest
from ranks import solve

TEXTS = {
    "a": "Markov chains forget their past.",
    "b": "Markov chains forget their past.",
    "c": 'A café NEAR the "river", AND not far.',
    "d": "Nothing to see.",
    "e": "Nor here.",
}
LINKS = [("a", "b", 1), ("c", "b", 1), ("b", "d", 1)]


@pytest.fixture(params=["folder", "lines"])
def documents(request, incerta):
    Path("links.txt").write_text("".join(f"{source} {target}\n" for source, target, _ in LINKS))
    if request.param == "lines":
        Path("docs").write_text("".join(json.dumps({"id": name, "text": text}) + "\n" for name, text in TEXTS.items()))
    else:
        Path("docs").mkdir()
        Path("docs/picture.png").write_bytes(b"markov\0")
        for name, text in TEXTS.items():
            Path("docs", name + ".txt").write_text(text, encoding="utf-8")
    return "docs"


def test_pagerank_orders_equally_relevant_hits(incerta, documents):
    top = incerta.rows("search", documents, "markov CHAIN", "--links", "links.txt")[0]["top"]
    exact = solve(LINKS)
    assert [hit["document"][0] for hit in top] == ["b", "a"]
    assert [hit["pagerank"] for hit in top] == pytest.approx([exact["b"], exact["a"]], abs=1e-6)
    assert [hit["score"] for hit in top] == pytest.approx([1, 0.7 + 0.3 * exact["a"] / exact["b"]], abs=1e-5)


def test_a_query_is_text(incerta, documents):
    def found(query, *flags):
        return "".join(row[0][0] for row in incerta.rows("search", documents, query, *flags)[1])

    assert [found(query) for query in ("AND", 'NEAR( "river', "cafe - NOT", "^far*")] == ["c"] * 4
    assert [found(query) for query in ("markov OR river", "mark*", "text:markov", "'; --", '"')] == [""] * 5
    assert sorted(found("markov,river", "--any")) == ["a", "b", "c"]


def test_bad_documents_and_links_are_refused(incerta, documents):
    assert "links none of the documents" in incerta.refusal("search", documents, "x", "--links", "-", input="1 2\n")
    assert "line 3: is not one JSON object" in incerta.refusal("search", "-", "x", input='{"text": "x"}\n\n{"text\n')
    assert "line 2: an earlier document" in incerta.refusal("search", "-", "x", input='{"id": 1, "text": ""}\n' * 2)


@pytest.mark.parametrize(
    ("query", "text", "other"),
    [
        ("转移矩阵", "这条链的转移矩阵很稀疏", "矩阵的转移"),
        ("GPU", "用gpu计算", "gpus2"),
        ("ข้าว", "กินข้าวเช้า", "อ่านข่าว"),
        ("किताब", "यह किताब है", "यह कताब है"),
        ("행렬", "전이 행렬은 희소하다", "병렬 실행"),
        ("markov\uff0cchain", "chain\u2014Markov\u2019s", "markov"),
        ("STRASSE", "die Straße", "die Gasse"),
    ],
)
def test_queries_and_documents_are_split_alike(incerta, query, text, other):
    lines = "".join(json.dumps({"id": 2**64 + i, "text": own}) + "\n" for i, own in enumerate([other, text]))
    assert [row[0] for row in incerta.rows("search", "-", query, input=lines)[1]] == [str(2**64 + 1)]


@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16"])
def test_a_document_in_another_encoding_is_not_missed(incerta, encoding):
    Path("docs").mkdir()
    Path("docs/old.txt").write_text("un café", encoding)
    Path("docs/new.txt").write_text("un café", "utf-8")
    assert "--encoding" in incerta.refusal("search", "docs", "cafe")
    assert incerta.rows("search", "docs", "cafe", "--encoding", encoding)[0]["hits"] == 2
