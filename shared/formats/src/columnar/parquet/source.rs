//! A Parquet file's bytes, for the library. It asks for each page and each page header apart, and in S3 that would be a
//! request for each. So a row group is fetched in long stretches, of which each column has one at hand.

use std::{
    io::{self, Read},
    ops::Range,
    sync::Arc,
};

use bytes::{Buf, Bytes};
use parking_lot::Mutex;
use parquet::{
    errors::ParquetError,
    file::{
        metadata::ColumnChunkMetaData,
        reader::{ChunkReader, Length},
    },
};

use crate::Content;

/// What the columns of a row group have at hand between them, unless they are very many.
const AT_HAND: u64 = 16 << 20;
const LEAST_STEP: u64 = 128 << 10;
/// Some writers put metadata between columns.
const SMALL_GAP: u64 = 4 << 10;

#[derive(Clone)]
pub(super) struct Source {
    content: Arc<dyn Content>,
    /// In the file's order.
    lanes: Arc<[Lane]>,
}

/// A column's chunk, or adjoining chunks that are short enough to fetch as one.
struct Lane {
    range: Range<u64>,
    step: u64,
    /// With its offset.
    at_hand: Mutex<(u64, Bytes)>,
}

impl Lane {
    fn is_one_step(&self) -> bool {
        self.range.end - self.range.start <= self.step
    }
}

impl Source {
    pub fn new<'a>(content: Arc<dyn Content>, chunks: impl Iterator<Item = &'a ColumnChunkMetaData>) -> Self {
        let size = content.size().unwrap_or(0);
        let range = |chunk: &ColumnChunkMetaData| {
            let start = u64::try_from(chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset())).ok()?;
            Some(start..size.min(start + u64::try_from(chunk.compressed_size()).ok()?))
        };
        let mut ranges: Vec<_> = chunks.filter_map(range).filter(|range| !range.is_empty()).collect();
        ranges.sort_by_key(|range| range.start);
        let steps = ranges.iter().map(|range| range.end - range.start).sum::<u64>().div_ceil(AT_HAND);

        let mut lanes: Vec<Lane> = Vec::new();
        for range in ranges {
            let step = (range.end - range.start).div_ceil(steps).max(LEAST_STEP);
            let lane = Lane { range, step, at_hand: Mutex::default() };
            let adjoins = |last: &Lane| (last.range.end..=last.range.end + SMALL_GAP).contains(&lane.range.start);
            match lanes.last_mut() {
                Some(last) if last.is_one_step() && lane.is_one_step() && adjoins(last) => {
                    (last.range.end, last.step) = (lane.range.end, lane.range.end - last.range.start);
                }
                _ => lanes.push(lane),
            }
        }
        Self { content, lanes: lanes.into() }
    }

    /// Some of the bytes from `start` on. If they must be fetched, at least `wanted` of them, or all that there are.
    fn bytes(&self, start: u64, wanted: u64) -> io::Result<Bytes> {
        let before = &self.lanes[..self.lanes.partition_point(|lane| lane.range.start <= start)];
        let Some(lane) = before.last().filter(|lane| start < lane.range.end) else { return self.fetch(start, wanted) };
        let (offset, bytes) = &mut *lane.at_hand.lock();
        if !(*offset..*offset + bytes.len() as u64).contains(&start) {
            // The library does not take columns in the file's order.
            let from = if lane.is_one_step() { lane.range.start } else { start };
            // So as not to hold two stretches at once.
            *bytes = Bytes::new();
            (*offset, *bytes) = (from, self.fetch(from, lane.step.max(wanted).min(lane.range.end - from))?);
        }
        Ok(bytes.slice((start - *offset) as usize..))
    }

    fn fetch(&self, start: u64, length: u64) -> io::Result<Bytes> {
        let mut bytes = vec![0; length.min(self.len().saturating_sub(start)) as usize];
        self.content.open_ahead(start, bytes.len() as u64)?.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}

impl Length for Source {
    fn len(&self) -> u64 {
        self.content.size().unwrap_or(0)
    }
}

impl ChunkReader for Source {
    type T = Cursor;

    fn get_read(&self, start: u64) -> Result<Cursor, ParquetError> {
        Ok(Cursor { source: self.clone(), next: start, unread: Bytes::new() })
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        if start.saturating_add(length as u64) > self.len() {
            return Err(ParquetError::EOF("it points past its own end".into()));
        }
        // A copy, since the library keeps some pages for long, and a slice would keep the whole stretch.
        let mut bytes = vec![0; length];
        self.get_read(start)?.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}

pub(super) struct Cursor {
    source: Source,
    /// Where `unread` ends.
    next: u64,
    unread: Bytes,
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unread.is_empty() {
            self.unread = self.source.bytes(self.next, LEAST_STEP.max(buffer.len() as u64))?;
            self.next += self.unread.len() as u64;
        }
        let length = self.unread.len().min(buffer.len());
        self.unread.copy_to_slice(&mut buffer[..length]);
        Ok(length)
    }
}
