//! Keeps the start and the end of what a program prints.

use std::collections::VecDeque;

pub(crate) struct Output {
    kept_at_each_end: usize,
    start: Vec<u8>,
    end: VecDeque<u8>,
    pub(crate) total: usize,
}

impl Output {
    pub(crate) fn keeping(bytes: usize) -> Self {
        Self { kept_at_each_end: bytes / 2, start: Vec::new(), end: VecDeque::new(), total: 0 }
    }

    pub(crate) fn push(&mut self, bytes: &[u8]) {
        self.total += bytes.len();
        let (start, rest) =
            bytes.split_at(bytes.len().min(self.kept_at_each_end - self.start.len()));
        self.start.extend(start);
        self.end.extend(rest);
        self.end.drain(..self.end.len().saturating_sub(self.kept_at_each_end));
    }

    pub(crate) fn bytes(&self) -> Vec<u8> {
        let mut bytes = self.start.clone();
        let left_out = self.total - self.start.len() - self.end.len();
        if left_out > 0 {
            bytes.extend(format!("\n[{left_out} bytes left out]\n").bytes());
        }
        bytes.extend(&self.end);
        bytes
    }
}
