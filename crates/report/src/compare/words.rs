//! Puts comparisons into tables and sentences.

use std::collections::BTreeSet;

use fairlap_stats::fewest_clusters;
use fairlap_verdict::rounded;
use itertools::Itertools;

use super::{Comparison, FactorStudy, Finding, Ratio, Weighted};
use crate::metric::Unit;
use crate::text::{Block, count, figure, p_value, tasks_in_families};

impl Comparison {
    pub fn blocks(&self) -> Vec<Block> {
        let tasks = tasks_in_families(self.tasks, self.families);
        let title =
            format!("{} against {}: {tasks}, {} rules", self.after, self.before, self.rules);
        let row = |(name, ratio): (&str, Ratio)| {
            vec![
                name.to_owned(),
                ratio.text(),
                p_value(ratio.p),
                ratio.tasks.to_string(),
                ratio.finding.to_string(),
                ratio.detectable_text(name),
            ]
        };
        let head = ["", "ratio (95%)", "p", "tasks", "finding", "could detect"];
        let rates = [self.solve_rate_before, self.solve_rate_after]
            .map(|it| figure(&it, Unit::Share, it.tasks));
        let kappa = self.kappa.map(|value| {
            let ends = self.kappa_low.zip(self.kappa_high);
            let ends = ends.map(|(low, high)| format!(" ({low:.2} to {high:.2})"));
            format!(" Cohen's kappa is {value:.3}{}.", ends.unwrap_or_default())
        });
        let mut blocks = vec![
            Block::Heading(title),
            Block::table(head, self.ratios().map(row)),
            Block::Note(format!(
                "Above 1, {} is better. \"Could detect\" is the effect that such a study finds four times in five.",
                self.after
            )),
            Block::Note(format!(
                "The solve rate went from {} to {}: {} gained and {} lost, exact McNemar p {}.{}",
                rates[0],
                rates[1],
                count(self.gained, "task"),
                self.lost,
                p_value(self.mcnemar_p),
                kappa.unwrap_or_default()
            )),
        ];
        if self.families < self.tasks {
            blocks.push(Block::Note("McNemar's test takes tasks as independent. The table's tests do not, and they decide.".to_owned()));
        }
        blocks.extend(self.notes.iter().cloned().map(Block::Note));
        blocks.extend(self.weight_blocks());
        blocks.push(Block::Conclusion(self.conclusion.clone()));
        blocks
    }

    fn ratios(&self) -> impl Iterator<Item = (&'static str, Ratio)> {
        let all = [
            ("speed", self.speed_ratio),
            (SOLVE_RATE, Some(self.solve_ratio)),
            ("cost", self.cost_ratio),
        ];
        all.into_iter().filter_map(|(name, ratio)| Some((name, ratio?)))
    }

    fn weight_blocks(&self) -> Vec<Block> {
        if self.cost_by_weights.is_empty() {
            return Vec::new();
        }
        let row = |Weighted { weights, ratio }: &Weighted| {
            vec![weights.title(), ratio.text(), p_value(ratio.p), ratio.finding.to_string()]
        };
        let head = ["input,cached,output", "ratio (95%)", "p", "finding"];
        let change =
            if self.cost_depends_on_weights { "changes with the" } else { "is the same under all" };
        vec![
            Block::Heading(format!("The cost finding {change} token weights")),
            Block::table(head, self.cost_by_weights.iter().map(row)),
        ]
    }

    pub(super) fn sentence(&self) -> String {
        let fewest = fewest_clusters(self.tests);
        let (mut found, mut open) = (Vec::new(), Vec::new());
        let [after, before] =
            [self.solve_rate_after, self.solve_rate_before].map(|it| 100.0 * it.value);
        let rates = format!("{after:.1}% against {before:.1}%");
        for (name, ratio) in self.ratios() {
            let test = match count(ratio.tasks, "task") {
                _ if ratio.tasks == self.tasks => ratio.test_text(),
                tasks if ratio.families < fewest => format!("on {tasks}, too few to tell"),
                tasks => format!("{}, on {tasks}", ratio.test_text()),
            };
            let is_cost = name == "cost";
            let (factor, ends) = (ratio.factor(is_cost), ratio.ends(is_cost));
            match ratio.finding {
                Finding::Inconclusive if name == SOLVE_RATE => {
                    open.push(format!("{name} ({rates}, {test})"))
                }
                Finding::Inconclusive => {
                    let of = if is_cost { "the weighted tokens" } else { "as fast" };
                    open.push(format!("{name} ({factor} {of}, {test})"))
                }
                _ if name == SOLVE_RATE => {
                    let change = if ratio.finding == Finding::Better { "more" } else { "fewer" };
                    found.push(format!("solved {change} tasks ({rates}, {test})"));
                }
                _ if is_cost => {
                    found.push(format!("took {factor} the weighted tokens ({ends}{test})"))
                }
                _ => found.push(format!("wrote code that ran {factor} as fast ({ends}{test})")),
            }
        }
        let open = (!open.is_empty())
            .then(|| format!("no detectable difference in {}", joined(&open, "or")));
        let body = match (found.is_empty(), open) {
            (true, open) => format!("showed {}", open.unwrap_or_default()),
            (false, None) => joined(&found, "and"),
            (false, Some(open)) => format!("{}, with {open}", joined(&found, "and")),
        };
        let caveat = match self {
            _ if self.families < fewest => {
                format!("; it takes {fewest} independent tasks to detect any")
            }
            _ if self.cost_depends_on_weights => {
                "; the cost finding depends on the token weights".to_owned()
            }
            _ => String::new(),
        };
        let unlike = match &self.timed_with_another[..] {
            [] => String::new(),
            keys => format!(
                "; the speeds are not comparable, since the two were timed with another {}",
                keys.join(" and ")
            ),
        };
        let tasks = tasks_in_families(self.tasks, self.families);
        format!("On {tasks}, compared with {}, {} {body}{caveat}{unlike}.", self.before, self.after)
    }
}

pub(super) const SOLVE_RATE: &str = "solve rate";

impl FactorStudy {
    pub fn blocks(&self) -> Vec<Block> {
        let pairs = count(self.comparisons.len(), "matched pair");
        let factor = self.factor.as_deref().unwrap_or_default();
        let mut blocks = vec![Block::Heading(format!("{pairs} on {factor}"))];
        for name in ["speed", SOLVE_RATE, "cost"] {
            let row = |it: &Comparison| {
                let ratio = it.ratios().find(|it| it.0 == name)?.1;
                let depends_on_weights = name == "cost" && it.cost_depends_on_weights;
                Some(vec![
                    it.before.clone(),
                    it.after.clone(),
                    ratio.text(),
                    p_value(ratio.p),
                    p_value(ratio.q?),
                    ratio.tasks.to_string(),
                    ratio.finding.to_string()
                        + if depends_on_weights { ", but not under all weights" } else { "" },
                    ratio.detectable_text(name),
                ])
            };
            let rows: Vec<_> = self.comparisons.iter().filter_map(row).collect();
            let title = format!("{name} ratio (95%)");
            let head = ["before", "after", &title, "p", "q", "tasks", "finding", "could detect"];
            blocks.extend((!rows.is_empty()).then(|| Block::table(head, rows)));
        }
        blocks.extend(self.weight_table());
        blocks.push(Block::Note(
            "Above 1, \"after\" is better: faster, more solved, or cheaper. Findings go by q, which is Benjamini and Hochberg's over the pairs of a table. \"Could detect\" is for an effect in one pair alone.".to_owned(),
        ));
        // Counts of trials differ between pairs, and `fairlap report` gives them for the whole run.
        let notes: BTreeSet<_> = self.comparisons.iter().flat_map(|it| &it.notes).collect();
        let is_common = |note: &&String| self.comparisons.iter().all(|it| it.notes.contains(note));
        let (common, rest): (Vec<_>, Vec<_>) = notes.into_iter().partition(is_common);
        blocks.extend(common.into_iter().cloned().map(Block::Note));
        blocks.extend((!rest.is_empty()).then(|| Block::Note("Some pairs have notes of their own, which `fairlap compare RUN BEFORE AFTER` shows.".to_owned())));
        blocks.push(Block::Conclusion(self.conclusion.clone()));
        blocks
    }

    fn weight_table(&self) -> Option<Block> {
        let row = |it: &Comparison, Weighted { weights, ratio }: &Weighted| {
            let q = ratio.q.map(p_value).unwrap_or_default();
            vec![
                it.before.clone(),
                it.after.clone(),
                weights.title(),
                ratio.text(),
                q,
                ratio.finding.to_string(),
            ]
        };
        let others = self
            .comparisons
            .iter()
            .flat_map(|it| it.cost_by_weights.iter().skip(1).map(move |cost| row(it, cost)));
        let rows = Vec::from_iter(others);
        let head = ["before", "after", "other weights", "cost ratio (95%)", "q", "finding"];
        (!rows.is_empty()).then(|| Block::table(head, rows))
    }

    pub(super) fn sentence(&self) -> String {
        if let [only] = &self.comparisons[..] {
            return only.conclusion.clone();
        }
        let clause = |name: &str| {
            let ratios =
                self.comparisons.iter().flat_map(Comparison::ratios).filter(|it| it.0 == name);
            let findings: Vec<_> = ratios.map(|it| it.1.finding).collect();
            let [better, worse] = [Finding::Better, Finding::Worse]
                .map(|kind| findings.iter().filter(|it| **it == kind).count());
            match (findings.len(), better, worse) {
                (0, ..) => None,
                (_, 0, 0) => Some(format!("{name} differed detectably in none")),
                (_, _, 0) => Some(format!("{name} was better in {better}")),
                (_, 0, _) => Some(format!("{name} was worse in {worse}")),
                _ => Some(format!("{name} was better in {better} and worse in {worse}")),
            }
        };
        let clauses = ["speed", SOLVE_RATE, "cost"].into_iter().filter_map(clause).join("; ");
        let subject = match (&self.factor, self.comparisons.first()) {
            (Some(factor), _) => {
                let pairs = count(self.comparisons.len(), "pair");
                format!("{pairs} that differ in {factor} alone ({})", self.direction)
            }
            (None, Some(first)) => {
                format!("{} against {}", count(self.comparisons.len(), "set-up"), first.before)
            }
            (None, None) => return String::new(),
        };
        let dependent = self.comparisons.iter().filter(|it| it.cost_depends_on_weights).count();
        let caveat = (dependent > 0)
            .then(|| format!("; in {dependent}, the cost finding depends on the token weights"));
        let fewest = fewest_clusters(self.comparisons.len());
        let too_few = self.comparisons.iter().all(|it| it.families < fewest).then(|| {
            format!("; it takes {fewest} independent tasks to detect an effect in one pair alone")
        });
        let unlike = self.comparisons.iter().filter(|it| !it.timed_with_another.is_empty()).count();
        let unlike = (unlike > 0).then(|| format!("; in {unlike}, the two were not timed alike"));
        let caveats = String::from_iter([caveat, too_few, unlike].into_iter().flatten());
        format!("Of {subject}, {clauses} (false discovery rate 5%){caveats}.")
    }
}

impl Ratio {
    pub(super) fn text(&self) -> String {
        let unknown = if self.low.is_some() { "∞" } else { "-" };
        let value = self.value.map_or(unknown.to_owned(), |it| format!("{}×", rounded(it)));
        match (self.low, self.high) {
            (Some(low), high) => {
                format!("{value} ({}–{})", rounded(low), high.map_or("∞".to_owned(), rounded))
            }
            (None, _) => value,
        }
    }

    /// A cost reads better as a multiple of the tokens than as a saving.
    fn factor(&self, is_inverted: bool) -> String {
        format!("{}×", rounded(self.value.unwrap_or(1.0).powi(if is_inverted { -1 } else { 1 })))
    }

    fn ends(&self, is_inverted: bool) -> String {
        let Some((low, high)) = self.low.zip(self.high) else { return String::new() };
        let (low, high) = if is_inverted { (1.0 / high, 1.0 / low) } else { (low, high) };
        format!("95%: {} to {}, ", rounded(low), rounded(high))
    }

    fn test_text(&self) -> String {
        let (letter, value) = self.q.map_or(("p", p_value(self.p)), |it| ("q", p_value(it)));
        value
            .strip_prefix('<')
            .map_or_else(|| format!("{letter} = {value}"), |it| format!("{letter} < {it}"))
    }

    pub(super) fn detectable_text(&self, name: &str) -> String {
        match self.detectable {
            None => "nothing: too few tasks".to_owned(),
            Some(difference) if name == SOLVE_RATE => format!("{:.1} points", 100.0 * difference),
            Some(ratio) => format!("{}×", rounded(ratio)),
        }
    }
}

fn joined(parts: &[String], word: &str) -> String {
    match parts {
        [most @ .., last] if !most.is_empty() => format!("{} {word} {last}", most.join(", ")),
        _ => parts.concat(),
    }
}
