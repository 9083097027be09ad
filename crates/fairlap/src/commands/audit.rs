use console::style;
use fairlap_judge::{Audit, DEFAULT_FAULTS, Faults};
use fairlap_run::Scheduler;
use fairlap_verdict::{OptionOverrides, Options};

use crate::failure::{Exit, Result};
use crate::judge_flags::only_options;
use crate::judging;
use crate::output::{self, count, most_useful_line, plain, rounded};
use crate::progress::{Status, column_width};

#[derive(clap::Args)]
#[command(mut_args = only_options(&["size", "precision", "cores", "timeout", "sandbox"]))]
#[command(
    after_help = "Findings hold for verdicts with the same --size. With fewer --cores than all, \
                        several tasks are audited at a time.\n\n\
                        Exit status: 0 done, whatever was found; 2 bad usage or input; \
                        3 a task cannot be audited here."
)]
pub(crate) struct Arguments {
    /// Suites, id prefixes, globs or paths
    #[arg(required = true, value_name = "SELECTOR")]
    selectors: Vec<String>,
    /// Faults to seed in each task
    #[arg(long, default_value_t = DEFAULT_FAULTS as u16, value_name = "N")]
    faults: u16,
    /// Audit again, whatever is cached
    #[arg(long)]
    again: bool,
    /// Print an array of objects with id, sound, findings and the counts
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    flags: OptionOverrides,
}

pub(crate) fn run(Arguments { selectors, faults, again, json, flags }: Arguments) -> Result {
    let entries = super::select_all(&selectors)?;
    let judge = judging::judge(flags.over(Options::default()))?;
    judging::enter();
    let (status, is_alone) = (Status::counting(entries.len()), entries.len() == 1);
    let width = column_width(entries.iter().map(|it| &*it.id));
    let audits = Scheduler::new(judge.verdicts_at_once()).map(&entries, |entry| -> Result<_> {
        let audit = match entry.load() {
            Ok(task) => {
                judge.audit(&task, faults.into(), again, &|it| status.show(&task.id, it))?
            }
            Err(error) if is_alone => return Err(error.into()),
            Err(error) => Audit::unfinished(&entry.id, error.to_string()),
        };
        status.finish_item(&describe(&audit, width, is_alone), json)?;
        Ok(audit)
    })?;
    drop(status);
    if json {
        output::print_json(&audits)?;
    } else if !is_alone {
        output::print(&summary(&audits))?;
    }
    Ok(if audits.iter().all(|it| it.sound.is_some()) { Exit::Done } else { Exit::Undecided })
}

fn describe(audit: &Audit, width: usize, in_full: bool) -> String {
    let outcome = match audit.sound {
        Some(true) => style("✓ sound").green(),
        Some(false) => style("✗ unsound").red(),
        None => style("? not audited").yellow(),
    };
    let (faults, variants) = (audit.faults, audit.variants);
    // Without a search, any fault that passed may have been missed.
    let telling = faults.caught + if faults.searched { faults.missed } else { faults.inert };
    let facts = [
        (telling > 0).then(|| format!("{} of {} caught", faults.caught, count(telling, "fault"))),
        (variants.total > 0).then(|| {
            format!("{} of {} accepted", variants.passed, count(variants.total, "variant"))
        }),
        audit.expert_speedup.map(|it| format!("expert {}×", rounded(it.value))),
        (audit.free_gains.iter().filter_map(|it| it.speedup).reduce(f64::max))
            .filter(|_| !in_full)
            .map(|most| format!("at most {}× without work", rounded(most))),
    ];
    let facts = Vec::from_iter(facts.into_iter().flatten()).join(", ");
    let mut text = format!("{:width$}  {outcome}  {facts}", plain(&audit.id)).trim_end().to_owned();
    let gains = audit.free_gains.iter();
    let gains = gains.filter_map(|it| Some(format!("{} {}×", it.candidate, rounded(it.speedup?))));
    let gains = Vec::from_iter(gains).join(", ");
    if in_full && !gains.is_empty() {
        text += &format!("\n  Without any work: {gains}");
    }
    let findings =
        audit.findings.iter().map(|it| (if it.makes_unsound { "✗" } else { "!" }, &it.message));
    for (mark, message) in findings.chain([("?", &audit.message)]).filter(|it| !it.1.is_empty()) {
        let whole = || plain(message).replace('\n', "\n    ");
        let message = if in_full { whole() } else { most_useful_line(message) };
        text += &format!("\n  {mark} {message}");
    }
    text
}

fn summary(audits: &[Audit]) -> String {
    let with = |sound| audits.iter().filter(|it| it.sound == sound).count();
    let total = |figure: fn(&Audit) -> usize| audits.iter().map(figure).sum::<usize>();
    let share = |hits: usize, of: usize, what: &str| {
        (of > 0)
            .then(|| format!("{hits} of {of} {what} ({:.1}%).", 100.0 * hits as f64 / of as f64))
    };
    let faults = |searched: bool, figure: fn(&Faults) -> usize| -> usize {
        audits.iter().map(|it| &it.faults).filter(|it| it.searched == searched).map(figure).sum()
    };
    let (caught, missed) = (faults(true, |it| it.caught), faults(true, |it| it.missed));
    let (inert, broken) = (faults(true, |it| it.inert), faults(true, |it| it.broken));
    let (failed, passed) = (faults(false, |it| it.caught), faults(false, |it| it.inert));
    let [sound, unsound, unaudited] = [Some(true), Some(false), None].map(with);
    let mut lines = vec![format!(
        "\n{}: {sound} sound, {unsound} unsound and so in no strict score, {unaudited} not audited.",
        count(audits.len(), "task")
    )];
    let searched = share(caught, caught + missed, "seeded faults that change a result were caught");
    lines.extend(searched.map(|line| {
        format!("{line} {inert} more changed none that was found, and {broken} did not run.")
    }));
    if failed + passed > 0 {
        lines.push(format!(
            "In PyTorch problems and programs, {failed} of {} were caught. \
             Whether the others change a result is not known.",
            count(failed + passed, "seeded fault")
        ));
    }
    let (accepted, variants) = (total(|it| it.variants.passed), total(|it| it.variants.total));
    lines.extend(share(accepted, variants, "honest variants were accepted"));
    lines.join("\n")
}
