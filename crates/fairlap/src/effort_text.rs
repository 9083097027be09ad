//! Words what agents took, and how their work ended.

use fairlap_report::wasted;
use fairlap_store::{Effort, Ending, Tokens, Trial, Waste};
use itertools::Itertools;

use crate::output::{count, grouped, plain, price};

/// After a trial's result.
pub(crate) fn remark(effort: &Effort) -> String {
    let words = |name: String| name.replace('_', " ");
    let mut parts =
        Vec::from_iter(effort.tokens.total().map(|it| format!("{} tokens", grouped(it as f64))));
    parts.extend((effort.ending != Ending::Finished).then(|| words(effort.ending.to_string())));
    parts.extend(effort.labels.iter().map(|it| words(it.to_string())));
    if parts.is_empty() || effort.ending.is_void() {
        String::new()
    } else {
        format!("  [{}]", parts.join(", "))
    }
}

/// Empty where no agent worked.
pub(crate) fn summary(trials: &[Trial], waste: Waste) -> String {
    let efforts = || trials.iter().filter_map(|it| it.effort.as_ref());
    let counted: Vec<_> = efforts().filter(|it| !it.ending.is_void()).collect();
    let mut lines = Vec::from_iter(tokens(&counted));
    lines.extend(wasted(waste).map(|it| format!("Wasted, and in no score: {it}.")));

    let endings =
        efforts().map(|effort| effort.ending).filter(|ending| *ending != Ending::Finished);
    let labels = efforts().flat_map(|effort| &effort.labels).map(|label| label.explanation());
    for (note, number) in
        endings.map(Ending::explanation).chain(labels).counts().into_iter().sorted()
    {
        lines.push(format!("In {}, {note}.", count(number, "trial")));
    }
    let offers = counted.iter().flat_map(|effort| &effort.used).into_group_map();
    let share = |(name, offers): (&&String, &Vec<&bool>)| {
        let uses = offers.iter().filter(|is_used| ***is_used).count();
        let name = plain(&name.replacen(':', " ", 1));
        format!("{name} in {uses} of {}", count(offers.len(), "trial"))
    };
    if !offers.is_empty() {
        lines.push(format!("Used: {}.", offers.iter().sorted().map(share).join("; ")));
    }
    let failed: u32 = efforts().filter_map(|it| it.failed_calls).sum();
    lines.extend((failed > 0).then(|| {
        format!("The provider failed {}, at no cost to the agent.", count(failed as usize, "call"))
    }));
    lines.into_iter().map(|it| it + "\n").collect()
}

fn tokens(efforts: &[&Effort]) -> Option<String> {
    let calls = efforts.iter().filter_map(|it| it.turns).reduce(|sum, it| sum + it)?;
    let with_calls = efforts.iter().filter(|it| it.turns != Some(0));
    let sum = Tokens::sum(&with_calls.map(|it| it.tokens).collect_vec());
    let counts = [
        (sum.input, "input"),
        (sum.cache_read, "cache read"),
        (sum.cache_write, "cache write"),
        (sum.output, "output"),
    ];
    let counts = counts.map(|(count, name)| {
        count.map_or(format!("{name} unknown"), |it| format!("{} {name}", grouped(it as f64)))
    });
    let spend = match efforts.iter().map(|it| it.spend).sum::<Option<f64>>() {
        Some(spend) if spend > 0.0 => format!(" They cost {}.", price(spend)),
        Some(_) => " They cost nothing.".to_owned(),
        None => String::new(),
    };
    Some(format!("Tokens in {}: {}.{spend}", count(calls as usize, "call"), counts.join(", ")))
}
