//! Cuts text into blocks, at likely record starts, so that threads can read them apart.

use std::{io::Read, sync::Arc};

use crate::{
    Content, Error, Position, Start,
    content::{Reader, fill},
    delimited::{Tail, find_start, guess_next_start, guess_start},
    lined::{Lined, TextBlock},
    lines,
};

pub(crate) struct Cutter<'a> {
    layout: &'a Lined,
    reader: Reader,
    /// Read but not yet handed out. It always holds what would be the tail, should the text end here.
    pending: Vec<u8>,
    next: Position,
    tail: Option<Arc<Tail>>,
    has_ended: bool,
    /// How far the last block ran past its size. Long records tend to follow long records.
    overrun: usize,
}

/// Which record start a cut is to be at.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sought {
    /// Nothing is known of the bytes. Evidence is looked for this far.
    First { reach: usize },
    /// The bytes are taken to start with a record.
    Next,
}

impl<'a> Cutter<'a> {
    /// Room after a block's bytes for the cells that get rewritten.
    const SLACK: usize = 64 << 10;
    const LOOKAHEAD: usize = Tail::WINDOW + 4096;

    pub fn new(layout: &'a Lined, start: Start, stop: u64) -> Result<Self, Error> {
        let (Start::At(mut next) | Start::Near(mut next)) = start;
        let (is_inside, wanted) = (next.offset > layout.body.offset, stop.saturating_sub(next.offset));
        // The byte before shows whether a line starts exactly here.
        next.offset -= u64::from(matches!(start, Start::Near(_)));
        let sure = if wanted == 0 { 0 } else { wanted.saturating_add(2 * Self::LOOKAHEAD as u64) };
        let reader = layout.content.open_ahead(next.offset, sure)?;
        if is_inside && layout.tail.get().is_none() {
            _ = layout.tail.set(Arc::new(read_tail(layout)?));
        }
        let tail = layout.tail.get().cloned();
        let mut cutter = Self { layout, reader, pending: Vec::new(), next, tail, has_ended: false, overrun: 0 };
        if let Start::Near(near) = start {
            cutter.cut(1, Sought::First { reach: wanted.try_into().unwrap_or(usize::MAX) })?;
            cutter.next.line = near.line;
        }
        Ok(cutter)
    }

    /// Where the next block starts.
    pub fn position(&self) -> Position {
        self.next
    }

    pub fn is_done(&self) -> bool {
        self.has_ended && self.pending.is_empty()
    }

    /// The next block, of about `size` bytes.
    pub fn read(&mut self, size: usize) -> Result<TextBlock, Error> {
        if self.layout.is_live { self.take_what_came(size) } else { self.cut(size.max(1), Sought::Next) }
    }

    /// Waits only for the end of a line.
    fn take_what_came(&mut self, size: usize) -> Result<TextBlock, Error> {
        let Lined { dialect, .. } = self.layout;
        let mut bytes = Vec::with_capacity(self.pending.len() + size + Self::SLACK);
        bytes.append(&mut self.pending);
        let cut = loop {
            let before = bytes.len();
            bytes.resize(before + size, 0);
            let read = self.reader.read(&mut bytes[before..])?;
            bytes.truncate(before + read);
            self.has_ended = read == 0;
            // A last CR may be half of a CRLF.
            let whole = bytes.strip_suffix(b"\r").unwrap_or(&bytes);
            let last_end = memchr::memrchr2(b'\n', b'\r', &whole[before.saturating_sub(1).min(whole.len())..])
                .map(|end| before.saturating_sub(1) + end + 1);
            match last_end {
                _ if self.has_ended => break bytes.len(),
                // A full buffer means that more is waiting, so the last records can wait for a better cut.
                Some(_) if read == size && bytes.len() <= dialect.record_limit => {
                    let near_end = whole.len().saturating_sub(4096);
                    if let Some(start) = guess_next_start(dialect, &self.layout.widths(), whole, near_end) {
                        break start;
                    }
                }
                Some(end) => break end,
                None if bytes.len() > dialect.record_limit + 2 => break bytes.len(),
                None => {}
            }
        };
        Ok(self.hand_out(bytes, cut))
    }

    fn cut(&mut self, size: usize, sought: Sought) -> Result<TextBlock, Error> {
        let layout = self.layout;
        let mut lookahead = Self::LOOKAHEAD + (self.overrun + self.overrun / 8).min(layout.dialect.record_limit);
        let left = layout.content.length().map_or(usize::MAX, |size| size.saturating_sub(self.next.offset) as usize);
        let mut bytes = Vec::with_capacity((size + lookahead).min(left) + Self::SLACK.min(left));
        bytes.append(&mut self.pending);
        let cut = loop {
            if !self.has_ended && fill(&mut self.reader, &mut bytes, (size + lookahead).min(left.saturating_add(1)))? {
                self.has_ended = true;
                strip_end_of_file_mark(&mut bytes);
                self.tail.get_or_insert_with(|| Arc::new(Tail::read(layout, &bytes, self.next.offset)));
            }
            if self.has_ended && (bytes.len() <= size || sought == Sought::Next && size > Self::LOOKAHEAD) {
                break bytes.len();
            }
            // Past the limit, a quote that is still open was a stray one.
            let is_past_limit = lookahead > layout.dialect.record_limit + 2 * Tail::WINDOW;
            let (dialect, widths) = (&layout.dialect, layout.widths());
            let guess = match sought {
                Sought::Next if !is_past_limit && !self.has_ended => {
                    guess_next_start(dialect, &widths, &bytes, size - 1)
                }
                Sought::Next => guess_start(dialect, &widths, &bytes, size - 1),
                Sought::First { reach } => {
                    let is_last_try = is_past_limit || self.has_ended || lookahead > reach;
                    find_start(dialect, &widths, &bytes)
                        .or_else(|| is_last_try.then(|| lines::end(&bytes, 0)).flatten().map(|(_, next)| next))
                }
            };
            if self.has_ended {
                break guess.unwrap_or(bytes.len());
            }
            let kept_from = Tail::start(&bytes, layout.read.closing_lines());
            match guess {
                Some(guess) if guess <= kept_from => break guess,
                // The scanner will refuse this line.
                None if is_past_limit => break bytes.len() - Tail::WINDOW,
                _ => lookahead *= 2,
            }
        };
        self.overrun = cut.saturating_sub(size);
        Ok(self.hand_out(bytes, cut))
    }

    fn hand_out(&mut self, mut bytes: Vec<u8>, cut: usize) -> TextBlock {
        self.pending.extend_from_slice(&bytes[cut..]);
        bytes.truncate(cut);
        let next = Position { offset: self.next.offset + cut as u64, line: self.next.line + lines::count(&bytes) };
        self.next = next;
        TextBlock { bytes, tail: self.tail.clone(), is_last: self.is_done() }
    }
}

/// Finds the tail without reading the body.
fn read_tail(layout: &Lined) -> Result<Tail, Error> {
    let size = layout.content.size().ok_or_else(|| Error::unreadable("a stream can only be read from its start"))?;
    let extent = layout.body.offset..size;
    let mut length = 2 * Tail::WINDOW as u64;
    loop {
        let offset = extent.end.saturating_sub(length).max(extent.start);
        let mut bytes = Vec::new();
        fill(&mut layout.content.open(offset)?, &mut bytes, length as usize)?;
        strip_end_of_file_mark(&mut bytes);
        if offset == extent.start || Tail::start(&bytes, layout.read.closing_lines()) > 0 {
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
