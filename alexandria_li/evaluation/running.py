"""`Evaluation`: questions that a model writes from a library, asked in several set-ups."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from llama_index.core.llms import LLM

from alexandria_li.errors import LLMError, UsageError
from alexandria_li.evaluation.comparison import Comparison, Setup, estimate
from alexandria_li.evaluation.questions import Question, sample_passages, write_question
from alexandria_li.library import Library
from alexandria_li.models.spending import dollars
from alexandria_li.options import SearchOptions, check_question
from alexandria_li.retrieval.stages.variants import NO_LLM
from alexandria_li.text.decoding import read_text


class Evaluation:
    """Compares modes and efforts on a library that has no labelled questions. `run` makes the calls.

    Args:
        library: The books.
        setups: Each as "MODE/EFFORT". The first is the one to beat.
        llm: Writes the questions, and answers them.
        judge: Compares the answers.
        count: How many questions to write.
        questions: A text file of more, one to a line.
        max_context_tokens: The budget in every set-up.
        seed: For the passages that are sampled.
    """

    def __init__(
        self,
        library: Library,
        setups: Sequence[str],
        llm: LLM | None,
        judge: LLM | None,
        *,
        count: int = 20,
        questions: Path | None = None,
        max_context_tokens: int | None = None,
        seed: int = 0,
    ) -> None:
        lines = read_text(questions.expanduser()).splitlines() if questions else []
        own = [check_question(line) for line in lines if line.strip()]
        chosen = [Setup(mode, effort or "quick") for mode, _, effort in (each.partition("/") for each in setups)]
        resolve = partial(SearchOptions.resolve, library.settings, max_context_tokens=max_context_tokens)
        (budget,) = {resolve(context_mode=each.mode, effort=each.effort).max_context_tokens for each in chosen}
        if llm is None or judge is None:
            raise UsageError(f"The library cannot be evaluated. {NO_LLM}")
        if not (samples := sample_passages(library.store, count, seed)) and not own:
            raise UsageError("There is nothing to ask. Ingest some books, or give a file of questions.")
        expected = estimate(llm, judge, chosen, len(samples), len(own), budget)
        self.estimate, self.capped_cost = expected.report(), dollars(llm, expected.cost, expected.tokens)
        self._comparison = Comparison(library, llm, judge, chosen, budget, seed)
        self._writers = [partial(write_question, llm, each) for each in samples] + [partial(Question, q) for q in own]
        self.question_count = len(self._writers)
        self.questions, self.scores = self._comparison.questions, self._comparison.scores

    def run(self) -> Iterator[LLMError | None]:
        """For each question in turn, why it was left out, or None. What has been scored is kept if it is stopped."""
        for write in self._writers:
            try:
                self._comparison.add(write())
            except LLMError as error:
                yield error
            else:
                yield None
