"""A search that a language model plans, or researches."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from llama_index.core.llms import LLM
from llama_index.core.prompts import BasePromptTemplate
from llama_index.core.schema import QueryBundle

from alexandria_li import metrics
from alexandria_li.answers.research import NOT_ANSWERED, OnStep, Research
from alexandria_li.errors import LLMError, UsageError
from alexandria_li.models.completion import acomplete
from alexandria_li.models.usage import Usage
from alexandria_li.notices import Notice, collecting, warn
from alexandria_li.options import SearchOptions
from alexandria_li.retrieval.plan import Plan
from alexandria_li.retrieval.planning.conversation import Turn
from alexandria_li.retrieval.planning.model import as_intent, can_be_improved, planning_messages, read_plan
from alexandria_li.retrieval.planning.resolving import Planner
from alexandria_li.retrieval.planning.typos import needs_translation
from alexandria_li.retrieval.search import Outcome, Searcher, question_of
from alexandria_li.settings import AlexandriaSettings


@dataclass(frozen=True)
class GuidedSearch:
    searcher: Searcher
    llm: LLM
    planning_llm: LLM
    prompts: Mapping[str, BasePromptTemplate]
    settings: AlexandriaSettings

    async def search(
        self, query: QueryBundle, options: SearchOptions, history: Sequence[Turn], usage: Usage, on_step: OnStep
    ) -> Outcome:
        """Have the model improve the plan, research if that is the effort, and finish as any search does."""
        with metrics.one_search():
            return await self._search(query, options, history, usage, on_step)

    async def _search(
        self, query: QueryBundle, options: SearchOptions, history: Sequence[Turn], usage: Usage, on_step: OnStep
    ) -> Outcome:
        with collecting() as warnings:
            index = await asyncio.to_thread(self.searcher.index, query, options)
            planner = await asyncio.to_thread(self.searcher.planner(index, options).after, history)
            plan, is_refused = await self._plan(planner, question_of(query), history)
            kept = []
            if options.effort == "research" and not is_refused and can_be_improved(plan):
                prompt = self.prompts["research_template"]
                research = Research(
                    self.searcher, index, plan, options, self.llm, prompt, self.settings, usage, on_step
                )
                findings = await research.investigate()
                kept = [*findings.kept.values(), *findings.unjudged]
                plan = replace(plan, steps=tuple(findings.steps))
                if not findings.is_answered:
                    warn(NOT_ANSWERED)
                    plan = plan if kept else replace(plan, parts=())
        outcome = await asyncio.to_thread(self.searcher.search, query, options, history, plan, kept)
        return replace(outcome, warnings=list(dict.fromkeys([*warnings, *outcome.warnings])))

    async def _plan(self, planner: Planner, question: str, history: Sequence[Turn]) -> tuple[Plan, bool]:
        """The plan, and whether the library refuses the question, which the model then never sees.

        It is the model's plan, or that of the rules if the model fails, is slow or writes nonsense.
        """
        with collecting() as remarks:
            parsed = await asyncio.to_thread(planner.read, question)
            by_rules = await asyncio.to_thread(planner.resolve, parsed)
            is_a_reply = await asyncio.to_thread(planner.is_a_reply, parsed)  # It has no question to plan.
        is_open = can_be_improved(by_rules) and not is_a_reply
        with collecting():  # The search itself will say it all again.
            has_sources = is_open and bool(await asyncio.to_thread(planner.sources_of, by_rules))
        # A follow-up may find nothing until it is reworded, nor does a question in another language.
        is_worth_a_call = is_open and (
            has_sources or bool(history) or await asyncio.to_thread(needs_translation, planner.index, question)
        )
        if is_worth_a_call:
            seconds, prompt = self.settings.alexandria_planning_timeout, self.prompts["planning_template"]
            try:
                messages = await asyncio.to_thread(
                    planning_messages, prompt, planner, question, history, by_rules, with_titles=has_sources
                )
                reply = await asyncio.wait_for(acomplete(self.planning_llm, messages), seconds)
                intent = await asyncio.to_thread(as_intent, planner, parsed, read_plan(reply.text))
                return await asyncio.to_thread(planner.with_limits_of(by_rules).resolve, intent), False
            except TimeoutError:
                advice = "Raise ALEXANDRIA_PLANNING_TIMEOUT, or lower ALEXANDRIA_LLM_REASONING_EFFORT."
                cause = f"The search was planned by rule, as the model took over {seconds:g} s."
                warn(Notice("stage_skipped", cause, advice))
            except (LLMError, UsageError) as error:
                warn(Notice("stage_skipped", "The search was planned by rule.", str(error)))
        warn(*remarks)
        return by_rules, is_open and not is_worth_a_call
