//! Python: nothing is built, but a solution that cannot be parsed is a build error all the same.

use std::path::PathBuf;

use fairlap_engine::Result;
use fairlap_task::Code;

use super::builder::{BUILD, Builder, Executable, Host, Toolchain};
use crate::toolchain::{self, Author, Installed, strings};

const STAND_IN: &str = include_str!("../../../../../../python/fairlap_worker/harness/stand_in.py");
const SETTINGS: &str = include_str!("../../../../../../python/fairlap_worker/settings.py");
const SETTINGS_FILE: &str = "fairlap_settings.py";
const PARSE: &str = "import sys; sys.tracebacklimit = 0; \
    compile(open(sys.argv[1], 'rb').read(), sys.argv[2], 'exec')";

pub(super) struct Python;

pub(super) fn interpreter() -> Result<Installed> {
    let toolchain::Python { executable, version, readable, .. } = toolchain::Python::plain()?;
    let identity = format!("{version} {}", toolchain::file_identity(&executable));
    let kept_bytes = fairlap_sandbox::Limits::default().kept_bytes;
    Ok(Installed { program: executable, version, identity, readable, kept_bytes })
}

impl Toolchain for Python {
    fn build_host(&self, builder: &Builder, text: &Code, _: bool) -> Result<PathBuf> {
        let [main, stand_in, settings] =
            [&builder.task.main_path, &builder.task.solution_name, SETTINGS_FILE]
                .map(|it| format!("{BUILD}/{it}"));
        let files = [(&*main, text), (&stand_in, &STAND_IN.into()), (&settings, &SETTINGS.into())];
        builder.cached(Author::Task, &(), &files, |_| Ok(()))
    }

    fn link(
        &self,
        builder: &Builder,
        host: &Host,
        solution: &Code,
        author: Author,
    ) -> Result<Executable> {
        let name = &builder.task.solution_name;
        let source = format!("{BUILD}/{name}");
        let folder = builder.cached(author, &(), &[(&source, solution)], |folder| {
            builder.compile(folder, &strings(&["-I", "-S", "-c", PARSE, &source, name]), &[])
        })?;
        let variant = if host.has_gate { &host.folder } else { &folder };
        let mut executable =
            builder.executable([&host.folder, variant, &folder], Some(&builder.tools.program));
        executable.environment.push(("FAIRLAP_SOLUTION".to_owned(), folder.join(name).into()));
        let settings = host.folder.join(SETTINGS_FILE);
        executable.environment.push(("FAIRLAP_SETTINGS".to_owned(), settings.into()));
        executable.environment.push(("PYTHONDONTWRITEBYTECODE".to_owned(), "1".into()));
        Ok(executable)
    }
}
