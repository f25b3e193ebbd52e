"""`llm:NAME`: the conversation about each row, and the keyphrases in the reply."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

from kpcorpus.dataset.examples import Data, Example
from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.logs import get_logger
from kpcorpus.progress import Progress
from kpcorpus.train.models.interface import Model
from kpcorpus.train.models.llm.cache import ReplyCache
from kpcorpus.train.models.llm.replies import MAX_TOKENS, Chat, Conversation, Reply, keyphrases_in
from kpcorpus.train.models.llm.shots import Shots
from kpcorpus.train.models.prompts import default_prompt, filled, titled
from kpcorpus.train.presets import Precision
from kpcorpus.train.runs import DataUsed

_MAX_TEXT_CHARACTERS = 6_000
_FIRST_REPLIES, _READABLE_SHARE = 10, 1 / 8  # of those after the first, for a run to go on

_log = get_logger(__name__)


class LanguageModel(Model):
    options = ("title", "endpoint", "shots", "shots_from", "prompt", "max_tokens", "precision")

    def __init__(
        self,
        name: str,
        title: bool = True,
        endpoint: str | None = None,
        shots: int = 0,
        shots_from: Data | None = None,
        prompt: str | None = None,
        max_tokens: int | None = None,
        precision: Precision | None = None,
    ) -> None:
        self._title = title
        self._prompt = prompt or default_prompt()
        self._shots = Shots(shots_from.examples if shots_from else (), shots)
        self._chat = _chat(name, endpoint, max_tokens, precision)
        self.unreadable = 0  # among the replies of the last call
        self.settings: dict[str, Any] = {
            **self._chat.identity,
            "prompt": self._prompt,
            "title": title,
            "max_text_characters": _MAX_TEXT_CHARACTERS,
            "shots": shots,
            "shots_from": shots_from and DataUsed.of(shots_from).model_dump(),
        }

    def predict(self, examples: Sequence[Example], progress: Progress) -> list[list[str]]:
        if cut := sum(len(self._text(row)) > _MAX_TEXT_CHARACTERS for row in examples):
            progress.note(f"{cut:,} texts are cut at {_MAX_TEXT_CHARACTERS:,} characters.")
        replies = self._replies(list(map(self._conversation, examples)), progress)
        self.settings |= self._chat.parameters
        rankings = list(map(keyphrases_in, replies))
        self.unreadable = rankings.count([])
        if self.unreadable:
            at_limit = sum(r.cut for r, found in zip(replies, rankings, strict=True) if not found)
            progress.note(
                f"{self.unreadable:,} of {len(replies):,} replies are unreadable, and score 0."
                + (f" {at_limit:,} of those ended at --max-tokens." if at_limit else "")
            )
        return rankings

    def _conversation(self, row: Example) -> Conversation:
        """Each shot is a question that was answered well. The most similar comes last."""
        turns = []
        for shot in reversed(self._shots.for_row(row)):
            turns += [
                self._question(shot),
                {"role": "assistant", "content": "; ".join(shot.keyphrases)},
            ]
        return [*turns, self._question(row)]

    def _question(self, row: Example) -> dict[str, str]:
        text = self._text(row)[:_MAX_TEXT_CHARACTERS]
        return {"role": "user", "content": filled(self._prompt, text, row.language)}

    def _text(self, row: Example) -> str:
        return titled(row.title if self._title else "", row.abstract)

    def _replies(self, conversations: list[Conversation], progress: Progress) -> list[Reply]:
        """Each is cached as it comes, so a stopped run loses only those under way."""
        cache = ReplyCache(self._chat, conversations)
        known = [(each, cache[each]) for each in conversations if each in cache]
        missing = [each for each in conversations if each not in cache]
        _log.info("%d replies are taken from %s", len(known), cache.path)
        unreadable = []
        replies = chain(known, self._chat.answer(missing, progress))
        for done, (conversation, reply) in enumerate(replies, 1):
            if done > len(known):
                cache.add(conversation, reply)
            unreadable += [] if keyphrases_in(reply) else [reply]
            if done - len(unreadable) <= (done - _FIRST_REPLIES) * _READABLE_SHARE:
                raise _mostly_unreadable(unreadable, done)
            progress.update("Replies", done, len(conversations))
        return [cache[each] for each in conversations]


def _mostly_unreadable(unreadable: list[Reply], replies: int) -> KpcorpusError:
    remedy = (
        "They end at the limit on tokens, as when a model reasons first. Raise it, as with "
        "--max-tokens 4096, or turn the model's reasoning off."
        if 2 * sum(reply.cut for reply in unreadable) > len(unreadable)
        else "Choose another --prompt, some --shots, or another model."
    )
    return KpcorpusError(
        f"{len(unreadable):,} of the first {replies:,} replies hold no list of keyphrases, "
        f"such as {unreadable[-1].text[:100]!r}.\n{remedy}"
    )


def _chat(
    name: str, endpoint: str | None, max_tokens: int | None, precision: Precision | None
) -> Chat:
    if endpoint is None:
        from kpcorpus.train.models.neural.chat import LocalChat

        return LocalChat(name, max_tokens or MAX_TOKENS, precision)
    if precision:
        raise UsageError("--precision does not apply to an --endpoint: its server chooses.")
    from kpcorpus.train.models.llm.endpoint import Endpoint

    return Endpoint(endpoint, name, max_tokens)
