//! What calamine would misread in an xlsx without a word. Such a workbook is refused instead.

use std::io::Read;

use memchr::memmem;

use crate::Error;

pub(crate) fn unusual(what: &str) -> Error {
    Error::unreadable(format_args!("{what}; open it in a spreadsheet and save it again"))
}

/// Reads a part to its end. An inline string belongs in `<is>`, and one that stands only in `<v>` would be null.
pub(crate) fn check_part(part: &mut dyn Read) -> Result<(), Error> {
    const OVERLAP: usize = 4 << 10;
    let (misplaced, mut bytes) = (memmem::Finder::new(br#"inlineStr"><v>"#), Vec::new());
    while part.take(256 << 10).read_to_end(&mut bytes)? > 0 {
        let is_lost = |start: usize| {
            let value = &bytes[start + misplaced.needle().len()..];
            memchr::memchr(b'<', value).is_some_and(|end| end > 0 && value[end..].starts_with(b"</v></c>"))
        };
        if misplaced.find_iter(&bytes).any(is_lost) {
            return Err(unusual("it has inline strings that are not stored as the format says"));
        }
        bytes.drain(..bytes.len().saturating_sub(OVERLAP));
    }
    Ok(())
}
