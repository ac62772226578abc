//! The body of a text whose records are lines, or start on them.

use std::{
    ops::Range,
    sync::{Arc, OnceLock},
};

use trommel_rules::{LongRows, ReadSettings, ShortRows};

use crate::{
    Batch, Error, Position,
    decode::Decoded,
    delimited::{Dialect, Path, Scanner, Tail},
    nested::{self, View},
    screen::Screen,
};

/// Never ends between a CR and its LF.
pub(crate) struct TextBlock {
    pub bytes: Vec<u8>,
    pub tail: Option<Arc<Tail>>,
    pub is_last: bool,
}

#[derive(Clone)]
pub(crate) struct Lined {
    pub content: Decoded,
    pub read: ReadSettings,
    pub body: Position,
    pub dialect: Dialect,
    /// For JSON Lines, whose dialect only says where lines end.
    pub view: Option<Arc<View>>,
    pub screen: Screen,
    pub width: usize,
    /// Blank headings at the end need no cell.
    pub least_width: usize,
    /// Whether rows of other widths are wanted too.
    pub is_lenient: bool,
    /// Whether records are wanted as soon as they arrive. Nothing is held back then, so there are no closing rows.
    pub is_live: bool,
    pub path: Path,
    /// Once a chunk has needed it.
    pub tail: OnceLock<Arc<Tail>>,
}

impl Lined {
    pub fn new(content: Decoded, read: &ReadSettings, body: Position, dialect: Dialect, width: usize) -> Self {
        Self {
            content,
            read: read.clone(),
            body,
            dialect,
            view: None,
            screen: Screen::new(&[]),
            width,
            least_width: width,
            is_lenient: read.short_rows == Some(ShortRows::Pad) || read.long_rows == Some(LongRows::Cut),
            is_live: false,
            path: Path::chosen(),
            tail: OnceLock::new(),
        }
    }

    pub fn widths(&self) -> Range<usize> {
        self.least_width..self.width + 1
    }

    pub fn scan(
        &self,
        block: &mut TextBlock,
        start: Position,
        stop: u64,
        each: &mut dyn FnMut(&mut Batch),
    ) -> Result<Position, Error> {
        match &self.view {
            Some(view) => nested::scan_lines(self, view, block, start, stop, each),
            None => Scanner::new(self, start).scan(block, stop, each),
        }
    }
}
