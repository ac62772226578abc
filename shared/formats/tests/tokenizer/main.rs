//! The tokenizer's properties, on seeded files.

mod records;

use fastrand::Rng;
use records::{Record, assert_paths_agree, comma, layout, records};
use trommel_formats::{Fate, delimited::Path};
use trommel_report::Reason;

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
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
            let rows =
                records(&layout(&file, &comma(), width, path).unwrap()).into_iter().filter_map(|record| match record {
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
        assert_paths_agree(&file, width, rng.u8(..));
    }
}

fn read_body(body: &str) -> Vec<Record> {
    records(&layout(format!("a,b,c\n{body}").as_bytes(), &comma(), 3, Path::Widest).unwrap())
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
