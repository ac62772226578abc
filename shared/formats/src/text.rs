//! Cells are spans of one buffer, so a cell that is already right is never copied before it is written.

use std::{borrow::Cow, ops::Range};

use wide::u8x16;

/// What is known of a cell beyond its bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Text,
    /// It holds no `"`, and stands between two.
    Quoted,
    /// It stands between two `"`, and any that it holds are still doubled.
    Escaped,
    /// A number that the format has typed: its point is a decimal point.
    Number,
    /// As `Number`, but whole and so long that it may have lost digits.
    Rounded,
    /// A date or time that the format has typed, in ISO 8601.
    Moment,
    /// A spreadsheet's error, or a formula with no result.
    Error,
}

/// A span of a [`Text`]: valid UTF-8, with no NULs. An empty cell is null.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cell {
    start: u32,
    length_and_kind: u32,
}

impl Cell {
    pub const NULL: Self = Self { start: 0, length_and_kind: 0 };
    const KIND_SHIFT: u32 = 29;

    #[inline]
    pub fn new(span: Range<usize>) -> Self {
        Self { start: span.start as u32, length_and_kind: (span.end - span.start) as u32 }
    }

    #[inline]
    pub fn of_kind(self, kind: Kind) -> Self {
        Self { length_and_kind: self.len() as u32 | (kind as u32) << Self::KIND_SHIFT, ..self }
    }

    #[inline]
    pub fn kind(self) -> Kind {
        match self.length_and_kind >> Self::KIND_SHIFT {
            0 => Kind::Text,
            1 => Kind::Quoted,
            2 => Kind::Escaped,
            3 => Kind::Number,
            4 => Kind::Rounded,
            5 => Kind::Moment,
            _ => Kind::Error,
        }
    }

    /// Whether the format says more of it than its text.
    #[inline]
    pub fn is_typed(self) -> bool {
        self.length_and_kind >= (Kind::Number as u32) << Self::KIND_SHIFT
    }

    #[inline]
    pub fn start(self) -> usize {
        self.start as usize
    }

    #[inline]
    pub fn end(self) -> usize {
        self.start() + self.len()
    }

    #[inline]
    pub fn len(self) -> usize {
        (self.length_and_kind & ((1 << Self::KIND_SHIFT) - 1)) as usize
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }
}

/// What `trim` strips.
pub fn is_space(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\n' | '\r' | '\u{a0}' | '\u{202f}')
}

/// Copies text without the second of each pair of quotes, and returns the length of the copy.
pub fn copy_undoubled(mut from: &[u8], quote: u8, to: &mut [u8]) -> usize {
    let mut length = 0;
    while let Some(window) = from.first_chunk::<32>() {
        to[length..][..32].copy_from_slice(window);
        let quotes =
            |half: usize| u8x16::from_array(window.as_chunks().0[half]).simd_eq(u8x16::splat(quote)).to_bitmask();
        match quotes(0) | quotes(1) << 16 {
            0 => (from, length) = (&from[32..], length + 32),
            quotes => {
                let kept = quotes.trailing_zeros() as usize + 1;
                (from, length) = (&from[kept + 1..], length + kept);
            }
        }
    }
    while let [byte, rest @ ..] = from {
        to[length] = *byte;
        (from, length) = (&rest[usize::from(*byte == quote)..], length + 1);
    }
    length
}

/// A block's bytes, followed by whatever cells had to be rewritten.
#[derive(Clone, Debug, Default)]
pub struct Text(pub Vec<u8>);

impl Text {
    /// The cell's bytes as they stand: the quotes of an [`Escaped`](Kind::Escaped) one are doubled.
    #[inline]
    pub fn bytes(&self, cell: Cell) -> &[u8] {
        &self.0[cell.start()..cell.end()]
    }

    #[inline(always)]
    pub fn str(&self, cell: Cell) -> Cow<'_, str> {
        self.short_ascii(cell).map_or_else(|| self.any_str(cell), Cow::Borrowed)
    }

    /// Most cells are such, and for them the standard check of UTF-8 costs more than parsing them does.
    #[inline(always)]
    #[allow(unsafe_code)]
    pub fn short_ascii(&self, cell: Cell) -> Option<&str> {
        let window = self.peek::<32>(cell.start()).filter(|_| cell.kind() != Kind::Escaped)?;
        let high_bits = |half: usize| u8x16::from_array(window.as_chunks().0[half]).to_bitmask();
        let ascii = &window[..(high_bits(0) | high_bits(1) << 16).trailing_zeros() as usize];
        // SAFETY: no byte of `ascii` has its high bit set, and ASCII is UTF-8.
        ascii.get(..cell.len()).map(|bytes| unsafe { str::from_utf8_unchecked(bytes) })
    }

    #[inline(never)]
    fn any_str(&self, cell: Cell) -> Cow<'_, str> {
        let bytes = self.bytes(cell);
        let text = simdutf8::basic::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed);
        if cell.kind() == Kind::Escaped && text.contains('"') { text.replace("\"\"", "\"").into() } else { text }
    }

    /// `N` bytes from `start` on, whether or not they belong to one cell: a fixed length is quick to check or copy.
    #[inline]
    pub fn peek<const N: usize>(&self, start: usize) -> Option<&[u8; N]> {
        self.0.get(start..start + N)?.first_chunk()
    }

    /// As [`peek`](Self::peek), with zeros past the end of the text.
    #[inline]
    pub fn window<const N: usize>(&self, start: usize) -> [u8; N] {
        #[cold]
        fn padded<const N: usize>(rest: &[u8]) -> [u8; N] {
            let mut window = [0; N];
            window[..rest.len()].copy_from_slice(rest);
            window
        }
        match self.peek(start) {
            Some(window) => *window,
            None => padded(&self.0[start..]),
        }
    }

    #[inline]
    pub fn push(&mut self, bytes: &[u8]) -> Cell {
        let start = self.0.len();
        self.0.extend_from_slice(bytes);
        Cell::new(start..self.0.len())
    }

    /// Adds text that may hold NULs, which are dropped.
    #[inline]
    pub(crate) fn push_value(&mut self, value: &str, kind: Kind) -> Cell {
        let has_nul = kind == Kind::Text && value.as_bytes().contains(&0);
        if has_nul { self.push(value.replace('\0', "").as_bytes()) } else { self.push(value.as_bytes()).of_kind(kind) }
    }

    /// Keeps the first `length` bytes of the window as a cell.
    #[inline]
    pub fn push_window<const N: usize>(&mut self, window: &[u8; N], length: usize) -> Cell {
        let start = self.0.len();
        self.0.extend_from_slice(window);
        Cell::new(start..start + length)
    }

    /// The same cell, with [`bytes`](Self::bytes) that are exactly its text.
    #[inline]
    pub fn unescaped(&mut self, cell: Cell) -> Cell {
        if cell.kind() == Kind::Escaped { self.push_undoubled(cell.start()..cell.end(), b'"') } else { cell }
    }

    pub(crate) fn push_undoubled(&mut self, span: Range<usize>, quote: u8) -> Cell {
        let start = self.0.len();
        self.0.resize(start + span.len(), 0);
        let (text, room) = self.0.split_at_mut(start);
        let end = start + copy_undoubled(&text[span], quote, room);
        self.0.truncate(end);
        Cell::new(start..end)
    }

    #[inline]
    pub fn trimmed(&mut self, cell: Cell) -> Cell {
        let may_be_space = |byte: &u8, wide: [u8; 2]| (*byte <= b' ') | (*byte == wide[0]) | (*byte == wide[1]);
        let bytes = self.bytes(cell);
        match (bytes.first(), bytes.last()) {
            (Some(first), Some(last)) if may_be_space(first, [0xC2, 0xE2]) | may_be_space(last, [0xA0, 0xAF]) => {
                self.trim(cell)
            }
            _ => cell,
        }
    }

    #[inline(never)]
    fn trim(&mut self, cell: Cell) -> Cell {
        let cell = self.unescaped(cell);
        let bytes = self.bytes(cell);
        let space = |rest: &[u8], has: fn(&[u8], &[u8]) -> bool| {
            [" ", "\t", "\n", "\r", "\u{a0}", "\u{202f}"]
                .iter()
                .find(|space| has(rest, space.as_bytes()))
                .map(|space| space.len())
        };
        let (mut from, mut to) = (0, bytes.len());
        while let Some(length) = space(&bytes[from..], <[u8]>::starts_with) {
            from += length;
        }
        while let Some(length) = space(&bytes[from..to], <[u8]>::ends_with) {
            to -= length;
        }
        if to - from == bytes.len() { cell } else { Cell::new(cell.start() + from..cell.start() + to) }
    }

    pub fn as_csv(&self, cells: &[Cell]) -> String {
        let quoted = |cell: &Cell| match self.str(*cell) {
            text if text.contains([',', '"', '\n', '\r']) => format!("\"{}\"", text.replace('"', "\"\"")).into(),
            text => text,
        };
        cells.iter().map(quoted).collect::<Vec<_>>().join(",")
    }

    #[inline]
    pub fn is_blank(&self, cell: Cell) -> bool {
        match self.bytes(cell).first() {
            None => true,
            Some(b' ' | b'\t' | b'\n' | b'\r' | 0xC2 | 0xE2) => self.str(cell).chars().all(is_space),
            Some(_) => false,
        }
    }
}
