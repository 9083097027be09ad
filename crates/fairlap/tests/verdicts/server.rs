//! One `fairlap serve` for the PyTorch rows of a test run. The first that needs it starts it.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::process::{CommandExt, parent_id};
use std::path::{Path, PathBuf};
use std::process::{self, Command, Stdio};
use std::{env, mem};

use serde_json::{Value, json};

use crate::support::problems::desk_with_problems;
use crate::support::{BINARY, Outcome};
use crate::table::Submission;

/// The server stops when its input ends, which it does with the process `$1`.
const SERVE: &str = r#"tail --pid="$1" -f /dev/null | "$2" serve --private --listen 127.0.0.1:0
    rm -rf "$3" "$4""#;

/// One test holds it at a time, so that a file which is left over is that test's.
pub(crate) struct Server {
    url: String,
    temporary: PathBuf,
    _lock: File,
}

impl Server {
    pub(crate) fn lock() -> Self {
        // Under nextest each test is a process, and the run is their parent.
        let run = env::var("NEXTEST_RUN_ID").unwrap_or_default();
        let runner = if run.is_empty() { process::id() } else { parent_id() };
        let record = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("server-{runner}{run}"));
        let lock = File::options().create(true).append(true).open(&record).unwrap();
        lock.lock().unwrap();
        if lock.metadata().unwrap().len() == 0 {
            fs::write(&record, start(runner, &record).to_string()).unwrap();
        }
        let (url, temporary) = serde_json::from_slice(&fs::read(record).unwrap()).unwrap();
        Self { url, temporary, _lock: lock }
    }

    /// `flags` are as on the command line.
    pub(crate) fn judge(&self, submission: &Submission, flags: &[String]) -> Value {
        let mut options = json!({});
        for flag in format!(" {}", flags.join(" ")).split(" --").skip(1) {
            let (name, value) = flag.split_once(' ').unwrap_or((flag, "true"));
            options[name] = serde_json::from_str(value).unwrap_or(value.into());
        }
        let Submission { task, lang, source, .. } = submission;
        let body = json!({ "task": task, "language": lang, "source": source, "options": options });
        let mut curl = Command::new("curl");
        curl.args(["-sS", "--fail-with-body", "--noproxy", "*", "--json", &body.to_string()]);
        let answer = Outcome::from(curl.arg(format!("{}/v1/judge", self.url)).output().unwrap());
        answer.expect(0, &[]);
        let leftovers = Vec::from_iter(fs::read_dir(&self.temporary).unwrap());
        // The warm PyTorch for one core keeps a folder, and so does that for two.
        assert!(leftovers.len() <= 2, "{leftovers:?} are left");
        answer.json()
    }
}

/// Gives its URL, and the folder of its temporary files.
#[expect(clippy::zombie_processes, reason = "it outlives this test")]
fn start(runner: u32, record: &Path) -> Value {
    let desk = desk_with_problems();
    let mut command = desk.command(&["sh", "-c", SERVE, "sh"], &[&runner.to_string(), BINARY]);
    command.arg(desk.path("")).arg(record).env_remove("FAIRLAP_TOKEN").process_group(0);
    let server = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let line = BufReader::new(server.stdout.unwrap()).lines().next().expect("it starts").unwrap();
    let found = json!([line.split(' ').next_back(), desk.path("tmp")]);
    // The shell removes the folder.
    mem::forget(desk);
    found
}
