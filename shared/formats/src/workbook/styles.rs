//! Values that calamine takes for dates, though their formats show none.

use std::io::{Read, Seek};

use calamine::{Xlsx, XlsxError};

/// Rows and columns, in order.
pub(super) type Places = Vec<(u32, u32)>;

pub(super) fn cells_whose_format(
    is_wanted: fn(&str) -> bool,
    book: &mut Xlsx<impl Read + Seek>,
    sheet: &str,
) -> Result<Places, XlsxError> {
    let mut cells = book.worksheet_cells_reader(sheet)?;
    let formats = cells.styles().iter().map(|style| style.number_format.as_ref());
    let wanted: Vec<bool> = formats.map(|format| format.is_some_and(|format| is_wanted(&format.format_code))).collect();
    let mut places = Vec::new();
    if wanted.contains(&true) {
        while let Some((row, column, style)) = cells.next_style_id()? {
            places.extend((wanted.get(style) == Some(&true)).then_some((row, column)));
        }
    }
    places.sort_unstable();
    Ok(places)
}

/// As in `0.00 USD`.
pub(super) fn has_bare_unit(format: &str) -> bool {
    let bare = codes(format);
    let is_number = bare.contains('#') || bare.contains('0') && !bare.contains("s.0") && !bare.contains(':');
    is_number && bare.replace("e+", "").replace("e-", "").contains(|c: char| c.is_ascii_alphabetic())
}

/// As in `h:mm`.
pub(super) fn is_time_alone(format: &str) -> bool {
    let bare = codes(format);
    bare.contains(['h', 's']) && !bare.contains(['y', 'd'])
}

/// The first section in lower case, without its literal text.
fn codes(format: &str) -> String {
    let (mut bare, mut rest) = (String::new(), format.chars());
    while let Some(c) = rest.next() {
        match c {
            ';' => break,
            '"' => _ = rest.find(|c| *c == '"'),
            '[' => _ = rest.find(|c| *c == ']'),
            '\\' | '_' | '*' => _ = rest.next(),
            c => bare.push(c.to_ascii_lowercase()),
        }
    }
    bare
}
