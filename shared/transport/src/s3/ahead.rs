//! Reads a range of an object over several connections, since S3 gives each only a fraction of what a thread can clean.

use std::{
    collections::VecDeque,
    io::{self, Read},
    ops::Range,
};

use bytes::{Buf, Bytes};
use tokio::task::JoinHandle;

use super::download::Download;
use crate::{Location, runtime};

const PIECE: u64 = 4 << 20;
const MOST_PIECES: usize = 8;

pub struct Ahead {
    location: Location,
    version: Option<String>,
    unasked: Range<u64>,
    coming: VecDeque<Piece>,
    unread: Bytes,
}

struct Piece {
    start: u64,
    bytes: JoinHandle<io::Result<Bytes>>,
}

impl Drop for Piece {
    fn drop(&mut self) {
        self.bytes.abort();
    }
}

impl Ahead {
    pub fn new(location: &Location, version: Option<&str>, range: Range<u64>) -> Self {
        let (location, version) = (location.clone(), version.map(String::from));
        let mut ahead = Self { location, version, unasked: range, coming: VecDeque::new(), unread: Bytes::new() };
        ahead.ask();
        ahead
    }

    fn ask(&mut self) {
        while self.coming.len() < MOST_PIECES && !self.unasked.is_empty() {
            let start = self.unasked.start;
            self.unasked.start = self.unasked.end.min(start + PIECE);
            let download = Download::new(&self.location, self.version.as_deref(), start..self.unasked.start);
            self.coming.push_back(Piece { start, bytes: runtime().spawn(download.all()) });
        }
    }
}

impl Read for Ahead {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unread.is_empty() {
            // Its buffer is then spare, for the next piece.
            self.unread = Bytes::new();
            self.ask();
            let Some(mut piece) = self.coming.pop_front() else { return Ok(0) };
            let bytes = runtime().block_on(&mut piece.bytes).unwrap_or_else(|error| Err(error.into()));
            // A reader that tries again must not find a gap.
            self.unread = bytes.inspect_err(|_| (self.unasked.start, self.coming) = (piece.start, VecDeque::new()))?;
        }
        let length = self.unread.len().min(buffer.len());
        self.unread.copy_to_slice(&mut buffer[..length]);
        Ok(length)
    }
}
