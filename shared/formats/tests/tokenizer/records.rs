//! What a file reads as on each of the tokenizer's paths. The fuzzer shares it.

use std::sync::Arc;

use bytes::Bytes;
use trommel_formats::{Dataset, Fate, Layout, Start, delimited::Path};
use trommel_rules::{Format, HeaderLine, LineEnd, LongRows, ReadSettings, ShortRows};

#[derive(Debug, PartialEq)]
pub enum Record {
    Row { line: u64, cells: Vec<String> },
    Aside { line: u64, fate: Fate, text: String },
    Noted { line: u64, what: &'static str },
    Refused(String),
}

pub fn layout(file: &[u8], read: &ReadSettings, width: usize, path: Path) -> Option<Layout> {
    let read = ReadSettings { header: Some(HeaderLine::At(1)), ..read.clone() };
    let read = ReadSettings { format: Some(Format::Csv), ..read };
    let dataset = Dataset::of_lines(Arc::new(Bytes::copy_from_slice(file)), &read).unwrap()?;
    let head = dataset.heads(&read).ok()?.next()?;
    let header = trommel_rules::Header::new(head.header(head.likeliest()).written().to_vec(), width);
    let mut layout = head.layout(head.likeliest(), &header, |_| false).unwrap();
    layout.use_path(path);
    Some(layout)
}

pub fn records(layout: &Layout) -> Vec<Record> {
    let mut block = layout.blocks(Start::At(layout.body), u64::MAX).unwrap().read(1 << 24).unwrap();
    let mut found = Vec::new();
    let scanned = layout.scan(&mut block, u64::MAX, &mut |batch| {
        let text = |cell| batch.text.str(cell).into_owned();
        for (position, row) in batch.rows.iter().enumerate() {
            found.push(Record::Row { line: row.line, cells: batch.row(position).iter().copied().map(text).collect() });
        }
        let asides = batch.asides.iter();
        found.extend(asides.map(|aside| Record::Aside {
            line: aside.row.line,
            fate: aside.fate,
            text: text(aside.row.raw),
        }));
        found.extend(batch.rescued.iter().map(|&line| Record::Noted { line, what: "rescued" }));
        found.extend(batch.suspect.iter().map(|&line| Record::Noted { line, what: "suspect" }));
    });
    found.extend(scanned.err().map(|error| Record::Refused(error.to_string())));
    found.sort_by_key(|record| match record {
        Record::Row { line, .. } | Record::Aside { line, .. } | Record::Noted { line, .. } => *line,
        Record::Refused(_) => u64::MAX,
    });
    found
}

pub fn comma() -> ReadSettings {
    let (delimiter, quote, escape) = (",".parse().ok(), "\"".parse().ok(), "none".parse().ok());
    ReadSettings { delimiter, quote, escape, ..ReadSettings::default() }
}

/// `file` opens with a header of `width` headings of two letters. Each `variant` under 8 changes one setting.
pub fn assert_paths_agree(file: &[u8], width: usize, variant: u8) {
    let mut read = comma();
    match variant % 16 {
        0 => read.escape = "\\".parse().ok(),
        1 => read.quote = "none".parse().ok(),
        2 => read.quote = "'".parse().ok(),
        3 => read.multiline = Some(false),
        4 => read.comment = Some("#".into()),
        5 if file[3 * width - 1] == b'\n' => read.line_end = Some(LineEnd::Lf),
        6 => (read.short_rows, read.long_rows) = (Some(ShortRows::Pad), Some(LongRows::Cut)),
        7 => read.max_record_bytes = Some(40 + usize::from(variant / 2)),
        _ => {}
    }
    let Some(scalar) = layout(file, &read, width, Path::Scalar) else { return };
    for path in [Path::Portable, Path::Widest] {
        let found = layout(file, &read, width, path).map(|layout| records(&layout));
        assert_eq!(found, Some(records(&scalar)), "{path:?}, variant {variant}: {}", file.escape_ascii());
    }
}
