//! The results table, with one row for each trial. `docs/guides/reports.md` describes each column.

mod columns;
mod export;
mod import;
mod numbers;
mod record;
mod room;
mod sheet;

pub(crate) use export::row;
pub use export::{cell, write_csv, write_json_lines};
pub use import::{Import, Imported};
use numbers::Decimal;
pub use room::available_memory;

/// A spreadsheet takes a cell that starts with one of these for a formula.
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

/// What is wrong on one line of a table.
#[derive(Debug)]
struct Fault {
    line: usize,
    error: fairlap_task::Error,
}

impl Fault {
    fn new(line: usize, cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { line, error: fairlap_task::Error::new(cause, remedy) }
    }
}
