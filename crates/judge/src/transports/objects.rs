//! The conversation with a Python worker that takes and gives any values. Between requests it is frozen.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::time::Duration;

use fairlap_engine::{Link, Result, Stop, Timing, Window};
use fairlap_sandbox::Limits;
use fairlap_verdict::Status;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use super::replies::{BAD_RESULT, DONE, OUT_OF_MEMORY, RAISED};

const UNSUPPORTED: u8 = b'U';
const LONGEST_REPLY: usize = 128 << 10;
const MOST_PIECES: usize = 1 << 20;
const FORGERY: &str = "it wrote to the judge's channel";
pub(crate) const LOADING: (Status, &str) = (Status::BuildError, "it cannot be loaded");
const CALLING: (Status, &str) = (Status::Crashed, "it raised an exception");

/// Where a reply's data lies in the worker's memory: a table of addresses and lengths.
#[derive(Deserialize)]
pub(crate) struct Pieces {
    table: u64,
    pieces: usize,
}

pub(crate) struct Worker {
    pub(crate) link: Link,
    is_checker: bool,
    most_bytes: u64,
    /// From the start of the latest request until the worker stood still again.
    pub(crate) last_time: Duration,
    pub(crate) has_ended: bool,
    /// What it has printed in its latest call.
    pub(crate) printed: String,
}

impl Worker {
    /// Only a checker is believed when it says that a task cannot be judged.
    pub(crate) fn over(link: Link, is_checker: bool, limits: Limits) -> Self {
        Self {
            link,
            is_checker,
            most_bytes: limits.memory_bytes,
            last_time: Duration::ZERO,
            has_ended: false,
            printed: String::new(),
        }
    }

    /// It works on until [`Self::finish`].
    pub(crate) fn begin(&mut self, request: &Json, limit: Duration) -> Result<Window> {
        self.send(format!("{request}\n").as_bytes(), limit)
    }

    fn send(&mut self, line: &[u8], limit: Duration) -> Result<Window> {
        self.has_ended = true;
        self.link.ask(line, limit)
    }

    /// One window: the worker runs only between the two readings of the clock.
    pub(crate) fn ask<T: DeserializeOwned>(
        &mut self,
        request: &Json,
        limit: Duration,
    ) -> Result<T> {
        let window = self.begin(request, limit)?;
        self.finish(window, CALLING)
    }

    /// For a worker that has no function. A bare call is an empty line, which it answers at once.
    pub(crate) fn empty_call(&mut self, is_bare: bool, limit: Duration) -> Result<Timing> {
        let window = match is_bare {
            true => self.send(b"\n", limit)?,
            false => self.begin(&json!({ "do": "call", "has_several_cores": false }), limit)?,
        };
        let own = self.finish(window, CALLING)?;
        Ok(Timing::new(Duration::from_nanos(own), self.last_time))
    }

    /// For a checker that an answer has made fail.
    pub(crate) fn as_unreadable_answer(stop: Stop) -> Stop {
        let Stop::Fault(_, message) = stop else { return stop };
        let cause = message.lines().last().unwrap_or_default();
        Stop::Fault(Status::WrongAnswer, format!("its answer cannot be compared: {cause}"))
    }

    /// `raised` is what an exception comes to.
    pub(crate) fn finish<T: DeserializeOwned>(
        &mut self,
        window: Window,
        raised: (Status, &str),
    ) -> Result<T> {
        self.link.wait(window)?;
        self.last_time = self.link.freeze(window)?;
        let mut reply = vec![0; LONGEST_REPLY];
        let length = self.link.receive(&mut reply, window)?;
        let body = &reply[1..length];
        self.has_ended = reply[0] == OUT_OF_MEMORY;
        let (status, what) = match (reply[0], serde_json::from_slice::<String>(body)) {
            (DONE, _) if let Ok(value) = serde_json::from_slice(body) => return Ok(value),
            (RAISED, _) => (raised.0, raised.1.to_owned()),
            (OUT_OF_MEMORY, _) => (Status::OverLimit, "it ran out of memory".to_owned()),
            (BAD_RESULT, Ok(what)) => (Status::WrongAnswer, format!("it returned {what}")),
            (UNSUPPORTED, Ok(cause)) if self.is_checker => return Err(Stop::Unsupported(cause)),
            _ => (Status::Violation, FORGERY.to_owned()),
        };
        Err(self.link.fault(status, &what))
    }

    /// Copies a reply's data out of the frozen worker, as one piece.
    pub(crate) fn read_whole(&mut self, pieces: &Pieces) -> Result<Vec<u8>> {
        let places = self.places(pieces)?;
        let (mut whole, mut done) = (vec![0; places.iter().map(|it| it.1).sum()], 0);
        for (address, length) in places {
            self.read(address, &mut whole[done..done + length])?;
            done += length;
        }
        self.link.check_frozen().map(|()| whole)
    }

    pub(crate) fn read_each(&mut self, pieces: &Pieces) -> Result<Vec<Vec<u8>>> {
        let places = self.places(pieces)?;
        let read = |(address, length)| {
            let mut bytes = vec![0; length];
            self.read(address, &mut bytes).map(|()| bytes)
        };
        places.into_iter().map(read).collect()
    }

    fn places(&mut self, &Pieces { table, pieces }: &Pieces) -> Result<Vec<(u64, usize)>> {
        let mut words = vec![[0_u64; 2]; pieces.min(MOST_PIECES)];
        self.read(table, bytemuck::cast_slice_mut(&mut words))?;
        let bytes = words.iter().fold(0, |sum: u64, [_, length]| sum.saturating_add(*length));
        if pieces > MOST_PIECES || bytes > self.most_bytes {
            return Err(self.link.fault(Status::OverLimit, "its answer is larger than its memory"));
        }
        Ok(words.into_iter().map(|[address, length]| (address, length as usize)).collect())
    }

    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<()> {
        if bytes.is_empty() || self.link.process.read_memory(address, bytes)? {
            return Ok(());
        }
        Err(self
            .link
            .fault(Status::WrongAnswer, "it returned an array whose values are not in its memory"))
    }

    /// Puts a file where the frozen worker can read it.
    pub(crate) fn lend<'a>(
        &self,
        name: &str,
        parts: impl IntoIterator<Item = &'a [u8]>,
    ) -> Result<()> {
        let path = self.link.folder.path().join(name);
        let write = || {
            // The worker may still have the last one mapped.
            let _ = fs::remove_file(&path);
            let mut file = BufWriter::new(File::create(&path)?);
            parts.into_iter().try_for_each(|part| file.write_all(part))?;
            file.flush()
        };
        write().map_err(Stop::io("write", &path))
    }
}
