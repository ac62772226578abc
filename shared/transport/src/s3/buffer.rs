//! The bytes of one part. Large buffers are used again: one that is filled on one thread and freed on another lingers in
//! the allocator, and a busy worker would hold several times what it needs.

use std::mem;

use parking_lot::Mutex;

const SMALL: usize = 1 << 20;
const LARGEST_SPARE: usize = 16 << 20;
const MOST_SPARE: usize = 16;

static SPARE: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());

#[derive(Default)]
pub struct Buffer(Vec<u8>);

impl Buffer {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn truncate(&mut self, length: usize) {
        self.0.truncate(length);
    }

    /// `full` is the length that it will come to at most.
    pub fn append(&mut self, bytes: &[u8], full: usize) {
        if self.len() + bytes.len() > SMALL && self.0.capacity() < full {
            let mut large = spare(full);
            large.clear();
            large.reserve_exact(full);
            large.append(&mut self.0);
            self.0 = large;
        }
        self.0.extend_from_slice(bytes);
    }
}

/// The spare buffer whose size is nearest.
fn spare(size: usize) -> Vec<u8> {
    let mut spare = SPARE.lock();
    let nearest = (0..spare.len()).min_by_key(|index| spare[*index].capacity().abs_diff(size));
    nearest.map(|index| spare.swap_remove(index)).unwrap_or_default()
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let mut spare = SPARE.lock();
        if (SMALL..=LARGEST_SPARE).contains(&self.0.capacity()) && spare.len() < MOST_SPARE {
            spare.push(mem::take(&mut self.0));
        }
    }
}
