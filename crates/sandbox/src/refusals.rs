//! Prints every system call and path that a tree is refused, for whoever sets [`SWITCH`].
//!
//! A driver turns a refusal into a bare error number. With the switch, the filter hands its
//! refusals and all paths to the supervisor, which answers as the filter would have.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use libc::{c_long, seccomp_data, seccomp_notif, sock_filter};

use crate::filter;
use crate::metadata::read_name;
use crate::sys::Pid;

const SWITCH: &str = "FAIRLAP_SHOW_REFUSALS";

/// Each with the position of its path, and that of its flags if it can write.
const PATH_CALLS: &[(c_long, usize, Option<usize>)] = &[
    (libc::SYS_openat, 1, Some(2)),
    (libc::SYS_newfstatat, 1, None),
    (libc::SYS_statx, 1, None),
    (libc::SYS_faccessat, 1, None),
    (libc::SYS_readlinkat, 1, None),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_open, 0, Some(1)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_stat, 0, None),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_access, 0, None),
];

pub(crate) fn are_shown() -> bool {
    env::var_os(SWITCH).is_some_and(|value| !value.is_empty() && value != "0")
}

#[derive(Clone)]
pub(crate) struct Refusals {
    /// As it is without the switch.
    filter: Vec<sock_filter>,
    readable: Vec<PathBuf>,
    writable: Vec<PathBuf>,
    /// Landlock alone hides no file, and only keeps it from being opened.
    has_private_root: bool,
    shown: BTreeSet<String>,
}

impl Refusals {
    pub(crate) fn new(
        filter: Vec<sock_filter>,
        readable: Vec<PathBuf>,
        writable: Vec<PathBuf>,
        has_private_root: bool,
    ) -> Self {
        let with_real = |paths: Vec<PathBuf>| {
            let real = Vec::from_iter(paths.iter().filter_map(|path| path.canonicalize().ok()));
            [paths, real].concat()
        };
        let (readable, writable) = (with_real(readable), with_real(writable));
        Self { filter, readable, writable, has_private_root, shown: BTreeSet::new() }
    }

    /// The one to install.
    pub(crate) fn reporting_filter(&self) -> Vec<sock_filter> {
        filter::reporting(&self.filter, &Vec::from_iter(PATH_CALLS.iter().map(|it| it.0 as i32)))
    }

    /// Gives what the filter would have done with the call.
    pub(crate) fn note(&mut self, request: &seccomp_notif) -> u32 {
        let action = filter::evaluate(&self.filter, &request.data);
        if let Some(errno) = filter::errno_in(action) {
            self.show_call(&request.data, errno);
        } else if let Some(line) = self.refused_path(request.pid as Pid, &request.data) {
            self.show(line);
        }
        action
    }

    pub(crate) fn show_call(&mut self, call: &seccomp_data, errno: i32) {
        let name = syscalls::Sysno::new(call.nr as usize);
        let name = name.map_or_else(|| format!("call {}", call.nr), |it| it.name().to_owned());
        // Of most calls the arguments are addresses, which would make every line a new one.
        let detail = match c_long::from(call.nr) {
            libc::SYS_fcntl | libc::SYS_ioctl => format!(" {:#x}", call.args[1]),
            libc::SYS_prctl | libc::SYS_socket => format!(" {}", call.args[0]),
            libc::SYS_madvise => format!(" {}", call.args[2]),
            _ => String::new(),
        };
        self.show(format!("{name}{detail}: {}", io::Error::from_raw_os_error(errno)));
    }

    /// One that is there outside the sandbox, and has not been granted.
    fn refused_path(&self, caller: Pid, call: &seccomp_data) -> Option<String> {
        let &(_, position, flags) = PATH_CALLS.iter().find(|it| it.0 == c_long::from(call.nr))?;
        let path = PathBuf::from(read_name(caller, call.args[position]).ok()?);
        let writes = flags.is_some_and(|at| call.args[at] as i32 & libc::O_ACCMODE != 0);
        // Its own threads have other numbers out here.
        let is_own = path.starts_with("/proc/self");
        let real = if is_own { path.clone() } else { fs::canonicalize(&path).ok()? };
        let is_in = |granted: &[PathBuf]| granted.iter().any(|it| real.starts_with(it));
        let leads_to_one = |it: &PathBuf| it.starts_with(&real) && self.has_private_root;
        let is_granted = is_in(&self.writable)
            || !writes && (is_in(&self.readable) || self.readable.iter().any(leads_to_one))
            || flags.is_none() && !self.has_private_root;
        let verb = if writes { "writing" } else { "reading" };
        (Path::is_absolute(&path) && !is_granted).then(|| format!("{verb} {path:?}"))
    }

    fn show(&mut self, line: String) {
        if !self.shown.contains(&line) {
            let _ = writeln!(io::stderr(), "the sandbox refused {line}");
            self.shown.insert(line);
        }
    }
}
