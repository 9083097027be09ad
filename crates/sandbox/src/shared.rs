//! Memory shared with a worker. It is only ever copied or compared as bytes.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::{io, ptr};

use crate::{Context, Result, sys};

const LARGEST_PAGE: usize = 64 << 10;

/// No reference into it is handed out, so a worker that writes out of turn changes only bytes.
pub struct SharedMemory {
    file: OwnedFd,
    base: *mut u8,
    capacity: usize,
}

impl SharedMemory {
    pub fn new(capacity: usize) -> Result<Self> {
        // A worker can use all of the last page, so that must be ours to wipe.
        let capacity = capacity.next_multiple_of(LARGEST_PAGE);
        let action = format!("reserve {} MiB of shared memory", capacity >> 20);
        let file = sys::sealed_memory_file(capacity).context(&action)?;
        let (access, flags) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_POPULATE);
        // SAFETY: a new mapping of a file of this length, which is sealed against shrinking.
        let base =
            unsafe { libc::mmap(ptr::null_mut(), capacity, access, flags, file.as_raw_fd(), 0) };
        if base == libc::MAP_FAILED {
            return Err(io::Error::last_os_error()).context(&action);
        }
        Ok(Self { file, base: base.cast(), capacity })
    }

    pub fn capacity(&self) -> usize {
        self.capacity
    }

    pub fn write(&mut self, offset: usize, bytes: &[u8]) {
        // SAFETY: `at` checks the bounds, and no slice points into the mapping.
        unsafe {
            self.at(offset, bytes.len()).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
        }
    }

    pub fn read(&self, offset: usize, bytes: &mut [u8]) {
        // SAFETY: as in `write`.
        unsafe {
            self.at(offset, bytes.len()).copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len())
        }
    }

    pub fn fill(&mut self, offset: usize, length: usize, byte: u8) {
        // SAFETY: `at` checks the bounds.
        unsafe { self.at(offset, length).write_bytes(byte, length) }
    }

    pub fn holds(&self, offset: usize, bytes: &[u8]) -> bool {
        let start = self.at(offset, bytes.len());
        // SAFETY: `at` checks the bounds.
        bytes.is_empty()
            || unsafe { libc::memcmp(start.cast(), bytes.as_ptr().cast(), bytes.len()) } == 0
    }

    fn at(&self, offset: usize, length: usize) -> *mut u8 {
        assert!(offset.checked_add(length).is_some_and(|end| end <= self.capacity));
        self.base.wrapping_add(offset)
    }
}

impl AsFd for SharedMemory {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }
}

impl Drop for SharedMemory {
    fn drop(&mut self) {
        // SAFETY: this is the mapping made in `new`, and nothing borrows from it.
        unsafe { libc::munmap(self.base.cast(), self.capacity) };
    }
}
