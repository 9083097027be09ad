//! Refuses a table that would not fit in memory, before it is read into it.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;

use fairlap_task::{Error, Result};

use super::sheet::DELIMITERS;

const MOST_MIB: u64 = 512;
const MOST_LINES: u64 = 5_000_000;
/// Upper bounds on what an import holds, in bytes.
const PER_LINE: u64 = 2500;
const PER_CELL: u64 = 200;
const PER_BYTE: u64 = 6;

pub(super) fn check(path: &Path) -> Result<()> {
    // Reading says what is wrong with any other path, and a pipe can be read only once.
    let Some(bytes) = fs::metadata(path).ok().filter(|it| it.is_file()).map(|it| it.len()) else {
        return Ok(());
    };
    let refuse = |cause: String| {
        let remedy = "split it by set-up, and import each part with the same --out";
        Err(Error::new(cause, remedy).at(path, None))
    };
    if bytes > MOST_MIB << 20 {
        return refuse(format!("the table is larger than {MOST_MIB} MiB"));
    }
    let (lines, cells) = count(path).map_err(|error| Error::io("read", path, &error))?;
    if lines > MOST_LINES {
        return refuse(format!("the table has more than {MOST_LINES} lines"));
    }
    let needed = PER_LINE * lines + PER_CELL * cells + PER_BYTE * bytes;
    match available_memory().filter(|it| *it < needed) {
        Some(free) => refuse(format!(
            "the table may take {} MiB of memory, and {} MiB are free",
            needed >> 20,
            free >> 20
        )),
        None => Ok(()),
    }
}

/// Its lines and its cells, or somewhat more.
fn count(path: &Path) -> std::io::Result<(u64, u64)> {
    let (mut reader, mut counts) = (BufReader::new(File::open(path)?), [0; 256]);
    while let chunk @ [_, ..] = reader.fill_buf()? {
        chunk.iter().for_each(|&byte| counts[usize::from(byte)] += 1);
        let length = chunk.len();
        reader.consume(length);
    }
    let most = |bytes: &[u8]| bytes.iter().map(|&it| counts[usize::from(it)]).max().unwrap_or(0);
    Ok((most(b"\n\r"), most(&DELIMITERS)))
}

/// The least that the machine, a container and `ulimit -v` leave.
pub fn available_memory() -> Option<u64> {
    let number = |file: &str, key: &str| {
        fs::read_to_string(file)
            .ok()?
            .split_once(key)?
            .1
            .split_whitespace()
            .next()?
            .parse::<u64>()
            .ok()
    };
    let in_use = number("/proc/self/status", "VmSize:").unwrap_or(0) << 10;
    let limits = [
        number("/proc/meminfo", "MemAvailable:").map(|kib| kib << 10),
        number("/sys/fs/cgroup/memory.max", ""),
        number("/sys/fs/cgroup/memory/memory.limit_in_bytes", ""),
        number("/proc/self/limits", "Max address space").map(|it| it.saturating_sub(in_use)),
    ];
    limits.into_iter().flatten().min()
}
