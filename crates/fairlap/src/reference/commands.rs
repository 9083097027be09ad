//! The page of commands, from the same declarations as `--help`.

use clap::{Arg, Command, CommandFactory};
use fairlap_verdict::HELP_HEADING;
use itertools::Itertools;

use super::page::Page;
use crate::Cli;

pub(super) fn page() -> Page {
    let mut fairlap = Cli::command().disable_help_subcommand(true);
    fairlap.build();
    let judge = fairlap.find_subcommand("judge").unwrap();
    let options = shown(judge).filter(is_judge_option).collect_vec();

    let mut page = Page::new("Commands");
    page.section("## Exit status", "Status", "fairlap/failure.rs:Exit");
    page.paragraph("## Judge options");
    page.paragraph(
        "These are also the keys of an experiment's `[judge]` table, `options` over HTTP, and \
         keywords in Python.",
    );
    page.table("Option", options.iter().copied().map(row));
    for command in fairlap.get_subcommands() {
        describe(&mut page, command, options.len());
    }
    page
}

fn describe(page: &mut Page, command: &Command, all_options: usize) {
    if command.is_hide_set() || command.get_name() == "help" {
        return;
    }
    page.paragraph(&format!("## {}", command.get_bin_name().unwrap()));
    page.paragraph(&command.get_about().unwrap().to_string());
    let usage = command.clone().render_usage().to_string().replacen("Usage:", "", 1);
    page.paragraph(&format!("```text\n{}\n```", usage.lines().map(str::trim).join("\n")));
    let (options, own): (Vec<_>, Vec<_>) = shown(command).partition(is_judge_option);
    if !own.is_empty() {
        page.table("Argument", own.into_iter().map(row));
    }
    if options.len() == all_options {
        page.paragraph("It takes every [judge option](#judge-options).");
    } else if !options.is_empty() {
        let names = options.iter().map(|it| format!("`--{}`", it.get_long().unwrap())).join(", ");
        page.paragraph(&format!("It takes these [judge options](#judge-options): {names}."));
    }
    page.paragraph(&command.get_after_help().map(ToString::to_string).unwrap_or_default());
    for subcommand in command.get_subcommands() {
        describe(page, subcommand, all_options);
    }
}

fn shown(command: &Command) -> impl Iterator<Item = &Arg> {
    command.get_arguments().filter(|it| !it.is_hide_set() && it.get_id() != "help")
}

fn is_judge_option(argument: &&Arg) -> bool {
    argument.get_help_heading() == Some(HELP_HEADING)
}

fn row(argument: &Arg) -> (String, String) {
    let mut meaning = Vec::from_iter(argument.get_help().map(ToString::to_string));
    if argument.get_num_args().is_some_and(|it| it.takes_values()) {
        let values = argument.get_possible_values();
        let value = |it: &clap::builder::PossibleValue| match it.get_help() {
            Some(help) => format!("`{}` ({help})", it.get_name()),
            None => format!("`{}`", it.get_name()),
        };
        if !values.is_empty() {
            meaning.push(format!("[values: {}]", values.iter().map(value).join(", ")));
        }
        let defaults = argument.get_default_values().iter().map(|it| it.display()).join(",");
        if !defaults.is_empty() {
            meaning.push(format!("[default: {defaults}]"));
        }
    }
    let short = argument.get_short().map(|letter| format!("-{letter}, ")).unwrap_or_default();
    (format!("{short}{argument}"), meaning.join(" "))
}
