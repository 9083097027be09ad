"""What every adapter does: candidates in, rewards and feedback out, and no silent zero."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar, cast

from ._client import Client, Options, Source
from ._errors import Error, InputError, JudgeError, TooLargeError
from ._reward import reward
from ._shared import Urls, client_for
from ._tasks import Statement, TaskLike
from ._verdict import Verdict

if TYPE_CHECKING:
    from typing_extensions import Unpack

Outcome = TypeVar("Outcome")

FEWEST_ROUNDS = 7
PAUSE_SECONDS = 1.0
CONFIRMING_WIDTH = 0.05


class Settings(Options, total=False):
    """The judge options, and the rest of `Scorer`'s keywords."""

    client: Client | None
    url: Urls
    base: float
    cap: float
    retries: int
    options: Options | None


@dataclass(frozen=True)
class Score:
    """`source` and `verdict` are None where a reply held no code."""

    reward: float
    feedback: str
    source: str | None
    verdict: Verdict | None

    @property
    def metrics(self) -> dict[str, float]:
        """`correct`, `faster` and `speedup`, to log. The speedup is the proved one, or else 0."""
        verdict = self.verdict if self.verdict is not None and self.verdict.passes else None
        return {
            "correct": float(verdict is not None),
            "faster": float(verdict is not None and verdict.wins),
            "speedup": (verdict and verdict.speed and verdict.speed.low) or 0.0,
        }


class Scorer:
    """Gives rewards for training and search, on one core each unless `cores` says otherwise.

    `base` and `cap` are those of `reward`. A judge's failure is tried again `retries` times. Code
    that its client has had judged in the last ten minutes, among the last 4,096, gets the same
    verdict.
    """

    def __init__(
        self,
        language: str | None = None,
        *,
        client: Client | None = None,
        url: Urls = None,
        base: float = 1.0,
        cap: float = 100.0,
        retries: int = 2,
        options: Options | None = None,
        **more: Unpack[Options],
    ) -> None:
        if client is not None and url is not None:
            raise InputError("both `client` and `url` name a judge; leave one out")
        if retries < 0:
            raise InputError("`retries` must be a whole number from 0")
        layers = [{"cores": 1}, client._options if client else {}, options or {}, more]
        merged = {name.replace("-", "_"): value for it in layers for name, value in it.items()}
        _refuse_equal_rewards(merged, cap)
        self.language, self.options = language, cast(Options, merged)
        self._client, self._url = client, url
        self._base, self._cap, self._retries = base, cap, retries

    @property
    def client(self) -> Client:
        """The client that it judges through."""
        return self._client or client_for(self._url)

    def statement(self, task: TaskLike, language: str | None = None) -> Statement:
        """Under the options that its answers are judged with."""
        return self.client._recent_statement(task, language or self.language, self.options)

    def score(self, task: TaskLike, source: Source, language: str | None = None) -> Score:
        """Raises JudgeError where nothing can be said about the candidate."""
        return _raised(self.score_batch([(task, source, language)])[0])

    def score_reply(self, task: TaskLike, reply: str, language: str | None = None) -> Score:
        """As `score`, for the code in a model's reply. One without any earns 0."""
        return _raised(self.score_replies([(task, reply, language)])[0])

    def score_batch(self, candidates: Iterable[Sequence[Any]]) -> list[Score | JudgeError]:
        """For each `(task, source)` or `(task, source, language)`, its score or why it has none."""
        requests = [self._request(*it) for it in candidates]
        verdicts = self._recent_verdicts(requests)
        return [self._score(it["source"], one) for it, one in zip(requests, verdicts, strict=True)]

    def score_replies(self, replies: Iterable[Sequence[Any]]) -> list[Score | JudgeError]:
        """As `score_batch`, with a model's reply in the place of each source."""
        found = [self._code_in(*it) for it in replies]
        scores = iter(self.score_batch(it for it in found if not isinstance(it, Score)))
        return [it if isinstance(it, Score) else next(scores) for it in found]

    def check(self, task: TaskLike, source: Source, language: str | None = None) -> Score:
        """The first stage of a cascade: `base` if it is right, without timing."""
        request = self._request(task, source, language, check_only=True)
        return _raised(self._score(request["source"], self._judged([request])[0]))

    def confirm(
        self, task: TaskLike, source: Source, language: str | None = None, *, checks: int = 4
    ) -> Verdict:
        """Judges a search's winner again, on new seeds: its best score was partly luck.

        It is checked `checks` times, and then checked and timed once more, to an interval of 5%
        unless `width` was given. The verdict is the first that fails, or else that last one.
        """
        narrow = {"width": self.options.get("width") or CONFIRMING_WIDTH}
        for _ in range(checks):
            checked = self._request(task, source, language, check_only=True)
            if not (verdict := _raised(self._judged([checked])[0])).passes:
                return verdict
        return _raised(self._judged([self._request(task, source, language, **narrow)])[0])

    def _request(
        self, task: TaskLike, source: Source, language: str | None = None, **more: Any
    ) -> dict[str, Any]:
        # The server's own default may be not to time.
        options = {**self.options, "check_only": False, **more}
        return self.client._request(task, source, language or self.language, options)

    def _code_in(
        self, task: TaskLike, reply: str, language: str | None = None
    ) -> tuple[TaskLike, str, str] | Score:
        statement = self.statement(task, language)
        try:
            source, lack = self.client._code_in(reply, statement)
        except TooLargeError:
            source, lack = None, "Nothing could be judged: the reply is too long."
        if source is None:
            return Score(0.0, lack, None, None)
        return task, source, statement.language

    def _recent_verdicts(self, requests: list[dict[str, Any]]) -> list[Verdict | JudgeError]:
        """None is older than its task's last change."""
        new: list[Verdict | JudgeError] = []

        def judged(unknown: list[dict[str, Any]]) -> list[Verdict | JudgeError]:
            new.extend(self._judged(unknown))
            return new

        verdicts = self.client._verdicts.answers(requests, judged)
        # A task that is sent is a part of the question.
        kept = {
            (request["task"], verdict.task_hash)
            for request, verdict in zip(requests, verdicts, strict=True)
            if isinstance(request["task"], str)
            and isinstance(verdict, Verdict)
            and all(verdict is not it for it in new)
        }
        if all(self.client.statement(it, options=self.options).task_hash == of for it, of in kept):
            return verdicts
        self.client._verdicts.forget()
        self.client._statements.forget()
        return self.client._verdicts.answers(requests, self._judged)

    def _judged(self, requests: Sequence[Mapping[str, Any]]) -> list[Verdict | JudgeError]:
        outcomes: dict[int, Verdict | JudgeError] = {}
        pending = list(range(len(requests)))
        for attempt in range(1 + self._retries):
            if not pending:
                break
            time.sleep(attempt * PAUSE_SECONDS)
            answers = self.client.judge_batch([requests[it] for it in pending], return_errors=True)
            for index, answer in zip(pending, answers, strict=True):
                outcomes[index] = _usable(answer)
            pending = [it for it in pending if _is_worth_retrying(outcomes[it])]
        return list(outcomes.values())

    def _score(self, source: str, verdict: Verdict | JudgeError) -> Score | JudgeError:
        if isinstance(verdict, JudgeError):
            return verdict
        earned = reward(verdict, base=self._base, cap=self._cap)
        return Score(earned, self.client.feedback(verdict), source, verdict)


class Search:
    """A scorer for the one task of a search. A wrong task or option fails here, and at once."""

    def __init__(
        self, task: TaskLike, language: str | None = None, **settings: Unpack[Settings]
    ) -> None:
        self.task, self.scorer = task, Scorer(language, **settings)
        self.statement = self.scorer.statement(task)
        self.scorer.language = self.statement.language

    def confirm(self, source: Source, *, checks: int = 4) -> Verdict:
        """See `Scorer.confirm`."""
        return self.scorer.confirm(self.task, source, checks=checks)


def confirm(
    task: TaskLike,
    source: Source,
    language: str | None = None,
    *,
    checks: int = 4,
    **settings: Unpack[Settings],
) -> Verdict:
    """Judges a search's winner again, on new seeds. See `Scorer.confirm`."""
    return Scorer(language, **settings).confirm(task, source, checks=checks)


def _raised(outcome: Outcome | JudgeError) -> Outcome:
    if isinstance(outcome, JudgeError):
        raise outcome
    return outcome


def _refuse_equal_rewards(options: Mapping[str, Any], cap: float) -> None:
    rounds = options.get("rounds")
    if options.get("check_only"):
        cause, remedy = "`check_only`", "leave it out"
    elif isinstance(rounds, int | float) and rounds < FEWEST_ROUNDS:
        cause, remedy = f"`rounds={rounds}`", f"give at least {FEWEST_ROUNDS}, or leave it out"
    elif not cap > 1:
        cause, remedy = f"`cap={cap}`", "give the largest speedup that should count"
    else:
        return
    raise InputError(f"with {cause}, a faster candidate would earn no more; {remedy}")


def _usable(answer: Verdict | Error) -> Verdict | JudgeError:
    try:
        reward(answer)
    except JudgeError as error:
        return error
    assert isinstance(answer, Verdict)
    speed = answer.speed
    # A server's limit cuts the rounds. A candidate that is far slower is cut short on purpose.
    if speed is not None and speed.rounds < FEWEST_ROUNDS and "cut_short" not in answer.flags:
        raise InputError(
            f"the judge allows {speed.rounds} rounds, so a faster candidate would earn no more; "
            f"start it with --rounds of at least {FEWEST_ROUNDS}"
        )
    return answer


def _is_worth_retrying(outcome: Verdict | JudgeError) -> bool:
    """Whether it is a failure that another try may not meet. What is unsupported stays so."""
    if not isinstance(outcome, JudgeError):
        return False
    return outcome.verdict is None or outcome.verdict.status == "judge_error"
