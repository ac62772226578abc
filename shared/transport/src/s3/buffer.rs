//! The bytes of one part. Large buffers are used again: one that is filled on one thread and freed on another lingers in
//! the allocator, and a busy worker would hold several times what it needs.

use std::mem;

use parking_lot::Mutex;

const SMALL: usize = 1 << 20;
/// Large buffers come in multiples of this, so that a spare one fits.
const UNIT: usize = 4 << 20;
const MOST_SPARE_BYTES: usize = 96 << 20;

/// The oldest first.
static SPARE: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());

#[derive(Default)]
pub struct Buffer(Vec<u8>);

impl Buffer {
    pub fn with_room(length: usize) -> Self {
        if length <= SMALL {
            return Self(Vec::with_capacity(length));
        }
        let (mut spare, capacity) = (SPARE.lock(), length.next_multiple_of(UNIT));
        let fitting = spare.iter().rposition(|bytes| bytes.capacity() == capacity);
        Self(fitting.map_or_else(|| Vec::with_capacity(capacity), |index| spare.remove(index)))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn truncate(&mut self, length: usize) {
        self.0.truncate(length);
    }

    /// `full` is the length that it will come to at most.
    pub fn append(&mut self, bytes: &[u8], full: usize) {
        if self.len() + bytes.len() > SMALL && self.0.capacity() < full {
            let small = mem::replace(self, Self::with_room(full));
            self.0.extend_from_slice(&small.0);
        }
        self.0.extend_from_slice(bytes);
    }
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if self.0.capacity() >= UNIT {
            let mut spare = SPARE.lock();
            self.0.clear();
            spare.push(mem::take(&mut self.0));
            while spare.iter().map(Vec::capacity).sum::<usize>() > MOST_SPARE_BYTES {
                spare.remove(0);
            }
        }
    }
}
