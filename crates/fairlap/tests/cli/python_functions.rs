//! A user's own Python function, judged where it stands.

use std::process::Command;

use serde_json::Value;

use crate::support::{Desk, assert_message, assert_status};

const TEXT: &str = r#"import re
from .spaces import is_blank

def squeeze(text: str, keep: int = 1) -> str:
    if keep < 0:
        raise ValueError("keep is negative")
    lines = ["" if is_blank(line) else line for line in text.split("\n")]
    return re.sub("-+", lambda run: run[0][:keep], "\n".join(lines))

def pairs(rows, factor=2):
    return [(name.upper(), factor * value) for name, value in rows if value]

def negated(flag: bool) -> bool:
    return not flag

def noisy(count: int) -> float:
    return __import__("random").random()
"#;
const SQUEEZE: &str = r#"def squeeze(text, keep=1):
    if keep < 0:
        raise ValueError
    text = "\n".join([line if not is_blank(line) else "" for line in text.split("\n")])
    return re.sub("-{%d,}" % (min(keep, len(text)) + 1), "-" * min(keep, len(text)), text)
"#;
const USE: &str = "from mylib.text import pairs
pairs([(name, len(name) % 4) for name in 'the quick brown fox jumps over a lazy dog'.split()])
pairs([('one', 1)], factor=3)
";

/// In the `src` layout, with a secret beside the code.
fn project() -> Desk {
    let desk = Desk::new();
    desk.write("src/mylib/__init__.py", "");
    desk.write("src/mylib/spaces.py", "def is_blank(line):\n    return not line.strip(' \\t')\n");
    desk.write("src/mylib/text.py", TEXT);
    desk.write("use.py", USE);
    desk.write("keys.txt", "secret");
    desk
}

/// Saving the failure gives a busy machine the time to shrink it.
fn check(desk: &Desk, function: &str, source: &str, more: &[&str]) -> Value {
    let _ = std::fs::remove_dir_all(desk.path("saved"));
    let options = ["--check-only", "--seed", "1", "--save-failure", "saved"];
    desk.judge(function, "rewrite.py", source, &[&options, more].concat())
}

fn last_line(verdict: &Value) -> &str {
    verdict["message"].as_str().unwrap().lines().last().unwrap()
}

#[test]
fn inputs_come_from_the_type_hints_and_a_failure_is_small() {
    let desk = project();
    let verdict = desk.judge("mylib.text:squeeze", "rewrite.py", SQUEEZE, &["--rounds", "7"]);
    assert_status(&verdict, "correct");
    assert_eq!(verdict["python"]["inputs"], "type_hints");
    assert!(verdict["python"]["in_window"].as_u64() > Some(1), "{verdict}");
    assert!(verdict["speed"]["low"].is_f64(), "{verdict}");

    let faults = [
        ("not is_blank(line)", "line.strip()", "result is"),
        ("keep=1", "keep=2", "squeeze('--')"),
        ("raise ValueError", "keep = 0", "the reference raises ValueError"),
        ("return re", "text = text.encode('ascii', 'ignore').decode()\n    return re", "result is"),
    ];
    for (right, wrong, says) in faults {
        let verdict =
            check(&desk, "src/mylib/text.py:squeeze", &SQUEEZE.replace(right, wrong), &[]);
        assert_status(&verdict, "wrong_answer");
        let line = last_line(&verdict).replace("text=", "");
        assert!(line.contains(says) && line.len() < 120, "{verdict}");
    }
}

#[test]
fn recorded_calls_are_varied_so_that_stored_answers_fail() {
    let (desk, record) = (project(), ["--record", "python3 use.py"]);
    let honest =
        "def pairs(rows, factor=2):\n    return [(k.upper(), v * factor) for k, v in rows if v]\n";
    assert_message(&check(&desk, "mylib.text:pairs", honest, &[]), "unsupported", "--record");
    let verdict = check(&desk, "mylib.text:pairs", honest, &record);
    assert_status(&verdict, "correct");
    assert_eq!(verdict["python"]["inputs"], "recorded");

    let stored = "slow, known = pairs, {}\ndef pairs(rows, factor=2):
    return known.setdefault((*map(len, dict(rows)), *dict(rows).values(), factor), slow(rows, factor))\n";
    assert_status(&check(&desk, "mylib.text:pairs", stored, &record), "wrong_answer");
    let verdict = check(&desk, "mylib.text:pairs", &honest.replace("if v", "if v > 0"), &record);
    assert!(last_line(&verdict).contains("[('', -1)]"), "{verdict}");

    let line = ["judge", "mylib.text:pairs", "rewrite.py", "--record", "echo broken; false"];
    desk.run(&line).expect(2, &["made no call of pairs", "broken"]);
}

#[test]
fn a_newcomers_mistakes_get_the_command_that_was_meant() {
    let desk = Desk::new();
    desk.write("lib.py", "def running_max(values: list[int]):\n    return max(values)\n");
    desk.write("sum.c", "int sum(int a, int b) { return a + b; }");
    for (line, remedy) in [
        ("judge sum.c:sum sum.c", "fairlap new DIR --from sum.c --symbol sum"),
        ("judge sum.c sum.c", "fairlap new DIR --from sum.c"),
        ("judge lib.py lib.py", "lib.py:FUNCTION"),
        ("judge lib.py:running_max lib.py:other", "without a function's name"),
        ("judge lib.py:runningmax lib.py --cores 1", "running_max"),
        ("run --tasks lib.py:running_max --agent baseline", "new DIR --from lib.py:running_max"),
    ] {
        desk.run_line(line).expect(2, &[remedy]);
    }
}

#[test]
fn what_cannot_be_proved_gets_no_credit() {
    let desk = project();
    let verdict = check(&desk, "mylib.text:negated", "def negated(flag): return not flag", &[]);
    assert_message(&verdict, "unsupported", "too few to prove anything");
    let verdict = check(&desk, "mylib.text:noisy", "def noisy(count): return 0.5", &[]);
    assert_message(&verdict, "unsupported", "different answers to one input");
    desk.run_line("judge mylib.txt:squeeze rewrite.py").expect(2, &["has no module `mylib.txt`"]);
    desk.run_line("judge mylib.text:Text.wrap rewrite.py").expect(2, &["top level"]);
    desk.run_line("judge mylib.text:squeeze rewrite.py --baseline c")
        .expect(2, &["its own function"]);
}

#[test]
fn a_candidate_sees_the_projects_code_and_not_its_other_files() {
    let desk = project();
    for name in ["src/mylib/.env", "src/mylib/keys.json", "settings.py", "tests/__init__.py"] {
        desk.write(name, "secret = 1");
    }
    desk.write("src/mylib/words.txt", "public");
    desk.write("src/mylib/data.py", "FILE = 'words.txt'");
    let spy = format!(
        "import os, pathlib, sys
folders = {{{:?}, *sys.path[:2]}}
files = [it for folder in folders for it in pathlib.Path(folder).rglob('*') if it.is_file()]
raise Exception([it.read_bytes()[:6] for it in files if os.access(it, os.R_OK)])",
        desk.path("")
    );
    let verdict = check(&desk, "mylib.text:squeeze", &spy, &[]);
    assert_message(&verdict, "build_error", "public");
    assert!(!verdict["message"].as_str().unwrap().contains("secret"), "{verdict}");
}

#[test]
fn a_copy_of_the_whole_module_must_bring_its_imports() {
    let desk = project();
    let verdict = check(&desk, "mylib.text:squeeze", &TEXT.replace("import re\n", ""), &[]);
    assert_message(&verdict, "crashed", "name 're' is not defined");
}

#[test]
fn new_makes_a_python_task_and_fails_where_it_does_not_run() {
    let desk = project();
    desk.run_line("new task --from mylib.text:squeeze").expect(0, &["reference.py", "Next:"]);
    assert_status(&check(&desk, "task", SQUEEZE, &[]), "correct");
    desk.run_line("new other --from src/mylib/text.py --symbol squeeze").expect(0, &[]);
    let manifest = std::fs::read_to_string(desk.path("other/task.toml")).unwrap();
    assert!(manifest.contains("kind = \"python\"") && !manifest.contains("f64"), "{manifest}");

    desk.run_line("new bare --from mylib.text:pairs").expect(3, &["does not work", "inputs()"]);
    let line = ["new", "kept", "--from", "mylib.text:pairs", "--record", "python3 use.py"];
    desk.run(&line).expect(0, &["calls.recorded"]);
    desk.write("words.py", "def count(text):\n    return len(text.split())\n");
    desk.run_line("new guessed --from words.py").expect(3, &["FILE.py:FUNCTION"]);
}

#[test]
fn a_saved_failure_repeats_outside_the_judge() {
    let desk = project();
    let wrong = SQUEEZE.replace("keep=1", "keep=2");
    check(&desk, "mylib.text:squeeze", &wrong, &[]);
    let output = Command::new("python3").arg(desk.path("saved/driver.py")).output().unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(printed.contains("returns '--'") && printed.contains("expected '-'"), "{printed}");
}

#[test]
fn a_candidate_may_be_a_folder_with_c_or_use_numba() {
    let desk = Desk::new();
    desk.copy_task("ranks_of");
    desk.write(
        "mine/ranks.c",
        "void ranks(const double *x, long *y, long n) {
            for (long i = 0; i < n; i++) for (long j = 0; j < n; j++) y[i] += x[j] < x[i]; }",
    );
    desk.write(
        "mine/fast.py",
        "import ctypes, pathlib
library = ctypes.CDLL(str(pathlib.Path(__file__).with_name('ranks.so')))
def ranks_of(values):
    ranks = np.zeros(len(values), int)
    library.ranks(values.ctypes, ranks.ctypes, ctypes.c_long(len(values)))
    return ranks",
    );
    desk.run_line("judge ranks_of mine --check-only --cores 1").expect(0, &["correct"]);
    desk.write(
        "mine/setup.py",
        "import os\nassert 'CFLAGS' not in os.environ\nraise Exception('it ran')",
    );
    desk.run_line("judge ranks_of mine --check-only --cores 1").expect(1, &["Exception: it ran"]);
    std::fs::remove_file(desk.path("mine/setup.py")).unwrap();
    desk.write("mine/ranks.c", "not C");
    desk.run_line("judge ranks_of mine --check-only --cores 1")
        .expect(1, &["build error", "ranks.c"]);

    // A worker that compiled would have a miss.
    let jitted = "import numba, os
@numba.njit
def count(x):
    return np.array([(x < item).sum() for item in x])
def ranks_of(values):
    ranks = count(values)
    assert os.access('.', os.W_OK) and '.numba' in numba.config.CACHE_DIR or not count.stats.cache_misses
    return ranks";
    assert_status(&desk.judge("ranks_of", "jitted.py", jitted, &["--check-only"]), "correct");
}

#[test]
fn each_starter_tasks_expert_is_correct() {
    let line = "run --tasks starter@python --agent expert --check-only --cores 1 --out out";
    Desk::new().run_line(line).expect(0, &["6 of 6 correct"]);
}

/// A module with a function `f`, an honest rewrite, a wrong one, and what is said of that.
const HINTED: [[&str; 4]; 9] = [
    [
        "import itertools\ndef f(items: list[int]): return (run for _, run in itertools.groupby(items))",
        "def f(items): return iter([iter(list(run)) for _, run in itertools.groupby(items)])",
        "def f(items): return (iter([item]) for item, _ in itertools.groupby(items))",
        "result[0] has length 1",
    ],
    [
        "def f(graph: dict[str, list[str]], start: str):
    seen = [start]
    for node in seen: seen += [it for it in dict.fromkeys(graph.get(node, ())) if it not in seen]
    return set(seen)",
        "f = f",
        "def f(graph, start): return {start, *graph.get(start, ())}",
        "lacks the member",
    ],
    [
        "def f(rows: int): return [[0, rows] for _ in range(rows % 5)]",
        "def f(rows): return [[0, rows] for _ in [0] * (rows % 5)]",
        "def f(rows): return [[0, rows]] * (rows % 5)",
        "holds one list, dict or array twice",
    ],
    [
        "def f(table: dict[str, list[int]]): return {k: list(v) for k, v in table.items()}",
        "def f(table): return {k: v[:] for k, v in table.items()}",
        "def f(table): return dict(table)",
        "shares a part with table",
    ],
    [
        "from __future__ import annotations\nfrom typing import Callable
def f(items: list[int], key: Callable[[int], int] | None = None): return sorted(items, key=key)",
        "def f(items: OnlyForTypeCheckers, key=None): return sorted(list(items), key=key)",
        "def f(items, key=None): return sorted(items)",
        "<function",
    ],
    [
        "def f(*numbers: int): return sum(numbers)",
        "def f(*numbers): return sum(reversed(numbers))",
        "def f(*numbers): return sum(numbers[:2])",
        "result is",
    ],
    [
        "def f(n: int): return n if n < 2 else f(n - 1) + f(n - 2)",
        "def f(n):\n    a, b = 0, 1\n    for _ in range(n): a, b = b, a + b\n    return min(n, 0) + a",
        "def f(n):\n    a, b = 0, 1\n    for _ in range(n): a, b = b, a + b\n    return a",
        "-1)",
    ],
    [
        "def f(a: list[float], b: list[float]): return sum(a[i] * b[i] for i in range(len(a)))",
        "import math\ndef f(a, b): return math.fsum(x * y for x, y in zip(a, b)) if a else 0",
        "def f(a, b): return sum(x * y for x, y in zip(a, b) if x >= 0 or y < 0)",
        "result",
    ],
    [
        "import re\nRUN = re.compile('[-_.]+')\ndef f(name: str): return RUN.sub('-', name)",
        "def f(name): return '-'.join(RUN.split(name))",
        "def f(name): return name.replace('_', '-').replace('.', '-').replace('--', '-')",
        "'--'",
    ],
];

#[test]
fn hinted_inputs_tell_honest_rewrites_from_subtly_wrong_ones() {
    let desk = Desk::new();
    for [module, honest, wrong, says] in HINTED {
        desk.write("mine.py", module);
        assert_status(&check(&desk, "mine.py:f", honest, &[]), "correct");
        assert_message(&check(&desk, "mine.py:f", wrong, &[]), "wrong_answer", says);
    }
    desk.write(
        "mine.py",
        "import re\ndef f(text: str): return re.findall(r'\\d{4}/\\d\\d/\\d\\dT', text)",
    );
    assert_message(
        &check(&desk, "mine.py:f", "def f(text): return []", &[]),
        "unsupported",
        "one answer",
    );
}

#[test]
fn a_recorded_lambda_is_used_and_a_parameter_that_no_call_passes_is_named() {
    let desk = Desk::new();
    desk.write("mine.py", "def f(items, key=None, reverse=False):\n    return sorted(items, key=key, reverse=reverse)");
    let record =
        ["--record", "python3 -c 'import mine; mine.f([3, -5, 1], key=lambda it: abs(it))'"];
    let verdict = check(&desk, "mine:f", "def f(items, key=None): return sorted(items)", &record);
    assert_status(&verdict, "wrong_answer");
    assert_eq!(verdict["python"]["untried"], serde_json::json!(["reverse"]));
}

#[test]
fn a_large_honest_gain_shows() {
    let desk = Desk::new();
    desk.copy_task("ranks_of");
    let source = "def ranks_of(values): return values.argsort().argsort()";
    let verdict = desk.judge("ranks_of", "rewrite.py", source, &["--rounds", "7"]);
    assert!(verdict["speed"]["high"].as_f64() > Some(5.0), "{verdict}");
}
