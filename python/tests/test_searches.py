"""The manual's examples for OpenEvolve and GEPA, against a scripted model."""

import os
import re
import subprocess
import sys

import pytest
from support import REPOSITORY, Failing, ScriptedModel, examples

IS_FULL = bool(os.environ.get("FAIRLAP_TEST_FULL_SEARCH"))
EXPERT = (REPOSITORY / "suites/starter/ema/expert.c").read_text()
BROKEN = "void kernel(const double *x, double *y, double alpha, long n) { /* %s */ }\n"
ENDING = f"""
best = result.best_code if hasattr(result, "best_code") else result.best_candidate
assert best.strip() == {EXPERT.strip()!r}, best
"""
START = "print('At the start:', evaluate.confirm(evaluate.statement.starting_code))"


@pytest.mark.parametrize("tool", ["openevolve", "gepa"])
def test_a_search_hears_the_feedback_and_finds_the_best_reply(tool, brief_judge, tmp_path):
    *evaluator, search = examples(f"docs/integrations/{tool}.md")
    (tmp_path / "evaluator.py").write_text("".join(evaluator))
    search = search.replace("=20", "=2") + ENDING
    if IS_FULL:
        search += START
    else:
        # No clock then decides which is best.
        search = search.replace("evaluate.statement.starting_code", repr(BROKEN % "start"))
        search = re.sub(r"(confirm\([\w.]+)", r"\1, checks=0", search)
    (tmp_path / "search.py").write_text(search)
    with ScriptedModel([f"```c\n{it}```" for it in (BROKEN % "reply", EXPERT)]) as model:
        variables = {**model.environment(tmp_path), "FAIRLAP_URL": "" if IS_FULL else brief_judge}
        done = subprocess.run(
            [sys.executable, "search.py"],
            cwd=tmp_path,
            env=variables,
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0, done.stdout + done.stderr
    [winner] = re.findall(r"^correct, speedup .*", done.stdout, re.M)
    assert "## Signature" in model.prompts[0]
    if IS_FULL:
        print(f"{tool}: {winner}", *re.findall("At the start.*", done.stdout), sep="\n")
        assert "(faster" in winner
    else:
        assert any("Result: wrong_answer" in it for it in model.prompts)


def test_openevolve_cannot_turn_a_judges_failure_into_a_score(brief_judge, no_pauses, tmp_path):
    from fairlap.openevolve import Evaluator, SearchEnded

    (tmp_path / "program.c").write_text(EXPERT)
    evaluate = Evaluator("starter/ema", "c", client=Failing(brief_judge, EXPERT, times=6))
    for stage in evaluate.cascade()[1:]:
        with pytest.raises(SearchEnded) as raised:
            stage(str(tmp_path / "program.c"))
        assert not isinstance(raised.value, Exception)
