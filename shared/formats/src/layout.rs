//! Everything needed to read a dataset's body, from its start or from anywhere within.

use std::{
    ops::Range,
    sync::{Arc, OnceLock},
};

use trommel_report::Reason;
use trommel_rules::{LongRows, ReadSettings, ShortRows};

use crate::{
    Batch, Block, Content, Error, Position,
    decode::Decoded,
    delimited::{Dialect, Path, Scanner, Tail},
    screen::Screen,
};

#[derive(Clone)]
pub struct Layout {
    pub(crate) content: Decoded,
    pub(crate) dialect: Dialect,
    pub(crate) screen: Screen,
    /// Blank headings at the end need no cell.
    pub(crate) least_width: usize,
    /// Once a chunk has needed it.
    pub(crate) tail: OnceLock<Arc<Tail>>,
    pub read: ReadSettings,
    pub width: usize,
    pub body: Position,
    pub preamble: Preamble,
    /// Set by those who want the cells of a record of any width.
    pub keeps_any_width: bool,
    pub path: Path,
}

/// What stands before the body. Whatever is not rejected is skipped.
#[derive(Clone, Debug, Default)]
pub struct Preamble {
    pub records: u64,
    /// The line and text of each filled row above the header.
    pub titles: Vec<(u64, String)>,
    pub rejects: Vec<(u64, Reason, String)>,
}

impl Layout {
    pub(crate) fn widths(&self) -> Range<usize> {
        self.least_width..self.width + 1
    }

    pub(crate) fn is_lenient(&self) -> bool {
        self.keeps_any_width
            || self.read.short_rows == Some(ShortRows::Pad)
            || self.read.long_rows == Some(LongRows::Cut)
    }

    /// The offsets of the body, if it can be cut into chunks.
    pub fn extent(&self) -> Option<Range<u64>> {
        self.content.size().map(|size| self.body.offset..size)
    }

    /// Reads the block's records that start before `stop`, taking it that one starts where the block does.
    ///
    /// Returns where the first unread record starts: before `stop` if the block holds only part of it.
    pub fn scan(&self, block: &mut Block, stop: u64, each: &mut dyn FnMut(&mut Batch)) -> Result<Position, Error> {
        Scanner::new(self).scan(block, stop, each)
    }
}
