//! The command line: parse, call, print.

mod benchmark_text;
mod commands;
mod coverage;
mod diff_text;
mod effort_text;
mod executor_flags;
mod failure;
mod figure;
mod forecast_text;
mod harbor;
mod http;
mod judge_flags;
mod judging;
mod log_text;
mod mcp;
mod output;
mod plan_text;
mod progress;
#[cfg(test)]
mod reference;
mod rejudge_text;
mod run_text;
mod running;
mod runs;
mod scoring_flags;
mod service;
mod setup_flags;
mod verdict_text;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use commands::{
    audit, cache, calibrate, check, cluster, compare, diff, doctor, export, import, judge, log,
    new, rejudge, report, run, scaling, serve, show, suite, tasks, translate,
};
use failure::Failure;

/// Tells whether code that an agent wrote is right, and really faster.
#[derive(Parser)]
#[command(
    name = "fairlap",
    version,
    after_help = "Try: fairlap judge mylib.py:function rewrite.py\n \
                  or: fairlap run --tasks starter --agent expert",
    max_term_width = 100
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Judge one candidate: is it right, and how much faster?
    Judge(judge::Arguments),
    /// Judge a branch of this repository: is it right, and is it faster?
    Diff(diff::Arguments),
    /// Judge one MPI candidate on more and more ranks: strong and weak scaling
    Scaling(scaling::Arguments),
    /// Run agents on tasks, count their tokens, and keep every trial
    Run(Box<run::Arguments>),
    /// Show a run's state, or one trial's transcript, code, feedback and verdict
    Log(log::Arguments),
    /// Score runs, with intervals and ranks, as tables or as a page
    Report(report::Arguments),
    /// Compare two set-ups: did it help, at what cost, and is the difference real?
    Compare(compare::Arguments),
    /// Inside a trial: get feedback on the work so far
    Check(check::Arguments),
    /// Judge a run's candidates again, and list the disagreements
    Rejudge(rejudge::Arguments),
    /// Make a run from another benchmark's results and candidates
    #[command(subcommand, subcommand_value_name = "FORMAT", subcommand_help_heading = "Formats")]
    Import(import::Arguments),
    /// Write a run as a table, as transcripts, or in KernelBench's format
    Export(export::Arguments),
    /// List tasks, or write them in Harbor's format
    Tasks(tasks::Arguments),
    /// Print the statement, signature and starting code that an agent gets
    Show(show::Arguments),
    /// Print a task's NumPy reference as C or Fortran, or check such translations
    Translate(translate::Arguments),
    /// Test tasks: wrong answers and seeded faults must fail, and honest variants must pass
    Audit(audit::Arguments),
    /// Make a task, around your own function if you have one
    New(new::Arguments),
    /// Add, make, list or remove suites
    #[command(subcommand)]
    Suite(suite::Arguments),
    /// Answer requests for verdicts over HTTP
    Serve(serve::Arguments),
    /// Offer the judge's tools to an MCP client, on standard input and output
    Mcp(commands::mcp::Arguments),
    /// Check toolchains, sandbox layers and sources of noise
    Doctor(doctor::Arguments),
    /// Show what the cache holds, or clear it
    Cache(cache::Arguments),
    /// Measure how often the judge errs on this machine, and how long it takes
    Calibrate(calibrate::Arguments),
    /// Print a script that completes fairlap's commands and options in a shell
    Completions { shell: clap_complete::Shell },
    /// For `serve`: try reading a task that a client has sent
    #[command(hide = true)]
    CheckSentTask,
    /// For `--executor slurm`: carry out one batch of trials
    #[command(hide = true)]
    Job { batch: PathBuf },
    /// For ranks that span machines: hold this one's
    #[command(hide = true)]
    Node,
}

fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Judge(arguments) => judge::run(arguments),
        Command::Diff(arguments) => diff::run(arguments),
        Command::Run(arguments) => run::run(*arguments),
        Command::Log(arguments) => log::run(&arguments),
        Command::Report(arguments) => report::run(arguments),
        Command::Compare(arguments) => compare::run(arguments),
        Command::Check(_) => check::run(),
        Command::Rejudge(arguments) => rejudge::run(arguments),
        Command::Import(arguments) => import::run(&arguments),
        Command::Export(arguments) => export::run(&arguments),
        Command::Tasks(arguments) => tasks::run(&arguments),
        Command::Show(arguments) => show::run(arguments),
        Command::Translate(arguments) => translate::run(&arguments),
        Command::Audit(arguments) => audit::run(arguments),
        Command::New(arguments) => new::run(&arguments),
        Command::Suite(arguments) => suite::run(arguments),
        Command::Serve(arguments) => serve::run(arguments),
        Command::Mcp(arguments) => commands::mcp::run(arguments),
        Command::Scaling(arguments) => scaling::run(arguments),
        Command::Job { batch } => cluster::job(&batch),
        Command::Node => cluster::node(),
        Command::CheckSentTask => service::check_sent_task(),
        Command::Doctor(arguments) => doctor::run(&arguments),
        Command::Cache(arguments) => cache::run(&arguments),
        Command::Calibrate(arguments) => calibrate::run(&arguments),
        Command::Completions { shell } => commands::completions::run(shell, Cli::command()),
    };
    let exit = outcome.unwrap_or_else(|Failure { exit, message }| {
        output::error(&message);
        exit
    });
    ExitCode::from(exit as u8)
}
