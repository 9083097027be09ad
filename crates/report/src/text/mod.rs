//! Tables and notes, for the terminal, Markdown and the page alike.

mod latex;
mod markdown;
mod numbers;
mod records;

pub(crate) use latex::{LatexTable, Line};
pub use markdown::markdown;
pub use numbers::{count, grouped};
pub(crate) use numbers::{figure, p_value, tasks_in_families};
pub(crate) use records::csv;
use serde::Serialize;

use crate::metric::Unit;
use crate::series::Figure;

/// So that a table fits a terminal.
pub(crate) const MOST_FIGURES_ACROSS: usize = 3;

/// Its text may be anyone's. Whatever shows it must keep it text.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Block {
    Heading(String),
    /// The first row is the head.
    Table(Vec<Vec<String>>),
    Note(String),
    Conclusion(String),
}

/// One figure for each row of a table, where it is known.
pub(crate) struct Column {
    pub(crate) title: String,
    pub(crate) unit: Unit,
    pub(crate) figures: Vec<Option<Figure>>,
}

impl Block {
    pub(crate) fn table(
        head: impl IntoIterator<Item: Into<String>>,
        rows: impl IntoIterator<Item = Vec<String>>,
    ) -> Self {
        Self::Table([head.into_iter().map(Into::into).collect()].into_iter().chain(rows).collect())
    }
}

/// Whether it moves the cursor, or turns the direction of the text that follows.
pub fn is_terminal_control(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `labels` holds the first cells of the head and of each row. `noun` is what denominators count.
pub(crate) fn figure_tables(labels: &[Vec<String>], columns: &[Column], noun: &str) -> Vec<Block> {
    let tables = columns.len().div_ceil(MOST_FIGURES_ACROSS).max(1);
    let across = columns.len().div_ceil(tables).max(1);
    columns.chunks(across).map(|it| figure_table(labels, it, noun)).collect()
}

/// Neighbours with the same denominators share one column of them.
fn figure_table(labels: &[Vec<String>], columns: &[Column], noun: &str) -> Block {
    let denominators =
        |column: &Column| Vec::from_iter(column.figures.iter().map(|it| it.map(|it| it.tasks)));
    let mut rows = labels.to_vec();
    let mut add = |title: &str, cells: Vec<Option<String>>| {
        let cells = cells.into_iter().map(|it| it.unwrap_or_else(|| "-".to_owned()));
        rows.iter_mut()
            .zip([title.to_owned()].into_iter().chain(cells))
            .for_each(|(row, cell)| row.push(cell));
    };
    for alike in columns.chunk_by(|a, b| denominators(a) == denominators(b)) {
        for Column { title, unit, figures } in alike {
            let most = figures.iter().flatten().map(|it| it.tasks).max().unwrap_or(0);
            add(title, figures.iter().map(|it| Some(figure(it.as_ref()?, *unit, most))).collect());
        }
        let counts = denominators(&alike[0]).into_iter().map(|it| Some(grouped(it? as f64)));
        add(noun, counts.collect());
    }
    Block::Table(rows)
}
