"""The NodeParsers that turn Documents into trees."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from llama_index.core.node_parser import NodeParser
from llama_index.core.schema import BaseNode, Document
from llama_index.core.utils import get_tqdm_iterable
from pydantic import Field

from alexandria_li.book import Book
from alexandria_li.codec import to_llama
from alexandria_li.models.embedders import EmbedModel, window_of
from alexandria_li.models.onnx import OnnxEmbedding
from alexandria_li.models.vectors import unit
from alexandria_li.nodes import Abstract, Node
from alexandria_li.parsers.cutter import ChapterRules, Cutter, ParsedBook, chapter_nodes
from alexandria_li.readers.documents import to_book
from alexandria_li.settings import ChapterStrategy, PassageSplitter


class ChapterNodeParser(NodeParser):
    """Cuts each Document into chapters only, ready for any other splitter. It needs no model."""

    strategy: ChapterStrategy = "auto"
    fallback_tokens: int = Field(default=5000, gt=0)
    min_chapter_tokens: int = Field(default=500, ge=0)
    all_matter: bool = Field(default=False, description="Keep title pages, licences, indexes and the like.")
    # Ids follow from a node's place in its tree, so there is no function to use or to save.
    id_func: Any = Field(default=None, exclude=True)

    @classmethod
    def class_name(cls) -> str:
        return "ChapterNodeParser"

    @property
    def _chapter_rules(self) -> ChapterRules:
        return ChapterRules(self.strategy, self.fallback_tokens, self.min_chapter_tokens, self.all_matter)

    def _nodes(self, document: BaseNode) -> list[Node]:
        return chapter_nodes(to_book(document), document.node_id, document.metadata, self._chapter_rules)

    def _parse_nodes(self, nodes: Sequence[BaseNode], show_progress: bool = False, **_: Any) -> list[BaseNode]:
        documents = get_tqdm_iterable(nodes, show_progress, "Parsing books")
        return [to_llama(node) for document in documents for node in self._nodes(document)]

    async def _aparse_nodes(self, nodes: Sequence[BaseNode], show_progress: bool = False, **_: Any) -> list[BaseNode]:
        return await asyncio.to_thread(self._parse_nodes, nodes, show_progress)

    def _postprocess_parsed_nodes(self, nodes: list[BaseNode], parent_doc_map: dict[str, Document]) -> list[BaseNode]:
        # The stock step finds offsets again by text search and chains neighbours across levels.
        return nodes


class HierarchyNodeParser(ChapterNodeParser):
    """Cuts each Document into chapters, sections and passages, linked as LlamaIndex nodes.

    Passages are sized for `embed_model`. Only the semantic splitter runs it here.
    """

    embed_model: EmbedModel = Field(default_factory=OnnxEmbedding)
    splitter: PassageSplitter = "paragraph"
    flat: bool = Field(default=False, description="Make passages only.")

    @classmethod
    def class_name(cls) -> str:
        return "HierarchyNodeParser"

    def parse_book(self, document: BaseNode) -> ParsedBook:
        """A Document's tree, with how its chapters were found."""
        return self.parse(to_book(document), document.node_id, document.metadata)

    def parse(self, book: Book, book_id: str, metadata: Mapping[str, Any]) -> ParsedBook:
        """The same for a `Book`. Every node gets the `metadata`."""
        return self.cutter.cut(book, book_id, metadata)

    @property
    def cutter(self) -> Cutter:
        """This parser without LlamaIndex. Unless its splitter is semantic, it does not hold the model either."""
        cohesion = self._cohesion if self.splitter == "semantic" else None
        return Cutter(self._chapter_rules, window_of(self.embed_model), cohesion, self.flat)

    def _nodes(self, document: BaseNode) -> list[Node]:
        # An abstract is a second key to its section and no part of the text, so it is no node.
        return [each for each in self.parse_book(document).nodes if not isinstance(each, Abstract)]

    def _cohesion(self, sentences: Sequence[str]) -> list[float]:
        vectors = unit(self.embed_model.get_text_embedding_batch(list(sentences)))
        return [0.0, *np.clip((vectors[:-1] * vectors[1:]).sum(axis=1), 0, 1).tolist()]
