//! Changes a file's mode or times on behalf of a confined tool, if the file is the tool's own.
//!
//! No layer ties these calls to a folder. The supervisor opens the file, looks at what it has
//! opened, and changes that, so nothing can be swapped in between.

use std::ffi::OsString;
use std::fs::{self, File, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_NOW};

use crate::Needs;
use crate::sys::{self, Pid};

/// Without set-user-id and its kin.
const PLAIN_MODES: u32 = 0o777;
/// No page is smaller, so a read of this much, aligned, is all there or all missing.
const PAGE: u64 = 4096;

/// What a tree was given beyond its scratch folder.
pub(crate) struct Grants {
    pub(crate) writable: Option<PathBuf>,
    pub(crate) has_private_root: bool,
    pub(crate) needs: Needs,
}

impl Grants {
    pub(crate) fn change_metadata(
        &self,
        request: &libc::seccomp_notif,
        scratch: &Path,
    ) -> io::Result<()> {
        let (caller, call) = (request.pid as Pid, libc::c_long::from(request.data.nr));
        let [first, second, third, fourth, ..] = request.data.args;
        let (descriptor, name, value) = match call {
            libc::SYS_fchmod => (first as i32, 0, second),
            libc::SYS_fchmodat | libc::SYS_utimensat => (first as i32, second, third),
            _ => (libc::AT_FDCWD, first, second),
        };
        let sets_times = call == libc::SYS_utimensat;
        let no_follow = sets_times && name != 0 && fourth as i32 & libc::AT_SYMLINK_NOFOLLOW != 0;
        let flags = libc::O_PATH | if no_follow { libc::O_NOFOLLOW } else { 0 };
        let file = File::options()
            .read(true)
            .custom_flags(flags)
            .open(place(caller, descriptor, name)?)?;

        let held = format!("/proc/self/fd/{}", file.as_raw_fd());
        let (real, facts) = (fs::read_link(&held)?, file.metadata()?);
        let is_in_folder =
            self.writable.as_deref().into_iter().chain([scratch]).any(|it| real.starts_with(it));
        let is_private = self.has_private_root
            && fs::metadata(format!("/proc/{caller}/root"))?.dev() == facts.dev();
        if !is_in_folder && !is_private {
            return Err(io::Error::from_raw_os_error(libc::EPERM));
        }
        match sets_times {
            _ if facts.is_symlink() => Ok(()),
            true => {
                Ok(rustix::fs::utimensat(CWD, &held, &times(caller, value)?, AtFlags::empty())?)
            }
            false => fs::set_permissions(&held, Permissions::from_mode(value as u32 & PLAIN_MODES)),
        }
    }
}

/// The path by which we reach what the caller means by a descriptor and the address of a name.
fn place(caller: Pid, descriptor: i32, name: u64) -> io::Result<PathBuf> {
    let own = Path::new("/proc").join(caller.to_string());
    let start = if descriptor == libc::AT_FDCWD {
        own.join("cwd")
    } else {
        own.join(format!("fd/{descriptor}"))
    };
    if name == 0 {
        return Ok(start);
    }
    let name = PathBuf::from(read_name(caller, name)?);
    // The C library changes a mode without following links by way of /proc/self.
    Ok(match (name.strip_prefix("/proc/self"), name.strip_prefix("/")) {
        (Ok(rest), _) => own.join(rest),
        (_, Ok(rest)) => own.join("root").join(rest),
        _ => start.join(name),
    })
}

pub(crate) fn read_name(caller: Pid, mut address: u64) -> io::Result<OsString> {
    let mut name = Vec::new();
    while name.len() < libc::PATH_MAX as usize {
        let mut part = vec![0; (PAGE - address % PAGE) as usize];
        sys::read_memory(caller, address, &mut part)?;
        address = address.saturating_add(part.len() as u64);
        name.extend(part.iter().take_while(|it| **it != 0));
        if part.contains(&0) {
            return Ok(OsString::from_vec(name));
        }
    }
    Err(io::Error::from_raw_os_error(libc::ENAMETOOLONG))
}

fn times(caller: Pid, address: u64) -> io::Result<Timestamps> {
    let mut words = [0, UTIME_NOW, 0, UTIME_NOW].map(i64::to_ne_bytes);
    if address != 0 {
        sys::read_memory(caller, address, words.as_flattened_mut())?;
    }
    let [accessed, accessed_ns, modified, modified_ns] = words.map(i64::from_ne_bytes);
    Ok(Timestamps {
        last_access: Timespec { tv_sec: accessed, tv_nsec: accessed_ns },
        last_modification: Timespec { tv_sec: modified, tv_nsec: modified_ns },
    })
}
