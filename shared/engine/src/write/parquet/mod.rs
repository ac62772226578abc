//! Parquet. Each segment is one row group, so row groups are encoded on all threads and joined as they are.
//!
//! The `parquet` crate writes the page headers and the footer. The pages' values are packed here, because its column
//! writers alone take longer than the whole load should.

mod bits;
mod chunk;
mod dictionary;
mod footer;
mod native;
mod strings;

use serde::{Deserialize, Serialize};
use trommel_formats::{Cell, Text};
use trommel_rules::ColumnType;

pub(super) use self::footer::footer;
use self::{
    chunk::{Chunk, Encoding, Pages},
    strings::Strings,
};
use super::{Field, Segment};
use crate::Grid;

pub(super) const MAGIC: &[u8] = b"PAR1";
/// The most digits that 64 bits hold.
const INT64_DIGITS: u8 = 18;

/// What the footer says of one segment.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RowGroup {
    rows: u64,
    chunks: Vec<Chunk>,
}

pub(super) struct Columns {
    rows: usize,
    /// The length of the input that the rows will come from.
    pub expected_bytes: usize,
    columns: Vec<Column>,
}

struct Column {
    values: Values,
    null_rows: Vec<u32>,
}

/// The values that are not null.
enum Values {
    Strings(Strings),
    Bools(Vec<bool>),
    Ints(Vec<i64>, IntKind),
    Floats(Vec<f64>),
    WideDecimals(Vec<i128>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum IntKind {
    Whole,
    /// A decimal of this scale.
    Unscaled(u8),
    Days,
    Microseconds,
}

impl Columns {
    pub fn new(fields: &[Field], expected_bytes: usize) -> Self {
        let values = |field: &Field| match field.kind {
            ColumnType::String | ColumnType::Enum => Values::Strings(Strings::new()),
            ColumnType::Bool => Values::Bools(Vec::new()),
            ColumnType::Int => Values::Ints(Vec::new(), IntKind::Whole),
            ColumnType::Decimal if field.precision <= INT64_DIGITS => {
                Values::Ints(Vec::new(), IntKind::Unscaled(field.scale))
            }
            ColumnType::Decimal => Values::WideDecimals(Vec::new()),
            ColumnType::Float => Values::Floats(Vec::new()),
            ColumnType::Date => Values::Ints(Vec::new(), IntKind::Days),
            ColumnType::Datetime | ColumnType::Timestamp => Values::Ints(Vec::new(), IntKind::Microseconds),
        };
        let columns = fields.iter().map(|field| Column { values: values(field), null_rows: Vec::new() }).collect();
        Self { rows: 0, expected_bytes, columns }
    }

    pub fn push(&mut self, text: &mut Text, grid: &mut Grid) {
        // The first batch shows how many like it are coming.
        let batches = match self.rows {
            0 => self.expected_bytes / grid.cells.iter().map(|cell| cell.len() + 1).sum::<usize>().max(4096),
            _ => 0,
        };
        for (position, column) in self.columns.iter_mut().enumerate() {
            let mut cells =
                Filled { cells: grid.column(position), row: self.rows as u32, null_rows: &mut column.null_rows };
            match &mut column.values {
                Values::Strings(strings) => strings.push(text, cells, batches),
                Values::Bools(values) => cells.convert(values, batches, |cell| cell.len() == "true".len()),
                Values::Ints(values, IntKind::Whole) => cells.convert(values, batches, |cell| native::int(text, cell)),
                Values::Ints(values, IntKind::Unscaled(scale)) => {
                    cells.convert(values, batches, |cell| native::short_unscaled(text, cell, usize::from(*scale)))
                }
                Values::Ints(values, IntKind::Days) => cells.convert(values, batches, |cell| native::days(text, cell)),
                Values::Ints(values, IntKind::Microseconds) => {
                    cells.convert(values, batches, |cell| native::microseconds(text, cell))
                }
                Values::Floats(values) => cells.convert(values, batches, |cell| native::float(text, cell)),
                Values::WideDecimals(values) => cells.convert(values, batches, |cell| native::unscaled(text, cell)),
            }
        }
        self.rows += grid.rows();
    }

    pub fn append(&mut self, later: Self) {
        for (column, later) in self.columns.iter_mut().zip(later.columns) {
            column.null_rows.extend(later.null_rows.iter().map(|row| row + self.rows as u32));
            match (&mut column.values, later.values) {
                (Values::Strings(values), Values::Strings(more)) => values.append(&more),
                (Values::Bools(values), Values::Bools(more)) => values.extend(more),
                (Values::Ints(values, _), Values::Ints(more, _)) => values.extend(more),
                (Values::Floats(values), Values::Floats(more)) => values.extend(more),
                (Values::WideDecimals(values), Values::WideDecimals(more)) => values.extend(more),
                _ => unreachable!("rows of one table have the same types"),
            }
        }
        self.rows += later.rows;
    }

    pub fn written(&self) -> usize {
        let size = |column: &Column| match &column.values {
            Values::Strings(strings) => strings.size(),
            _ => 8 * self.rows,
        };
        self.columns.iter().map(size).sum()
    }

    pub fn encode(self) -> Segment {
        if self.rows == 0 {
            return Segment::default();
        }
        let mut bytes = Vec::with_capacity(self.written() + 1024);
        let chunks = self
            .columns
            .into_iter()
            .map(|column| column.values.pages().write(self.rows, &column.null_rows, &mut bytes));
        let chunks = chunks.collect();
        Segment { bytes, group: Some(RowGroup { rows: self.rows as u64, chunks }) }
    }
}

impl Values {
    fn pages(self) -> Pages {
        let (mut data, mut dictionary) = (Vec::new(), None);
        let (encoding, bounds) = match self {
            Self::Strings(strings) => return strings.pages(),
            Self::Bools(values) => {
                bits::pack(values.iter().map(|value| u64::from(*value)), 1, &mut data);
                (Encoding::Plain, bounds(&values).map(|bounds| bounds.map(|value| vec![u8::from(value)])))
            }
            Self::Ints(values, kind) => {
                bits::delta_pack(&values, &mut data);
                let length = if kind == IntKind::Days { 4 } else { 8 };
                (
                    Encoding::Delta,
                    bounds(&values).map(|bounds| bounds.map(|value| value.to_le_bytes()[..length].to_vec())),
                )
            }
            Self::Floats(values) => {
                dictionary = dictionary::encode(values.iter().map(|value| value.to_bits()), &mut data)
                    .map(|distinct| (distinct.iter().flat_map(|bits| bits.to_le_bytes()).collect(), distinct.len()));
                if dictionary.is_none() {
                    data.extend(values.iter().flat_map(|value| value.to_le_bytes()));
                }
                // The format wants a zero bound to cover both zeros.
                let widened = bounds(&values).map(|[min, max]| [if min == 0.0 { -0.0 } else { min }, max + 0.0]);
                (
                    if dictionary.is_some() { Encoding::Dictionary } else { Encoding::Plain },
                    widened.map(|bounds| bounds.map(|value| value.to_le_bytes().to_vec())),
                )
            }
            Self::WideDecimals(values) => {
                data.extend(values.iter().flat_map(|value| value.to_be_bytes()));
                (Encoding::Plain, bounds(&values).map(|bounds| bounds.map(|value| value.to_be_bytes().to_vec())))
            }
        };
        Pages { dictionary, data, encoding, bounds, bounds_are_exact: true }
    }
}

fn bounds<T: Copy + PartialOrd>(values: &[T]) -> Option<[T; 2]> {
    let widen =
        |[min, max]: [T; 2], &value: &T| [if value < min { value } else { min }, if value > max { value } else { max }];
    Some(values.iter().fold([*values.first()?; 2], widen))
}

/// A column's cells that are not null. It notes the rows of the others.
struct Filled<'a, I> {
    cells: I,
    row: u32,
    null_rows: &'a mut Vec<u32>,
}

impl<I: ExactSizeIterator<Item = Cell>> Filled<'_, I> {
    #[inline(always)]
    fn for_each(&mut self, mut each: impl FnMut(Cell)) {
        for (cell, row) in self.cells.by_ref().zip(self.row..) {
            if cell.is_empty() { self.null_rows.push(row) } else { each(cell) }
        }
    }

    #[inline(never)]
    fn convert<T: Copy + Default>(&mut self, values: &mut Vec<T>, batches: usize, convert: impl Fn(Cell) -> T) {
        let (start, mut count) = (values.len(), 0);
        values.reserve(self.cells.len() * (batches + batches / 8 + 1));
        values.resize(start + self.cells.len(), T::default());
        let room = &mut values[start..];
        self.for_each(|cell| {
            room[count] = convert(cell);
            count += 1;
        });
        values.truncate(start + count);
    }
}
