//! The start and the end of a stream, however long it is.

use std::collections::VecDeque;

#[derive(Default)]
pub struct StreamEnds {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    left_out: usize,
}

impl StreamEnds {
    const HALF: usize = 512 << 10;

    pub fn push(&mut self, bytes: &[u8]) {
        let (head, tail) = bytes.split_at(bytes.len().min(StreamEnds::HALF - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        let excess = self.tail.len().saturating_sub(StreamEnds::HALF);
        self.tail.drain(..excess);
        self.left_out += excess;
    }

    pub fn is_whole(&self) -> bool {
        self.left_out == 0
    }

    pub fn text(&self) -> String {
        let gap = if self.is_whole() { String::new() } else { format!("\n[{} bytes left out]\n", self.left_out) };
        let bytes: Vec<u8> = self.head.iter().chain(gap.as_bytes()).chain(&self.tail).copied().collect();
        String::from_utf8_lossy(&bytes).into_owned()
    }
}
