use fastrand::Rng;
use trommel_report::Fault::{self, *};
use trommel_rules::{ColumnType, Fold};

use super::{agreement::*, *};

#[track_caller]
fn check(kind: &impl ValueType, valid: &[(&str, &str)], invalid: &[(&str, Fault)]) {
    let expected = valid.iter().map(|(value, text)| (value, Ok(text.to_string())));
    for (value, expected) in expected.chain(invalid.iter().map(|(value, fault)| (value, Err(*fault)))) {
        assert_eq!(parse(kind, value, &mut Ballot::default()), expected, "{value:?}");
    }
}

#[test]
fn ints() {
    let least = "-9223372036854775808";
    check(
        &Int,
        &[
            ("+5", "5"),
            ("007", "7"),
            ("12.0", "12"),
            ("1 234", "1234"),
            ("1'234'567", "1234567"),
            ("-0", "0"),
            (least, least),
        ],
        &[
            ("12.5", NotInt),
            ("1.2E+11", NotInt),
            ("$5", NotInt),
            ("12 34", NotInt),
            ("1,234", UnsettledMark),
            (&least[1..], OutOfRange),
        ],
    );
}

#[test]
fn floats() {
    check(
        &Float,
        &[("12", "12.0"), ("12.50", "12.50"), (".5", "0.5"), ("(12.5)", "-12.5"), ("12.5-", "-12.5"), ("−3", "-3.0")],
        &[("inf", NotFloat), ("1e999", OutOfRange), ("1e-999", OutOfRange), ("--1.5", NotFloat), ("(1.5", NotFloat)],
    );
    check(
        &Float,
        &[
            ("12%", "0.12"),
            ("0.5 %", "0.005"),
            ("-$1,234.5", "-1234.5"),
            ("1.234,5 €", "1234.5"),
            ("1.5E3", "1500.0"),
            ("0,123", "0.123"),
        ],
        &[("1.234", UnsettledMark), ("1,23,456.5", NotFloat), ("$5%", NotFloat), (".", NotFloat), ("1e", NotFloat)],
    );
}

#[test]
fn decimals_never_round() {
    check(
        &Decimal { precision: 5, scale: 2 },
        &[
            ("1", "1.00"),
            ("999.9900", "999.99"),
            ("-0.00", "0.00"),
            ("5%", "0.05"),
            ("1.5e2", "150.00"),
            ("0e99", "0.00"),
        ],
        &[("1000", OutOfRange), ("0.001", TooPrecise), ("1e99", OutOfRange), ("12.5%", TooPrecise)],
    );
}

#[test]
fn bools_and_enums() {
    check(&Bool, &[("YES", "true"), ("f", "false"), ("1.0", "true")], &[("2", NotBool), ("on", NotBool)]);
    let values = ["Öl", "ab", "AB"].map(String::from);
    check(&Enum::new(&values), &[("öL", "Öl"), ("AB", "AB"), ("ab", "ab")], &[("x", NotInValues)]);
    check(&Enum::new(&["Ab", "AB"].map(String::from)), &[], &[("ab", NotInValues)]);
}

#[test]
fn dates() {
    let day = "2025-10-01";
    let spellings = [
        "20251001",
        "2025/10/1",
        "2025.10.01.",
        "1.10.2025",
        "Wed, 1st Oct 2025",
        "01OCT2025",
        "Oct. 1, 2025",
        "2025-10-01 12:00 AM",
    ];
    check(
        &temporal(ColumnType::Date, |_| ()),
        &spellings.map(|spelling| (spelling, day)),
        &[
            ("01/10/2025", UnsettledOrder),
            ("1-Oct-25", UnsettledCentury),
            ("45931", NotDate),
            ("2025-10/01", NotDate),
            ("10.13.2025", NotDate),
        ],
    );
    let windowed = temporal(ColumnType::Date, |column| column.years_from = Some(1950));
    check(&windowed, &[("05/05/49", "2049-05-05"), ("5.6.50", "1950-06-05")], &[("25-01-31", UnsettledOrder)]);
}

#[test]
fn declared_formats_bind() {
    let dates = with_formats(ColumnType::Date, &["%d/%m/%Y", "%b %Y", "excel"]);
    let valid =
        [("01/02/2025", "2025-02-01"), ("Mar 2025", "2025-03-01"), ("45931", "2025-10-01"), ("59", "1900-02-28")];
    check(&dates, &valid, &[("2025-02-01", NotDate), ("01/02/25", NotDate), ("60", NotDate), ("45931.5", NotDate)]);
    let instants = with_formats(ColumnType::Timestamp, &["epoch_ms", "%Y-%m-%d %H:%M:%S.%f%z"]);
    check(
        &instants,
        &[("-1500", "1969-12-31T23:59:58.5Z"), ("2025-01-01 10:00:00.25Z", "2025-01-01T10:00:00.25Z")],
        &[],
    );
}

#[test]
fn times() {
    check(
        &temporal(ColumnType::Datetime, |_| ()),
        &[("2025-10-01 9:30 pm", "2025-10-01T21:30:00"), ("20251001T093000,250", "2025-10-01T09:30:00.25")],
        &[
            ("2025-10-01T09:30:00Z", NotDatetime),
            ("2025-10-01 24:00", NotDatetime),
            ("2025-10-01 13:00 PM", NotDatetime),
        ],
    );
    check(
        &temporal(ColumnType::Timestamp, |_| ()),
        &[],
        &[("2025-10-01 09:30", NoTimezone), ("0001-01-01T00:00+01", OutOfRange)],
    );
    let berlin = temporal(ColumnType::Timestamp, |column| {
        (column.timezone, column.fold) = (Some("Europe/Berlin".into()), Some(Fold::Later))
    });
    check(&berlin, &[("2025-10-26 02:30", "2025-10-26T01:30:00Z")], &[("2025-03-30 02:30", DaylightSaving)]);
}

/// Spoils good values a little, so that most land near the edge of what the quick path takes.
#[track_caller]
fn quick_agrees_with_parse(kind: &impl ValueType, seeds: &[&str]) {
    let mut rng = Rng::with_seed(7);
    let mut accepted = 0;
    for _ in 0..20_000 {
        let mut value = seeds[rng.usize(..seeds.len())].as_bytes().to_vec();
        for _ in 0..rng.usize(..3) {
            let (at, alphabet) = (rng.usize(..value.len()), b"000111223456789--..,,/:TZ e");
            match (rng.u8(..4), alphabet[rng.usize(..alphabet.len())]) {
                (0, byte) => value.insert(at, byte),
                (1, _) if value.len() > 1 => _ = value.remove(at),
                (_, byte) => value[at] = byte,
            }
        }
        let Ok(value) = String::from_utf8(value) else { continue };
        accepted += usize::from(assert_quick_agrees(kind, &value, rng.u16(..)));
    }
    assert!(accepted > 1000, "the quick path took only {accepted}");
}

#[test]
fn every_quick_path_agrees_with_its_parser() {
    let numbers = ["12.50", "-0.125", "1.000", "-1,250", "7", "0", "-0.00", "1234,5", "1.0", "123456789012.345"];
    quick_agrees_with_parse(&Float, &numbers);
    quick_agrees_with_parse(&Decimal { precision: 6, scale: 2 }, &numbers);
    quick_agrees_with_parse(&Decimal { precision: 3, scale: 0 }, &numbers);
    let amounts = ["$1,234.50", "-$0.50", "1.234.567,8", "-12,345.678", "£1.00", "€12,5", "1.000,00 €", "-1,000,000.0"];
    quick_agrees_with_parse(&Float, &amounts);
    quick_agrees_with_parse(&Decimal { precision: 8, scale: 2 }, &amounts);
    quick_agrees_with_parse(&Int, &["0", "-10", "1234567890123456", "9223372036854775807"]);
    quick_agrees_with_parse(&Bool, &["true", "false"]);
    quick_agrees_with_parse(&Enum::new(&["1", "12", "T-1"].map(String::from)), &["1", "12", "T-1"]);
    let dates = ["2024-02-28", "1999-12-31", "01/02/2025", "25/12/2025", "12-25-2025", "05.05.2025", "30.11.1999"];
    quick_agrees_with_parse(&temporal(ColumnType::Date, |_| ()), &dates);
    quick_agrees_with_parse(&with_formats(ColumnType::Date, &["%m/%d/%Y"]), &dates);
    quick_agrees_with_parse(&with_formats(ColumnType::Date, &["%Y-%m-%d", "%d/%m/%Y"]), &dates);
    let named = ["28 Feb 2024", "30-SEP-1999", "Oct 01, 2025"];
    quick_agrees_with_parse(&temporal(ColumnType::Date, |_| ()), &named);
    let times = ["2025-10-01T09:30:00", "2025-10-01 23:59:59", "2025-10-01T09:30:00Z"];
    quick_agrees_with_parse(&temporal(ColumnType::Datetime, |_| ()), &times);
    quick_agrees_with_parse(&temporal(ColumnType::Timestamp, |_| ()), &times);
    let times =
        ["2025-03-30 02:30:00", "2025-10-26T02:30:00.250", "9999-12-31T23:30:00-05:30", "2025-01-01T00:00:00.5Z"];
    quick_agrees_with_parse(&temporal(ColumnType::Datetime, |_| ()), &times);
    quick_agrees_with_parse(&temporal(ColumnType::Timestamp, |column| column.timezone = Some("CET".into())), &times);
}

#[test]
fn formats_want_whole_years_and_padded_runs() {
    let kind = with_formats(ColumnType::Date, &["%d/%m/%Y", "%Y%m%d"]);
    check(
        &kind,
        &[("1/2/2025", "2025-02-01"), ("20251101", "2025-11-01")],
        &[("01/02/202", NotDate), ("2025111", NotDate)],
    );
}

#[test]
fn a_zone_that_a_format_spells_out_outranks_the_columns() {
    let kind = temporal(ColumnType::Timestamp, |column| {
        column.timezone = Some("Asia/Tokyo".into());
        column.formats = ["%Y-%m-%d %H:%M %Z", "%Y-%m-%dT%H:%MZ", "epoch", "epoch_ms"].map(String::from).to_vec();
    });
    let valid = ["2025-07-01 10:00 UTC", "2025-07-01T10:00Z", "1751364000", "1751364000000"];
    check(&kind, &valid.map(|value| (value, "2025-07-01T10:00:00Z")), &[("2025-07-01 10:00 EST", NotTimestamp)]);
}

#[test]
fn daylight_saving_goes_on_after_2099() {
    let kind = temporal(ColumnType::Timestamp, |column| column.timezone = Some("Europe/Berlin".into()));
    let valid = [("2150-07-01 12:00", "2150-07-01T10:00:00Z"), ("9999-12-31 12:00", "9999-12-31T11:00:00Z")];
    check(&kind, &valid, &[("2150-03-29 02:30", DaylightSaving)]);
}
