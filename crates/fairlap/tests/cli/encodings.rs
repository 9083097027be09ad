//! Code in Latin-1. Each piece builds or passes only if its bytes arrive unchanged.

use std::fs;

use crate::support::problems::desk_with_problems;
use crate::support::programs::{desk_with_suite, text_of};
use crate::support::project::{PYTEST, Project, SOURCE, TESTS};
use crate::support::{Desk, TWICE_MANIFEST, assert_status, column_of};

const C_CHECK: &str = "_Static_assert('é' == '\\xe9', \"changed\");\n";
const PYTHON_CHECK: &str = "# coding: latin-1\nassert 'é' == '\\xe9'\n";
const TWICE: &str = "void kernel(const int *x, int *y, long n) { while (n--) y[n] = 2 * x[n]; }\n";

fn latin_1(text: &str) -> Vec<u8> {
    text.chars().map(|character| u8::try_from(character).unwrap()).collect()
}

#[track_caller]
fn assert_correct(desk: &Desk, task: &str, file: &str, source: &str) {
    desk.write(file, latin_1(source));
    let line = format!("judge {task} {file} --json --cores 1 --check-only");
    assert_status(&desk.run_line(&line).json(), "correct");
}

fn desk_with_function() -> Desk {
    let desk = Desk::new();
    desk.write("twice/task.toml", TWICE_MANIFEST);
    desk.write("twice/check.h", latin_1(C_CHECK));
    desk.write("twice/reference.c", latin_1(&format!("#include \"check.h\"\n{C_CHECK}{TWICE}")));
    desk
}

#[test]
fn a_function_builds_as_it_is() {
    let desk = desk_with_function();
    assert_correct(&desk, "./twice", "mine.c", &format!("{C_CHECK}{TWICE}"));
    // The entry of this one is not exported, so the judge adds a line to the source.
    assert_correct(&desk, "./twice", "mine.c", &format!("{C_CHECK}static {TWICE}"));
    let in_python = format!("{PYTHON_CHECK}def kernel(x, y):\n    y[:] = 2 * x\n");
    assert_correct(&desk, "./twice", "mine.py", &in_python);
}

#[test]
fn a_program_and_its_rewritten_harness_build_as_they_are() {
    let desk = desk_with_suite();
    let checked = |file: &str| C_CHECK.to_owned() + &text_of(&format!("c_pairs/{file}"));
    for file in ["interface.h", "baseline/solution.c", "harness/benchmark_main.c"] {
        desk.write(&format!("own/executable_tasks/c_pairs/{file}"), latin_1(&checked(file)));
    }
    desk.write("mine.c", latin_1(&checked("reference/solution.c")));
    let verdict = desk.run_line("judge own/c_pairs mine.c --json --cores 1 --check-only").json();
    assert_status(&verdict, "correct");
    // Only a rewritten harness takes a seed.
    assert_eq!(verdict["evidence"]["inputs"], "fresh");
}

#[test]
fn a_pytorch_problem_and_its_candidate_are_resized_as_they_are() {
    let desk = desk_with_problems();
    let file = "problems/level1/2_Rectify.py";
    let problem = PYTHON_CHECK.to_owned() + &fs::read_to_string(desk.path(file)).unwrap();
    desk.write(file, latin_1(&problem));
    assert_correct(&desk, file, "mine.py", &format!("{problem}\nModelNew = Model\n"));
}

const NAMES: &str = "# coding: latin-1\nNAME = 'José'\n";
const CITY: &str = "CITY = 'München'\n";
const TEST_OF_CITY: &str =
    "import names\n\n\ndef test_city():\n    assert names.CITY == 'M\\xfcnchen'\n";

/// Its last commit adds a line to a Latin-1 file, and its task starts before that.
fn project_with_change() -> Project {
    let project = Project::new(&[("stats.py", SOURCE), ("tests/test_stats.py", TESTS)], "");
    project.desk.write("repo/names.py", latin_1(NAMES));
    let base = project.commit("Add names", &[]);
    project.write_manifest(&base, &format!("test = '{PYTEST}'"));
    project.desk.write("repo/names.py", latin_1(&format!("{NAMES}{CITY}")));
    project.commit("Add a city", &[("tests/test_city.py", TEST_OF_CITY)]);
    project
}

#[test]
fn a_diff_that_git_wrote_applies() {
    let project = project_with_change();
    project.git(&["diff", "--output=../mine.diff", "HEAD~"]);
    let verdict = project.desk.run_line("judge ./task mine.diff --json --cores 1").json();
    assert_status(&verdict, "correct");
}

#[test]
fn a_task_from_history_keeps_the_commits_bytes() {
    let desk = project_with_change().desk;
    let arguments = ["suite", "from-history", "repo", "--out", "made", "--test", PYTEST];
    desk.run(&arguments).expect(0, &[]);
    let tasks = fs::read_dir(desk.path("made")).unwrap().map(|entry| entry.unwrap().path());
    let experts = tasks.filter_map(|task| fs::read(task.join("expert.patch")).ok());
    let line = latin_1(CITY);
    let holds_line = |diff: Vec<u8>| diff.windows(line.len()).any(|part| part == line);
    assert_eq!(Vec::from_iter(experts.map(holds_line)), [true]);
}

/// Its candidate is checked while it works, stored, and judged again from the run folder.
fn assert_agent_succeeds(desk: &Desk, task: &str, script: &str) {
    desk.write("agent.sh", latin_1(&format!("{script}\nfairlap check")));
    let line = format!("run --tasks {task} --out run --cores 1 --check-only --agent command");
    let arguments = Vec::from_iter(line.split(' ').chain(["--command", "bash agent.sh"]));
    desk.run(&arguments).expect(0, &["1 of 1 correct"]);
    assert!(column_of(desk, "run", "SELECT output FROM episodes")[0].contains("Result: correct"));
    desk.run_line("rejudge run --out again").expect(0, &["1 of 1 correct"]);
    desk.run_line("report run --html page.html").expect(0, &[]);
}

#[test]
fn an_agents_file_is_stored_and_given_back_whole() {
    let desk = desk_with_function();
    // It starts as a copy of the reference.
    assert_agent_succeeds(&desk, "./twice", "echo '// ü' >> solution.c");
    let written = [fs::read(desk.path("twice/reference.c")).unwrap(), latin_1("// ü\n")].concat();
    let in_hex: String = written.iter().map(|byte| format!("{byte:02X}")).collect();
    assert_eq!(column_of(&desk, "again", "SELECT hex(source) FROM trials"), [in_hex]);
}

#[test]
fn an_agents_diff_is_stored_and_given_back_whole() {
    let script = format!(
        "cat >> names.py <<'END'\n{CITY}END\ncat > tests/test_city.py <<'END'\n{TEST_OF_CITY}END"
    );
    assert_agent_succeeds(&project_with_change().desk, "./task", &script);
}
