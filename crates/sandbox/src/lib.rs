//! Starts, confines, freezes, measures and kills a process tree, without root or a daemon.
//!
//! A tree is one process group, which the system call filter keeps its members from leaving. One
//! signal therefore stops, continues or kills all of it. `docs/concepts/sandbox.md` describes it.

mod agent_port;
#[expect(unsafe_code, reason = "fills a buffer that is not yet set")]
mod bulk;
#[expect(unsafe_code, reason = "sets up the child between clone and exec")]
mod child;
mod command;
mod cores;
mod descriptors;
mod files;
mod filter;
mod fork_server;
mod gaps;
mod groups;
mod holders;
mod interruption;
mod launch;
mod layers;
mod mappings;
mod metadata;
mod output;
mod plan;
mod process;
mod refusals;
mod scratch;
mod script;
#[expect(unsafe_code, reason = "shares memory with a process that is not trusted")]
mod shared;
mod side_by_side;
#[expect(unsafe_code, reason = "stores that pass the cache take raw pointers")]
mod streaming;
#[expect(unsafe_code, reason = "wraps system calls that the standard library lacks")]
mod sys;
mod usage;
mod watchdog;
mod written;

use std::{fmt, io};

pub use bulk::{PIECE_BYTES, all_pieces, each_piece, filled_words};
pub use command::{Command, Limits, Messaging, Needs};
pub use cores::{
    CoreLease, DeviceLease, allowed_cores, leases_at_once, on_one_core, usable_core_count,
};
pub use descriptors::receive_descriptor;
pub use fork_server::ForkServer;
pub use gaps::{Deadline, Finished, in_a_gap};
pub use holders::core_holders;
use interruption::check_interruption;
pub use interruption::{interruption_flag, is_interrupted, until_cancelled};
pub use layers::{Sandbox, Strength};
pub use process::Process;
pub use scratch::Scratch;
pub use shared::SharedMemory;
pub use side_by_side::side_by_side;
pub use sys::keep_freed_memory;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The confined program's own doing.
    #[error("{0}")]
    Ended(Ending),
    #[error("interrupted")]
    Interrupted,
    /// The sandbox's failure, never the program's.
    #[error("cannot {action}: {source}")]
    System { action: String, source: io::Error },
}

pub type Result<T> = std::result::Result<T, Error>;

/// Why a process tree is no longer running.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Exited(i32),
    Signalled(i32),
    TimedOut,
    OverLimit(String),
    Violation(String),
}

impl fmt::Display for Ending {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Exited(status) => write!(formatter, "exited with status {status}"),
            Self::Signalled(signal) => write!(formatter, "was killed by {}", signal_name(*signal)),
            Self::TimedOut => formatter.write_str("ran out of time"),
            Self::OverLimit(what) | Self::Violation(what) => formatter.write_str(what),
        }
    }
}

fn signal_name(signal: i32) -> String {
    let name = match signal {
        libc::SIGSEGV => "SIGSEGV (invalid memory access, or the stack overflowed)",
        libc::SIGBUS => "SIGBUS (invalid memory access)",
        libc::SIGABRT => "SIGABRT (it aborted)",
        libc::SIGFPE => "SIGFPE (integer division by zero or overflow)",
        libc::SIGILL => "SIGILL (illegal instruction)",
        libc::SIGTRAP => "SIGTRAP (it hit a trap)",
        libc::SIGSYS => "SIGSYS (forbidden system call)",
        libc::SIGKILL => "SIGKILL",
        _ => return format!("signal {signal}"),
    };
    name.to_owned()
}

trait Context<T> {
    fn context(self, action: &str) -> Result<T>;
}

impl<T> Context<T> for io::Result<T> {
    fn context(self, action: &str) -> Result<T> {
        self.map_err(|source| Error::System { action: action.to_owned(), source })
    }
}
