"""Finds documents by keyword, and orders them by relevance and PageRank."""

import os
from dataclasses import dataclass
from typing import Any

from . import _core
from ._devices import CPU
from ._progress import Progress
from ._tables import Path, reading_of


@dataclass(slots=True)
class SearchHit:
    """A document, whose `score` mixes its `relevance` (BM25) and its `pagerank`."""

    id: str
    title: str
    relevance: float
    pagerank: float
    score: float


class SearchIndex:
    """An index in memory, for one thread at a time.

    Args:
        documents: A folder of text files, or JSON Lines with an id, a title and a text.
        links: The file of a graph over the documents' ids.
    """

    def __init__(
        self, documents: Path, links: Path | None = None, *, progress: Progress = None, **text_format: Any
    ) -> None:
        paths = os.fsencode(documents), None if links is None else os.fsencode(links)
        self._index = _core.index_documents(CPU.pool, *paths, reading_of(text_format, progress))

    def search(self, query: str, *, any_word: bool = False, link_share: float | None = None) -> list[SearchHit]:
        """The documents with all of the query's words, or with any, best first. `link_share` weighs PageRank."""
        hits = _core.search(CPU.pool, self._index, query, {"any": any_word, "link_share": link_share})
        return [SearchHit(score=hit.pop("relevance_part") + hit.pop("pagerank_part"), **hit) for hit in hits]
