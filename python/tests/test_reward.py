import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairlap import JudgeError, Verdict, reward


def verdict(status="correct", flags=(), rules="strict", **speed):
    data = {"task": "t", "status": status, "message": "why", "flags": flags, "rules": rules}
    return Verdict.from_dict({**data, "speed": speed or None})


def test_only_the_low_end_of_the_interval_counts():
    assert reward(verdict(speedup=3.0, low=2.5, high=9.0)) == 3.5
    assert reward(verdict(speedup=500.0, low=400.0, high=600.0), base=0.3, cap=10) == 10.3
    assert reward(verdict(speedup=50.0, low=None)) == reward(verdict()) == 1
    assert reward(verdict(flags=["library_only"]), forbid=["library_only"]) == 0
    with pytest.raises(ValueError, match="library_only"):
        reward(verdict(), forbid=["library-only"])
    for status in ["wrong_answer", "build_error", "crashed", "timeout", "over_limit", "violation"]:
        assert reward(verdict(status)) == 0


def test_what_says_nothing_of_the_candidate_is_no_zero():
    unsound = verdict("wrong_answer", flags=["constant_reference"])
    for silent in [verdict("judge_error"), verdict("unsupported"), unsound]:
        with pytest.raises(JudgeError) as raised:
            reward(silent)
        assert raised.value.verdict is silent
    assert reward(verdict(flags=["constant_reference"], rules="published")) == 1


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.floats(1e-3, 1e6), min_size=2, max_size=2).map(sorted))
def test_more_proof_never_earns_less_and_any_beats_none(lows):
    less, more = (reward(verdict(low=it)) for it in lows)
    assert reward(verdict("crashed")) < reward(verdict()) < less <= more <= 101


def test_a_flag_that_the_options_forbade_neither_passes_nor_wins():
    noisy = {"finding": "same", "speedup": 1.01, "low": 0.99}
    assert verdict(rules="published", **noisy).wins and not verdict(**noisy).wins
    fast = verdict(finding="faster", speedup=3.0, low=2.5, flags=["too_short"])
    forbidden = Verdict.from_dict({**fast.to_dict(), "forbidden": "too_short"})
    assert (fast.passes, fast.wins, reward(fast, forbid=["too_short"])) == (True, True, 0)
    assert (forbidden.passes, forbidden.wins, reward(forbidden)) == (False, False, 0)
