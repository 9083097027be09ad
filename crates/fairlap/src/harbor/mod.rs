//! Writes tasks as Harbor's task folders. The verifier is fairlap, in a container of its own.

mod images;

use std::collections::HashSet;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, io};

use fairlap_agent::Agent;
use fairlap_judge::{Brief, Home, Judge, Site};
use fairlap_task::{Entry, Error, Language, Task};
use fairlap_verdict::Options;

use crate::failure::{Exit, Failure, Result};
use crate::judging;
use crate::output::{self, count, shell_word};
use crate::progress::Status;

/// The Python package's own files, so that a reward means one thing everywhere.
const SCORING: [(&str, &str); 4] = [
    ("__main__.py", include_str!("scoring.py")),
    ("_errors.py", include_str!("../../../../python/fairlap/_errors.py")),
    ("_reward.py", include_str!("../../../../python/fairlap/_reward.py")),
    ("_verdict.py", include_str!("../../../../python/fairlap/_verdict.py")),
];
/// The licences of the binary's dependencies ask that this go wherever it does.
const NOTICES: &str = include_str!("../../../../THIRD-PARTY-NOTICES.txt");
const AGENT_SECONDS: f64 = 1800.0;
const VERIFIER_SECONDS: f64 = 3600.0;

struct Exporter {
    home: Home,
    judge: Judge,
    language: Option<&'static Language>,
    /// The first copy of fairlap, to which the others are links.
    binary: Option<PathBuf>,
}

pub(crate) fn export(entries: &[Entry], language: Option<&'static Language>, out: &Path) -> Result {
    let home = Home::from_environment()?;
    let judge = Judge::new(home.clone(), Options::default())?;
    let (mut exporter, mut names) =
        (Exporter { home, judge, language, binary: None }, HashSet::new());
    judging::enter();
    let (status, mut left_out) = (Status::counting(entries.len()), 0);
    for entry in entries {
        let name = unused_name(&entry.id, &mut names);
        match exporter.write(entry, &name, &out.join(&name), &status) {
            Ok(()) if !fairlap_judge::is_interrupted() => {}
            outcome => {
                let _ = fs::remove_dir_all(out.join(&name));
                let failure = outcome.err().filter(|it| it.exit != Exit::Interrupted);
                let message = failure.ok_or(fairlap_judge::Error::Interrupted)?.message;
                status.note(&output::plain(&format!("Left out {}: {message}", entry.id)));
                left_out += 1;
            }
        }
        status.advance();
    }
    drop(status);
    if left_out == entries.len() {
        return Err(Failure::bad_input("no task could be exported"));
    }
    let (tasks, place) = (count(entries.len() - left_out, "task"), shell_word(out));
    output::print(&format!(
        "Wrote {tasks} to {place}. Try: harbor run --path {place} --agent oracle"
    ))?;
    Ok(if left_out == 0 { Exit::Done } else { Exit::Undecided })
}

/// Harbor's names have letters, digits, `-` and `_`, and its images' names no capitals.
fn unused_name(id: &str, used: &mut HashSet<String>) -> String {
    let words = id.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
    let plain = Some(Vec::from_iter(words).join("-").to_lowercase()).filter(|it| !it.is_empty());
    let plain = plain.unwrap_or_else(|| "task".to_owned());
    let mut names = [plain.clone()].into_iter().chain((2..).map(|it| format!("{plain}-{it}")));
    names.find(|it| used.insert(it.clone())).expect("there is no end to them")
}

impl Exporter {
    fn write(&mut self, entry: &Entry, name: &str, folder: &Path, status: &Status) -> Result<()> {
        let task = entry.load()?;
        let Brief { statement, language, starting_code, .. } =
            self.judge
                .brief(&task, self.language, Site::Elsewhere, &|it| status.show(&task.id, it))?;
        let solution = format!("solution.{}", language.ending());
        let put = |name: &str, text: &str| write_file(&folder.join(name), text);

        let is_patch = task.repository().is_some();
        let place = match is_patch {
            true => "The repository is `/app`. Your changes there are your solution.".to_owned(),
            false => {
                format!("Write your solution to `/app/{solution}`, which holds the starting code.")
            }
        };
        put("instruction.md", &format!("{}\n\n## Handing in\n\n{place}\n", statement.trim_end()))?;
        let artifact = if is_patch { "/app".into() } else { format!("/app/{solution}") };
        put("task.toml", &manifest(&task, name, &artifact))?;

        put("environment/Dockerfile", &images::for_agent(&task, language))?;
        if let Some(repository) = task.repository() {
            let app = folder.join("environment/app");
            fs::create_dir(&app).map_err(|error| Error::io("make", &app, &error))?;
            repository.base.write_files(&app, &self.home.clones())?;
        } else {
            write_file(&folder.join("environment/app").join(&solution), &starting_code)?;
        }
        for (name, text) in task.function().into_iter().flat_map(|it| &it.headers) {
            write_file(&folder.join("environment/app").join(name), text)?;
        }

        let copy = entry.copy_to(&folder.join("tests/task"), &self.home.clones())?;
        let in_copy = |path| format!("\"$tests\"/task/{}", shell_word(path));
        let locator = copy.map_or(shell_word(&task.id), in_copy);
        let script = include_str!("test.sh").replace("@SOLUTION@", &solution);
        put("tests/test.sh", &script.replace("@TASK@", &locator))?;
        put("tests/Dockerfile", &images::for_verifier(&task, language))?;
        SCORING.iter().try_for_each(|(name, text)| put(&format!("tests/scoring/{name}"), text))?;

        // Harbor's oracle gets the expert, or else what an agent starts with.
        let expert = Agent::Expert.submission(&task, self.judge.options())?;
        let expert = expert.code().filter(|it| it.language == language).map(|it| &it.source);
        if let Some(source) = expert.or((!is_patch).then_some(&starting_code)) {
            let step = if is_patch { "git apply \"$file\"" } else { "cp \"$file\" ." };
            write_file(&folder.join("solution").join(&solution), source)?;
            let script = format!(
                "#!/usr/bin/env bash\nset -euo pipefail\nfile=$(realpath \"$(dirname \"$0\")/{solution}\")\n\
                     cd \"${{APP_DIR:-/app}}\"\n{step}\n"
            );
            put("solution/solve.sh", &script)?;
        }
        put("tests/THIRD-PARTY-NOTICES.txt", NOTICES)?;
        let binary = folder.join("tests/fairlap");
        Ok(self.place_binary(&binary).map_err(|error| Error::io("write", &binary, &error))?)
    }

    fn place_binary(&mut self, place: &Path) -> io::Result<()> {
        if self.binary.as_ref().is_none_or(|first| fs::hard_link(first, place).is_err()) {
            fs::copy(env::current_exe()?, place)?;
            self.binary = Some(place.to_owned());
        }
        Ok(())
    }
}

fn manifest(task: &Task, name: &str, artifact: &str) -> String {
    let (name, title, tags) = (format!("fairlap/{name}"), &*task.title, task.tags.clone());
    let (id, hash, version) = (&*task.id, &*task.hash, env!("CARGO_PKG_VERSION"));
    let manifest = toml::toml! {
        schema_version = "1.4"
        artifacts = [artifact]

        [task]
        name = name
        description = title
        keywords = tags

        [metadata]
        fairlap_task = id
        fairlap_task_hash = hash
        fairlap_version = version

        [agent]
        timeout_sec = AGENT_SECONDS

        [environment]
        workdir = "/app"
        build_timeout_sec = AGENT_SECONDS
        cpus = 2
        memory_mb = 8192

        [verifier]
        timeout_sec = VERIFIER_SECONDS
        environment_mode = "separate"
    };
    manifest.to_string()
}

fn write_file(path: &Path, text: impl AsRef<[u8]>) -> Result<()> {
    let mode = if path.extension().is_some_and(|it| it == "sh") { 0o755 } else { 0o644 };
    fs::create_dir_all(path.parent().unwrap_or(path))
        .and_then(|()| fs::write(path, text))
        .and_then(|()| fs::set_permissions(path, Permissions::from_mode(mode)))
        .map_err(|error| Error::io("write", path, &error).into())
}
