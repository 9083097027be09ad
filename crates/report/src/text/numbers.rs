//! Numbers in words.

use fairlap_verdict::rounded;

use crate::metric::Unit;
use crate::series::Figure;

pub fn count(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number as f64), if number == 1 { "" } else { "s" })
}

/// Whole, with a comma between thousands.
pub fn grouped(value: f64) -> String {
    let mut text = format!("{value:.0}");
    for at in (1..text.len().saturating_sub(2)).rev().step_by(3) {
        text.insert(at, ',');
    }
    text
}

pub(crate) fn tasks_in_families(tasks: usize, families: usize) -> String {
    match families {
        _ if families == tasks => count(tasks, "task"),
        1 => format!("{} of one family", count(tasks, "task")),
        _ => format!("{} in {} families", count(tasks, "task"), grouped(families as f64)),
    }
}

pub(crate) fn p_value(p: f64) -> String {
    match p {
        ..0.001 => "<0.001".to_owned(),
        ..0.1 => format!("{p:.3}"),
        _ => format!("{p:.2}"),
    }
}

/// Such as "78.9% (72.2–84.4)". `most_tasks` is the largest denominator of those that stand together.
pub(crate) fn figure(figure: &Figure, unit: Unit, most_tasks: usize) -> String {
    let amount = |it: f64| match it {
        ..100.0 => rounded(it),
        ..1e4 => grouped(it),
        ..1e6 => format!("{}k", rounded(it / 1e3)),
        _ => format!("{}M", rounded(it / 1e6)),
    };
    // A share of many tasks is what gets held against a paper's table.
    let decimals = if most_tasks >= 1000 { 2 } else { 1 };
    let (value, end, dash): (_, &dyn Fn(f64) -> String, _) = match unit {
        Unit::Share => (
            format!("{:.decimals$}%", 100.0 * figure.value),
            &|it| format!("{:.1}", 100.0 * it),
            "–",
        ),
        Unit::Ratio => (format!("{}×", rounded(figure.value)), &rounded, "–"),
        Unit::Amount => (amount(figure.value), &amount, "–"),
        Unit::Correlation => (format!("{:.3}", figure.value), &|it| format!("{it:.2}"), " to "),
    };
    match figure.low.zip(figure.high) {
        Some((low, high)) => format!("{value} ({}{dash}{})", end(low), end(high)),
        None => value,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn thousands_are_set_apart() {
        let texts = [0.0, 999.0, 999.5, 37_080.0, 370_800.0, 1_234_567.0].map(super::grouped);
        assert_eq!(texts, ["0", "999", "1,000", "37,080", "370,800", "1,234,567"]);
    }
}
