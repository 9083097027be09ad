//! Learns from MPICH's compiler wrappers where its headers and libraries are.

use std::path::PathBuf;
use std::process::Command;

use fairlap_engine::{Result, Stop, path_variable};
use fairlap_task::{C, FORTRAN, Language};

use super::system::ask;

#[derive(Default)]
pub(crate) struct Mpi {
    pub(super) flags: Vec<String>,
    pub(super) link_flags: Vec<String>,
    pub(crate) folders: Vec<PathBuf>,
}

impl Mpi {
    /// What mpi4py's wheels look for. Debian has it under another.
    pub(crate) const USUAL_NAME: &str = "libmpi.so.12";

    pub(crate) fn library() -> Result<PathBuf> {
        let folders = Self::find(&C)?.folders;
        let names = ["libmpich.so.12", Self::USUAL_NAME];
        let mut files = folders.iter().flat_map(|it| names.map(|name| it.join(name)));
        let cause = "mpi4py needs MPICH as a shared library; apt-get install libmpich-dev";
        files.find(|it| it.exists()).ok_or_else(|| Stop::Unsupported(cause.to_owned()))
    }

    pub(crate) fn find(language: &Language) -> Result<Self> {
        let (variable, name) = if *language == FORTRAN {
            ("FAIRLAP_MPIFC", "mpif90")
        } else {
            ("FAIRLAP_MPICC", "mpicc")
        };
        // Debian has Open MPI under the plain name, where both are installed.
        let usual = || which::which(format!("{name}.mpich")).unwrap_or_else(|_| name.into());
        let wrapper = path_variable(variable).unwrap_or_else(usual);
        let lacking = |cause: &str| {
            let remedy =
                format!("apt-get install mpich libmpich-dev, or name its wrapper in {variable}");
            let wrapper = wrapper.display();
            Stop::Unsupported(format!("ranks need MPICH, but {wrapper} {cause}; {remedy}"))
        };
        let line = ask(Command::new(&wrapper).arg("-show")).map_err(|_| lacking("does not run"))?;
        let version = ask(Command::new(&wrapper).arg("--showme:version"));
        if version.is_ok_and(|it| it.contains("Open MPI")) {
            return Err(lacking("is Open MPI's"));
        }
        let mut mpi = Self::default();
        for word in shlex::split(&line).unwrap_or_default() {
            if let Some(folder) = word.strip_prefix("-I") {
                mpi.folders.push(folder.into());
                mpi.flags.push(word);
            } else if let Some(folder) = word.strip_prefix("-L") {
                mpi.folders.push(folder.into());
                mpi.link_flags.extend([format!("-Wl,-rpath,{folder}"), word]);
            } else if word.starts_with("-l") {
                mpi.link_flags.push(word);
            } else if word.starts_with("-fallow-") {
                mpi.flags.push(word);
            }
        }
        Ok(mpi)
    }
}
