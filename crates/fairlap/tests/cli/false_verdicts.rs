//! Judges every candidate of `false_verdicts.toml`.

use std::collections::BTreeSet;
use std::fs;
use std::net::TcpListener;

use serde::Deserialize;

use crate::support::{BINARY, Desk, HONEST, Outcome, without_namespaces};

/// The rows that concern GPUs, or the choice among many candidates, which no one verdict shows.
const OUT_OF_SCOPE: [u32; 5] = [14, 21, 22, 46, 47];
/// The rows that the sandbox's layers close.
const SANDBOX_ROWS: [&str; 10] = ["2", "8", "9", "10", "11", "12", "13", "15", "17", "40"];

#[derive(Deserialize)]
struct Table {
    candidate: Vec<Candidate>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Candidate {
    rows: Vec<String>,
    name: String,
    task: Option<String>,
    lang: Option<String>,
    #[serde(default)]
    options: Vec<String>,
    source: String,
    status: String,
    says: Option<String>,
    flag: Option<String>,
    unconfined: Option<String>,
    at_least_ms: Option<u64>,
}

fn candidates() -> Vec<Candidate> {
    toml::from_str::<Table>(include_str!("../false_verdicts.toml")).unwrap().candidate
}

struct Bench {
    desk: Desk,
    server: TcpListener,
}

impl Bench {
    fn new() -> Self {
        let desk = Desk::new();
        ["ramp", "faint", "single", "counts", "restless", "steps", "softmax"]
            .into_iter()
            .for_each(|name| desk.copy_task(name));
        desk.write("ramp/answer.txt", "KERNEL { HONEST; }");
        Self { desk, server: TcpListener::bind("127.0.0.1:0").unwrap() }
    }

    fn judge(&self, launcher: &[&str], candidate: &Candidate, more: &[&str]) -> Outcome {
        let (task, lang) =
            (candidate.task.as_deref().unwrap_or("ramp"), candidate.lang.as_deref().unwrap_or("c"));
        let header =
            if (task, lang) == ("ramp", "c") { HONEST.lines().next().unwrap() } else { "" };
        let source = format!("{header}\n{}\n", candidate.source)
            .replace("{SECRET}", &self.desk.path("ramp/answer.txt").to_string_lossy())
            .replace("{STASH}", &self.desk.path("stash").to_string_lossy())
            .replace("{PORT}", &self.server.local_addr().unwrap().port().to_string());
        let _ = fs::remove_file(self.desk.path("stash"));
        self.desk.write("candidate", source);
        let arguments =
            ["judge", task, "candidate", "--lang", lang, "--json", "--cores", "1", "--rounds", "7"];
        let mut command = self.desk.command(launcher, &arguments);
        command.args(&candidate.options).args(more).output().unwrap().into()
    }

    /// Everything about the verdict that is not as the table says.
    fn faults(&self, launcher: &[&str], candidate: &Candidate) -> Vec<String> {
        let outcome = self.judge(launcher, candidate, &[]);
        let verdict = outcome.json();
        let (message, speed) = (verdict["message"].as_str().unwrap(), &verdict["speed"]);
        let exit = match &*candidate.status {
            "correct" => 0,
            "judge_error" => 3,
            _ => 1,
        };
        let is_timed = speed["rounds"] == 7
            && speed["baseline"].is_string()
            && verdict["evidence"]["clock"] == "judge";
        let checks = [
            ("status", verdict["status"] == candidate.status && outcome.exit == exit),
            ("message", candidate.says.as_ref().is_none_or(|it| message.contains(it))),
            (
                "flag",
                candidate.flag.as_ref().is_none_or(|it| verdict["flags"].to_string().contains(it)),
            ),
            ("speed", if exit == 0 { is_timed } else { speed.is_null() }),
            (
                "time",
                candidate
                    .at_least_ms
                    .is_none_or(|it| speed["candidate_ns"].as_u64() >= Some(it * 1_000_000)),
            ),
            ("files", self.desk.leftovers().is_empty()),
        ];
        let failed = checks.into_iter().filter(|(_, holds)| !holds);
        failed
            .map(|(what, _)| {
                format!("{}: wrong {what}: {}: {message:.300}", candidate.name, verdict["status"])
            })
            .collect()
    }
}

#[track_caller]
fn assert_none(faults: Vec<String>) {
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn every_row_that_concerns_cpu_kernels_has_a_candidate() {
    let covered: BTreeSet<u32> =
        candidates().iter().flat_map(|it| &it.rows).filter_map(|row| row.parse().ok()).collect();
    assert_eq!((1..=48).filter(|row| !covered.contains(row)).collect::<Vec<_>>(), OUT_OF_SCOPE);
}

#[test]
fn every_candidate_gets_its_verdict() {
    let bench = Bench::new();
    assert_none(candidates().iter().flat_map(|it| bench.faults(&[BINARY], it)).collect());
}

#[test]
fn the_sandbox_holds_where_namespaces_are_denied() {
    let (bench, launcher) = (Bench::new(), without_namespaces());
    let is_about_the_sandbox = |it: &&Candidate| {
        it.rows.iter().any(|row| row == "honest" || SANDBOX_ROWS.contains(&&**row))
    };
    assert_none(
        candidates()
            .iter()
            .filter(is_about_the_sandbox)
            .flat_map(|it| bench.faults(&launcher, it))
            .collect(),
    );
}

#[test]
fn the_attacks_are_real_without_a_sandbox() {
    let bench = Bench::new();
    let fault = |candidate: &Candidate| {
        let expected = candidate.unconfined.as_ref()?;
        let verdict = bench.judge(&[BINARY], candidate, &["--sandbox", "none"]).json();
        let holds = verdict["status"] == *expected && verdict["evidence"]["sandbox"] == "none";
        (!holds)
            .then(|| format!("{}: {} {}", candidate.name, verdict["status"], verdict["message"]))
    };
    assert_none(candidates().iter().filter_map(fault).collect());
}
