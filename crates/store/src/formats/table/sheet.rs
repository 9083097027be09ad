//! Finds the table in a file as a spreadsheet saved it: its delimiter, its header and its rows.

use csv::{ReaderBuilder, StringRecord};
use fairlap_task::listed;
use itertools::Itertools;
use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::columns::{REQUIRED, ours};
use super::{FORMULA_STARTS, Fault};

pub(super) const DELIMITERS: [u8; 4] = *b",;\t|";
const MOST_TITLE_ROWS: usize = 100;

pub(super) struct Sheet {
    pub(super) delimiter: u8,
    /// Ours by their own spelling, others in lower case, and empty where the header is.
    pub(super) columns: Vec<String>,
    pub(super) lines: Vec<Line>,
}

pub(super) struct Line {
    /// From 1, as an editor counts.
    pub(super) number: usize,
    record: StringRecord,
}

impl Line {
    pub(super) fn cells(&self) -> impl Iterator<Item = &str> {
        self.record.iter().map(unwrapped)
    }

    pub(super) fn cell(&self, index: usize) -> &str {
        self.record.get(index).map(unwrapped).unwrap_or_default()
    }

    fn is_blank(&self) -> bool {
        self.cells().all(str::is_empty)
    }
}

impl Sheet {
    pub(super) fn read(text: &str) -> Result<Self, Fault> {
        // Names that look alike must be alike, however their accents were typed.
        let text = if is_nfc(text) { text } else { &text.nfc().collect::<String>() };
        let known = |line: &Line| line.cells().filter(|it| ours(it).is_some()).count();
        let candidates = DELIMITERS.into_iter().flat_map(|delimiter| {
            lines(text, delimiter).take(MOST_TITLE_ROWS).map(move |it| (delimiter, it))
        });
        let best =
            candidates.filter(|it| !it.1.is_blank()).min_by_key(|it| usize::MAX - known(&it.1));
        let (delimiter, header) =
            best.ok_or_else(|| Fault::new(1, "the file is empty", remedy()))?;
        let columns = columns(&header)?;
        // Joined files repeat it.
        let is_header = |line: &Line| line.cells().map(ours).eq(header.cells().map(ours));
        let is_row = |it: &Line| it.number > header.number && !it.is_blank() && !is_header(it);
        let lines: Vec<_> = lines(text, delimiter).filter(is_row).collect();
        if lines.is_empty() {
            let remedy = "add one for each trial";
            return Err(Fault::new(header.number, "no row follows this header", remedy));
        }
        let is_short = |it: &Line| it.record.len() < columns.len();
        if let [earlier @ .., last] = &lines[..]
            && is_short(last)
            && !text.ends_with('\n')
            && !earlier.is_empty()
            && !earlier.iter().any(is_short)
        {
            let remedy = "copy it again; or, if that row is whole, end it with a line break";
            return Err(Fault::new(last.number, "the file ends in the middle of this row", remedy));
        }
        Ok(Self { delimiter, columns, lines })
    }

    pub(super) fn index(&self, column: &str) -> Option<usize> {
        self.columns.iter().position(|it| it == column)
    }
}

fn lines(text: &str, delimiter: u8) -> impl Iterator<Item = Line> {
    let reader = ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    // Text in memory has no error to give.
    reader.into_records().flatten().map(|record| {
        // A record's position is before the empty lines that it skips.
        let start = record.position().map_or((1, 0), |it| (it.line() as usize, it.byte() as usize));
        let skipped = text.as_bytes()[start.1..].iter().take_while(|it| **it == b'\n').count();
        Line { number: start.0 + skipped, record }
    })
}

fn columns(header: &Line) -> Result<Vec<String>, Fault> {
    let name = |cell: &str| {
        ours(cell).map_or_else(|| cell.to_lowercase().replace(' ', "_"), str::to_owned)
    };
    let columns: Vec<_> = header.cells().map(name).collect();
    let absent: Vec<_> =
        REQUIRED.into_iter().filter(|it| !columns.iter().any(|name| name == it)).collect();
    if !absent.is_empty() {
        let (absent, present) = (listed(absent), listed(columns.iter().take(20)));
        let cause = format!("the header lacks {absent}; it has {present}");
        return Err(Fault::new(header.number, cause, remedy()));
    }
    if let Some(name) = columns.iter().filter(|it| !it.is_empty()).duplicates().next() {
        let cause = format!("two columns are called `{name}`");
        return Err(Fault::new(header.number, cause, "remove or rename one"));
    }
    Ok(columns)
}

fn remedy() -> String {
    format!("save a table as CSV, with at least the columns {}", listed(REQUIRED))
}

/// Without padding, and without the `'` that keeps a spreadsheet from evaluating it.
fn unwrapped(cell: &str) -> &str {
    let cell = cell.trim();
    cell.strip_prefix('\'').filter(|rest| rest.starts_with(FORMULA_STARTS)).unwrap_or(cell)
}
