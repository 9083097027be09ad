//! What to run, what it may do, and within which limits.

use std::ffi::OsString;
use std::os::fd::BorrowedFd;
use std::path::{Path, PathBuf};

/// The program runs on the calling thread's cores, with no environment but this.
#[derive(Default)]
pub struct Command<'a> {
    /// The program's absolute path, then its arguments.
    pub arguments: Vec<OsString>,
    pub environment: Vec<(String, OsString)>,
    /// Absolute paths of files and folders. Missing ones are left out.
    pub readable: Vec<PathBuf>,
    /// A folder to start in, whose contents outlast the program.
    pub writable: Option<&'a Path>,
    /// Becomes descriptor 0, in place of an empty file.
    pub input: Option<BorrowedFd<'a>>,
    /// These become descriptors 3, 4 and so on.
    pub descriptors: Vec<BorrowedFd<'a>>,
    /// The number of one of those, a socket, on which it may send descriptors of its own.
    pub sends_on: Option<i32>,
    /// With a GPU's device files, which may be none, it gets what drivers need: any `ioctl`, a
    /// socket that listens, files in memory, and the right to name its threads.
    pub gpu: Option<Vec<PathBuf>>,
    pub messaging: Messaging,
    /// Lets it sample its own processes, as `perf` does.
    pub is_profiled: bool,
    pub needs: Needs,
    /// Gives it a network of its own, with nothing but a loopback.
    /// Only where [`Sandbox::offers_loopback`](crate::Sandbox::offers_loopback).
    pub has_loopback: bool,
}

/// Each level allows what those before it do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Needs {
    #[default]
    Computing,
    /// What build systems and test runners do: locks, timers, links, and file modes and times.
    /// Such a tree could thaw itself, so it is never frozen.
    Tools,
    /// Connections to this one port on loopback. It has no timers that could thaw it.
    Agent(u16),
    /// Outgoing connections.
    Network,
}

/// What MPI ranks need in order to reach each other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Messaging {
    #[default]
    None,
    /// Shared memory, and sockets on which nothing can be sent.
    WithinTree,
    /// The whole network.
    AcrossMachines,
}

/// Each binds the tree as a whole.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct Limits {
    pub memory_bytes: u64,
    /// Memory that we share with the tree, and do not charge to it.
    pub shared_bytes: u64,
    pub processes: usize,
    pub threads: usize,
    pub output_bytes: usize,
    /// How much of the output is kept, half from each end.
    pub kept_bytes: usize,
    /// For one file, and for all in its temporary folder.
    pub file_bytes: u64,
    /// For all that it writes to its writable folder.
    pub written_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            memory_bytes: 4 << 30,
            shared_bytes: 0,
            processes: 32,
            threads: 512,
            output_bytes: 8 << 20,
            kept_bytes: 16 << 10,
            file_bytes: 512 << 20,
            written_bytes: 8 << 30,
        }
    }
}
