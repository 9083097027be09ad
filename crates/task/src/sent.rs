//! A task that arrives as texts, from someone who has no rights on this machine. It can name no
//! path, fetch nothing, and hand the compiler no tool.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use tempfile::TempDir;

use crate::formats::kernelbench;
use crate::formats::own::{self, Folder, MANIFEST};
use crate::hash::hash_texts;
use crate::{Error, Kind, Result, Task};

const ID: &str = "sent";
const MOST_FILES: usize = 256;
const MOST_NAME_BYTES: usize = 200;
const REGISTER: &str = "add it to a suite on the judge's machine, and name it by its id";
/// Each may be followed by letters, digits and `_=.+-`.
const HARMLESS_FLAGS: [&str; 15] = [
    "-O",
    "-D",
    "-U",
    "-m",
    "-std=",
    "-fno-",
    "-ffast-math",
    "-ffp-contract=",
    "-ffinite-math-only",
    "-fassociative-math",
    "-freciprocal-math",
    "-funroll-",
    "-fopenmp",
    "-fwrapv",
    "-ftree-",
];

pub struct SentTask {
    pub task: Task,
    folder: TempDir,
}

impl SentTask {
    /// The files of a kernel or Python task's folder, or one PyTorch problem.
    pub fn new(files: &BTreeMap<String, String>) -> Result<Self> {
        let folder = write(files)?;
        let place = crate::text::absolute(folder.path())?;
        let mut task = load(&place, files).map_err(|error| error.relative_to(&place))?;
        check_reach(&task)?;
        // What is cached for this task must never serve one that differs in any file.
        task.hash = hash_texts(files.iter().flat_map(|(name, text)| [&**name, text]).chain([ID]));
        Ok(Self { task, folder })
    }

    /// The text, with the task's files named as they were sent.
    pub fn without_folder(&self, text: &str) -> String {
        let place = self.folder.path().canonicalize().unwrap_or_default();
        text.replace(&format!("{}/", place.display()), "")
    }
}

fn write(files: &BTreeMap<String, String>) -> Result<TempDir> {
    if files.len() > MOST_FILES {
        return Err(Error::new(format!("the task has over {MOST_FILES} files"), REGISTER));
    }
    let folder = tempfile::Builder::new().prefix("fairlap-task-").tempdir();
    let folder = folder.map_err(|error| Error::io("write to", &std::env::temp_dir(), &error))?;
    for (name, text) in files {
        let is_plain = |part: &str| {
            !part.is_empty() && !part.starts_with('.') && !part.contains(char::is_control)
        };
        if name.len() > MOST_NAME_BYTES || !name.split('/').all(is_plain) {
            let remedy = "use a short path within the task, such as reference.py or parts/grid.py";
            return Err(Error::new(format!("{name:?} cannot name a task's file"), remedy));
        }
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder.path()))
            .and_then(|()| fs::write(&path, text))
            .map_err(|error| Error::io("write", Path::new(name), &error))?;
    }
    Ok(folder)
}

fn load(place: &Path, files: &BTreeMap<String, String>) -> Result<Task> {
    if files.contains_key(MANIFEST) {
        let folder = Folder::Disk(place.to_owned());
        let heading = own::document(&folder)?.heading()?;
        if heading.kind() == Kind::Patch {
            return Err(Error::new("a patch task cannot be sent as files", REGISTER));
        }
        let keys: toml::Table = own::document(&folder)?.parse()?;
        if let Some(key) = ["module", "import_paths"].into_iter().find(|it| keys.contains_key(*it))
        {
            return Err(Error::new(
                format!("a task that is sent as files cannot have `{key}`"),
                REGISTER,
            ));
        }
        let title = heading.title.unwrap_or_else(|| "A task that was sent".to_owned());
        return own::load(&folder, ID).map(|task| Task { title, ..task });
    }
    match &Vec::from_iter(files.keys())[..] {
        [name] if name.ends_with(".py") => kernelbench::load(&place.join(name), ID),
        _ => Err(Error::new(
            "these files are no task",
            format!("send {MANIFEST} with its reference, or one .py file with a PyTorch problem"),
        )),
    }
}

fn check_reach(task: &Task) -> Result<()> {
    if let Some(model) = task.module().and_then(|it| it.pretrained.first()) {
        let cause = format!("a task that is sent as files cannot load the model `{model}`");
        return Err(Error::new(cause, REGISTER));
    }
    let mut flags = task.function().into_iter().flat_map(|it| &it.cflags);
    let Some(flag) = flags.find(|it| !is_harmless(it)) else { return Ok(()) };
    let cause = format!("a task that is sent as files cannot have `{flag}` in `cflags`");
    Err(Error::new(cause, format!("leave it out, or {REGISTER}")))
}

fn is_harmless(flag: &str) -> bool {
    let is_word = flag.chars().all(|it| it.is_ascii_alphanumeric() || "_=.+-".contains(it));
    // A bare `-D` takes the next word, and Clang hands the one after `-mllvm` to its back end.
    let takes_a_word = ["-D", "-U"].contains(&flag) || flag.starts_with("-mllvm");
    flag == "-lm"
        || is_word && !takes_a_word && HARMLESS_FLAGS.iter().any(|it| flag.starts_with(it))
}
