//! Writes results to standard output, and everything else to standard error.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use comfy_table::{ContentArrangement, Table, presets};
use console::style;
use fairlap_report::{Block, is_terminal_control};
pub(crate) use fairlap_report::{count, grouped};
pub(crate) use fairlap_verdict::rounded;
use serde::Serialize;

use crate::failure::{Exit, Failure, Result};

pub(crate) fn print(text: &str) -> Result<()> {
    written(writeln!(io::stdout(), "{}", text.trim_end()))
}

/// Prints a command's last words.
pub(crate) fn finish(text: &str) -> Result {
    print(text).map(|()| Exit::Done)
}

/// A reader that has seen enough, as `head` has, is no failure.
pub(crate) fn written(outcome: io::Result<()>) -> Result<()> {
    match outcome {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::undecided(format!("cannot write the result: {error}")))
        }
        _ => Ok(()),
    }
}

pub(crate) fn print_json(value: &impl Serialize) -> Result<()> {
    print(&serde_json::to_string_pretty(value).expect("results are plain data"))
}

pub(crate) fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{text}");
}

pub(crate) fn error(message: &str) {
    note(&format!("{} {}", style("error:").for_stderr().red().bold(), plain(message)));
}

/// Text from a candidate or a task cannot move the cursor or recolour the terminal.
pub(crate) fn plain(text: &str) -> String {
    text.replace(|it: char| is_terminal_control(it) && !matches!(it, '\n' | '\t'), "\u{fffd}")
}

/// The line of a long message that says the most, cut to fit beside a task's id.
pub(crate) fn most_useful_line(message: &str) -> String {
    let with = |word| message.lines().find(|it| !it.starts_with(' ') && it.contains(word));
    let error = with("error").or_else(|| with("Error"));
    let line = plain(error.or_else(|| message.lines().next()).unwrap_or_default());
    console::truncate_str(&line, 200, "…").into_owned()
}

/// Aligned columns without rules, which wrap to the terminal.
pub(crate) fn table(rows: impl IntoIterator<Item: IntoIterator<Item = String>>) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_content_arrangement(ContentArrangement::Dynamic);
    table.add_rows(rows.into_iter().map(|row| row.into_iter().map(|cell| plain(&cell))));
    table.column_iter_mut().for_each(|column| {
        column.set_padding((0, 2));
    });
    table.trim_fmt()
}

pub(crate) fn blocks(blocks: &[Block]) -> String {
    // A name with a line break in it cannot pass for a row or a note.
    let one_line = |text: &str| plain(text).replace(['\n', '\t'], " ");
    let mut text = String::new();
    for (index, block) in blocks.iter().enumerate() {
        text += &match block {
            Block::Heading(title) => style(one_line(title)).bold().to_string(),
            Block::Table(rows) => table(rows.iter().map(|row| row.iter().map(|it| one_line(it)))),
            Block::Note(note) | Block::Conclusion(note) => table([[one_line(note)]]),
        };
        let is_in_a_list =
            matches!((block, blocks.get(index + 1)), (Block::Note(_), Some(Block::Note(_))));
        text += if is_in_a_list { "\n" } else { "\n\n" };
    }
    text
}

pub(crate) fn times(ratio: f64) -> String {
    format!("{}×", rounded(ratio))
}

/// An experiment file gives prices as plain numbers.
pub(crate) fn price(amount: f64) -> String {
    format!("{} in the currency of `prices`", rounded(amount))
}

pub(crate) fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

/// Such as "2.90× to 3.30×".
pub(crate) fn range(
    low: Option<f64>,
    high: Option<f64>,
    show: impl Fn(f64) -> String,
) -> Option<String> {
    Some(format!("{} to {}", show(low?), show(high?)))
}

pub(crate) fn duration(seconds: f64) -> String {
    let (scale, unit) = [(1.0, "s"), (1e3, "ms"), (1e6, "µs")]
        .into_iter()
        .find(|(scale, _)| seconds * scale >= 1.0)
        .unwrap_or((1e9, "ns"));
    format!("{} {unit}", rounded(seconds * scale))
}

/// A path as one word of a command that the user may copy.
pub(crate) fn shell_word(path: impl AsRef<Path>) -> String {
    let text = path.as_ref().to_string_lossy();
    if text.chars().all(|it| it.is_alphanumeric() || "_-./".contains(it)) {
        return text.into_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// A failure leaves an earlier file as it was.
pub(crate) fn write_whole(file: &Path, content: &[u8]) -> io::Result<()> {
    if fs::symlink_metadata(file).is_ok_and(|it| !it.is_file()) {
        return fs::write(file, content);
    }
    let folder = file.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::Builder::new()
        .permissions(PermissionsExt::from_mode(0o666))
        .tempfile_in(folder)?;
    draft.write_all(content)?;
    Ok(draft.persist(file).map(drop)?)
}
