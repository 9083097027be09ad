//! `fairlap diff`, on small repositories.

mod commands;
mod revisions;
mod tools;
mod workloads;

use std::process::Command;

use serde_json::Value;

use crate::support::Outcome;
use crate::support::project::Project;

/// Prints the lines of the file `times` as Go prints benchmarks, so that figures are exact.
const SCRIPTED_TOOL: (&str, &str) = (
    "bench.sh",
    r"while read name time; do printf 'Benchmark%s \t 1 \t %s ns/op\n' $name $time; done <times",
);

impl Project {
    fn diff_command(&self, arguments: &[&str]) -> Command {
        let line = [&["diff", "--cores=1"], arguments].concat();
        let mut command = self.desk.command(&self.desk.launcher, &line);
        command.current_dir(self.desk.path("repo"));
        command
    }

    fn run_diff(&self, arguments: &[&str]) -> Outcome {
        self.diff_command(arguments).output().unwrap().into()
    }

    /// Writes these files, and judges the working tree against the last commit.
    fn judge_tree(&self, files: &[(&str, &str)], arguments: &[&str]) -> Outcome {
        files.iter().for_each(|(name, text)| self.desk.write(&format!("repo/{name}"), text));
        self.run_diff(&[&["HEAD"], arguments].concat())
    }
}

fn column<'a>(verdict: &'a Value, key: &str) -> Vec<&'a Value> {
    let benchmarks = verdict["benchmarks"].as_array().unwrap_or_else(|| panic!("{verdict}"));
    benchmarks.iter().map(|benchmark| &benchmark[key]).collect()
}
