//! Cuts a body into blocks, at likely record starts, so that threads can read them apart.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{
    Content, Error, Layout,
    content::{Reader, fill},
    delimited::{Tail, guess_start},
    lines,
};

/// A place in a dataset's text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Position {
    pub offset: u64,
    pub line: u64,
}

/// Where to begin. The line is that of the first record, or else whatever the caller will count from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Start {
    /// A record starts here.
    At(Position),
    /// At the likeliest record start from here on.
    Near(Position),
}

/// Never ends between a CR and its LF.
pub struct Block {
    pub(crate) bytes: Vec<u8>,
    pub(crate) tail: Option<Arc<Tail>>,
    pub start: Position,
    pub(crate) is_last: bool,
}

impl Block {
    pub fn end(&self) -> u64 {
        self.start.offset + self.bytes.len() as u64
    }

    /// The part from `start` on.
    pub fn rest(mut self, start: Position) -> Self {
        self.bytes.drain(..(start.offset - self.start.offset) as usize);
        Self { start, ..self }
    }

    pub fn extend(&mut self, next: &Self) {
        self.bytes.extend_from_slice(&next.bytes);
        (self.tail, self.is_last) = (next.tail.clone(), next.is_last);
    }
}

pub struct Blocks<'a> {
    layout: &'a Layout,
    reader: Reader,
    /// Read but not yet handed out. It always holds what would be the tail, should the text end here.
    pending: Vec<u8>,
    next: Position,
    tail: Option<Arc<Tail>>,
    has_ended: bool,
}

impl<'a> Blocks<'a> {
    /// Room after a block's bytes for the cells that get rewritten.
    const SLACK: usize = 64 << 10;

    pub fn new(layout: &'a Layout, start: Start) -> Result<Self, Error> {
        let (Start::At(mut next) | Start::Near(mut next)) = start;
        if next.offset > layout.body.offset && layout.tail.get().is_none() {
            _ = layout.tail.set(Arc::new(read_tail(layout)?));
        }
        let tail = layout.tail.get().cloned();
        // The byte before shows whether a line starts exactly here.
        next.offset -= u64::from(matches!(start, Start::Near(_)));
        let reader = layout.content.open(next.offset)?;
        let mut blocks = Self { layout, reader, pending: Vec::new(), next, tail, has_ended: false };
        if let Start::Near(near) = start {
            blocks.cut(1, false)?;
            blocks.next.line = near.line;
        }
        Ok(blocks)
    }

    /// Where the next block starts.
    pub fn position(&self) -> Position {
        self.next
    }

    pub fn is_done(&self) -> bool {
        self.has_ended && self.pending.is_empty()
    }

    /// The next block, of about `size` bytes.
    pub fn read(&mut self, size: usize) -> Result<Block, Error> {
        self.cut(size.max(1), true)
    }

    fn cut(&mut self, size: usize, may_take_rest: bool) -> Result<Block, Error> {
        let layout = self.layout;
        let mut lookahead = Tail::WINDOW + 4096;
        let left = layout.extent().map_or(usize::MAX, |extent| extent.end.saturating_sub(self.next.offset) as usize);
        let mut bytes = Vec::with_capacity((size + lookahead).min(left) + Self::SLACK.min(left));
        bytes.append(&mut self.pending);
        let cut = loop {
            if !self.has_ended && fill(&mut self.reader, &mut bytes, size + lookahead)? {
                self.has_ended = true;
                strip_end_of_file_mark(&mut bytes);
                self.tail.get_or_insert_with(|| Arc::new(Tail::read(layout, &bytes, self.next.offset)));
            }
            if self.has_ended && (bytes.len() <= size || may_take_rest && size > lookahead) {
                break bytes.len();
            }
            let guess = guess_start(&layout.dialect, &layout.widths(), &bytes, size - 1);
            if self.has_ended {
                break guess.unwrap_or(bytes.len());
            }
            let kept_from = Tail::start(&bytes, layout.read.skip_last.unwrap_or(0));
            match guess {
                Some(guess) if guess <= kept_from => break guess,
                // The scanner will refuse this line.
                None if lookahead > layout.dialect.record_limit + 2 * Tail::WINDOW => break bytes.len() - Tail::WINDOW,
                _ => lookahead *= 2,
            }
        };
        self.pending.extend_from_slice(&bytes[cut..]);
        bytes.truncate(cut);
        let next = Position { offset: self.next.offset + cut as u64, line: self.next.line + lines::count(&bytes) };
        let start = std::mem::replace(&mut self.next, next);
        Ok(Block { bytes, tail: self.tail.clone(), start, is_last: self.is_done() })
    }
}

/// Finds the tail without reading the body.
fn read_tail(layout: &Layout) -> Result<Tail, Error> {
    let extent = layout.extent().ok_or_else(|| Error::unreadable("a stream can only be read from its start"))?;
    let mut length = 2 * Tail::WINDOW as u64;
    loop {
        let offset = extent.end.saturating_sub(length).max(extent.start);
        let mut bytes = Vec::new();
        fill(&mut layout.content.open(offset)?, &mut bytes, length as usize)?;
        strip_end_of_file_mark(&mut bytes);
        if offset == extent.start || Tail::start(&bytes, layout.read.skip_last.unwrap_or(0)) > 0 {
            return Ok(Tail::read(layout, &bytes, offset));
        }
        length *= 2;
    }
}

/// DOS programs close a file with Ctrl-Z, and some put a line end after it.
pub(crate) fn strip_end_of_file_mark(bytes: &mut Vec<u8>) {
    if let Some(mark) = [&b"\x1A"[..], b"\x1A\n", b"\x1A\r\n"].iter().find(|mark| bytes.ends_with(mark)) {
        bytes.truncate(bytes.len() - mark.len());
    }
}
