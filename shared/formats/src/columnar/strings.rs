//! A run of a column's strings, copied into a batch's text without a look at each.

use std::ops::Range;

use arrow_array::{Array, StringArray, StringViewArray, cast::AsArray};

use crate::{Cell, Text};

/// Returns whether it has filled the `cells`. It does not if the values are no strings, or hold a NUL.
pub(super) fn push<'c>(
    array: &dyn Array,
    rows: Range<usize>,
    text: &mut Text,
    cells: impl Iterator<Item = &'c mut Cell>,
) -> bool {
    let start = text.0.len();
    let nulls = array.nulls();
    let cells =
        rows.clone().zip(cells).map(|(row, cell)| nulls.is_none_or(|nulls| nulls.is_valid(row)).then_some(cell));
    match (array.as_string_opt(), array.as_string_view_opt()) {
        (Some(values), _) => push_joined(values, rows, text, cells),
        (_, Some(values)) => push_views(values, rows, text, cells),
        _ => return false,
    }
    let is_sound = text.0.len() - start < 1 << 29 && memchr::memchr(0, &text.0[start..]).is_none();
    if !is_sound {
        text.0.truncate(start);
    }
    is_sound
}

fn push_joined<'c>(
    values: &StringArray,
    rows: Range<usize>,
    text: &mut Text,
    cells: impl Iterator<Item = Option<&'c mut Cell>>,
) {
    let offsets = &values.value_offsets()[rows.start..=rows.end];
    let first = offsets[0] as usize;
    let start = text.push(&values.value_data()[first..offsets[rows.len()] as usize]).start();
    for (ends, cell) in offsets.windows(2).zip(cells) {
        let Some(cell) = cell else { continue };
        *cell = Cell::new(start + ends[0] as usize - first..start + ends[1] as usize - first);
    }
}

/// A view is a value's length, and then the value if it is short, or else its first bytes, buffer and offset.
fn push_views<'c>(
    values: &StringViewArray,
    rows: Range<usize>,
    text: &mut Text,
    cells: impl Iterator<Item = Option<&'c mut Cell>>,
) {
    for (view, cell) in values.views()[rows].iter().zip(cells) {
        let Some(cell) = cell else { continue };
        let length = *view as u32 as usize;
        let stored = || &values.data_buffers()[(view >> 64) as u32 as usize][(view >> 96) as usize..];
        *cell = match length {
            ..=12 => text.push_window(&(view >> 32).to_le_bytes(), length),
            ..=32 if let Some(window) = stored().first_chunk::<32>() => text.push_window(window, length),
            _ => text.push(&stored()[..length]),
        };
        text.0.truncate(cell.end());
    }
}
