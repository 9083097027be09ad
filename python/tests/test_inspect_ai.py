import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from support import HONEST, QUICK, WRONG, fenced

from fairlap.inspect_ai import fairlap_dataset, fairlap_scorer


def evaluate(folder, replies, **parts):
    outputs = [ModelOutput.from_content("mockllm/model", it) for it in replies]
    for output in outputs:
        # Otherwise it would fetch a tokenizer.
        output.usage = ModelUsage()
    model = get_model("mockllm/model", custom_outputs=outputs)
    settings = {"log_dir": str(folder), "display": "none", "fail_on_error": False, "max_samples": 1}
    return inspect_ai.eval(inspect_ai.Task(**parts), model, **settings)[0]


def test_replies_are_scored_by_their_code(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    dataset = fairlap_dataset("own/ramp")
    assert "## Signature" in dataset[0].input
    replies = [f"Not\n```\n{WRONG}```\n{fenced(HONEST)}", "No."]
    log = evaluate(
        tmp_path, replies, dataset=dataset, scorer=fairlap_scorer(options=QUICK), epochs=2
    )
    means = {it.name: it.metrics["mean"].value for it in log.results.scores}
    assert means == {"correct": 0.5, "faster": 0, "reward": 0.5}


def test_a_file_is_scored_and_a_judges_error_is_not(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    samples = [
        Sample("", target="own/ramp", files={"a.c": HONEST}),
        Sample("", target="own/ramp"),
        Sample("", target="own/ramp", files={"a.c": HONEST}, metadata={"language": "go"}),
    ]
    scorer = fairlap_scorer(file="a.c", options=QUICK)
    log = evaluate(tmp_path, 3 * ["Done."], dataset=samples, scorer=scorer, sandbox="local")
    right, missing, unjudged = log.samples
    assert [it.scores["fairlap_scorer"].value["correct"] for it in (right, missing)] == [1, 0]
    assert "unsupported" in unjudged.error.message and not unjudged.scores
