//! The writers. A table's file is an opening, segments of rows, and a closing, so segments made anywhere can be joined
//! without being read.

mod csv;
mod jsonl;
mod parquet;

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use trommel_formats::Text;
use trommel_rules::{Column, ColumnType};

pub(crate) use self::jsonl::push_json_string;
pub use self::{csv::Csv, parquet::RowGroup};
use crate::{BLOCK_SIZE, Grid};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OutputFormat {
    #[default]
    Csv,
    Parquet,
    Jsonl,
}

impl OutputFormat {
    /// The finest step of time that it keeps, in nanoseconds.
    pub(crate) fn resolution(self) -> u32 {
        if self == Self::Parquet { 1000 } else { 1 }
    }

    /// How much input makes a good segment. Text should stay in cache; a row group should be worth its overhead.
    pub fn block_size(self) -> usize {
        if self == Self::Parquet { 6 << 20 } else { BLOCK_SIZE }
    }
}

impl fmt::Display for OutputFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl FromStr for OutputFormat {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        [Self::Csv, Self::Parquet, Self::Jsonl]
            .into_iter()
            .find(|format| format.to_string() == name)
            .ok_or("expected csv, parquet or jsonl")
    }
}

#[derive(Clone, Debug)]
pub struct Field {
    name: String,
    kind: ColumnType,
    precision: u8,
    scale: u8,
}

impl Field {
    pub fn new(name: &str, kind: ColumnType) -> Self {
        Self { name: name.to_owned(), kind, precision: Column::MAX_PRECISION, scale: 0 }
    }

    pub fn of(column: &Column) -> Self {
        let precision = column.precision.unwrap_or(Column::MAX_PRECISION);
        Self { precision, scale: column.scale.unwrap_or(0), ..Self::new(&column.name, column.kind) }
    }

    /// Whether its canonical text may hold any character.
    fn is_text(&self) -> bool {
        matches!(self.kind, ColumnType::String | ColumnType::Enum)
    }
}

#[derive(Clone, Debug)]
pub struct Schema {
    fields: Vec<Field>,
    writer: Writer,
}

#[derive(Clone, Debug)]
enum Writer {
    Csv(Csv),
    Jsonl(jsonl::Jsonl),
    Parquet,
}

impl Schema {
    pub fn new(format: OutputFormat, fields: Vec<Field>) -> Self {
        let writer = match format {
            OutputFormat::Csv => Writer::Csv(Csv::new(b',', fields.iter().map(Field::is_text))),
            OutputFormat::Jsonl => Writer::Jsonl(jsonl::Jsonl::new(&fields)),
            OutputFormat::Parquet => Writer::Parquet,
        };
        Self { fields, writer }
    }

    /// How much input makes a good segment of this table: a wide one needs more to fill each column of a row group.
    pub fn block_size(&self) -> usize {
        match self.writer {
            Writer::Parquet => (self.fields.len() * (12 << 10)).clamp(OutputFormat::Parquet.block_size(), 24 << 20),
            Writer::Csv(_) | Writer::Jsonl(_) => OutputFormat::Csv.block_size(),
        }
    }

    pub fn opening(&self) -> Vec<u8> {
        match &self.writer {
            Writer::Csv(csv) => csv.record(self.fields.iter().map(|field| field.name.as_str())),
            Writer::Jsonl(_) => Vec::new(),
            Writer::Parquet => parquet::MAGIC.to_vec(),
        }
    }

    /// What follows the segments that had these row groups.
    pub fn closing<'a>(&self, groups: impl Iterator<Item = &'a RowGroup>) -> std::io::Result<Vec<u8>> {
        match self.writer {
            Writer::Parquet => Ok(parquet::footer(&self.fields, groups)?),
            Writer::Csv(_) | Writer::Jsonl(_) => Ok(Vec::new()),
        }
    }

    /// An empty buffer for the rows of about `bytes` of input.
    pub fn rows(&self, bytes: usize) -> Rows {
        Rows(match &self.writer {
            Writer::Csv(csv) => Buffer::Csv(csv.clone(), Vec::with_capacity(bytes + bytes / 4)),
            Writer::Jsonl(jsonl) => Buffer::Jsonl(jsonl.clone(), Vec::with_capacity(3 * bytes)),
            Writer::Parquet => Buffer::Parquet(parquet::Columns::new(&self.fields, bytes)),
        })
    }
}

/// Rows on their way to becoming a segment.
pub struct Rows(Buffer);

enum Buffer {
    Csv(Csv, Vec<u8>),
    Jsonl(jsonl::Jsonl, Vec<u8>),
    Parquet(parquet::Columns),
    Discarded,
}

#[derive(Default)]
pub struct Segment {
    pub bytes: Vec<u8>,
    pub group: Option<RowGroup>,
}

impl Rows {
    pub fn discarded() -> Self {
        Self(Buffer::Discarded)
    }

    /// Adds rows of canonical cells. The grid is used up.
    pub fn push(&mut self, text: &mut Text, grid: &mut Grid) {
        match &mut self.0 {
            Buffer::Csv(csv, bytes) => csv.write(text, grid, bytes),
            Buffer::Jsonl(jsonl, bytes) => jsonl.write(text, grid, bytes),
            Buffer::Parquet(columns) => columns.push(text, grid),
            Buffer::Discarded => {}
        }
    }

    /// Adds later rows of the same table.
    pub fn append(&mut self, later: Self) {
        match (&mut self.0, later.0) {
            (Buffer::Csv(_, bytes) | Buffer::Jsonl(_, bytes), Buffer::Csv(_, more) | Buffer::Jsonl(_, more)) => {
                bytes.extend_from_slice(&more)
            }
            (Buffer::Parquet(columns), Buffer::Parquet(more)) => columns.append(more),
            (Buffer::Discarded, later) => self.0 = later,
            _ => {}
        }
    }

    /// Roughly the length of the segment so far, before any compression.
    pub fn written(&self) -> usize {
        match &self.0 {
            Buffer::Csv(_, bytes) | Buffer::Jsonl(_, bytes) => bytes.len(),
            Buffer::Parquet(columns) => columns.written(),
            Buffer::Discarded => 0,
        }
    }

    /// Roughly the memory that it takes, with the room set aside for rows that never came.
    pub fn size(&self) -> usize {
        match &self.0 {
            Buffer::Csv(_, bytes) | Buffer::Jsonl(_, bytes) => bytes.capacity(),
            Buffer::Parquet(columns) => columns.written().max(columns.expected_bytes),
            Buffer::Discarded => 0,
        }
    }

    pub fn seal(self) -> Segment {
        match self.0 {
            Buffer::Csv(_, bytes) | Buffer::Jsonl(_, bytes) => Segment { bytes, group: None },
            Buffer::Parquet(columns) => columns.encode(),
            Buffer::Discarded => Segment::default(),
        }
    }
}

/// Copies a cell into `out` at `at`, and perhaps some bytes after it. `out` must have `COPY_SLACK` to spare.
#[inline(always)]
fn copy_cell(text: &[u8], cell: trommel_formats::Cell, out: &mut [u8], at: usize) -> usize {
    let (start, length) = (cell.start(), cell.len());
    match text.get(start..start + COPY_SLACK) {
        Some(window) if length <= COPY_SLACK => out[at..at + COPY_SLACK].copy_from_slice(window),
        _ => copy_exactly(&text[start..start + length], &mut out[at..at + length]),
    }
    at + length
}

/// Kept apart, or the compiler joins the two copies into one call of `memcpy`.
#[inline(never)]
fn copy_exactly(from: &[u8], to: &mut [u8]) {
    to.copy_from_slice(from);
}

const COPY_SLACK: usize = 32;

/// Lets `fill` write up to `most` bytes at the end of `out`, and keeps as many as it says.
#[inline(always)]
fn append_with(out: &mut Vec<u8>, most: usize, fill: impl FnOnce(&mut [u8]) -> usize) {
    let start = out.len();
    out.resize(start + most + COPY_SLACK, 0);
    let length = fill(&mut out[start..]);
    out.truncate(start + length);
}

/// Whether `find` gives a bit for any byte of the cell.
#[inline(always)]
fn any_byte(text: &Text, cell: trommel_formats::Cell, find: impl Fn(wide::u8x16) -> wide::u8x16) -> bool {
    let found = |at: usize| {
        let window = text.window::<32>(at);
        let half = |half: usize| find(wide::u8x16::from_array(window.as_chunks().0[half])).to_bitmask();
        u64::from(half(0) | half(1) << 16)
    };
    let (mut at, end) = (cell.start(), cell.end());
    while end - at > 32 {
        if found(at) != 0 {
            return true;
        }
        at += 32;
    }
    found(at) & ((1 << (end - at)) - 1) != 0
}
