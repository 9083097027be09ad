//! Tells a full disk from a candidate's fault.

use std::io::{ErrorKind, Write};
use std::path::Path;

use crate::home::Home;
use crate::stop::{Result, Stop};

const LEAST_FREE_BYTES: u64 = 16 << 20;
const LEAST_FREE_FILES: u64 = 256;
/// A program's complaint is believed below this. With more room, it has filled the disk itself, or lies.
const AMPLE_BYTES: u64 = 1 << 30;

/// Fails where a disk that verdicts write to is nearly full. `failure` is what a program has said.
pub fn check_disks(home: &Home, failure: &str) -> Result<()> {
    let failure = failure.to_lowercase();
    let least =
        if failure.contains("no space left on device") { AMPLE_BYTES } else { LEAST_FREE_BYTES };
    for (folder, variable) in [(&std::env::temp_dir(), "TMPDIR"), (&home.cache, "FAIRLAP_HOME")] {
        if has_less_than(least, folder)
            || failure.contains("quota exceeded") && is_over_quota(folder)
        {
            return Err(Stop::JudgeError(format!(
                "the disk of {} is nearly full; free some space, as with `fairlap cache clear`, or name another place in {variable}",
                folder.display()
            )));
        }
    }
    Ok(())
}

/// A file system without such a limit gives its total as zero.
fn has_less_than(bytes: u64, folder: &Path) -> bool {
    rustix::fs::statvfs(folder).is_ok_and(|disk| {
        disk.f_blocks > 0 && disk.f_bavail.saturating_mul(disk.f_frsize) < bytes
            || disk.f_files > 0 && disk.f_favail < LEAST_FREE_FILES
    })
}

/// Only writing shows that.
fn is_over_quota(folder: &Path) -> bool {
    let probe = vec![1; LEAST_FREE_BYTES as usize];
    let written = tempfile::tempfile_in(folder).and_then(|mut it| it.write_all(&probe));
    written.is_err_and(|error| error.kind() == ErrorKind::QuotaExceeded)
}
