//! Makes a Python environment with the tools that the machine has.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use fairlap_engine::Stop;

use super::system::ask;

/// How many versions beyond the least are looked for by name.
const LATER_VERSIONS: u32 = 6;

/// Gives what went wrong.
pub(super) fn install(
    folder: &Path,
    least_minor: u32,
    requirements: &[&str],
) -> Result<(), String> {
    let (python, version) = (folder.join("bin/python"), format!("3.{least_minor}"));
    let arguments = Vec::from_iter(requirements.iter().map(OsString::from));
    let fill = || if arguments.is_empty() { Ok(()) } else { pip_install(&python, &arguments) };
    if let Some(base) = base_python(least_minor) {
        let venv = |flags: &[&str]| {
            ask(Command::new(&base).args(["-m", "venv", "--clear"]).args(flags).arg(folder))
        };
        return match venv(&[]) {
            Ok(_) => fill(),
            // Debian leaves out the part of `venv` that installs pip.
            Err(cause) => venv(&["--without-pip"]).and_then(|_| fill()).map_err(|_| cause),
        };
    }
    let mut uv = Command::new("uv");
    uv.args(["venv", "--quiet", "--seed", "--python", &version]).arg(folder);
    let mut micromamba = Command::new("micromamba");
    micromamba.args([
        "create",
        "--yes",
        "--quiet",
        "--override-channels",
        "--channel",
        "conda-forge",
    ]);
    micromamba.arg("--prefix").arg(folder).args([&format!("python={version}"), "pip"]);
    let mut cause = format!("no Python {version} or later was found");
    for mut tool in [uv, micromamba].into_iter().filter(|it| which::which(it.get_program()).is_ok())
    {
        match ask(&mut tool) {
            Ok(_) => return fill(),
            Err(failure) => cause = failure,
        }
    }
    Err(cause)
}

/// With that Python's own pip, or else with the machine's pip or uv.
pub(super) fn pip_install(python: &Path, arguments: &[OsString]) -> Result<(), String> {
    let has_pip =
        |python: &Path| ask(Command::new(python).args(["-I", "-c", "import pip"])).is_ok();
    let with_pip = |program: &Path| {
        let mut pip = Command::new(program);
        pip.args(["-I", "-m", "pip", "--disable-pip-version-check"]);
        pip
    };
    let mut tool = with_pip(python);
    if has_pip(python) {
        tool.arg("install");
    } else if which::which("uv").is_ok() {
        tool = Command::new("uv");
        tool.args(["pip", "install", "--python"]).arg(python);
    } else {
        let bases = ["python3", "/usr/bin/python3"].map(Path::new);
        tool = with_pip(
            bases.into_iter().find(|base| has_pip(base)).ok_or("there is neither pip nor uv")?,
        );
        tool.arg("--python").arg(python).arg("install");
    }
    ask(tool.arg("--quiet").args(arguments)).map(drop)
}

fn base_python(least_minor: u32) -> Option<String> {
    let check = format!("import sys; sys.exit(sys.version_info < (3, {least_minor}))");
    let versioned = (least_minor..=least_minor + LATER_VERSIONS).map(|it| format!("python3.{it}"));
    let mut names = ["python3".to_owned()].into_iter().chain(versioned);
    names.find(|name| ask(Command::new(name).args(["-I", "-c", &check])).is_ok())
}

/// Another process may be installing there.
pub(super) fn lock(folder: &Path) -> fairlap_engine::Result<File> {
    let parent = folder.parent().unwrap_or(folder);
    let mut name = folder.as_os_str().to_owned();
    name.push(".lock");
    let file = fs::create_dir_all(parent).and_then(|()| File::create(name));
    file.and_then(|it| it.lock().map(|()| it)).map_err(Stop::io("write to", parent))
}
