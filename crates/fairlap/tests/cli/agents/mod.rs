//! Agents and experiments, against a scripted model.

mod builtin;
mod commands;
mod examples;
mod experiments;
mod faults;
mod formats;
mod harnesses;
mod interventions;
mod kinds;
mod llama;
mod model;
mod providers;
mod reporting;
mod resuming;
mod secrets;
mod spending;
mod watching;

use std::process::Command;

use model::Model;
use rusqlite::Connection;
use rusqlite::types::FromSql;
use serde_json::Value;

use crate::support::{BINARY, Desk, Outcome, TWICE_MANIFEST};

const CLEARED: [&str; 6] = [
    "OPENAI_API_KEY",
    "OPENAI_BASE_URL",
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_BASE_URL",
    "GEMINI_API_KEY",
    "GOOGLE_GEMINI_BASE_URL",
];
const PROVIDERS: [&str; 4] = ["openai", "openai-responses", "anthropic", "gemini"];
const SLOW: &str = "void kernel(const int *x, int *y, long n) {
    while (n--)
        for (volatile int wait = 0; wait < 2000; wait++) y[n] = 2 * x[n];
}";
const RIGHT: &str = "void kernel(const int *x, int *y, long n) { while (n--) y[n] = x[n] + x[n]; }";
const WRONG: &str = "void kernel(const int *x, int *y, long n) { while (n--) y[n] = 3 * x[n]; }";

/// Runs the file that [`Lab::study`] writes.
const STUDY: [&str; 4] = ["run", "study.toml", "--out", "run"];

/// A desk with the task `twice`, whose run goes to `run`.
struct Lab {
    desk: Desk,
}

impl Lab {
    fn new() -> Self {
        let desk = Desk::new();
        desk.write("twice/task.toml", TWICE_MANIFEST);
        desk.write("twice/reference.c", SLOW);
        Self { desk }
    }

    /// No key or address of the machine's reaches it.
    fn command(&self, launcher: &[&str], arguments: &[&str]) -> Command {
        let mut command = self.desk.command(launcher, arguments);
        CLEARED.iter().for_each(|it| _ = command.env_remove(it));
        command
    }

    fn run(&self, arguments: &[&str]) -> Outcome {
        self.command(&[BINARY], arguments).output().unwrap().into()
    }

    /// One set-up. The words of `flags` and then `more` are further arguments.
    fn start(&self, flags: &str, more: &[&str]) -> Command {
        let tasks = if flags.contains("--tasks") { "" } else { "--tasks ./twice" };
        let line = format!("run --out run --cores 1 {tasks} {flags}");
        self.command(&[BINARY], &[&Vec::from_iter(line.split_whitespace()), more].concat())
    }

    fn work(&self, flags: &str, more: &[&str]) -> Outcome {
        self.start(flags, more).output().unwrap().into()
    }

    /// Through the chat format, and without timing.
    fn ask(&self, model: &Model, flags: &str) -> Outcome {
        self.work(&format!("{} --check-only {flags}", to(model, "openai")), &[])
    }

    /// With the set-up `plain`: two turns of `refine`, at 0.2 a call. `more` starts within its table.
    fn study(&self, model: &Model, top: &str, more: &str) {
        let text = format!(
            "{top}\ntasks = ['./twice']\njudge = {{ cores = 1, check-only = true }}
            [setups.plain]\nagent = 'refine'\nturns = 2\nconcurrency = 1\nmodel = 'openai/small'
            prices = {{ input = 1000, output = 10000 }}\nbase_url = '{}'\n{more}",
            model.url("openai")
        );
        self.desk.write("study.toml", text);
    }

    fn rows(&self) -> Vec<Value> {
        let exported = self.run(&["export", "run", "--format", "jsonl"]);
        exported.expect(0, &[]);
        exported.out.lines().map(|it| serde_json::from_str(it).unwrap()).collect()
    }

    /// These columns of the last trial.
    fn last(&self, columns: &str) -> Value {
        let row = self.rows().pop().unwrap();
        columns.split(' ').map(|it| row.get(it).unwrap().clone()).collect()
    }

    fn column<T: FromSql>(&self, query: &str) -> Vec<T> {
        let database = Connection::open(self.desk.path("run/run.sqlite")).unwrap();
        let mut statement = database.prepare(query).unwrap();
        statement.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    }

    /// What the last outside agent printed.
    fn printed(&self) -> String {
        self.column("SELECT coalesce(output, '') FROM episodes").pop().unwrap()
    }
}

/// The flags that lead to the model.
fn to(model: &Model, provider: &str) -> String {
    format!("--model {provider}/small --base-url {}", model.url(provider))
}

/// A shell line that writes the solution.
fn writing(source: &str) -> String {
    format!("echo '{source}' > solution.c")
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|it| assert!(text.contains(it), "no `{it}` in:\n{text}"));
}
