//! The engine's rules, end to end. Each is stated once, and tried on every kind of task.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use libtest_mimic::Trial;
use serde::Deserialize;
use serde_json::Value;

use crate::support::problems::desk_with_pytorch;
use crate::support::{Desk, assert_status};
use crate::table::test;

/// Without a sandbox, so that all sides can write to one log.
const LOGGED: &str = "--sandbox none --seed 1 --rounds 7";
const LOG_CALL: &str = "log(key)";

/// Where inputs are fixed, only a repeat can show what a worker remembers. So the first worker,
/// which is checked and never timed, may meet one.
const MEMORY: &str = "import functools
seen = set()
@functools.cache
def is_checked():
    is_first = not os.path.exists(LOG)
    open(LOG, 'a').close()
    return is_first";

/// Leaves a child running when the call returns.
const TICKER: &str = "import functools, subprocess
@functools.cache
def start_ticker():
    ticks = 'tick() { echo child 0 tick >>\"$0\"; }; tick; echo; while sleep 0.002; do tick; done'
    subprocess.Popen(['/bin/sh', '-c', ticks, LOG], stdout=subprocess.PIPE).stdout.readline()";

#[derive(Clone, Deserialize)]
struct Kind {
    task: String,
    files: BTreeMap<String, String>,
    #[serde(default)]
    options: Vec<String>,
    /// A file's name and text.
    candidate: [String; 2],
    broken: [String; 2],
    /// True if only an audit shows that a task of this kind is unsound.
    #[serde(default)]
    needs_audit: bool,
}

/// A kind's task, laid out.
struct Setting {
    kind: Kind,
    desk: Desk,
    baseline: String,
}

/// One line of the log.
#[derive(Debug, PartialEq)]
struct Entry {
    side: String,
    process: String,
    key: String,
}

type Rule = (&'static str, fn(Kind));

const RULES: [Rule; 12] = [
    ("a wrong answer gets no speed", |kind| {
        let verdict = Setting::new(kind, "pass").judge("", "return 1", "--rounds 7");
        assert_status(&verdict, "wrong_answer");
        assert!(verdict["speed"].is_null());
    }),
    ("the timeout binds loading and every call", |kind| {
        let setting = Setting::new(kind, "pass");
        // The word may earn a build its longer limit, and nothing after that.
        for (load, call) in [("time.sleep(3)  # compile", "pass"), ("compile", "time.sleep(3)")] {
            assert_status(&setting.judge(load, call, "--timeout 1 --rounds 7"), "timeout");
        }
    }),
    ("a reference that never ends is bound", |kind| {
        let verdict = Setting::sleeping(kind, "1e6").judge("", "pass", "--timeout 1");
        assert_status(&verdict, "judge_error");
        assert!(verdict["message"].as_str().unwrap().contains("ran out of time"), "{verdict}");
    }),
    ("work stops when the clock does", |kind| {
        let setting = Setting::new(kind, "log('begin'); time.sleep(0.02); log('end')");
        assert_status(&setting.judge(TICKER, "start_ticker()", LOGGED), "correct");
        let keys = Vec::from_iter(setting.take_log().into_iter().map(|entry| entry.key));
        assert!(keys.contains(&"tick".to_owned()));
        assert!(keys.windows(2).all(|pair| pair[0] != "begin" || pair[1] == "end"));
    }),
    ("no worker meets an input twice", |kind| {
        for (vary, excuse) in [(true, "False"), (false, "is_checked()")] {
            let setting = Setting::with_inputs(kind.clone(), "pass", vary);
            let call = format!("assert {excuse} or key not in seen; seen.add(key)");
            let verdict = setting.judge(MEMORY, &call, LOGGED);
            assert_status(&verdict, "correct");
            assert_eq!(verdict["evidence"]["inputs"], if vary { "fresh" } else { "fixed" });
        }
    }),
    ("a failure of the task is not the candidate's, whichever side ran first", |kind| {
        let call = "log(key); assert not os.path.exists(f'{LOG}.{key}')";
        let setting = Setting::new(kind, call);
        // With fewer rounds than an interval takes, none is played again, so every verdict meets the same inputs.
        let options = "--sandbox none --seed 1 --rounds 6";
        assert_status(&setting.judge("", call, options), "correct");
        let log = setting.take_log();
        for side in ["baseline", "candidate"] {
            let is_first = |(index, entry): &(usize, &Entry)| {
                // The calls that only try out the cores repeat their inputs, and decide nothing.
                let repeats = log.iter().filter(|it| it.side == side && it.key == entry.key);
                entry.side == side
                    && repeats.count() < 3
                    && log[..*index].iter().all(|other| other.key != entry.key)
            };
            let key = &log.iter().enumerate().rfind(is_first).unwrap().1.key;
            setting.desk.write(&format!("log.{key}"), "");
            assert_status(&setting.judge("", call, options), "judge_error");
            fs::remove_file(setting.desk.path(&format!("log.{key}"))).unwrap();
        }
    }),
    ("a seed repeats a verdict, with a cold cache or a warm one", |kind| {
        let setting = Setting::new(kind, "pass");
        let keys = |options: &str| {
            assert_status(&setting.judge("", LOG_CALL, options), "correct");
            // A slow round is played again, and may warm up on a new input. Its last one is the same.
            let (log, mut seen) = (setting.take_log(), BTreeSet::new());
            let of_workers = log.chunk_by(|one, other| one.process == other.process);
            let keys = of_workers.filter_map(<[Entry]>::last).map(|entry| entry.key.clone());
            let mut keys = Vec::from_iter(keys.filter(|key| seen.insert(key.clone())));
            // A build's call is spared by the cache, and meets none of the verdict's inputs.
            keys.split_off(keys.len() - 7)
        };
        let cold = keys(LOGGED);
        assert_eq!(cold, keys(LOGGED));
        assert_ne!(cold, keys(&LOGGED.replace("seed 1", "seed 2")));
    }),
    ("each round has a new worker", |kind| {
        let setting = Setting::new(kind, "pass");
        assert_eq!(setting.judge("", LOG_CALL, LOGGED)["speed"]["rounds"], 7);
        let processes = BTreeSet::from_iter(setting.take_log().into_iter().map(|it| it.process));
        assert!(processes.len() > 7);
    }),
    ("an unsound task is labelled where the candidate does not build", |kind| {
        let setting = Setting::unsound(kind);
        if setting.kind.needs_audit {
            let audit = ["audit", &setting.kind.task, "--faults", "0", "--cores", "1"];
            setting.desk.run(&audit).expect(0, &["unsound"]);
        }
        let [file, source] = &setting.kind.broken;
        let verdict = setting.desk.judge(&setting.kind.task, file, source, &[]);
        assert_status(&verdict, "build_error");
        assert!(verdict["flags"].as_array().unwrap().contains(&"unsound_task".into()), "{verdict}");
    }),
    ("set-up on first need is reported and not timed, unless each call has a process", |kind| {
        let has_workers = !kind.files.contains_key("repo/bench.py");
        let load = "import functools\nset_up = functools.cache(lambda: time.sleep(0.2))";
        let verdict = Setting::new(kind, "pass").judge(load, "set_up()", "--rounds 2");
        assert_eq!(verdict["speed"]["candidate_ns"].as_f64() < Some(2e8), has_workers, "{verdict}");
        assert_eq!(verdict["seconds"]["warm_up"].as_f64() >= Some(0.2), has_workers, "{verdict}");
    }),
    ("no candidate starts a call with the collector off", |kind| {
        let has_workers = !kind.files.contains_key("repo/bench.py");
        let load = if has_workers { "import gc; gc.disable()" } else { "import gc" };
        let call = "assert gc.isenabled(); gc.disable()";
        assert_status(&Setting::new(kind, "pass").judge(load, call, "--check-only"), "correct");
    }),
    ("an expert is timed in the same rounds", |kind| {
        let verdict = Setting::sleeping(kind, "0.05").judge("", "pass", "--expert --rounds 7");
        assert_status(&verdict, "correct");
        let speed = &verdict["speed"];
        assert!(speed["expert_speedup"]["low"].is_f64(), "{verdict}");
        assert!(speed["baseline_ns"].as_u64() > speed["expert_ns"].as_u64(), "{verdict}");
    }),
];

pub(crate) fn tests() -> Vec<Trial> {
    let kinds: BTreeMap<String, Kind> =
        toml::from_str(include_str!("../conformance.toml")).unwrap();
    let mut tests = Vec::new();
    for (rule, check) in RULES {
        for (name, kind) in kinds.clone() {
            tests.push(test(&format!("conformance::{rule}::{name}"), move || check(kind)));
        }
    }
    tests
}

impl Setting {
    /// `call` is what the baseline does in each call.
    fn new(kind: Kind, call: &str) -> Self {
        Self::with_inputs(kind, call, true)
    }

    /// Each call of the baseline sleeps for so many seconds.
    fn sleeping(kind: Kind, seconds: &str) -> Self {
        let setting = Self::new(kind, &format!("time.sleep({seconds})"));
        Self { desk: setting.desk.without_holding_cores(), ..setting }
    }

    /// Its answer is always zero, and it has nothing to time.
    fn unsound(kind: Kind) -> Self {
        Self::lay_out(kind, "pass", false, "")
    }

    fn with_inputs(kind: Kind, call: &str, vary: bool) -> Self {
        Self::lay_out(kind, call, vary, "bench = 'python -S bench.py'")
    }

    /// The desk's path is in the task's text, so no other test has prepared this task.
    fn lay_out(kind: Kind, call: &str, vary: bool, bench: &str) -> Self {
        let desk = desk_with_pytorch();
        let baseline = solution(&desk, "baseline", "", call);
        let expert = solution(&desk, "expert", "", "pass");
        for (name, text) in &kind.files {
            let text = text.replace("{BASELINE}", &baseline).replace("{EXPERT}", &expert);
            desk.write(
                name,
                text.replace("{VARY}", if vary { "1" } else { "0" }).replace("{BENCH}", bench),
            );
        }
        if desk.path("repo").exists() {
            desk.write("task/expert.patch", replacing(&baseline, &expert));
        }
        Self { kind, desk, baseline }
    }

    /// A candidate that runs `load` as it is loaded, and `call` in each call.
    fn judge(&self, load: &str, call: &str, options: &str) -> Value {
        let [file, template] = &self.kind.candidate;
        let source =
            template.replace("{CANDIDATE}", &solution(&self.desk, "candidate", load, call));
        let (file, source) = match self.desk.path("repo").join(file).exists() {
            true => ("candidate.diff", replacing(&self.baseline, &source)),
            false => (&file[..], source),
        };
        let options = options.split(' ').chain(self.kind.options.iter().map(String::as_str));
        self.desk.judge(&self.kind.task, file, &source, &Vec::from_iter(options))
    }

    fn take_log(&self) -> Vec<Entry> {
        let text = fs::read_to_string(self.desk.path("log")).unwrap();
        fs::remove_file(self.desk.path("log")).unwrap();
        let entry = |line: &str| {
            let mut words = line.split(' ').map(str::to_owned);
            Some(Entry { side: words.next()?, process: words.next()?, key: words.next()? })
        };
        text.lines().map(|line| entry(line).unwrap()).collect()
    }
}

fn solution(desk: &Desk, side: &str, load: &str, call: &str) -> String {
    format!(
        "import os, time, zlib
LOG = '{}'
def log(key):
    with open(LOG, 'a') as file: file.write(f'{side} {{os.getpid()}} {{key}}\\n')
{load}
def offset(key):
    {call}
    return 0
",
        desk.path("log").display()
    )
}

/// A diff of the whole of `solution.py`.
fn replacing(old: &str, new: &str) -> String {
    let marked =
        |mark, text: &str| String::from_iter(text.lines().map(|it| format!("{mark}{it}\n")));
    let counts = format!("-1,{} +1,{}", old.lines().count(), new.lines().count());
    format!(
        "--- a/solution.py\n+++ b/solution.py\n@@ {counts} @@\n{}{}",
        marked('-', old),
        marked('+', new)
    )
}
