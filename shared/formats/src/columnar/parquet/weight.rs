//! How much text decoded rows stand for. The metadata does not say, since a dictionary holds each value only once.

use std::ops::Range;

use arrow_array::{Array, RecordBatch, cast::AsArray};
use arrow_schema::DataType;

use crate::columnar::Piece;

/// The records, halved until each piece weighs no more than `most`, or is one row.
pub(super) fn divided(records: RecordBatch, most: usize) -> Vec<Piece> {
    let rows = records.num_rows();
    let weight = records.columns().iter().map(|column| weight(column, 0..rows)).sum();
    if weight <= most || rows < 2 {
        return vec![Piece { records, weight }];
    }
    let halves = [records.slice(0, rows / 2), records.slice(rows / 2, rows - rows / 2)];
    halves.into_iter().flat_map(|half| divided(half, most)).collect()
}

fn weight(array: &dyn Array, rows: Range<usize>) -> usize {
    let lengths = |views: &[u128]| views[rows.clone()].iter().map(|view| *view as u32 as usize).sum();
    let items = |offsets: &[i32]| offsets[rows.start] as usize..offsets[rows.end] as usize;
    let values = match array.data_type() {
        DataType::Utf8View => lengths(array.as_string_view().views()),
        DataType::BinaryView => lengths(array.as_binary_view().views()),
        DataType::FixedSizeBinary(length) => *length as usize * rows.len(),
        DataType::Struct(_) => array.as_struct().columns().iter().map(|member| weight(member, rows.clone())).sum(),
        DataType::List(_) => weight(array.as_list::<i32>().values(), items(array.as_list().value_offsets())),
        DataType::Map(..) => weight(array.as_map().entries(), items(array.as_map().value_offsets())),
        _ => 8 * rows.len(),
    };
    values + rows.len()
}
