//! Measures what a program has written to a folder that may hold much else.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// What an entry costs at the least.
const ENTRY_BYTES: u64 = 4 << 10;
/// The clock that dates files lags by up to a tick.
const CLOCK_STEP: Duration = Duration::from_millis(20);
/// Near the limit, the folder is looked through this many times for each limit's worth of writing.
const LOOKS_NEAR_LIMIT: u64 = 16;

/// Looking through a large folder would disturb a timed program. So that waits until the disk has
/// lost so much room that the limit could have been reached.
pub(crate) struct Written {
    folder: PathBuf,
    since: SystemTime,
    /// The disk's free bytes and entries, when last asked.
    room: [u64; 2],
    /// What the latest look found, and what the disk has lost since.
    found: u64,
    lost: u64,
}

impl Written {
    pub(crate) fn from_now_on(folder: &Path) -> Self {
        let since = SystemTime::now() - CLOCK_STEP;
        Self { folder: folder.to_owned(), since, room: room_at(folder), found: 0, lost: 0 }
    }

    pub(crate) fn exceeds(&mut self, limit: u64) -> bool {
        let before = std::mem::replace(&mut self.room, room_at(&self.folder));
        let [bytes, entries] = [0, 1].map(|it| before[it].saturating_sub(self.room[it]));
        self.lost += bytes.max(entries.saturating_mul(ENTRY_BYTES));
        if self.lost > limit.saturating_sub(self.found).max(limit / LOOKS_NEAR_LIMIT) {
            (self.found, self.lost) = (self.look(), 0);
        }
        self.found > limit
    }

    /// No program can set a file's change time. A folder that is closed to us counts as all that
    /// the disk has lost.
    fn look(&self) -> u64 {
        let since = self.since.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let since = (since.as_secs() as i64, i64::from(since.subsec_nanos()));
        let (mut bytes, mut folders) = (0, vec![self.folder.clone()]);
        while let Some(folder) = folders.pop() {
            let entries = match fs::read_dir(folder) {
                Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
                    return self.found + self.lost;
                }
                entries => entries.into_iter().flatten().flatten(),
            };
            for (entry, facts) in entries.filter_map(|it| Some((it.path(), it.metadata().ok()?))) {
                if (facts.ctime(), facts.ctime_nsec()) >= since {
                    bytes += ENTRY_BYTES.max(facts.blocks() * 512);
                }
                folders.extend(facts.is_dir().then_some(entry));
            }
        }
        bytes
    }
}

fn room_at(folder: &Path) -> [u64; 2] {
    rustix::fs::statvfs(folder).map_or([0; 2], |it| [it.f_bfree * it.f_frsize, it.f_ffree])
}
