"""`AlexandriaQueryEngine`: a search, then one call to the language model for the answer."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Unpack

from llama_index.core.async_utils import asyncio_run
from llama_index.core.base.base_query_engine import BaseQueryEngine
from llama_index.core.base.embeddings.base import BaseEmbedding
from llama_index.core.base.response.schema import RESPONSE_TYPE, AsyncStreamingResponse, Response, StreamingResponse
from llama_index.core.callbacks import CallbackManager, CBEventType, EventPayload
from llama_index.core.llms import LLM, ChatMessage, ChatResponse
from llama_index.core.postprocessor.types import BaseNodePostprocessor
from llama_index.core.prompts import BasePromptTemplate
from llama_index.core.schema import NodeWithScore, QueryBundle
from llama_index.core.tools import QueryEngineTool, ToolOutput
from llama_index.core.vector_stores.types import BasePydanticVectorStore

from alexandria_li.answers.checks import check_answer
from alexandria_li.answers.claims import Verdicts, claims_of_an_answer
from alexandria_li.answers.efforts import GuidedSearch
from alexandria_li.answers.leads import add_leads
from alexandria_li.answers.prompts import (
    ANSWER_PROMPT,
    History,
    as_messages,
    build_messages,
    last_turns,
    recent_history,
    room_for,
    selection_line,
    turns_of,
)
from alexandria_li.answers.research import RESEARCH_PROMPT, OnStep
from alexandria_li.answers.result import RAGResult, result_of
from alexandria_li.answers.stock import OF_A_SYNTHESIZER, WITHOUT_EFFECT, synthesizer_for
from alexandria_li.answers.survey import CLOSING_REQUEST, Stances, add_rows
from alexandria_li.errors import LLMError, UsageError
from alexandria_li.models import completion
from alexandria_li.models.batch import Batch, OnEstimate
from alexandria_li.models.completion import Reply
from alexandria_li.models.onnx import OnnxEmbedding
from alexandria_li.models.tokens import Tokenizer
from alexandria_li.models.usage import Usage, metering
from alexandria_li.notices import Notice
from alexandria_li.options import SearchOptions, check_question
from alexandria_li.retrieval.bounds import Bounds
from alexandria_li.retrieval.expander import citation_nodes
from alexandria_li.retrieval.planning.model import PLANNING_PROMPT
from alexandria_li.retrieval.search import Outcome, Searcher
from alexandria_li.retrieval.stages.variants import NO_LLM
from alexandria_li.settings import AlexandriaSettings
from alexandria_li.stores.opening import as_library_store
from alexandria_li.types import SearchChoices, SurveyRow

CUT_ANSWER = Notice(
    "model_limit", "The answer stopped at its length limit.", "Raise ALEXANDRIA_LLM_MAX_TOKENS for longer answers."
)

_LEAST_USEFUL_CONTEXT = 100
_ANSWER_TEMPLATE = "text_qa_template"  # LlamaIndex's name for the prompt that has the context and the question.


@dataclass
class Draft:
    """A finished search, and the prompt that would turn it into an answer, if one is due."""

    result: RAGResult
    nodes: list[NodeWithScore]
    messages: list[ChatMessage] | None = None
    usage: Usage = field(default_factory=Usage)
    bounds: Bounds = ()
    stances: Stances | None = None  # Of a survey. Its prompt comes once they have been taken.
    on_row: Callable[[SurveyRow], None] | None = None  # Is given each row as its stance arrives.
    on_estimate: OnEstimate | None = None

    @property
    def text(self) -> str:
        """What to say: the answer, the failure, the cited passages if there is no model, or why there are none."""
        result = self.result
        return result.answer or result.error or result.context or " ".join(result.warnings)


class AlexandriaQueryEngine(BaseQueryEngine):
    """Answers from a library, with citations. A response's `metadata["result"]` is the `RAGResult`.

    Args:
        vector_store: One of our stores, or a QdrantVectorStore.
        embed_model: The model that embedded the library. By default `OnnxEmbedding`.
        llm: The model that answers. With None, the response is the cited passages.
        streaming: Whether `query` gives a `StreamingResponse`.
        similarity_top_k: LlamaIndex's name for `limit`.
        node_postprocessors: They run on the matches, before expansion.
        tokenizer: By which the budget is measured, if not cl100k.
        settings: In place of those from the environment.
        callback_manager: Gets the events of the query, the retrieval and the answer's call.
        **options: Those of `Library.search`, and those of a stock engine, such as `response_mode` and `output_cls`.
    """

    def __init__(
        self,
        vector_store: BasePydanticVectorStore,
        embed_model: BaseEmbedding | None = None,
        llm: LLM | None = None,
        *,
        streaming: bool = False,
        similarity_top_k: int | None = None,
        node_postprocessors: Sequence[BaseNodePostprocessor] = (),
        tokenizer: Tokenizer | None = None,
        settings: AlexandriaSettings | None = None,
        callback_manager: CallbackManager | None = None,
        **options: Unpack[SearchChoices],
    ) -> None:
        super().__init__(callback_manager or CallbackManager([]))
        if isinstance(llm, str):
            raise UsageError(f"llm cannot be a name. Pass a LlamaIndex LLM, such as library.load_llm({llm!r}).")
        self.llm, self.streaming = llm, streaming
        self._settings = settings or AlexandriaSettings()
        given: dict[str, Any] = {"limit": similarity_top_k, **options}
        stock = {name: each for name in OF_A_SYNTHESIZER if (each := given.pop(name, None)) is not None}
        self.options = SearchOptions.resolve(
            self._settings, **{key: given[key] for key in given.keys() - WITHOUT_EFFECT}
        )
        self._synthesizer = synthesizer_for(llm, stock, streaming, self.callback_manager)
        self._searcher = Searcher(
            as_library_store(vector_store),
            embed_model or OnnxEmbedding(),
            self._llm_for,
            self._settings.hierarchy_parent_max_tokens,
            node_postprocessors,
            tokenizer,
        )
        self._prompts: dict[str, BasePromptTemplate] = {
            _ANSWER_TEMPLATE: ANSWER_PROMPT,
            "planning_template": PLANNING_PROMPT,
            "research_template": RESEARCH_PROMPT,
        }
        self._update_prompts({name: stock[name] for name in stock.keys() & self._prompts.keys()})

    def search(self, question: str, history: History = (), *, on_step: OnStep | None = None) -> RAGResult:
        """The sources for a question, with no answer. `on_step` is told of each step of research."""
        return self._search(_as_query(question), self.options, as_messages(history), on_step)[0].result

    async def asearch(self, question: str, history: History = (), *, on_step: OnStep | None = None) -> RAGResult:
        return (await self._asearch(_as_query(question), self.options, as_messages(history), on_step))[0].result

    def ask(self, question: str, history: History = ()) -> RAGResult:
        """The sources and the answer for a question, which may lean on the `history`."""
        return self.answer(self.draft(question, history)).result

    async def aask(self, question: str, history: History = ()) -> RAGResult:
        return (await self.aanswer(await self.adraft(question, history))).result

    def draft(self, question: str | QueryBundle, history: History = (), *, on_step: OnStep | None = None) -> Draft:
        """A search within what the model's window can take. Pass it to `answer` or `stream`."""
        query, earlier = _as_query(question), as_messages(history)
        options = self._fitted_options(query, earlier)
        return self._prompted(query, earlier, options, *self._search(query, options, earlier, on_step))

    async def adraft(
        self, question: str | QueryBundle, history: History = (), *, on_step: OnStep | None = None
    ) -> Draft:
        """`draft`, whose calls are cancelled with the task that awaits it."""
        query, earlier = _as_query(question), as_messages(history)
        options = await asyncio.to_thread(self._fitted_options, query, earlier)
        found = await self._asearch(query, options, earlier, on_step)
        return await asyncio.to_thread(self._prompted, query, earlier, options, *found)

    def answer(self, draft: Draft) -> Draft:
        """The draft, whose result now has its `answer` or its `error`."""
        self._take_stances(draft)
        if self.llm and draft.messages:
            with self._answering(draft) as reply:
                completion.complete(self.llm, draft.messages, reply)
            self._check(draft)
        return draft

    async def aanswer(self, draft: Draft) -> Draft:
        await self._atake_stances(draft)
        if self.llm and draft.messages:
            with self._answering(draft) as reply:
                await completion.acomplete(self.llm, draft.messages, reply)
            await self._acheck(draft)
        return draft

    def stream(self, draft: Draft) -> Generator[str, None, None]:
        """The answer in pieces. When they end, the draft's result has its `answer` or its `error`."""
        self._take_stances(draft)
        if self.llm and draft.messages:
            with self._answering(draft) as reply:
                yield from completion.stream(self.llm, draft.messages, reply)
            self._check(draft)

    async def astream(self, draft: Draft) -> AsyncGenerator[str, None]:
        await self._atake_stances(draft)
        if self.llm and draft.messages:
            with self._answering(draft) as reply:
                async for piece in completion.astream(self.llm, draft.messages, reply):
                    yield piece
            await self._acheck(draft)

    def stream_text(self, draft: Draft) -> Generator[str, None, None]:
        """As `stream`, for callers that see only text: it also says what went wrong, or what was found."""
        lead = ""
        for piece in self.stream(draft):
            lead = "\n\n"
            yield piece
        if draft.result.answer is None:
            yield lead + draft.text

    async def astream_text(self, draft: Draft) -> AsyncGenerator[str, None]:
        lead = ""
        async for piece in self.astream(draft):
            lead = "\n\n"
            yield piece
        if draft.result.answer is None:
            yield lead + draft.text

    def retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        """The runs of the context, as nodes."""
        return self._search(_as_query(query_bundle), self.options, (), None)[0].nodes

    def as_tool(self, name: str = "library", description: str | None = None) -> QueryEngineTool:
        """This engine as an agent's tool. Unlike a stock one, it marks a failed answer as an error."""
        return _EngineTool.from_defaults(self, name, description or "Answers a question from the user's books.")

    # Searching

    def _search(
        self, query: QueryBundle, options: SearchOptions, history: History, on_step: OnStep | None
    ) -> tuple[Draft, Outcome]:
        if self._is_guided(options):
            found: tuple[Draft, Outcome] = asyncio_run(self._asearch(query, options, history, on_step))
            return found
        with metering(Usage()) as usage, self._retrieving(query) as nodes:
            outcome = self._searcher.search(query, options, turns_of(history))
            if options.effort != "quick" and self.llm is None:
                outcome.warnings.append(Notice("stage_skipped", f"The effort “{options.effort}” was not made.", NO_LLM))
            return self._drafted(outcome, options, usage, nodes), outcome

    async def _asearch(
        self, query: QueryBundle, options: SearchOptions, history: History, on_step: OnStep | None
    ) -> tuple[Draft, Outcome]:
        if not self.llm or not await asyncio.to_thread(self._is_guided, options):
            with completion.cancellable():
                return await asyncio.to_thread(self._search, query, options, history, on_step)
        planning_llm = await asyncio.to_thread(self._llm_for, self._settings.alexandria_planning_model)
        guided = GuidedSearch(self._searcher, self.llm, planning_llm or self.llm, self._prompts, self._settings)
        with completion.cancellable(), metering(Usage()) as usage, self._retrieving(query) as nodes:
            outcome = await guided.search(query, options, turns_of(history), usage, on_step or (lambda line: None))
            return await asyncio.to_thread(self._drafted, outcome, options, usage, nodes), outcome

    def _drafted(self, outcome: Outcome, options: SearchOptions, usage: Usage, nodes: list[NodeWithScore]) -> Draft:
        result = result_of(outcome, options)
        result.usage = usage.report()
        add_rows(result, outcome, self._searcher)
        nodes += citation_nodes(outcome.expansion)
        return Draft(result, nodes, usage=usage, bounds=outcome.plan.bounds)

    def _is_guided(self, options: SearchOptions) -> bool:
        return options.effort != "quick" and self.llm is not None and self._searcher.store.dimension is not None

    @contextmanager
    def _retrieving(self, query: QueryBundle) -> Iterator[list[NodeWithScore]]:
        nodes: list[NodeWithScore] = []
        with self.callback_manager.event(CBEventType.RETRIEVE, {EventPayload.QUERY_STR: query.query_str}) as event:
            yield nodes
            event.on_end({EventPayload.NODES: nodes})

    def _llm_for(self, model: str | None) -> LLM | None:
        if model is None:
            return self.llm
        from alexandria_li.models.llm import load_llm

        return load_llm(self._settings, model=model, temperature=0)

    # Answering

    def _room(self, llm: LLM, query: QueryBundle, history: Sequence[ChatMessage]) -> int:
        prompt = self._prompts[_ANSWER_TEMPLATE]
        return room_for(
            llm,
            build_messages(
                prompt, query.query_str + selection_line(self.options.selection), "", recent_history(history, llm)
            ),
        )

    def _fitted_options(self, query: QueryBundle, history: Sequence[ChatMessage]) -> SearchOptions:
        """The options with the budget that the model has room for, unless that is of no use."""
        room = self._room(self.llm, query, history) if self.llm else self.options.max_context_tokens
        is_tight = _LEAST_USEFUL_CONTEXT <= room < self.options.max_context_tokens
        return self.options.model_copy(update={"max_context_tokens": room}) if is_tight else self.options

    def _prompted(
        self, query: QueryBundle, history: Sequence[ChatMessage], options: SearchOptions, draft: Draft, outcome: Outcome
    ) -> Draft:
        result, budget = draft.result, self.options.max_context_tokens
        if self.llm is None:
            add_leads(result, outcome, self._searcher.embed_model)
        if self.llm is None or not result.context:
            return draft
        window, room = f"The model's window of {self.llm.metadata.context_window:,} tokens", options.max_context_tokens
        if self._room(self.llm, query, history) < min(budget, _LEAST_USEFUL_CONTEXT):
            result.error = f"{window} leaves no room for sources. Shorten the question, or use another model."
            return draft
        if room < budget:
            result.warn(Notice("model_limit", f"{window} leaves room for {room:,} tokens of context, not {budget:,}."))
        plan = outcome.plan  # An answer from before the limit was set may have gone past it.
        earlier = recent_history(last_turns(history, plan.turns_in_bounds) if plan.limit else history, self.llm)
        question = query.query_str + selection_line(options.selection) + f"\n\n{CLOSING_REQUEST}" * bool(result.rows)
        prompt = partial(build_messages, self._prompts[_ANSWER_TEMPLATE], question, history=earlier, limit=plan.limit)
        if result.rows:
            draft.stances = Stances(result, prompt)
            result.estimate = draft.stances.expected(self.llm).report()
        else:
            draft.messages = prompt(result.context)
        return draft

    def _take_stances(self, draft: Draft) -> None:
        if draft.stances:
            asyncio_run(self._atake_stances(draft))

    async def _atake_stances(self, draft: Draft) -> None:
        stances, draft.stances = draft.stances, None
        if self.llm and stances:
            draft.messages = await stances.take(self._batch(self.llm, draft), draft.on_row or (lambda row: None))

    def _batch(self, llm: LLM, draft: Draft) -> Batch:
        return Batch(llm, self._settings.alexandria_max_cost, draft.usage, draft.on_estimate)

    @contextmanager
    def _answering(self, draft: Draft) -> Iterator[Reply]:
        """Whatever becomes of the reply that is gathered inside it goes into the draft's result."""
        result, reply = draft.result, Reply()
        event = self.callback_manager.on_event_start(CBEventType.LLM, {EventPayload.MESSAGES: draft.messages})
        try:
            yield reply
        except LLMError as error:
            result.error = str(error)
            result.warn()  # An earlier step may have failed in the same way.
        else:
            result.answer = reply.text.strip()
            result.warn(*filter(None, [reply.warning, CUT_ANSWER if reply.hit_length_limit else None]))
        finally:
            if reply.text:
                draft.usage.add(self.llm, reply.prompt_tokens, reply.completion_tokens, reply.cost)
                result.usage = draft.usage.report()
            response = ChatResponse(message=ChatMessage(role="assistant", content=reply.text))
            ended: dict[str, Any] = {EventPayload.MESSAGES: draft.messages, EventPayload.RESPONSE: response}
            self.callback_manager.on_event_end(CBEventType.LLM, ended, event)

    def _check(self, draft: Draft) -> None:
        if draft.result.answer is not None:
            check_answer(draft.result, self._searcher.store, draft.bounds)
            if self.options.check:
                asyncio_run(self._judge(draft))

    async def _acheck(self, draft: Draft) -> None:
        if draft.result.answer is not None:
            await asyncio.to_thread(check_answer, draft.result, self._searcher.store, draft.bounds)
            if self.options.check:
                await self._judge(draft)

    async def _judge(self, draft: Draft) -> None:
        assert self.llm  # It wrote the answer.
        result, answer = draft.result, draft.result.answer or ""
        result.claims = claims_of_an_answer(answer, result.citations)
        result.warn(*await Verdicts(answer, result.claims).take(self._batch(self.llm, draft)))
        result.usage = draft.usage.report()

    # As a LlamaIndex engine

    def _query(self, query_bundle: QueryBundle) -> RESPONSE_TYPE:
        with self.callback_manager.event(CBEventType.QUERY, {EventPayload.QUERY_STR: query_bundle.query_str}) as event:
            draft = self.draft(query_bundle)
            if self._synthesizer:
                response = self._noted(draft, self._synthesizer.synthesize(query_bundle, draft.nodes))
            elif self.streaming:
                response = StreamingResponse(self.stream_text(draft), draft.nodes, {"result": draft.result})
            else:
                response = Response(self.answer(draft).text, draft.nodes, {"result": draft.result})
            event.on_end({EventPayload.RESPONSE: response})
        return response

    async def _aquery(self, query_bundle: QueryBundle) -> RESPONSE_TYPE:
        with self.callback_manager.event(CBEventType.QUERY, {EventPayload.QUERY_STR: query_bundle.query_str}) as event:
            draft = await self.adraft(query_bundle)
            if self._synthesizer:
                response = self._noted(draft, await self._synthesizer.asynthesize(query_bundle, draft.nodes))
            elif self.streaming:
                response = AsyncStreamingResponse(self.astream_text(draft), draft.nodes, {"result": draft.result})
            else:
                response = Response((await self.aanswer(draft)).text, draft.nodes, {"result": draft.result})
            event.on_end({EventPayload.RESPONSE: response})
        return response

    def _noted(self, draft: Draft, response: RESPONSE_TYPE) -> RESPONSE_TYPE:
        """A stock synthesizer's response, with our result. Its quotations are checked if it is plain text."""
        if isinstance(response, Response) and draft.nodes and response.response:
            draft.result.answer = response.response
            check_answer(draft.result, self._searcher.store, draft.bounds)
        response.metadata = {**(response.metadata or {}), "result": draft.result}
        return response

    def _get_prompts(self) -> dict[str, BasePromptTemplate]:
        return dict(self._prompts)

    def _update_prompts(self, prompts: Mapping[str, BasePromptTemplate]) -> None:
        for name, prompt in prompts.items():
            if name not in self._prompts:
                raise UsageError(f"There is no prompt {name!r}. Choose from {', '.join(self._prompts)}.")
            if name == _ANSWER_TEMPLATE and not {"context_str", "query_str"} <= set(prompt.template_vars):
                raise UsageError(f"{name} needs the variables {{context_str}} and {{query_str}}.")
            self._prompts[name] = prompt

    def _get_prompt_modules(self) -> dict[str, Any]:
        return {}


class _EngineTool(QueryEngineTool):
    def call(self, *arguments: Any, **keywords: Any) -> ToolOutput:
        return _marked(super().call(*arguments, **keywords))

    async def acall(self, *arguments: Any, **keywords: Any) -> ToolOutput:
        return _marked(await super().acall(*arguments, **keywords))


def _marked(output: ToolOutput) -> ToolOutput:
    output.is_error = output.raw_output.metadata["result"].error is not None
    return output


def _as_query(question: str | QueryBundle) -> QueryBundle:
    if isinstance(question, QueryBundle):
        return replace(question, query_str=check_question(question.query_str))
    return QueryBundle(check_question(question))
