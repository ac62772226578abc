//! The tokenizer's properties, on seeded files.

use std::sync::Arc;

use bytes::Bytes;
use fastrand::Rng;
use trommel_formats::{Blocks, Dataset, Fate, Layout, Start, delimited::Path};
use trommel_report::Reason;
use trommel_rules::{Format, HeaderLine, LineEnd, LongRows, ReadSettings, ShortRows};

#[derive(Debug, PartialEq)]
enum Record {
    Row { line: u64, cells: Vec<String> },
    Aside { line: u64, fate: Fate, text: String },
    Noted { line: u64, what: &'static str },
    Refused(String),
}

fn layout(file: &[u8], read: &ReadSettings, width: usize, path: Path) -> Layout {
    let read = ReadSettings { header: Some(HeaderLine::At(1)), ..read.clone() };
    let read = ReadSettings { format: Some(Format::Csv), ..read };
    let dataset = Dataset::of_lines(Arc::new(Bytes::copy_from_slice(file)), &read).unwrap().unwrap();
    let head = dataset.heads(&read).unwrap().next().unwrap();
    let header = trommel_rules::Header::new(head.header(head.likeliest()).written().to_vec(), width);
    let mut layout = head.layout(head.likeliest(), &header, |_| false).unwrap();
    layout.use_path(path);
    layout
}

fn records(layout: &Layout) -> Vec<Record> {
    let mut block = Blocks::new(layout, Start::At(layout.body)).unwrap().read(1 << 24).unwrap();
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

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

fn comma() -> ReadSettings {
    let (delimiter, quote, escape) = (",".parse().ok(), "\"".parse().ok(), "none".parse().ok());
    ReadSettings { delimiter, quote, escape, ..ReadSettings::default() }
}

fn valid_file(rng: &mut Rng, width: usize) -> Vec<u8> {
    let mut file = (0..width).map(|column| format!("h{column}")).collect::<Vec<_>>().join(",");
    let line_ends = [&["\n"][..], &["\r\n"], &["\r"], &["\n", "\r\n", "\r"]][rng.usize(..4)];
    let longest = [3, 8, 60][rng.usize(..3)];
    for row in 0..rng.usize(1..60) {
        file += pick(rng, line_ends);
        for column in 0..width {
            let pieces =
                if rng.u8(..4) == 0 { &["a", "é", " ", ",", "\"", "\n", "\r\n", "\r"][..] } else { &["a", "7", "é"] };
            let mut cell: String = (0..rng.usize(..longest)).map(|_| pick(rng, pieces)).collect();
            // So that no row is blank, or looks like a footnote.
            cell += &if column + 1 == width { row.to_string() } else { String::new() };
            file += if column > 0 { "," } else { "" };
            let is_quoted = cell.contains([',', '"', '\n', '\r']) || rng.u8(..8) == 0;
            file += &if is_quoted { format!("\"{}\"", cell.replace('"', "\"\"")) } else { cell };
        }
    }
    file += if rng.bool() { pick(rng, line_ends) } else { "" };
    file.into_bytes()
}

#[test]
fn valid_files_read_as_the_csv_crate_reads_them() {
    for seed in 0..400 {
        let mut rng = Rng::with_seed(seed);
        let width = rng.usize(1..9);
        let file = valid_file(&mut rng, width);
        let mut oracle = csv::Reader::from_reader(&file[..]);
        let expected: Vec<Vec<String>> =
            oracle.records().map(|record| record.unwrap().iter().map(String::from).collect()).collect();
        for path in [Path::Scalar, Path::Portable, Path::Widest] {
            let rows = records(&layout(&file, &comma(), width, path)).into_iter().filter_map(|record| match record {
                Record::Row { cells, .. } => Some(cells),
                Record::Noted { what: "suspect", .. } => None,
                other => panic!("seed {seed}: {other:?}"),
            });
            assert_eq!(rows.collect::<Vec<_>>(), expected, "seed {seed}, {path:?}");
        }
    }
}

#[test]
fn the_vector_paths_equal_the_scalar_one_on_dirty_files() {
    const DIRT: [&[u8]; 14] = [
        b"\"",
        b"\"",
        b"\"\"",
        b",",
        b"\n",
        b"\r",
        b"\0",
        b"\\",
        b"\\\"",
        b"\xFF",
        b"\n#",
        b"\n\xEF\xBB\xBF",
        b"\" ",
        b"'",
    ];
    for seed in 0..1500 {
        let mut rng = Rng::with_seed(seed);
        let width = rng.usize(1..7);
        let mut file = valid_file(&mut rng, width);
        for _ in 0..rng.usize(1..12) {
            let at = rng.usize(3 * width + 1..=file.len());
            file.splice(at..(at + rng.usize(..2)).min(file.len()), DIRT[rng.usize(..DIRT.len())].iter().copied());
        }
        let mut read = comma();
        match rng.u8(..16) {
            0 => read.escape = "\\".parse().ok(),
            1 => read.quote = "none".parse().ok(),
            2 => read.quote = "'".parse().ok(),
            3 => read.multiline = Some(false),
            4 => read.comment = Some("#".into()),
            5 if file[3 * width - 1] == b'\n' => read.line_end = Some(LineEnd::Lf),
            6 => (read.short_rows, read.long_rows) = (Some(ShortRows::Pad), Some(LongRows::Cut)),
            7 => read.max_record_bytes = Some(rng.usize(40..200)),
            _ => {}
        }
        let expected = records(&layout(&file, &read, width, Path::Scalar));
        for path in [Path::Portable, Path::Widest] {
            assert_eq!(records(&layout(&file, &read, width, path)), expected, "seed {seed}, {path:?}");
        }
    }
}

fn read_body(body: &str) -> Vec<Record> {
    records(&layout(format!("a,b,c\n{body}").as_bytes(), &comma(), 3, Path::Widest))
}

fn row(line: u64, cells: [&str; 3]) -> Record {
    Record::Row { line, cells: cells.map(String::from).to_vec() }
}

fn rejected(line: u64, reason: Reason, text: &str) -> Record {
    Record::Aside { line, fate: Fate::Rejected(reason), text: text.into() }
}

#[test]
fn broken_fields_are_rescued_where_only_one_reading_is_left() {
    for (written, cell) in [
        (r#""the "big" one""#, r#"the "big" one"#),
        (r#""a 5" disk""#, r#"a 5" disk"#),
        (r#""Big" Joe"#, r#""Big" Joe"#),
    ] {
        let rescued = Record::Noted { line: 2, what: "rescued" };
        assert_eq!(read_body(&format!("1,{written},x\n")), [row(2, ["1", cell, "x"]), rescued]);
    }
    let odd = r#"1,"odd"one",x"#;
    assert_eq!(read_body(odd), [rejected(2, Reason::BrokenQuote, odd)]);
}

#[test]
fn a_failed_record_costs_the_lines_through_its_last_open_quote() {
    let expected = [rejected(2, Reason::UnclosedQuote, "1,\"two\nlines\",\"open"), row(4, ["2", "b", "c"])];
    assert_eq!(read_body("1,\"two\nlines\",\"open\n2,b,c\n"), expected);
}

#[test]
fn rows_caught_between_two_stray_quotes_are_suspect() {
    let found = read_body("1,\"a,x\n2,b,x\n3,c,x\n4,d\",x\n");
    assert_eq!(found, [row(2, ["1", "a,x\n2,b,x\n3,c,x\n4,d", "x"]), Record::Noted { line: 2, what: "suspect" }]);
}
