//! The page, in a real browser. `page.py` drives it.

use std::env;
use std::path::Path;
use std::process::Command;

use super::{desk_with, table};
use crate::support::{Outcome, repository, skipped};

/// It would run, were it taken for markup.
pub(crate) const MARKUP: &str = "</script><img src=x onerror=document.title='run'><!--";

/// Runs the function `check` of `page.py` on the file.
pub(crate) fn browse(check: &str, file: &Path) {
    let (Some(python), Ok(chromium)) =
        (env::var_os("FAIRLAP_TEST_TOOLS"), which::which("chromium"))
    else {
        return skipped("the page needs chromium and Playwright; scripts/test installs them");
    };
    let script = repository("crates/fairlap/tests/cli/reports/page.py");
    let output =
        Command::new(python).arg(script).arg(chromium).arg(file).args([check, MARKUP]).output();
    Outcome::from(output.unwrap()).expect(0, &["checked"]);
}

#[test]
fn the_page_searches_filters_sorts_and_draws() {
    // Set-ups 10, 2 and so on solve the first 60, 48, 36 and 24 tasks.
    let rows = |task: usize| {
        let row = |(index, name): (usize, &str)| {
            let status = if task < 60 - 12 * index { "correct" } else { "wrong_answer" };
            let (language, speedup, tokens) =
                (["c", "go"][task % 2], 2 + index + task % 3, 1000 * (index + 1) + task);
            format!("{name},t{task:02},{language},{status},{speedup},{tokens},50")
        };
        Vec::from_iter(["10", "2", "constructor", MARKUP].into_iter().enumerate().map(row))
            .join("\n")
    };
    let header = "setup,task,language,status,speedup,tokens_input,tokens_output";
    let desk = desk_with(&table(header, 60, rows));
    desk.run_line("report run --html out/page.html").expect(0, &["Wrote out/page.html"]);
    browse("leaderboard", &desk.path("out/page.html"));
}

#[test]
fn the_page_keeps_its_view_in_the_address_scopes_every_figure_and_exports() {
    let rows = |task: usize| {
        let row = |(model, skill): (&str, bool)| {
            let (language, fails) = (["c", "go"][task % 2], model == "qwen" && task % 2 == 1);
            let status = if fails { "wrong_answer" } else { "correct" };
            let (suffix, skill, tokens) =
                if skill { ("+skill", "tiling", 1150) } else { ("", "none", 1000) };
            let time = if model == "m0" { 100 } else { 400 };
            format!(
                "{model}{suffix},{model},{skill},t{task},{language},{status},1000,100,{time},{tokens},0"
            )
        };
        let models = ["m0", "=m1", "m2", "m3", "m4", "m5", "qwen"];
        Vec::from_iter(models.into_iter().flat_map(|it| [(it, false), (it, true)]).map(row))
            .join("\n")
    };
    let header = "setup,model,skill,task,language,status,baseline_ns,expert_ns,candidate_ns,tokens_input,tokens_output";
    let desk = desk_with(&table(header, 8, rows));
    desk.run_line("report run --html page.html --reference qwne")
        .expect(2, &["did you mean `qwen`"]);
    desk.run_line("report run --html page.html").expect(0, &[]);
    browse("study", &desk.path("page.html"));
}

#[test]
fn the_page_keeps_apart_what_was_not_timed_alike() {
    let rows = |task| format!("idle,numpy,t{task},correct,120\nkeen,c,t{task},correct,3.6");
    let desk = desk_with(&table("setup,baseline,task,status,speedup", 8, rows));
    desk.run_line("report run --html page.html").expect(0, &[]);
    browse("apart", &desk.path("page.html"));
}

#[test]
fn the_page_stands_with_one_bare_trial() {
    let desk = desk_with("setup,task,status\nonly,t,judge_error\nonly,u,missing");
    desk.run_line("report run --html page.html").expect(0, &[]);
    browse("bare", &desk.path("page.html"));
}
