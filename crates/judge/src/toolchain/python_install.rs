//! Makes a Python environment with the tools that the machine has.

use std::path::Path;
use std::process::Command;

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
    let install = |pip: &mut Command| {
        let quietly = ["install", "--quiet", "--disable-pip-version-check"];
        ask(pip.args(quietly).args(requirements)).map(drop)
    };
    let with_own_pip = || install(Command::new(&python).args(["-m", "pip"]));
    if let Some(base) = base_python(least_minor) {
        let venv = |flags: &[&str]| {
            ask(Command::new(&base).args(["-m", "venv", "--clear"]).args(flags).arg(folder))
        };
        return match venv(&[]) {
            Ok(_) => with_own_pip(),
            // Debian leaves out the part of `venv` that installs pip.
            Err(cause) => venv(&["--without-pip"])
                .and_then(|_| {
                    install(Command::new(&base).args(["-m", "pip", "--python"]).arg(&python))
                })
                .map_err(|_| cause),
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
            Ok(_) => return with_own_pip(),
            Err(failure) => cause = failure,
        }
    }
    Err(cause)
}

fn base_python(least_minor: u32) -> Option<String> {
    let check = format!("import sys; sys.exit(sys.version_info < (3, {least_minor}))");
    let versioned = (least_minor..=least_minor + LATER_VERSIONS).map(|it| format!("python3.{it}"));
    let mut names = ["python3".to_owned()].into_iter().chain(versioned);
    names.find(|name| ask(Command::new(name).args(["-I", "-c", &check])).is_ok())
}
