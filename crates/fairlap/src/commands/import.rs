use std::collections::HashSet;
use std::path::Path;

use fairlap_store::formats::{algotune, kernelbench, perfcodebench, swebench, table};
use fairlap_store::{Outcome, Setup};
use fairlap_task::listed;

use crate::failure::Result;
use crate::output::{self, count, shell_word};
use crate::run_text::{overview, scores, summary};

#[derive(clap::Subcommand)]
pub(crate) enum Arguments {
    /// A table with a row for each trial, and at least the columns setup, task and status
    Csv(table::Import),
    /// A runs/NAME folder, with its candidates and eval_results.json
    Kernelbench(kernelbench::Import),
    /// A checkout, with each model's candidates and eval_result.json files
    Perfcodebench(perfcodebench::Import),
    /// A checkout, with agent_summary.json and the solutions in results/
    Algotune(algotune::Import),
    /// Patches, in a file of predictions with instance_id, model_name_or_path and model_patch
    Swebench(swebench::Import),
}

pub(crate) fn run(arguments: &Arguments) -> Result {
    let own = "These are the folder's own results, counted by their plain ratios. To check them";
    let (text, next, out) = match arguments {
        Arguments::Csv(it) => return output::finish(&of_csv(it)?),
        Arguments::Kernelbench(it) => (of_kernelbench(it)?, own, &it.out),
        Arguments::Perfcodebench(it) => {
            (of_models(&it.write(&super::catalog()?)?, &it.out)?, own, &it.out)
        }
        Arguments::Algotune(it) => {
            (of_models(&it.write(&super::catalog()?)?, &it.out)?, own, &it.out)
        }
        Arguments::Swebench(it) => (of_swebench(it)?, "To judge them", &it.out),
    };
    let out = shell_word(out);
    output::finish(&format!("{text}{next}:\n  fairlap rejudge {out} --out RUN2"))
}

fn of_csv(import: &table::Import) -> Result<String> {
    let table::Imported { setups, other_columns, by_turn, inconsistent } = import.write()?;
    let trials = || setups.iter().flat_map(|it| &it.1);
    let tasks = trials().map(|it| &it.task).collect::<HashSet<_>>().len();
    let (trials, setups) = (count(trials().count(), "trial"), count(setups.len(), "set-up"));
    let mut text = format!("Imported {trials} of {setups} on {}.\n", count(tasks, "task"));
    if by_turn > 0 {
        let trials = count(by_turn, "trial");
        text += &format!("With a row for each turn, and counted by the best: {trials}.\n");
    }
    if let Some(first) = inconsistent.first() {
        let rows = count(inconsistent.len(), "row");
        let what = "Counted as given, though `speedup` is far from baseline_ns / candidate_ns";
        text += &format!("{what}: {rows}, the first on line {first}.\n");
    }
    if !other_columns.is_empty() {
        let columns = listed(other_columns);
        text += &format!("Kept, but in no score, since fairlap does not know them: {columns}.\n");
    }
    let out = shell_word(&import.out);
    Ok(output::plain(&format!("{text}To score them:\n  fairlap report {out}")))
}

fn of_swebench(import: &swebench::Import) -> Result<String> {
    let swebench::Imported { setups, left_out } = import.write(&super::catalog()?)?;
    let row = |(setup, trials): &(Setup, Vec<(_, Outcome)>)| {
        let given = trials.iter().filter(|(_, outcome)| outcome.status().is_some()).count();
        [setup.name.clone(), given.to_string(), (trials.len() - given).to_string()]
    };
    let head = ["", "patches", "missing"].map(str::to_owned);
    let mut text =
        format!("{}\n\n", output::table([head].into_iter().chain(setups.iter().map(row))));
    if let Some(id) = left_out.first() {
        let (ids, id) = (count(left_out.len(), "id"), output::plain(id));
        text += &format!("Left out, since they name none of the tasks: {ids}, such as {id}.\n");
    }
    Ok(text)
}

fn of_models(setups: &[Setup], out: &Path) -> Result<String> {
    let setups = Vec::from_iter(setups);
    let scores = scores(out, &setups)?;
    let tasks = count(scores[0].trials.total, "task");
    let (models, overview) = (count(setups.len(), "model"), overview(&setups, &scores));
    let mut text = format!("{models} on {tasks}, published rules\n\n{overview}\n\n");
    if let unjudged @ 1.. = scores.iter().map(|it| it.trials.unjudged).sum() {
        text +=
            &format!("Without a result, and so in no score: {}.\n", count(unjudged, "candidate"));
    }
    Ok(text)
}

fn of_kernelbench(import: &kernelbench::Import) -> Result<String> {
    let kernelbench::Imported { setup, left_out } = import.write(&super::catalog()?)?;
    let scores = scores(&import.out, &[&setup])?.remove(0);
    let untimed = scores.trials.correct - scores.timed;
    let counts = [
        ("Without a result, and so in no score", scores.trials.unjudged),
        ("Correct, but without both times (--baseline-times gives the baseline's)", untimed),
        ("Left out, since --tasks does not select their problems", left_out),
    ];
    let mut text = summary(&setup, &scores);
    for (what, number) in counts.into_iter().filter(|it| it.1 > 0) {
        text += &format!("{what}: {}.\n", count(number, "sample"));
    }
    Ok(text)
}
