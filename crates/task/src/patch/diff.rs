//! Reads a diff as people and models write it, and writes it again as `git apply` wants it.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::is_inside;
use crate::Code;

const NOWHERE: &str = "/dev/null";
/// What git may put between `diff --git` and the first hunk.
const GIT_HEADERS: [&str; 10] = [
    "index ",
    "old mode ",
    "new mode ",
    "new file mode ",
    "deleted file mode ",
    "similarity index ",
    "dissimilarity index ",
    "rename ",
    "copy ",
    "Binary files ",
];

#[derive(Debug)]
pub struct Diff {
    sections: Vec<Section>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unclear {
    #[error("this is no diff: it has no `--- a/FILE` and `+++ b/FILE` with a hunk below")]
    Empty,
    #[error("line {0} of the diff gives no line numbers; write it as `@@ -12,7 +12,9 @@`")]
    NoNumbers(usize),
    #[error(
        "line {0} of the diff belongs to no hunk; start each line of a hunk with a space, `+` or `-`"
    )]
    Stray(usize),
    #[error("the diff names {0}, which is outside the repository")]
    Outside(String),
}

/// One file's part.
#[derive(Debug, Default)]
struct Section {
    /// Git's own, with a binary file's data.
    headers: Vec<Code>,
    /// Before and after, as written.
    names: Option<[Code; 2]>,
    hunks: Vec<Hunk>,
}

#[derive(Debug)]
struct Hunk {
    starts: [usize; 2],
    lines: Vec<Code>,
}

fn starts_file(lines: &[Code]) -> bool {
    matches!(lines, [old, new, hunk, ..] if old.starts_with("--- ") && new.starts_with("+++ ") && hunk.starts_with("@@"))
}

fn is_in_hunk(line: &str) -> bool {
    line.is_empty() || line.starts_with([' ', '+', '-', '\\'])
}

/// As opposed to prose, a list's item or a rule.
fn is_change(line: &str) -> bool {
    line.starts_with('+') || line.starts_with('-') && !line.starts_with("--") && !is_item(line)
}

fn is_item(line: &str) -> bool {
    line.starts_with("- ") && !line.starts_with("-  ")
}

fn ends_binary_data(line: &str) -> bool {
    line.starts_with("diff --git ") || line.starts_with("```") || line == "-- "
}

/// How many lines of the old file and of the new one these are.
fn counts(lines: &[Code]) -> [usize; 2] {
    ['+', '-'].map(|other| lines.iter().filter(|it| !it.starts_with([other, '\\'])).count())
}

/// Without a margin that all lines share, and without line ends that an editor has changed.
fn lines_of(text: &Code) -> Vec<Code> {
    let is_header =
        |line: &&str| ["diff --git ", "+++ "].iter().any(|it| line.trim_start().starts_with(it));
    let first = text.split('\n').find(is_header).unwrap_or_default();
    let margin = &first.as_bytes()[..first.len() - first.trim_start().len()];
    let lines = text.bytes().split_str("\n").map(|line| line.strip_prefix(margin).unwrap_or(line));
    let end: &[u8] = if first.ends_with('\r') { b"\r" } else { b"" };
    lines.map(|line| line.strip_suffix(end).unwrap_or(line).into()).collect()
}

/// From a line such as `--- a/FILE`, which may end in a tab and a date.
fn name_in(line: &Code) -> Code {
    line.bytes()[4..].split_str("\t").next().unwrap_or_default().trim_ascii().into()
}

impl Hunk {
    /// `lines` start with its header. Also gives how many of them it took.
    fn read(lines: &[Code]) -> Option<(Self, usize)> {
        let side = |sign| {
            let ranges = lines[0].split("@@").nth(1)?;
            let range = ranges.split_whitespace().find_map(|it| it.strip_prefix(sign))?;
            let (start, count) = range.split_once(',').unwrap_or((range, "1"));
            Some((start.parse().ok()?, count.parse().unwrap_or(usize::MAX)))
        };
        let (old, new) = (side('-')?, side('+')?);
        let length = (1..lines.len())
            .take_while(|&at| is_in_hunk(&lines[at]) && !starts_file(&lines[at..]))
            .count();
        let mut body = &lines[1..=length];

        // Its counts are believed if only a mail's signature or a remark follows.
        let (mut seen, mut end) = ([0, 0], 0);
        while let Some(line) =
            body.get(end).filter(|it| seen != [old.1, new.1] || it.starts_with('\\'))
        {
            let [of_old, of_new] = counts(std::slice::from_ref(line));
            (seen, end) = ([seen[0] + of_old, seen[1] + of_new], end + 1);
        }
        let goes_on = lines.get(1 + length).is_some_and(|it| it.starts_with("@@"));
        let is_over = match &body[end..] {
            [first, rest @ ..] if first.is_empty() => {
                rest.iter().all(|it| it.is_empty() || is_item(it) && !goes_on)
            }
            rest => rest.first().is_none_or(|it| &**it == "-- "),
        };
        if seen == [old.1, new.1] && is_over {
            body = &body[..end];
        }
        // Editors trim the space off an empty line of context. At the end, none is needed.
        while let [rest @ .., last] = body
            && last.is_empty()
        {
            body = rest;
        }
        let lines =
            body.iter().map(|it| if it.is_empty() { " ".into() } else { it.clone() }).collect();
        Some((Self { starts: [old.0, new.0], lines }, 1 + length))
    }
}

impl Section {
    fn paths(&self) -> impl Iterator<Item = &str> {
        let names = self.names.iter().flatten().map(|name| &**name);
        let moved =
            self.headers.iter().filter(|it| it.starts_with("rename ") || it.starts_with("copy "));
        let all = names.chain(moved.filter_map(|it| it.splitn(3, ' ').nth(2)));
        all.map(|it| it.trim_matches('"')).filter(|it| *it != NOWHERE)
    }

    /// Whether a folder such as `a/` or `b/` stands before its paths.
    fn has_prefix(&self) -> bool {
        let in_header = || self.headers.first()?.strip_prefix("diff --git ")?.split_once(' ');
        let names = self.names.as_ref().map(|[old, new]| (&**old, &**new)).or_else(in_header);
        let (old, new) = names.unwrap_or_default();
        let is_renamed =
            |old| self.headers.iter().any(|it| it.starts_with(&format!("rename from {old}/")));
        match [old, new].map(|it| it.trim_start_matches('"').split_once('/').map(|it| it.0)) {
            [Some(""), Some(only)] | [Some(only), Some("")] => ["a", "b"].contains(&only),
            [Some(old), Some(new)] => old != new && !is_renamed(old),
            _ => false,
        }
    }

    /// Python's own caches slip into diffs, mostly without their data.
    fn is_of_cache(&self) -> bool {
        let first = self.headers.first().or(self.names.as_ref().map(|it| &it[1]));
        first.is_some_and(|it| it.contains("__pycache__/") || it.contains(".pytest_cache/"))
    }
}

impl Diff {
    pub fn parse(text: &Code) -> Result<Self, Unclear> {
        let (lines, mut sections, mut at) = (lines_of(text), Vec::<Section>::new(), 0);
        // Whether the last section may still get headers, and where a hunk ended on an odd line.
        let (mut is_open, mut stray) = (false, None);
        while let Some(line) = lines.get(at) {
            let mut taken = 1;
            if line.starts_with("diff --git ") {
                sections.push(Section { headers: vec![line.clone()], ..Section::default() });
                (is_open, stray) = (true, None);
            } else if starts_file(&lines[at..]) {
                if !is_open {
                    sections.push(Section::default());
                }
                sections.last_mut().expect("one is open").names =
                    Some([name_in(line), name_in(&lines[at + 1])]);
                (is_open, stray, taken) = (false, None, 2);
            } else if let Some(section) = sections.last_mut() {
                if is_open && &**line == "GIT binary patch" {
                    taken = lines[at..].iter().take_while(|it| !ends_binary_data(it)).count();
                    section.headers.extend_from_slice(&lines[at..at + taken]);
                    section.headers.push(Code::default());
                } else if is_open && GIT_HEADERS.iter().any(|it| line.starts_with(it)) {
                    section.headers.push(line.clone());
                } else if line.starts_with("@@") {
                    let hunk;
                    (hunk, taken) = Hunk::read(&lines[at..]).ok_or(Unclear::NoNumbers(at + 1))?;
                    section.hunks.push(hunk);
                    let is_fence = |it: &&Code| it.starts_with("```") || it.starts_with("~~~");
                    stray =
                        lines.get(at + taken).filter(|it| !is_fence(it)).map(|_| at + taken + 1);
                } else if let Some(number) = stray.filter(|_| is_change(line)) {
                    // Taking the hunk as far as it goes would silently drop this line.
                    return Err(Unclear::Stray(number));
                }
            }
            at += taken;
        }
        sections.retain(|it| !it.is_of_cache() && (!it.hunks.is_empty() || it.headers.len() > 1));
        let is_outside = |path: &&str| !is_inside(Path::new(path));
        if let Some(path) = sections.iter().flat_map(Section::paths).find(is_outside) {
            return Err(Unclear::Outside(path.to_owned()));
        }
        if sections.is_empty() { Err(Unclear::Empty) } else { Ok(Self { sections }) }
    }

    /// How many folders, such as `a/` and `b/`, stand before each path.
    pub fn prefix_length(&self) -> usize {
        usize::from(self.sections.iter().any(Section::has_prefix))
    }

    /// Lines end as those of the file that they go into, which `has_crlf` is asked about.
    pub fn bytes(&self, has_crlf: &dyn Fn(&Path) -> bool) -> Vec<u8> {
        let (mut bytes, prefix_length) = (Vec::new(), self.prefix_length());
        let mut write = |parts: &[&[u8]]| bytes.extend(parts.concat());
        for Section { headers, names, hunks } in &self.sections {
            headers.iter().for_each(|header| write(&[header.bytes(), b"\n"]));
            let Some([old, new]) = names else { continue };
            for (name, header) in [(old, "new file mode"), (new, "deleted file mode")] {
                let is_stated = headers.iter().any(|it| it.starts_with(header));
                if &**name == NOWHERE && !headers.is_empty() && !is_stated {
                    write(&[header.as_bytes(), b" 100644\n"]);
                }
            }
            // The tab tells git where a name with spaces ends.
            write(&[b"--- ", old.bytes(), b"\t\n+++ ", new.bytes(), b"\t\n"]);
            let path = Path::new(OsStr::from_bytes(old.bytes())).iter().skip(prefix_length);
            let lacks_ends = !hunks.iter().flat_map(|it| &it.lines).any(|it| it.ends_with('\r'))
                && &**old != NOWHERE
                && has_crlf(&path.collect::<PathBuf>());
            for Hunk { starts: [old_start, new_start], lines } in hunks {
                let [old_count, new_count] = counts(lines);
                let head = format!("@@ -{old_start},{old_count} +{new_start},{new_count} @@\n");
                write(&[head.as_bytes()]);
                for (at, line) in lines.iter().enumerate() {
                    let is_unended = lines[at..].iter().take(2).any(|it| it.starts_with('\\'));
                    write(&[line.bytes(), if lacks_ends && !is_unended { b"\r\n" } else { b"\n" }]);
                }
            }
        }
        bytes
    }

    pub fn added_lines(&self) -> impl Iterator<Item = &str> {
        let lines = self.sections.iter().flat_map(|it| &it.hunks).flat_map(|it| &it.lines);
        lines.filter_map(|it| it.strip_prefix('+'))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const CLEAN: &str = "--- a/x.py\t\n+++ b/x.py\t\n@@ -1,4 +1,4 @@\n one\n \n-two\n+2\n three\n--- /dev/null\t\n+++ b/y.py\t\n@@ -0,0 +1,1 @@\n+new\n";

    fn tidied(text: &str) -> Result<String, Unclear> {
        Diff::parse(&text.into()).map(|it| String::from_utf8(it.bytes(&|_| false)).unwrap())
    }

    #[test]
    fn a_diff_reads_the_same_however_it_was_passed_on() {
        let indented: String = CLEAN.lines().map(|it| format!("    {it}\n")).collect();
        for text in [
            CLEAN.replace('\n', "\r\n"),
            CLEAN.trim_end().to_owned(),
            CLEAN.replace("\n \n", "\n\n"),
            format!("Here it is:\n\n```diff\n{CLEAN}```\n\n+ more\n- less\n"),
            format!("{CLEAN}\n- a remark\n"),
            format!("Subject: x\n---\n x.py | 2 +-\n\n{CLEAN}-- \n2.39.5\n"),
            format!(
                "{CLEAN}diff --git a/__pycache__/x.pyc b/__pycache__/x.pyc\nBinary files differ\n"
            ),
            indented,
        ] {
            assert_eq!(tidied(&text).as_deref(), Ok(CLEAN), "{text}");
        }
    }

    #[test]
    fn bytes_that_are_not_utf_8_pass_through_names_and_lines() {
        let diff = b"--- a/\xe9\t\n+++ b/\xe9\t\n@@ -1,2 +1,2 @@\n \xfc\n-\xe9\n+\xc3\xa9\n";
        assert_eq!(Diff::parse(&diff.into()).unwrap().bytes(&|_| false), diff);
    }

    #[test]
    fn what_is_unclear_or_outside_is_refused() {
        assert_eq!(tidied(" \n"), Err(Unclear::Empty));
        assert_eq!(tidied(&CLEAN.replace("-1,4 +1,4 ", "")), Err(Unclear::NoNumbers(3)));
        assert_eq!(tidied(&CLEAN.replace(" one", "one")), Err(Unclear::Stray(4)));
        assert_eq!(
            tidied(&CLEAN.replace(" one", "one").replace("+2\n", "")),
            Err(Unclear::Stray(4))
        );
        for path in ["b/../y.py", "/etc/y.py", "b/.GIT/hooks/y"] {
            assert_eq!(tidied(&CLEAN.replace("b/y.py", path)), Err(Unclear::Outside(path.into())));
        }
    }

    #[test]
    fn prefixes_are_told_from_folders() {
        let length = |old: &str, new: &str| {
            Diff::parse(&format!("--- {old}\n+++ {new}\n@@ -1 +1 @@\n-a\n+b").into())
                .unwrap()
                .prefix_length()
        };
        let prefixed = [length("a/x", "b/x"), length("old/x", "new/x"), length(NOWHERE, "b/x")];
        let plain = [length("a/x", "a/x"), length("x.orig", "x"), length(NOWHERE, "src/x")];
        assert_eq!((prefixed, plain), ([1; 3], [0; 3]));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_count_in_a_header_changes_a_hunk(old in 0..9, new in 0..9, lines in prop::collection::vec("[ +-][a-c]{1,2}", 1..8)) {
            let body = lines.join("\n");
            let text = tidied(&format!("--- a/x\n+++ b/x\n@@ -3,{old} +3,{new} @@\n{body}")).unwrap();
            let [old, new] = counts(&Vec::from_iter(lines.into_iter().map(Code::from)));
            prop_assert_eq!(text, format!("--- a/x\t\n+++ b/x\t\n@@ -3,{old} +3,{new} @@\n{body}\n"));
        }

        #[test]
        fn no_damage_stops_the_reading(start in 0..CLEAN.len(), length in 0..30_usize, stray in "[-+@ é\n\\\\]{0,4}") {
            let mut text = CLEAN.to_owned();
            text.replace_range(start..CLEAN.len().min(start + length), &stray);
            prop_assert!(tidied(&text).ok().is_none_or(|it| it.ends_with('\n')));
        }
    }
}
