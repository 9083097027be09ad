//! CSV, in which numbers keep all their digits and names stay text.

use fairlap_store::formats::table::cell;
use serde_json::Value;

/// Each row is an array.
pub(crate) fn csv(head: &[&str], rows: impl IntoIterator<Item = Value>) -> String {
    let mut writer = csv::Writer::from_writer(Vec::new());
    let write = || {
        writer.write_record(head)?;
        rows.into_iter()
            .try_for_each(|row| writer.write_record(row.as_array().into_iter().flatten().map(cell)))
    };
    write().expect("each row is as long as the head");
    String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
}
