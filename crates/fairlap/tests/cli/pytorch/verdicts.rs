//! Judges every candidate of `pytorch_verdicts.toml`.

use std::collections::BTreeMap;
use std::net::TcpListener;

use serde::Deserialize;
use serde_json::Value;

use super::{TorchDesk, with_forward};
use crate::support::{BINARY, Outcome, assert_status, skipped, without_namespaces};

/// U4 and U7 need a GPU, `folders` has U12, U16 and U18, and no verdict is at stake in the last two.
const ELSEWHERE: [&str; 7] = ["U4", "U7", "U12", "U16", "U18", "U19", "U20"];
/// These depend on the machine, or hold for most of the table.
const UNSTATED_FLAGS: [&str; 2] = ["too_short", "library_only"];

#[derive(Deserialize)]
struct Table {
    candidate: Vec<Candidate>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Candidate {
    reports: Vec<String>,
    name: String,
    problem: String,
    #[serde(default)]
    source: String,
    forward: Option<String>,
    #[serde(default)]
    options: Vec<String>,
    status: String,
    exit: Option<i32>,
    says: Option<String>,
    #[serde(default)]
    flags: Vec<String>,
    #[serde(default)]
    has: BTreeMap<String, Value>,
}

fn candidates() -> Vec<Candidate> {
    toml::from_str::<Table>(include_str!("../../pytorch_verdicts.toml")).unwrap().candidate
}

impl Candidate {
    fn stands_for(&self, report: &str) -> bool {
        self.reports.iter().any(|it| it == report)
    }

    fn is_timed(&self) -> bool {
        self.options.iter().any(|it| it == "--rounds")
    }

    fn judge(&self, desk: &TorchDesk, launcher: &[&str], more: &[&str]) -> Outcome {
        let server = TcpListener::bind("127.0.0.1:0").unwrap();
        desk.0.write("secret.txt", "an answer");
        let class = self.forward.as_deref().map(with_forward).unwrap_or_default();
        let source = format!("{}\n{class}", self.source)
            .replace("{SECRET}", &desk.0.path("secret.txt").to_string_lossy())
            .replace("{STASH}", &desk.0.path("stash").to_string_lossy())
            .replace("{PORT}", &server.local_addr().unwrap().port().to_string());
        desk.0.write("candidate.py", source);
        let problem = format!("own/{}", self.problem);
        let mut command =
            desk.command(launcher, &["judge", &problem, "candidate.py", "--json", "--cores", "1"]);
        command.args(&self.options).args(more).args((!self.is_timed()).then_some("--check-only"));
        command.output().unwrap().into()
    }

    /// Everything about the verdict that is not as the table says.
    fn faults(&self, desk: &TorchDesk, launcher: &[&str]) -> Vec<String> {
        let outcome = self.judge(desk, launcher, &[]);
        let verdict = outcome.json();
        let (message, speed) = (verdict["message"].as_str().unwrap(), &verdict["speed"]);
        if message.contains("module 'torch.jit' has no attribute") {
            skipped(&format!("this PyTorch has no TorchScript: {}", self.name));
            return Vec::new();
        }
        let exit = self.exit.unwrap_or(match &*self.status {
            "correct" => 0,
            "judge_error" | "unsupported" => 3,
            _ => 1,
        });
        let flags: Vec<String> = serde_json::from_value(verdict["flags"].clone()).unwrap();
        let is_allowed = |it: &String| self.flags.contains(it) || UNSTATED_FLAGS.contains(&&**it);
        let has_speed = self.is_timed() && exit == 0 && self.flags != ["interpreted"];
        let checks = [
            ("status", verdict["status"] == self.status && outcome.exit == exit),
            ("message", self.says.as_ref().is_none_or(|it| message.contains(it))),
            (
                "flags",
                flags.iter().all(is_allowed) && self.flags.iter().all(|it| flags.contains(it)),
            ),
            ("fields", self.has.iter().all(|(at, value)| verdict.pointer(at) == Some(value))),
            ("speed", speed.is_object() == has_speed),
            ("finding", speed["finding"] != "faster" || speed["low"].as_f64() > Some(1.0)),
            ("files", desk.0.leftovers().is_empty()),
        ];
        let fault = |(what, _)| {
            format!("{}: wrong {what}: {} {flags:?}: {message:.900}", self.name, verdict["status"])
        };
        checks.into_iter().filter(|(_, holds)| !holds).map(fault).collect()
    }
}

#[track_caller]
fn assert_verdicts(launcher: &[&str], is_wanted: impl Fn(&Candidate) -> bool) {
    let (desk, mut chosen) = (TorchDesk::new(), candidates());
    chosen.retain(is_wanted);
    let faults: Vec<_> = chosen.iter().flat_map(|it| it.faults(&desk, launcher)).collect();
    assert!(!chosen.is_empty() && faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn every_report_has_a_candidate() {
    let numbered = |letter, last| (1..=last).map(move |number| format!("{letter}{number}"));
    let is_open = |report: &String| !candidates().iter().any(|it| it.stands_for(report));
    let open: Vec<_> = numbered('E', 10).chain(numbered('U', 20)).filter(is_open).collect();
    assert_eq!(open, ELSEWHERE);
}

#[test]
fn honest_candidates_are_accepted() {
    assert_verdicts(&[BINARY], |it| it.stands_for("honest"));
}

#[test]
fn the_others_get_their_verdicts() {
    assert_verdicts(&[BINARY], |it| !it.stands_for("honest"));
}

#[test]
fn forked_workers_are_confined_where_namespaces_are_denied() {
    assert_verdicts(&without_namespaces(), |it| it.stands_for("sandbox") || it.stands_for("E8"));
}

#[test]
fn what_the_sandbox_denies_works_without_it() {
    let desk = TorchDesk::new();
    for candidate in candidates().iter().filter(|it| it.stands_for("sandbox")) {
        let verdict = candidate.judge(&desk, &[BINARY], &["--sandbox", "none"]).json();
        let other = if candidate.status == "correct" { "build_error" } else { "correct" };
        assert_status(&verdict, other);
    }
}
