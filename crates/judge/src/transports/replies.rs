//! The one-byte replies of `worker.c` and `loading.py`.

use fairlap_engine::{Link, Stop};
use fairlap_verdict::Status;

pub(crate) const READY: u8 = b'R';
pub(crate) const DONE: u8 = b'D';
/// As [`DONE`], but what the function returned had to be converted.
pub(crate) const DONE_LOOSELY: u8 = b'L';
pub(crate) const RAISED: u8 = b'E';
pub(crate) const OUT_OF_MEMORY: u8 = b'M';
pub(crate) const BAD_RESULT: u8 = b'S';
const DEVICE_FAILED: u8 = b'F';
/// The worker is about to load its program. On a device or a rank, a name follows.
pub(crate) const PREPARED: u8 = b'P';
pub(crate) const NAME_BYTES: usize = 127;

/// Words a reply that came in place of the `expected` one.
pub(crate) fn refuse(link: &mut Link, reply: u8, expected: u8) -> Stop {
    let (status, what) = match reply {
        RAISED if expected == READY => (Status::BuildError, "it cannot be loaded"),
        RAISED => (Status::Crashed, "it raised an exception"),
        OUT_OF_MEMORY => (Status::OverLimit, "it ran out of memory"),
        BAD_RESULT => (Status::WrongAnswer, "it returned a value that does not fit its output"),
        DEVICE_FAILED => (Status::Crashed, "the device reported an error"),
        _ => (Status::Violation, "it wrote to the judge's channel"),
    };
    link.fault(status, what)
}

/// From a C string.
pub(crate) fn name_in(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes.split(|it| *it == 0).next().unwrap_or_default());
    Vec::from_iter(text.split_whitespace()).join(" ")
}
