//! Fixed-width lines. Widths count characters.

use std::ops::Range;

/// The fields of a line, without their padding.
///
/// Editors strip the spaces at a line's end, so the last field may be missing; a line that lacks more has too few.
/// Text past the last field is a field too many.
pub(super) fn split<'a>(
    bytes: &'a [u8],
    line: Range<usize>,
    widths: &'a [usize],
) -> impl Iterator<Item = Range<usize>> + 'a {
    let (mut at, end) = (line.start, line.end);
    let is_ascii = bytes[line].is_ascii();
    let mut has_room = true;
    widths.iter().copied().chain([usize::MAX]).enumerate().map_while(move |(field, width)| {
        let rest = &bytes[at..end];
        let mut starts = rest.iter().enumerate().filter(|(_, byte)| *byte & 0xC0 != 0x80);
        let length =
            if is_ascii { width.min(rest.len()) } else { starts.nth(width).map_or(rest.len(), |(length, _)| length) };
        let (padded, start) = (&rest[..length], at);
        at += length;
        let start = start + padded.len() - padded.trim_ascii_start().len();
        let span = start..start + padded.trim_ascii().len();
        let is_there = match widths.len() - field {
            0 => !span.is_empty(),
            1 => has_room,
            _ => length > 0 || field == 0,
        };
        has_room = length > 0;
        is_there.then_some(span)
    })
}
