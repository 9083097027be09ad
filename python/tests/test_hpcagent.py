"""The routes of HPCAgent-Bench's judge, asked as its client asks."""

import json
import os

PRODUCT = """#include <stdint.h>
#include <stdlib.h>
void cube_product_fp64(double *Out, const double *left, const double *right, int64_t COLS,
        int64_t DEPTH, int64_t ROWS, double scale, uint8_t *workspace, int64_t workspace_size) {
    if (workspace_size != WIDTH * ROWS) abort();
    for (int64_t i = 0; i < ROWS; i++)
        for (int64_t k = 0; k < DEPTH; k++)
            for (int64_t j = 0; j < COLS; j++)
                Out[i * COLS + j] += scale * left[i * DEPTH + k] * right[k * COLS + j];
}"""
SUBMISSION = {
    "kernel": "cube_product",
    "language": "c",
    "build": ["-DWIDTH=8", "-O0", "-lm"],
    "workspace_bytes": "8 * ROWS",
    "rank": 0,
    "run_id": "any",
}


def test_an_agent_reads_a_task_and_gets_its_score(serve):
    server = serve("--cores=1", "--rounds=2", "--size=S")
    health = server.ask("/health?rank=5")[1]
    assert (health["status"], health["rank"], health["input_mode"]) == ("ok", 0, "source")
    task = server.ask("/task/cube_product?language=fortran&rank=0")[1]
    assert (task["symbol"], task["rtol"], task["preset"]) == ("cube_product_fp64", 1e-9, "S")
    assert "bind(C" in task["signature"] and "def " in task["reference_numpy"]
    baselines = server.ask("/baseline/cube_product?language=c&preset=S&rank=0")[1]["baselines"]

    score = server.ask("/submit", {**SUBMISSION, "source": PRODUCT, "preset": "XL"})[1]
    assert score["correct"] and score["hidden_correct"] and score["build_ok"], score["detail"]
    assert (score["preset"], list(score["baselines"])) == ("S", list(baselines))
    assert score["native_ns"] == score["verdict"]["speed"]["candidate_ns"]
    assert score["speedup"] == 1, "two rounds can show no gain"

    wrong = server.ask("/score", {**SUBMISSION, "source": PRODUCT.replace("+=", "-=")})[1]
    broken = server.ask("/oracle", {**SUBMISSION, "source": PRODUCT + " ?"})[1]
    for reply, builds in [(wrong, True), (broken, False)]:
        facts = [reply[it] for it in ["correct", "speedup", "harness_fault", "build_ok"]]
        assert facts == [False, 0, False, builds]
    assert "candidate.c:10:" in broken["detail"]


def test_only_the_shared_folder_is_read(serve, tmp_path):
    (shared := tmp_path / "shared").mkdir()
    for file in [shared / "cube_product.c", tmp_path / "outside.c"]:
        file.write_text(PRODUCT)
    (shared / "link.c").symlink_to(tmp_path / "outside.c")
    os.mkfifo(shared / "pipe.c")
    server = serve("--shared", str(shared), "--rank=0", "--size=S", "--cores=1", "--check-only")

    def score(**fields):
        return server.ask("/score", {**SUBMISSION, **fields})

    assert score(source_file=str(shared / "cube_product.c"))[1]["correct"]
    for name in ["../outside.c", str(tmp_path / "outside.c"), "link.c", "pipe.c", "none.c"]:
        assert score(source_file=name)[0] == 400
    assert score(library="kernel.so")[0] == 400
    assert score(source="", rank=1)[0] == 421
    assert score(source="", kernel="cube_produce")[0] == 404
    unshared = serve().ask("/score", {**SUBMISSION, "source_file": str(shared / "cube_product.c")})
    assert unshared[0] == 400 and "--shared" in unshared[1]["error"]


def test_a_current_agent_gets_a_receipt_and_the_owner_gets_the_score(serve):
    server = serve("--cores=1", "--rounds=2", "--size=S", "--receipts")
    with server.process.stdout as printed:
        receipt = server.ask("/submit", {**SUBMISSION, "source": PRODUCT})[1]
        record = json.loads(printed.readline())
        assert receipt == {"correct": "yes", "request_id": record["request_id"]}
        assert record["cells"][0]["native_ns"] == record["native_ns"] > 0
        broken = server.ask("/submit", {**SUBMISSION, "source": "no C"})[1]
        assert broken["correct"] == "no" and "error" in broken["build_log"]
    for operation in [{"action": "cast", "to": "fp16"}, {"action": "format", "to": "csc"}]:
        asked = {**SUBMISSION, "source": PRODUCT, "requests": {"operations": [operation]}}
        assert server.ask("/score", asked)[0] == 400
