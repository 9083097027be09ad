//! Finds out whether a run's file is damaged, and copies the rows that can still be read.

use std::path::Path;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode, OpenFlags, Row, params_from_iter};

/// Each refers only to those before it.
const TABLES: [&str; 7] =
    ["setups", "tasks", "experiments", "episodes", "calls", "attempts", "trials"];
/// Rows are numbered without gaps. A table is taken to end once this many in a row cannot be read.
const MOST_LOST_IN_A_ROW: i64 = 50_000;

pub(super) fn is_damaged(database: &Connection, file: &Path) -> rusqlite::Result<bool> {
    let examine = || {
        let reading = database.unchecked_transaction()?;
        let finding: String = reading.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
        let number = |name| {
            reading.pragma_query_value(None, name, |row| row.get::<_, u32>(0)).map(u64::from)
        };
        // SQLite reads the missing end of a page as zeros, and says nothing.
        let bytes = number("page_count")? * number("page_size")?;
        Ok(finding != "ok" || file.metadata().is_ok_and(|it| it.len() < bytes))
    };
    examine().or_else(|error: rusqlite::Error| match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseCorrupt) => Ok(true),
        _ => Err(error),
    })
}

/// A database in memory, of the same format.
pub(super) fn salvaged(file: &Path) -> rusqlite::Result<Connection> {
    let damaged = Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    // With this, SQLite opens a file that is shorter than its header says.
    damaged.pragma_update(None, "writable_schema", true)?;
    let whole = Connection::open_in_memory()?;
    for name in ["application_id", "user_version"] {
        let value: i32 = damaged.pragma_query_value(None, name, |row| row.get(0))?;
        whole.pragma_update(None, name, value)?;
    }
    let mut schema =
        damaged.prepare("SELECT sql FROM sqlite_schema WHERE sql NOT NULL ORDER BY type DESC")?;
    for statement in schema.query_map([], |row| row.get::<_, String>(0))? {
        whole.execute_batch(&statement?)?;
    }
    for table in TABLES {
        if whole.table_exists(None, table)? {
            copy_rows(&damaged, &whole, table)?;
        }
    }
    Ok(whole)
}

fn copy_rows(damaged: &Connection, whole: &Connection, table: &str) -> rusqlite::Result<()> {
    let mut read = damaged.prepare(&format!("SELECT * FROM {table} WHERE rowid = ?"))?;
    let columns = read.column_count();
    let mut insert = whole
        .prepare(&format!("INSERT INTO {table} VALUES ({})", vec!["?"; columns].join(", ")))?;
    let mut copy = |row: &Row| {
        let cells = Vec::from_iter((0..columns).map(|index| row.get_ref_unwrap(index)));
        if cells.iter().any(is_cut) {
            return Ok(0);
        }
        insert.execute(params_from_iter(cells))
    };
    let (mut id, mut last_copied) = (0, 0);
    while id - last_copied < MOST_LOST_IN_A_ROW {
        id += 1;
        if read.query_row([id], &mut copy).is_ok_and(|count| count > 0) {
            last_copied = id;
        }
    }
    Ok(())
}

/// What was cut off reads as zeros.
fn is_cut(cell: &ValueRef) -> bool {
    matches!(cell, ValueRef::Text(text) if text.contains(&0))
}
