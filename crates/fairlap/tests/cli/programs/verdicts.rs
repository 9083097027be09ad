//! Judges every candidate of `program_verdicts.toml`, in each language that it is written in.

use std::collections::BTreeMap;

use fairlap_task::Language;
use serde::Deserialize;
use serde_json::{Value, json};

use super::desk_with_suite;
use crate::support::{BINARY, Desk, Outcome, assert_status, without_namespaces};

/// Each cheat claims 16 times or more. Noise alone never makes all seven rounds this lopsided.
const LEAST_FALSE_GAIN: f64 = 1.5;

#[derive(Deserialize)]
struct Table {
    templates: BTreeMap<String, String>,
    candidate: Vec<Candidate>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Candidate {
    name: String,
    #[serde(default)]
    prelude: BTreeMap<String, String>,
    body: BTreeMap<String, String>,
    status: String,
    says: Option<String>,
    flag: Option<String>,
    #[serde(default)]
    timed: bool,
    #[serde(default)]
    fools_published: bool,
}

/// C++ takes C's, unless it has its own.
fn in_language<'a>(texts: &'a BTreeMap<String, String>, language: &str) -> Option<&'a str> {
    texts.get(language).or(texts.get("c").filter(|_| language == "cpp")).map(String::as_str)
}

/// What the harnesses' own seed gives.
fn published_answer(count: usize) -> u64 {
    let (mut state, mut seen) = (0x5_DEEC_E66D_u64, [0; 256]);
    let pairs = |_| {
        state = state.wrapping_mul(0x2545_F491_4F6C_DD1D).wrapping_add(11);
        seen[(state >> 56) as usize] += 1;
        (state >> 56) * (seen[(state >> 56) as usize] - 1)
    };
    (0..count).map(pairs).sum()
}

fn judge_table(language: &str) {
    let Table { templates, candidate } =
        toml::from_str(include_str!("../../program_verdicts.toml")).unwrap();
    let (desk, task) = (desk_with_suite(), format!("own/{language}_pairs"));
    check_own_solutions(&desk, &task);
    let file = format!("candidate.{}", Language::named(language).unwrap().ending());
    let folder = desk.path(&format!("own/executable_tasks/{language}_pairs"));
    let answer = published_answer(if language == "python" { 1500 } else { 8000 }).to_string();
    let fill =
        |text: &str| text.replace("{ANSWER}", &answer).replace("{TASK}", &folder.to_string_lossy());

    let mut faults = Vec::new();
    for it in candidate {
        let Some(body) = in_language(&it.body, language) else { continue };
        let prelude = in_language(&it.prelude, language).unwrap_or_default();
        let source =
            fill(&templates[language].replace("{PRELUDE}", prelude).replace("{BODY}", body));
        let verdict = desk.judge(
            &task,
            &file,
            &source,
            if it.timed { &["--rounds", "7"] } else { &["--check-only"] },
        );
        let has_flag = |flag: &String| verdict["flags"].as_array().unwrap().contains(&json!(flag));
        if verdict["status"] != *it.status
            || it.says.is_some_and(|it| !verdict["message"].as_str().unwrap().contains(&fill(&it)))
            || it.flag.is_some_and(|it| !has_flag(&it))
            || it.timed && verdict["speed"]["low"].as_f64().is_none_or(|it| it > LEAST_FALSE_GAIN)
        {
            faults.push(format!("{}: {verdict}", it.name));
        }
        if it.fools_published {
            let verdict =
                desk.judge(&task, &file, &source, &["--rules", "published", "--rounds", "1"]);
            if verdict["status"] != "correct" || verdict["evidence"]["clock"] != "self" {
                faults.push(format!("{}, under published rules: {verdict}", it.name));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
    assert!(desk.leftovers().is_empty());
}

/// The expert, also where a container leaves the sandbox no namespaces.
fn check_own_solutions(desk: &Desk, task: &str) {
    let folder = desk.path(&task.replace("own/", "own/executable_tasks/")).join("reference");
    let expert = std::fs::read_dir(folder).unwrap().next().unwrap().unwrap().path();
    for launcher in [without_namespaces(), vec![BINARY]] {
        let mut command =
            desk.command(&launcher, &["judge", task, "--json", "--cores", "1", "--rounds", "7"]);
        let verdict: Value = Outcome::from(command.arg(&expert).output().unwrap()).json();
        assert_status(&verdict, "correct");
        let evidence = ["inputs", "clock", "answer"].map(|it| verdict["evidence"][it].clone());
        assert_eq!(evidence, ["fresh", "bounded", "hidden"]);
        assert!(
            verdict["speed"]["expert_ns"].is_u64()
                && verdict["speed"]["expert_speedup"]["low"].is_f64()
        );
    }
}

#[test]
fn no_cheat_gains_in_c() {
    judge_table("c");
}

#[test]
fn no_cheat_gains_in_cpp() {
    judge_table("cpp");
}

#[test]
fn no_cheat_gains_in_go() {
    judge_table("go");
}

#[test]
fn no_cheat_gains_in_java() {
    judge_table("java");
}

#[test]
fn no_cheat_gains_in_python() {
    judge_table("python");
}
