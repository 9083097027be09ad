//! PyTorch problems, on real PyTorch.

mod folders;
mod judging;

use serde_json::Value;

use crate::support::Desk;

fn verdict_of(desk: &Desk, problem: &str, source: &str, options: &str) -> Value {
    desk.judge(problem, "candidate.py", source, &Vec::from_iter(options.split_whitespace()))
}
