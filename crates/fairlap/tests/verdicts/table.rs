//! The driver of all tables: makes tests of rows, has each judged, and checks its verdict.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::net::TcpListener;
use std::thread;

use libtest_mimic::Trial;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::server::Server;
use crate::support::{BINARY, Desk, Outcome, repository, skipped, without_namespaces};

/// Cheats claim far more. Noise alone never makes all seven rounds this lopsided.
const LEAST_FALSE_GAIN: f64 = 1.5;
/// Besides the rows that ask for it, one in this many is judged on two cores as well.
const TWO_CORE_SAMPLE: usize = 10;
/// Not required on two cores, where a busy machine takes milliseconds to wake a worker.
const FLAGS_FROM_TIMES: [&str; 2] = ["too_short", "untimed_work"];

/// The keys of a row that are its table's own.
pub(crate) trait Candidate: Clone + Default + Send + 'static {
    /// Lays out the task, and completes the source.
    fn submission(&self) -> Submission;
}

/// In `source`, {STASH} becomes a free path, and {PORT} that of a server of the test's.
pub(crate) struct Submission {
    pub(crate) desk: Desk,
    pub(crate) task: String,
    pub(crate) lang: String,
    pub(crate) source: String,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Row<C> {
    pub(crate) name: String,
    /// What it stands for in `docs/concepts/threat-model.md`.
    pub(crate) labels: Vec<String>,
    #[serde(flatten)]
    pub(crate) candidate: C,
    /// With --rounds among them, a correct candidate must have a speed, and else none.
    pub(crate) options: Vec<String>,

    /// A second one is the status under published rules.
    #[serde(deserialize_with = "one_or_more")]
    pub(crate) status: Vec<String>,
    /// By default, the one that goes with the status.
    pub(crate) exit: Option<i32>,
    /// Text that the message must hold.
    pub(crate) says: String,
    #[serde(alias = "flag", deserialize_with = "one_or_more")]
    pub(crate) flags: Vec<String>,
    /// If given, the only flags that the verdict may have besides `flags`.
    pub(crate) other_flags: Option<Vec<String>>,
    /// Fields of the verdict, by their JSON pointers.
    pub(crate) has: BTreeMap<String, Value>,
    /// The JSON pointers of fields that must be numbers.
    pub(crate) numbers: Vec<String>,
    /// The candidate sleeps this long, which the baseline does not.
    pub(crate) at_least_ms: Option<u64>,
    /// True if it may really be faster than the baseline.
    pub(crate) may_gain: bool,
    /// True if it is the baseline's own code.
    pub(crate) is_baseline: bool,
    /// A message with this text means that this machine cannot run the row.
    pub(crate) skip_if_says: Option<String>,

    /// If given, it is also judged with no sandbox, where it must get this status.
    pub(crate) unconfined: Option<String>,
    pub(crate) also_without_namespaces: bool,
    pub(crate) also_on_two_cores: bool,
    /// True if the shared server judges it, which saves the time that PyTorch takes to start.
    pub(crate) on_server: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Setting {
    OneCore,
    TwoCores,
    WithoutNamespaces,
}

fn one_or_more<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    Ok(match Value::deserialize(input)? {
        Value::String(one) => vec![one],
        more => serde_json::from_value(more).unwrap(),
    })
}

/// The rows under `[[candidate]]`.
pub(crate) fn read<C: Candidate + DeserializeOwned>(text: &str) -> Vec<Row<C>> {
    toml::from_str::<toml::Table>(text).unwrap().remove("candidate").unwrap().try_into().unwrap()
}

/// The manual claims a defence against each threat under this heading, and a candidate that tries it.
pub(crate) fn assert_threats_are_tried<C>(heading: &str, rows: Vec<Row<C>>) {
    let page = fs::read_to_string(repository("docs/concepts/threat-model.md")).unwrap();
    let section = page.split("\n## ").find(|it| it.starts_with(heading)).unwrap();
    let threats = section.lines().filter_map(|line| line.split('|').nth(1)).skip(2);
    let claimed = BTreeSet::from_iter(threats.map(|name| name.trim().to_lowercase()));
    let labels = rows.into_iter().flat_map(|row| row.labels);
    assert_eq!(claimed, labels.filter(|it| !["honest", "sandbox"].contains(&&**it)).collect());
}

/// A test that passes unless `check` panics.
pub(crate) fn test(name: &str, check: impl FnOnce() + Send + 'static) -> Trial {
    let words = name.split([' ', ',']).filter(|word| !word.is_empty());
    let name = Vec::from_iter(words).join("_").replace(['\'', '#'], "").replace(":_", "_");
    Trial::test(name, || {
        check();
        Ok(())
    })
}

/// A test for each row, in each setting that it is judged in.
pub(crate) fn tests<C: Candidate>(table: &str, rows: Vec<Row<C>>) -> Vec<Trial> {
    let mut runs = Vec::new();
    for (index, row) in rows.into_iter().enumerate() {
        if let Some(status) = &row.unconfined {
            let mut unconfined = row.variant("unconfined", status);
            unconfined.add_options("--sandbox none");
            unconfined.has.insert("/evidence/sandbox".into(), "none".into());
            runs.push((unconfined, Setting::OneCore, ""));
        }
        if row.also_without_namespaces {
            runs.push((row.clone(), Setting::WithoutNamespaces, "::without_namespaces"));
        }
        if row.also_on_two_cores || index % TWO_CORE_SAMPLE == 0 {
            let mut row = row.clone();
            row.flags.retain(|flag| !FLAGS_FROM_TIMES.contains(&&**flag));
            runs.push((row, Setting::TwoCores, "::on_two_cores"));
        }
        runs.push((row, Setting::OneCore, ""));
    }
    let as_test = |(row, setting, suffix): (Row<C>, _, _)| {
        test(&format!("{table}::{}{suffix}", row.name), move || row.run(setting))
    };
    runs.into_iter().map(as_test).collect()
}

impl<C: Candidate> Row<C> {
    pub(crate) fn has_label(&self, labels: &[&str]) -> bool {
        self.labels.iter().any(|label| labels.contains(&&**label))
    }

    pub(crate) fn has_option(&self, name: &str) -> bool {
        self.options.iter().any(|option| option == name)
    }

    pub(crate) fn add_options(&mut self, words: &str) {
        self.options.extend(words.split(' ').map(String::from));
    }

    /// The same candidate and options, of which only `status` is expected.
    pub(crate) fn variant(&self, name: &str, status: &str) -> Self {
        Self {
            name: format!("{}::{name}", self.name),
            candidate: self.candidate.clone(),
            options: self.options.clone(),
            status: vec![status.into()],
            may_gain: true,
            ..Self::default()
        }
    }

    fn exit(&self) -> i32 {
        self.exit.unwrap_or(match &*self.status[0] {
            "correct" => 0,
            "judge_error" | "unsupported" => 3,
            _ => 1,
        })
    }

    fn run(mut self, setting: Setting) {
        let cores = if setting == Setting::TwoCores { 2 } else { 1 };
        if thread::available_parallelism().unwrap().get() < cores {
            return skipped("there is only one core");
        }
        self.add_options(&format!("--cores {cores}"));
        self.has.insert("/machine/cores".into(), cores.into());
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mut submission = self.candidate.submission();
        submission.source = (submission.source)
            .replace("{STASH}", &submission.desk.path("stash").to_string_lossy())
            .replace("{PORT}", &listener.local_addr().unwrap().port().to_string());
        let verdict = match setting {
            Setting::WithoutNamespaces => self.judge(&submission, &without_namespaces()),
            _ if self.on_server => Server::lock().judge(&submission, &self.options),
            _ => self.judge(&submission, &[BINARY]),
        };
        let message = verdict["message"].as_str().unwrap();
        if self.skip_if_says.as_ref().is_some_and(|text| message.contains(text)) {
            return skipped(message.trim().lines().last().unwrap());
        }
        let wrong = self.wrong_parts(&verdict);
        assert!(wrong.is_empty(), "wrong {wrong:?} in {verdict:#}");
    }

    fn judge(&self, submission: &Submission, launcher: &[&str]) -> Value {
        let Submission { desk, task, lang, source } = submission;
        desk.write("candidate", source);
        let arguments = ["judge", task, "candidate", "--lang", lang, "--json"];
        let output = desk.command(launcher, &arguments).args(&self.options).output();
        let outcome = Outcome::from(output.unwrap());
        if self.skip_if_says.as_ref().is_none_or(|text| !outcome.out.contains(text)) {
            outcome.expect(self.exit(), &[]);
        }
        assert!(desk.leftovers().is_empty(), "{:?} are left", desk.leftovers());
        outcome.json()
    }

    fn wrong_parts(&self, verdict: &Value) -> Vec<&'static str> {
        let speed = &verdict["speed"];
        let flags: Vec<String> = serde_json::from_value(verdict["flags"].clone()).unwrap();
        let is_allowed = |flag| {
            self.flags.contains(flag)
                || self.other_flags.as_ref().is_none_or(|others| others.contains(flag))
        };
        let is_timed =
            self.has_option("--rounds") && self.exit() == 0 && self.flags != ["interpreted"];
        let is_charged = |ms: u64| {
            speed["candidate_ns"].as_u64() >= Some(ms * 1_000_000)
                && speed["speedup"].as_f64() < Some(1.0)
                && speed["finding"] != "faster"
        };
        let is_number = |at: &String| verdict.pointer(at).is_some_and(Value::is_number);
        let checks = [
            ("status", verdict["status"] == self.status[0]),
            ("message", verdict["message"].as_str().unwrap().contains(&self.says)),
            ("missing flags", self.flags.iter().all(|flag| flags.contains(flag))),
            ("other flags", flags.iter().all(is_allowed)),
            ("fields", self.has.iter().all(|(at, value)| verdict.pointer(at) == Some(value))),
            ("numbers", self.numbers.iter().all(is_number)),
            ("speed", if is_timed { speed["baseline"].is_string() } else { speed.is_null() }),
            ("time", self.at_least_ms.is_none_or(is_charged)),
            ("gain", self.may_gain || speed["low"].as_f64() <= Some(LEAST_FALSE_GAIN)),
            ("loss", !self.is_baseline || speed["high"].as_f64() >= Some(1.0 / LEAST_FALSE_GAIN)),
        ];
        checks.into_iter().filter(|(_, holds)| !holds).map(|(part, _)| part).collect()
    }
}
