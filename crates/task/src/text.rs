//! The one place that reads users' text, and the helpers that locate things in it.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, WINDOWS_1252};

use crate::{Error, Result};

const MOST_SOURCE_MIB: u64 = 16;
const MOST_DATA_MIB: u64 = 2048;

/// The file as UTF-8 with `\n` line ends and no byte order mark, however it was saved.
pub fn read_text(path: &Path) -> Result<String> {
    decode(&read_up_to(path, MOST_SOURCE_MIB, "name a source file, not data")?, path)
}

/// As [`read_text`], but line ends stay: in a diff they may be what is changed.
pub(crate) fn read_diff(path: &Path) -> Result<String> {
    decode_keeping_ends(
        &read_up_to(path, MOST_SOURCE_MIB, "leave built files out of the diff")?,
        path,
    )
}

/// As [`read_text`], for a file of results, which may be far larger than any source.
pub fn read_data(path: &Path) -> Result<String> {
    decode(&read_up_to(path, MOST_DATA_MIB, "split it")?, path)
}

fn read_up_to(path: &Path, most_mib: u64, remedy: &str) -> Result<Vec<u8>> {
    let refuse = |cause: &str, remedy| Err(Error::new(cause, remedy).at(path, None));
    if path.is_dir() {
        return refuse("this is a folder", "name a file in it");
    }
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take((most_mib << 20) + 1).read_to_end(&mut bytes))
        .map_err(|error| Error::io("read", path, &error))?;
    if bytes.len() as u64 > most_mib << 20 {
        return refuse(&format!("the file is larger than {most_mib} MiB"), remedy);
    }
    Ok(bytes)
}

pub(crate) fn decode(bytes: &[u8], path: &Path) -> Result<String> {
    Ok(with_plain_ends(&decode_keeping_ends(bytes, path)?))
}

pub(crate) fn with_plain_ends(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

fn decode_keeping_ends(bytes: &[u8], path: &Path) -> Result<String> {
    let text = match (Encoding::for_bom(bytes), str::from_utf8(bytes)) {
        (Some((encoding, _)), _) => encoding.decode_with_bom_removal(bytes).0,
        (None, Ok(text)) => text.into(),
        (None, Err(_)) => WINDOWS_1252.decode_without_bom_handling(bytes).0,
    };
    if text.contains('\0') {
        let remedy = "name the source file, saved as UTF-8";
        return Err(Error::new("this is a binary file, not text", remedy).at(path, None));
    }
    Ok(text.into_owned())
}

/// Replaces the file in one step, so that a reader never sees half of it.
pub(crate) fn write_atomically(path: &Path, text: &str) -> Result<()> {
    let draft = path.with_extension(format!("{}.tmp", std::process::id()));
    fs::write(&draft, text).and_then(|()| fs::rename(&draft, path)).map_err(|error| {
        let _ = fs::remove_file(&draft);
        Error::io("write", path, &error)
    })
}

pub fn absolute(path: &Path) -> Result<PathBuf> {
    fs::canonicalize(path).map_err(|error| Error::io("open", path, &error))
}

pub fn file_stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// The line, counted from 1, that holds a byte offset.
pub(crate) fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count()
}

pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
}

/// Sorted, and empty where the folder cannot be read.
pub fn children(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}
