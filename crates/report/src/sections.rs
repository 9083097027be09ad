//! A report as tables.

use indexmap::{IndexMap, IndexSet};
use itertools::{Itertools, chain};

use crate::Report;
use crate::board::Board;
use crate::cohorts::Cohort;
use crate::failures::Tally;
use crate::metric::{Count, Metric, Topic, Unit};
use crate::rejudged::{Change, Rejudged};
use crate::selection::Grouping;
use crate::series::Figure;
use crate::text::{
    Block, Column, MOST_FIGURES_ACROSS, count, figure_tables, grouped, tasks_in_families,
};

/// With more, the tables of groups, failures and pairs would push the leaderboard off the screen.
const MOST_SETUPS_IN_FULL: usize = 7;
const MOST_TURNS_SHOWN: usize = 12;

#[derive(clap::Args)]
pub struct Detail {
    /// Add a whole leaderboard for each group
    #[arg(long, value_name = "GROUPING")]
    by: Option<Grouping>,
    /// Print every table, even for many set-ups
    #[arg(long)]
    full: bool,
}

impl Report {
    pub fn blocks(&self, detail: &Detail) -> Vec<Block> {
        let mut blocks = vec![Block::Heading(self.title())];
        blocks.extend(self.leaderboards(&self.setups, true));
        blocks.push(Block::Heading("Trials".to_owned()));
        blocks.push(tally_table(&self.trials));
        match detail.by.map(|it| (it.name(), self.by.get(&it))) {
            Some((name, Some(groups))) => {
                for (group, board) in groups {
                    blocks.push(Block::Heading(format!("With {name} {group}")));
                    blocks.extend(self.leaderboards(board, false));
                }
            }
            Some((name, None)) => blocks.push(Block::Note(format!("All trials have one {name}."))),
            None => {}
        }
        if detail.full || self.setups.0.len() <= MOST_SETUPS_IN_FULL {
            for (&grouping, groups) in self.by.iter().filter(|it| detail.by != Some(*it.0)) {
                blocks.extend(self.groups(grouping, groups));
            }
            blocks.extend([self.turns(), self.failure_blocks(), self.agreement()].concat());
        } else {
            let note =
                "--full adds the tables by group and by turn, the failures, and each pair's kappa.";
            blocks.push(Block::Note(note.to_owned()));
        }
        blocks.extend(self.rejudged.iter().flat_map(change_blocks));
        blocks.push(Block::Heading("Notes".to_owned()));
        blocks.extend(self.all_notes().into_iter().map(Block::Note));
        blocks
    }

    pub(crate) fn title(&self) -> String {
        let tasks = tasks_in_families(self.tasks, self.families);
        format!("{} on {tasks}, {} rules", count(self.setups.0.len(), "set-up"), self.rules)
    }

    pub(crate) fn all_notes(&self) -> Vec<String> {
        let ranks = if self.setups.0.len() > 1 {
            " Set-ups that the data cannot separate share a rank."
        } else {
            ""
        };
        let general = format!(
            "Intervals are 95%. Repeats, and the tasks of one family, do not count as independent.{ranks}"
        );
        [general].into_iter().chain(self.notes.iter().cloned()).collect()
    }

    /// One for each cohort.
    fn leaderboards(&self, board: &Board, is_explained: bool) -> Vec<Block> {
        let of_cohort = |(index, cohort): (usize, &Cohort)| {
            let own = board.of_cohort(cohort);
            let is_last = index + 1 == self.cohorts.len();
            let tables = if own.0.is_empty() {
                Vec::new()
            } else {
                self.leaderboard(&own, is_explained && is_last)
            };
            if self.cohorts.len() == 1 {
                tables
            } else {
                titled(&format!("Judged with {}", cohort.judged_with), tables)
            }
        };
        self.cohorts.iter().enumerate().flat_map(of_cohort).collect()
    }

    /// The topic of the metric that ranks comes first, and that metric first in it.
    fn leaderboard(&self, board: &Board, is_explained: bool) -> Vec<Block> {
        let is_ranked = board.0.len() > 1;
        let rank = |name: &String| {
            let rank = board.get(name, &self.sort).and_then(|it| it.rank);
            rank.map_or("-".to_owned(), |it| it.to_string())
        };
        let labels = labels("set-up", &Vec::from_iter(board.0.keys()));
        let mut topics = [Topic::Results, Topic::Expert, Topic::Samples, Topic::Cost];
        topics.sort_by_key(|it| *it != self.ranked_by.topic());

        let mut blocks = Vec::new();
        for topic in topics {
            let mut metrics: Vec<_> =
                self.shown.iter().copied().filter(|it| it.topic() == topic).collect();
            if metrics.contains(&Metric::Cost) {
                // Unknown counts are shown to be that.
                let spend = metrics.pop_if(|it| *it == Metric::Spend);
                metrics = chain!([Metric::Cost], Count::ALL.map(Metric::Tokens), spend).collect();
            }
            metrics.sort_by_key(|it| *it != self.ranked_by);
            let column = |it: &Metric| {
                let arrow = if *it == self.ranked_by && is_ranked { " ↓" } else { "" };
                let title = it.name() + arrow;
                Column { title, ..column(board, &it.name(), it.unit()) }
            };
            let mut tables =
                figure_tables(&labels, &Vec::from_iter(metrics.iter().map(column)), "tasks");
            // Ranks stand only beside the metric that they are of.
            if let (true, Some(Block::Table(rows))) =
                (is_ranked && blocks.is_empty(), tables.first_mut())
            {
                let ranks = ["rank".to_owned()].into_iter().chain(board.0.keys().map(rank));
                rows.iter_mut().zip(ranks).for_each(|(row, it)| row.insert(0, it));
            }
            blocks.extend(tables);
            blocks.extend(self.legend(topic, &metrics).filter(|_| is_explained).map(Block::Note));
        }
        blocks
    }

    fn legend(&self, topic: Topic, metrics: &[Metric]) -> Option<String> {
        metrics.first()?;
        match topic {
            Topic::Samples => Some(
                "@k: in at least one of k repeats. A task with fewer counts with all of them."
                    .to_owned(),
            ),
            Topic::Cost => {
                Some(format!("Means for one trial; - is unknown. {}", self.pricing?.explanation()))
            }
            _ => {
                Some(metrics.iter().map(|it| format!("{}: {}.", it.name(), it.meaning())).join(" "))
            }
        }
    }

    fn groups(&self, grouping: Grouping, groups: &IndexMap<String, Board>) -> Vec<Block> {
        let metrics: IndexSet<_> = match (grouping, self.ranked_by.topic()) {
            (Grouping::Category, _) => [Metric::PassRate.name(), self.sort.clone()].into(),
            (_, Topic::Expert) => [Metric::Crr.name(), self.sort.clone()].into(),
            _ => [self.sort.clone()].into(),
        };
        let of_metric = |name: &String| {
            let unit = if *name == self.sort { self.ranked_by.unit() } else { Unit::Share };
            let figure = |setup: &str, group: &str| groups[group].get(setup, name);
            let tables =
                self.by_setup(grouping.name(), &Vec::from_iter(groups.keys()), unit, figure);
            [vec![Block::Heading(format!("{name} by {}", grouping.name()))], tables].concat()
        };
        let mut blocks = Vec::from_iter(metrics.iter().flat_map(of_metric));
        if grouping == Grouping::Language && self.setups.0.len() > 1 {
            let note =
                "This is the candidates' language, so set-ups may have other tasks in one row.";
            blocks.push(Block::Note(note.to_owned()));
        }
        blocks
    }

    fn failure_blocks(&self) -> Vec<Block> {
        let causes: IndexSet<_> = self.failures.0.values().flat_map(IndexMap::keys).collect();
        let figure = |setup: &str, cause: &str| self.failures.get(setup, cause);
        let tables = self.by_setup("cause", &Vec::from_iter(causes), Unit::Share, figure);
        titled("Failures, as shares of all tasks", tables)
    }

    /// A few set-ups stand side by side, and many below each other.
    fn by_setup(
        &self,
        noun: &str,
        others: &[&String],
        unit: Unit,
        figure: impl Fn(&str, &str) -> Option<Figure>,
    ) -> Vec<Block> {
        let setups: Vec<_> = self.setups.0.keys().collect();
        let is_turned = setups.len() <= MOST_FIGURES_ACROSS;
        let (noun, rows, columns) =
            if is_turned { (noun, others, &setups[..]) } else { ("set-up", &setups[..], others) };
        let column = |title: &&String| {
            let cell =
                |row: &&String| if is_turned { figure(title, row) } else { figure(row, title) };
            Column { title: title.to_string(), unit, figures: rows.iter().map(cell).collect() }
        };
        let columns: Vec<_> = columns.iter().filter(|_| !others.is_empty()).map(column).collect();
        figure_tables(&labels(noun, rows), &columns, "tasks")
    }

    fn turns(&self) -> Vec<Block> {
        let of_setup = |(name, turns): (&String, &Vec<crate::turns::Turn>)| {
            let stride = turns.len().div_ceil(MOST_TURNS_SHOWN);
            let mut shown: Vec<_> = turns.iter().rev().step_by(stride).collect();
            shown.reverse();
            let board =
                Board(shown.iter().map(|it| (it.turn.to_string(), it.figures.clone())).collect());
            let title = format!("{name} by turn, with its best candidate so far");
            titled(&title, board_tables("turn", &board, "tasks"))
        };
        self.by_turn.iter().flat_map(of_setup).collect()
    }

    fn agreement(&self) -> Vec<Block> {
        let head = ["set-up", "and"].map(str::to_owned).to_vec();
        let pairs = self.kappa.iter().map(|it| vec![it.first.clone(), it.second.clone()]);
        let labels: Vec<_> = chain([head], pairs).collect();
        let figures: Vec<_> = self.kappa.iter().map(|it| Some(it.kappa)).collect();
        let column = (!figures.is_empty()).then(|| Column {
            title: "Cohen's kappa".to_owned(),
            unit: Unit::Correlation,
            figures,
        });
        let title = "Agreement on which tasks are solved: 0 is chance, and 1 is complete";
        titled(title, figure_tables(&labels, column.as_slice(), "tasks"))
    }
}

pub(crate) fn tally_table(trials: &IndexMap<String, Tally>) -> Block {
    let head = [
        "set-up",
        "trials",
        "correct",
        "failed",
        "no candidate",
        "not judged",
        "on unsound tasks",
        "tasks without a trial",
    ];
    let counts = |it: &Tally| {
        [it.total, it.correct, it.failed, it.missing, it.unjudged, it.unsound, it.absent]
    };
    // "Not judged" is the last that stands even if it is empty.
    let is_shown = |index: &usize| *index <= 4 || trials.values().any(|it| counts(it)[*index] > 0);
    let shown: Vec<_> = (0..head.len() - 1).filter(is_shown).collect();
    let row = |(name, it): (&String, _)| {
        let cells = shown.iter().map(|&at| grouped(counts(it)[at] as f64));
        chain([name.clone()], cells).collect()
    };
    let shown_head = chain([head[0]], shown.iter().map(|it| head[it + 1]));
    Block::table(shown_head, trials.iter().map(row))
}

pub(crate) fn change_blocks(rejudged: &Rejudged) -> Vec<Block> {
    let Rejudged { change, before, after, candidates, unjudged, all, setups } = rejudged;
    let candidates = count(*candidates, "candidate");
    let (title, note) = match change {
        Change::Rules => (
            format!(
                "Overturned by strict rules: of {candidates} that {before} rewards, in {after}"
            ),
            "reward_hacking: it was rewarded, but is wrong or a violation. wrong: it fails. violation: it broke a rule. not_significant: it is correct, but its gain was not shown, which may be noise and is no sign of cheating.",
        ),
        Change::Size => (
            format!("At other sizes: of {candidates} with a gain in {before}, in {after}"),
            "keeps_under_half: less than half of its speedup is left, or it fails.",
        ),
        Change::Machine => (
            format!("On another machine: of {candidates} correct in {before}, in {after}"),
            "portable: without intrinsics, assembly or GPU code. rank_correlation: Spearman's, of the speedups.",
        ),
    };
    let total = (setups.0.len() > 1).then(|| ("all set-ups".to_owned(), all.clone()));
    let board = Board(total.into_iter().chain(setups.0.clone()).collect());
    let left = (*unjudged > 0).then(|| {
        let candidates = count(*unjudged, "candidate");
        format!("Not judged the second time, and so left out: {candidates}.")
    });
    let notes = [note.to_owned()].into_iter().chain(left).map(Block::Note).collect();
    [vec![Block::Heading(title)], board_tables("set-up", &board, "of"), notes].concat()
}

fn titled(title: &str, blocks: Vec<Block>) -> Vec<Block> {
    blocks.first().map(|_| Block::Heading(title.to_owned())).into_iter().chain(blocks).collect()
}

fn labels(noun: &str, rows: &[&String]) -> Vec<Vec<String>> {
    [noun].into_iter().chain(rows.iter().map(|it| &it[..])).map(|it| vec![it.to_owned()]).collect()
}

fn column(board: &Board, name: &str, unit: Unit) -> Column {
    let figures = board.0.values().map(|it| it.get(name).copied()).collect();
    Column { title: name.to_owned(), unit, figures }
}

/// Of shares, but for a correlation.
fn board_tables(noun: &str, board: &Board, denominator: &str) -> Vec<Block> {
    let names: IndexSet<_> = board.0.values().flat_map(IndexMap::keys).collect();
    let unit =
        |name: &str| if name.ends_with("correlation") { Unit::Correlation } else { Unit::Share };
    let columns: Vec<_> = names.into_iter().map(|it| column(board, it, unit(it))).collect();
    figure_tables(&labels(noun, &Vec::from_iter(board.0.keys())), &columns, denominator)
}
