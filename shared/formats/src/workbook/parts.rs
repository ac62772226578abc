//! What calamine would misread in an xlsx without a word. Such a workbook is refused instead.

use std::io::Read;

use memchr::memmem;

use crate::Error;

/// The longest cell that is looked at.
const OVERLAP: usize = 4 << 10;

pub(crate) fn unusual(what: &str) -> Error {
    Error::unreadable(format_args!("{what}; open it in a spreadsheet and save it again"))
}

/// Reads a part to its end. An inline string belongs in `<is>`, and one that stands only in `<v>` would be null.
pub(crate) fn check_part(part: &mut dyn Read) -> Result<(), Error> {
    let (inline, mut bytes) = (memmem::Finder::new(r#" t="inlineStr""#), Vec::new());
    while part.take(256 << 10).read_to_end(&mut bytes)? > 0 {
        if inline.find_iter(&bytes).any(|at| has_only_value(&bytes[at..])) {
            return Err(unusual("it has inline strings that are not stored as the format says"));
        }
        bytes.drain(..bytes.len().saturating_sub(OVERLAP));
    }
    Ok(())
}

/// `cell` starts inside the cell's tag.
fn has_only_value(cell: &[u8]) -> bool {
    let mut pieces = cell[..cell.len().min(OVERLAP)].split(|byte| *byte == b'<');
    let is_in_tag = pieces.next().is_some_and(|rest| rest.ends_with(b"\">"));
    is_in_tag
        && pieces.next().is_some_and(|piece| piece.starts_with(b"v>") && piece.len() > 2)
        && pieces.nth(1).is_some_and(|piece| piece.starts_with(b"/c>"))
}
