//! The one place that reads users' files and decodes text, and helpers for paths and names.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use encoding_rs::{Encoding, UTF_8};
use itertools::Itertools;

use crate::{Code, Error, Result};

const MOST_SOURCE_MIB: u64 = 16;
const MOST_DATA_MIB: u64 = 2048;
const NOT_DATA: &str = "name a source file, not data";

/// With `\n` line ends. The file is UTF-8, or what its byte order mark names.
pub fn read_text(path: &Path) -> Result<String> {
    decode(&read_up_to(path, MOST_SOURCE_MIB, NOT_DATA)?, path).map(with_plain_ends)
}

/// As [`read_text`], for a file of results, which may be far larger than any source.
pub fn read_data(path: &Path) -> Result<String> {
    decode(&read_up_to(path, MOST_DATA_MIB, "split it")?, path).map(with_plain_ends)
}

/// A source file's bytes, with `\n` line ends. Only a file with a byte order mark is decoded.
pub fn read_code(path: &Path) -> Result<Code> {
    let bytes = unmarked(read_up_to(path, MOST_SOURCE_MIB, NOT_DATA)?, path)?;
    Ok(bytes.replace("\r\n", "\n").replace("\r", "\n").into())
}

/// As [`read_code`], but line ends stay: in a diff they may be what is changed.
pub(crate) fn read_diff(path: &Path) -> Result<Code> {
    let bytes = read_up_to(path, MOST_SOURCE_MIB, "leave built files out of the diff")?;
    unmarked(bytes, path).map(Code::from)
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

/// Compilers and git take no UTF-16, and not all of them take a mark.
fn unmarked(bytes: Vec<u8>, path: &Path) -> Result<Vec<u8>> {
    if Encoding::for_bom(&bytes).is_some() {
        return decode(&bytes, path).map(String::into_bytes);
    }
    refuse_binary(&bytes, path)?;
    Ok(bytes)
}

pub fn decode(bytes: &[u8], path: &Path) -> Result<String> {
    let (text, encoding, is_malformed) = UTF_8.decode(bytes);
    refuse_binary(text.as_bytes(), path)?;
    if !is_malformed {
        return Ok(text.into_owned());
    }
    let line = text.find(char::REPLACEMENT_CHARACTER).map(|offset| line_at(&text, offset));
    let remedy = format!(
        "correct this line; or, if the whole file is Windows-1252 or Latin-1, convert it: {}",
        iconv_line("WINDOWS-1252", path)
    );
    Err(Error::new(format!("this line is not valid {}", encoding.name()), remedy).at(path, line))
}

fn refuse_binary(bytes: &[u8], path: &Path) -> Result<()> {
    if !bytes.contains(&0) {
        return Ok(());
    }
    let remedy = format!(
        "name a text file; if this is UTF-16 without a byte order mark, convert it: {}",
        iconv_line("UTF-16LE", path)
    );
    Err(Error::new("this is a binary file, not text", remedy).at(path, None))
}

fn iconv_line(encoding: &str, path: &Path) -> String {
    let file = format!("'{}'", path.to_string_lossy().replace('\'', r"'\''"));
    format!("iconv -f {encoding} -t UTF-8 {file} > {file}.new && mv {file}.new {file}")
}

pub(crate) fn with_plain_ends(text: String) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// Replaces the file in one step, so that a reader never sees half of it.
pub fn write_atomically(path: &Path, text: &str) -> Result<()> {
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

/// As a whole string, or as a part of a path in one.
pub fn is_quoted_in(source: &str, name: &str) -> bool {
    const EDGES: [char; 3] = ['"', '\'', '/'];
    let mut places = source.match_indices(name).map(|(at, _)| at);
    places.any(|at| source[..at].ends_with(EDGES) && source[at + name.len()..].starts_with(EDGES))
}

pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
}

pub(crate) fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it| !is_in_word(it))
}

/// Sorted, and empty where the folder cannot be read.
pub fn children(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).sorted().collect()
}
