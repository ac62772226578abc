//! Numbers that calamine takes for dates, because their format has a bare unit: `0.00 USD`.

use std::io::{Read, Seek};

use calamine::{Xlsx, XlsxError};

/// The rows and columns of such cells, in order.
pub(super) fn false_dates(book: &mut Xlsx<impl Read + Seek>, sheet: &str) -> Result<Vec<(u32, u32)>, XlsxError> {
    let mut cells = book.worksheet_cells_reader(sheet)?;
    let formats = cells.styles().iter().map(|style| style.number_format.as_ref());
    let misleads: Vec<bool> =
        formats.map(|format| format.is_some_and(|format| has_bare_unit(&format.format_code))).collect();
    let mut places = Vec::new();
    if misleads.contains(&true) {
        while let Some((row, column, style)) = cells.next_style_id()? {
            places.extend((misleads.get(style) == Some(&true)).then_some((row, column)));
        }
    }
    places.sort_unstable();
    Ok(places)
}

fn has_bare_unit(format: &str) -> bool {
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
    let is_number = bare.contains('#') || bare.contains('0') && !bare.contains("s.0") && !bare.contains(':');
    is_number && bare.replace("e+", "").replace("e-", "").contains(|c: char| c.is_ascii_alphabetic())
}
