//! Skills, which an agent may open, and instructions, which it is always given.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use fairlap_task::text::file_name;
use fairlap_task::{Error, Result, listed, read_text};
use include_dir::{Dir, include_dir};
use serde::Deserialize;
use walkdir::WalkDir;

use crate::short_hash;

pub(crate) const FILE: &str = "SKILL.md";
const MOST_BYTES: usize = 32 << 20;
static SHIPPED: Dir = include_dir!("$CARGO_MANIFEST_DIR/skills");

pub(crate) struct Skill {
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) body: String,
    /// Each with whether it is a program.
    pub(crate) files: BTreeMap<PathBuf, (Vec<u8>, bool)>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct FrontMatter {
    name: Option<String>,
    description: String,
}

/// Each is a folder, or the name of one of ours.
pub(crate) fn load(given: &[String], folder: &Path) -> Result<Vec<Skill>> {
    let mut skills: Vec<Skill> = Vec::new();
    for name in given {
        let path = folder.join(name);
        let shipped = SHIPPED.get_file(Path::new(name).join(FILE));
        let skill = match shipped.and_then(|it| it.contents_utf8()) {
            _ if path.is_dir() => Skill::read(&path)?,
            _ if path.is_file() && path.ends_with(FILE) => {
                Skill::read(path.parent().unwrap_or(folder))?
            }
            Some(text) => Skill::parse(name.as_ref(), text)?,
            None => {
                let ours = || SHIPPED.dirs().map(|it| it.path().to_string_lossy());
                let remedy = format!("name a folder with a {FILE}, or one of {}", listed(ours()));
                let cause = format!("there is no skill `{name}`");
                return Err(Error::new(cause, remedy).suggest(name, ours()));
            }
        };
        if skills.iter().any(|it| it.name == skill.name) {
            let cause = format!("two skills are called `{}`", skill.name);
            return Err(Error::new(cause, "leave one out, or rename it"));
        }
        skills.push(skill);
    }
    Ok(skills)
}

/// One word with the ending of a text file is that file.
pub(crate) fn instructions(given: Option<&str>, folder: &Path) -> Result<Option<String>> {
    let Some(given) = given.map(str::trim) else { return Ok(None) };
    let path = folder.join(given);
    let is_file = [".md", ".txt"].iter().any(|it| given.ends_with(it))
        && (path.exists() || !given.contains(char::is_whitespace));
    let text = if is_file { read_text(&path)?.trim().to_owned() } else { given.to_owned() };
    Ok(Some(text).filter(|it| !it.is_empty()))
}

/// The longest words of `text` that `shown` lacks, and that no harness would escape or wrap.
pub(crate) fn mark(text: &str, shown: &str) -> String {
    let runs =
        text.split(|it: char| !it.is_ascii_alphanumeric() && !" ,.-".contains(it)).map(str::trim);
    let longest = runs.filter(|it| !it.is_empty() && !shown.contains(it)).max_by_key(|it| it.len());
    let longest_line = || text.lines().map(str::trim).max_by_key(|it| it.len());
    longest.filter(|it| it.len() >= 12).or_else(longest_line).unwrap_or(text).to_owned()
}

impl Skill {
    fn read(folder: &Path) -> Result<Self> {
        let folder = &folder.canonicalize().map_err(|error| Error::io("open", folder, &error))?;
        let (mut skill, mut bytes) = (Self::parse(folder, &read_text(&folder.join(FILE))?)?, 0);
        let is_wanted = |it: &walkdir::DirEntry| {
            it.depth() == 0
                || !it.file_name().to_string_lossy().starts_with('.')
                    && it.file_name() != "__pycache__"
        };
        let entries = WalkDir::new(folder).into_iter().filter_entry(is_wanted).flatten();
        for entry in entries.filter(|it| it.file_type().is_file()) {
            let path = entry.path();
            let content = fs::read(path).map_err(|error| Error::io("read", path, &error))?;
            bytes += content.len();
            if bytes > MOST_BYTES {
                let cause = format!("this skill is larger than {} MiB", MOST_BYTES >> 20);
                return Err(Error::new(cause, "give it a folder of its own").at(folder, None));
            }
            let is_program =
                fs::metadata(path).is_ok_and(|it| it.permissions().mode() & 0o100 != 0);
            let name = path.strip_prefix(folder).unwrap_or(path).to_owned();
            skill.files.entry(name).or_insert((content, is_program));
        }
        Ok(skill)
    }

    fn parse(folder: &Path, text: &str) -> Result<Self> {
        let refuse = |cause: String, remedy| Error::new(cause, remedy).at(folder.join(FILE), None);
        let lines: Vec<_> = text.trim().lines().map(str::trim_end).collect();
        let end = lines.iter().skip(1).position(|it| *it == "---").filter(|_| lines[0] == "---");
        let (head, body) =
            end.map_or((&[][..], &lines[..]), |end| (&lines[1..=end], &lines[end + 2..]));
        let front: FrontMatter = match head.join("\n").trim() {
            "" => FrontMatter::default(),
            head => serde_saphyr::from_str(head).map_err(|error| {
                let cause = format!("its front matter is not YAML: {error}");
                refuse(cause, "quote a value that has a colon")
            })?,
        };
        let name = front.name.unwrap_or_else(|| file_name(folder));
        let is_forbidden = |it: char| it == '/' || it.is_control();
        if name.starts_with('.') || name.is_empty() || name.contains(is_forbidden) {
            let cause = format!("`{name}` cannot be a skill's name");
            return Err(refuse(cause, "use letters, digits and hyphens"));
        }
        let body = body.join("\n").trim().to_owned();
        if body.is_empty() {
            let remedy = "write it below the front matter";
            return Err(refuse("this skill has no text".to_owned(), remedy));
        }
        let files = [(FILE.into(), ((lines.join("\n") + "\n").into_bytes(), false))].into();
        Ok(Self { name, description: front.description.trim().to_owned(), body, files })
    }

    pub(crate) fn mark(&self) -> String {
        mark(&self.body, &format!("{} {}", self.name, self.description))
    }

    pub(crate) fn hash(&self) -> String {
        short_hash(format!("{:?}", self.files))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shipped_skills_load_and_their_listing_does_not_count_as_use() {
        let names = ["locality", "parallelize", "vectorize"].map(String::from);
        for (skill, name) in load(&names, "/nowhere".as_ref()).unwrap().iter().zip(&names) {
            assert_eq!(&skill.name, name);
            assert!(!skill.description.is_empty() && !skill.description.contains(&skill.mark()));
            assert!(skill.mark().len() > 40 && skill.body.contains(&skill.mark()));
        }
    }

    #[test]
    fn a_skill_needs_text_and_a_name_that_is_no_path() {
        let name = |text| {
            Skill::parse("a/tiling".as_ref(), text).map(|it| it.name).map_err(|it| it.to_string())
        };
        assert_eq!(name("Tile loops.").unwrap(), "tiling");
        assert_eq!(name("\n--- \nname: tiles\nlicense: MIT\n---\nTile loops.").unwrap(), "tiles");
        assert!(
            name("---\nname: ../../x\n---\nText").unwrap_err().contains("cannot be a skill's name")
        );
        assert!(name("").unwrap_err().contains("no text"));
    }
}
