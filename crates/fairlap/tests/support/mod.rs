//! What the tests of the binary share.

pub(crate) mod problems;
pub(crate) mod programs;
pub(crate) mod project;

use std::ffi::OsString;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

use serde_json::Value;
use tempfile::TempDir;

pub(crate) const BINARY: &str = env!("CARGO_BIN_EXE_fairlap");
pub(crate) const HONEST: &str = "#include \"ramp.h\"\nKERNEL { HONEST; }\n";
/// For [`Desk::write_task`]: a Python loop, which C beats by more than any noise.
pub(crate) const LOOP: &str = "def scaled(value):
    return 0.1 * value

def kernel(x, y):
    for i in range(len(x)):
        y[i] = scaled(x[i]) + 1.0
";
pub(crate) const LOOP_IN_C: &str =
    "void kernel(const double *x, double *y, long n) { while (n--) y[n] = 0.1 * x[n] + 1; }";
pub(crate) const UNTRANSLATABLE: &str = "def kernel(x, y):\n    y[:] = eval('0.1 * x + 1.0')\n";
/// For the manifest of [`LOOP`]: makes compiled code disagree with NumPy, as a translator's bug would.
pub(crate) const SPOILER: &str = "cflags = ['-fsingle-precision-constant']";
/// A task that needs no Python.
pub(crate) const TWICE_MANIFEST: &str = r#"args = [
    { name = "x", type = "i32", shape = ["n"], range = [-1000, 1000] },
    { name = "y", type = "i32", shape = ["n"], role = "out" },
]
sizes = { n = [2000, 3000] }"#;

/// A folder to work in, with temporary files and settings of its own.
pub(crate) struct Desk {
    folder: TempDir,
    python: Option<OsString>,
    /// A command that ends with the binary.
    pub(crate) launcher: Vec<&'static str>,
}

pub(crate) struct Outcome {
    pub(crate) exit: i32,
    pub(crate) out: String,
    pub(crate) err: String,
}

pub(crate) fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path).canonicalize().unwrap()
}

pub(crate) fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

pub(crate) fn task(name: &str) -> String {
    repository("crates/fairlap/tests/tasks").join(name).display().to_string()
}

/// Each build of the binary starts with an empty cache, so that it hides no change in fairlap.
/// It lies outside the checkout, whose settings a patch's test runner would find and use.
fn shared_home() -> PathBuf {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let homes = env::temp_dir().join(format!("fairlap-tests-{}", target.metadata().unwrap().ino()));
    let binary = fs::metadata(BINARY).unwrap();
    let home = homes.join(format!("{}{:09}", binary.mtime(), binary.mtime_nsec()));
    if !home.join("data").exists() {
        fs::create_dir_all(home.join("cache")).unwrap();
        // The first test that needs Python has fairlap set it up there for all.
        fs::create_dir_all(target.join("data")).unwrap();
        // Another test may have been first.
        let _ = symlink(target.join("data"), home.join("data"));
        let all = fs::read_dir(homes).unwrap().flatten().map(|entry| entry.path());
        all.filter(|other| *other != home).for_each(|stale| _ = fs::remove_dir_all(stale));
    }
    home
}

impl Desk {
    pub(crate) fn new() -> Self {
        let folder = tempfile::Builder::new().prefix("fairlap tést ").tempdir().unwrap();
        let desk = Self { folder, python: None, launcher: vec![BINARY] };
        for name in ["home", "tmp"] {
            fs::create_dir(desk.path(name)).unwrap();
        }
        for name in ["data", "cache"] {
            symlink(shared_home().join(name), desk.path("home").join(name)).unwrap();
        }
        desk
    }

    /// For a test of the cache.
    pub(crate) fn with_empty_cache(self) -> Self {
        fs::remove_file(self.path("home/cache")).unwrap();
        self
    }

    /// For verdicts that mostly sleep. They lock cores of their own, and leave the real ones to others.
    pub(crate) fn without_holding_cores(self) -> Self {
        let hide = "for core in /sys/devices/system/cpu/cpu[0-9]*; do
            mount -t tmpfs none $core || exit; done; exec \"$@\"";
        let launcher = vec!["unshare", "-Urm", "sh", "-c", hide, "sh", BINARY];
        let tried = self.command(&launcher, &["--version"]).output();
        if tried.is_ok_and(|it| it.status.success()) { Self { launcher, ..self } } else { self }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    /// Copies a folder of the repository.
    pub(crate) fn copy(&self, folder: &str, name: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        let paths = [repository(folder), self.path(name)];
        assert!(Command::new("cp").arg("-rT").args(paths).status().unwrap().success());
    }

    pub(crate) fn copy_task(&self, name: &str) {
        self.copy(&task(name), name);
    }

    /// A task `name` from `x` to `y`, with `n` elements each. `more` goes into its manifest.
    pub(crate) fn write_task(
        &self,
        name: &str,
        [low, high]: [u32; 2],
        more: &str,
        reference: &str,
    ) {
        let args = r#"args = [
            { name = "x", type = "f64", shape = ["n"] },
            { name = "y", type = "f64", shape = ["n"], role = "out" },
        ]"#;
        let manifest = format!("{args}\nsizes = {{ n = [{low}, {high}] }}\n{more}");
        self.write(&format!("{name}/task.toml"), manifest);
        self.write(&format!("{name}/reference.py"), reference);
    }

    /// `launcher` is the binary, or a command that ends with it.
    pub(crate) fn command(&self, launcher: &[&str], arguments: &[&str]) -> Command {
        let mut command = Command::new(launcher[0]);
        command.args(&launcher[1..]).args(arguments).current_dir(self.folder.path());
        command.env("FAIRLAP_HOME", self.path("home")).env("TMPDIR", self.path("tmp"));
        command.envs(self.python.iter().map(|python| ("FAIRLAP_PYTHON", python)));
        command
    }

    pub(crate) fn run(&self, arguments: &[&str]) -> Outcome {
        self.command(&self.launcher, arguments).output().unwrap().into()
    }

    /// The words of `line` are the arguments.
    pub(crate) fn run_line(&self, line: &str) -> Outcome {
        self.run(&words(line))
    }

    /// On one core, so that tests run side by side.
    pub(crate) fn judge(&self, task: &str, file: &str, source: &str, options: &[&str]) -> Value {
        self.write(file, source);
        self.run(&[&["judge", task, file, "--json", "--cores", "1"], options].concat()).json()
    }

    pub(crate) fn leftovers(&self) -> Vec<PathBuf> {
        fs::read_dir(self.path("tmp")).unwrap().map(|it| it.unwrap().path()).collect()
    }
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            exit: output.status.code().unwrap_or(-1),
            out: text(output.stdout),
            err: text(output.stderr),
        }
    }
}

impl Outcome {
    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.out)
            .unwrap_or_else(|_| panic!("no JSON:\n{}{}", self.out, self.err))
    }

    #[track_caller]
    pub(crate) fn expect(&self, exit: i32, texts: &[&str]) {
        let all = format!("{}{}", self.out, self.err);
        assert_eq!(self.exit, exit, "{all}");
        for text in texts {
            assert!(all.contains(text), "no `{text}` in:\n{all}");
        }
    }
}

pub(crate) fn column_of(desk: &Desk, run: &str, query: &str) -> Vec<String> {
    let database = rusqlite::Connection::open(desk.path(run).join("run.sqlite")).unwrap();
    let mut statement = database.prepare(query).unwrap();
    statement.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

#[track_caller]
pub(crate) fn assert_status(verdict: &Value, status: &str) {
    assert_eq!(verdict["status"], status, "{}", verdict["message"].as_str().unwrap_or_default());
}

#[track_caller]
pub(crate) fn assert_message(verdict: &Value, status: &str, text: &str) {
    assert_status(verdict, status);
    assert!(verdict["message"].as_str().unwrap().contains(text), "no `{text}` in {verdict}");
}

/// Runs the binary as root of a user namespace in which no other can be made, as in a container.
pub(crate) fn without_namespaces() -> Vec<&'static str> {
    let deny = "echo 0 > /proc/sys/user/max_user_namespaces && exec \"$@\"";
    let can_unshare =
        Command::new("unshare").args(["-Ur", "true"]).status().is_ok_and(|it| it.success());
    // Where `unshare` fails, they are denied already.
    if can_unshare { vec!["unshare", "-Ur", "sh", "-c", deny, "sh", BINARY] } else { vec![BINARY] }
}

/// Writes past the test runner's capture. `scripts/test` collects these lines.
pub(crate) fn skipped(reason: &str) {
    let line = format!("SKIPPED, since {reason}\n");
    std::io::Write::write_all(&mut std::io::stderr(), line.as_bytes()).unwrap();
}

/// With the task `task`, whose reference has NumPy.
pub(crate) fn desk_with_task(args: &str, sizes: &str, reference: &str) -> Desk {
    let desk = Desk::new();
    desk.write("task/task.toml", format!("args = [{args}]\nsizes = {{ {sizes} }}"));
    desk.write("task/reference.py", format!("import numpy as np\n{reference}"));
    desk
}
