//! Tables of candidates, with the verdicts that they must get. Each row is a test.
//!
//! A new table is a module with a `Candidate` of its own, and a line below.

mod conformance;
mod functions;
mod patches;
mod programs;
mod python;
mod pytorch;
mod server;
#[expect(dead_code, reason = "the tests in `cli` use the rest")]
#[path = "../support/mod.rs"]
mod support;
mod table;

use std::process::ExitCode;

use libtest_mimic::Arguments;

fn main() -> ExitCode {
    let tables = [
        conformance::tests(),
        functions::tests(),
        python::tests(),
        pytorch::tests(),
        programs::tests(),
        patches::tests(),
    ];
    libtest_mimic::run(&Arguments::from_args(), tables.into_iter().flatten().collect()).exit_code()
}
