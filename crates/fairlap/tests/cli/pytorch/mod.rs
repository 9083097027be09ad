//! PyTorch problems, on real PyTorch.

mod folders;
mod judging;
mod verdicts;

use std::env;
use std::process::Command;

use serde_json::Value;

use crate::support::{BINARY, Desk, Outcome, repository};

/// A desk with the problems as the suite `own`.
struct TorchDesk(Desk);

impl TorchDesk {
    fn new() -> Self {
        let desk = Desk::new();
        let problems = repository("crates/fairlap/tests/problems");
        let copy = Command::new("cp").arg("-r").arg(problems).arg(desk.path("problems")).status();
        assert!(copy.unwrap().success());
        desk.run(&["suite", "add", "own", "problems"]).expect(0, &["kernelbench format"]);
        Self(desk)
    }

    /// Without the variable, which `scripts/test` sets, fairlap sets up its own PyTorch.
    fn command(&self, launcher: &[&str], arguments: &[&str]) -> Command {
        let mut command = self.0.command(launcher, arguments);
        command.envs(env::var_os("FAIRLAP_TEST_PYTORCH").map(|it| ("FAIRLAP_PYTHON", it)));
        command
    }

    /// The words of `line` are the arguments.
    fn run(&self, line: &str) -> Outcome {
        self.command(&[BINARY], &Vec::from_iter(line.split_whitespace())).output().unwrap().into()
    }

    fn judge(&self, problem: &str, source: &str, options: &str) -> Value {
        self.0.write("candidate.py", source);
        self.run(&format!("judge {problem} candidate.py --json --cores 1 {options}")).json()
    }
}

/// A subclass of the problem's model, with this body for `forward(self, *inputs)`.
fn with_forward(body: &str) -> String {
    let body = body.replace('\n', "\n        ");
    format!("\nclass ModelNew(Model):\n    def forward(self, *inputs):\n        {body}\n")
}
