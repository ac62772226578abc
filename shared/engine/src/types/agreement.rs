//! Holds each type's quick path to its parser, for the tests and the fuzzer.

use trommel_formats::Text;
use trommel_report::Fault;
use trommel_rules::{Column, ColumnType};

use super::{Temporal, ValueType};
use crate::votes::{Ballot, Election, Franchise, Side, Votes};

fn ballot(declared: Option<Side>, assumed: [Option<Side>; 2]) -> Ballot {
    let reading = Election(vec![Franchise { assumed, ..Franchise::default() }]).settle(&[Votes::default()])[0];
    Ballot { declared, reading, votes: Votes::default() }
}

pub(super) fn parse(kind: &impl ValueType, value: &str, ballot: &mut Ballot) -> Result<String, Fault> {
    let mut out = String::new();
    kind.parse(value, ballot, &mut out).map(|()| out)
}

pub(super) fn temporal(kind: ColumnType, change: impl FnOnce(&mut Column)) -> Temporal {
    let mut column = Column::new("at", kind);
    change(&mut column);
    Temporal::new(&column, 1).unwrap()
}

pub(super) fn with_formats(kind: ColumnType, formats: &[&str]) -> Temporal {
    temporal(kind, |column| column.formats = formats.iter().map(|format| format.to_string()).collect())
}

/// Says whether the quick path took the value. `dice` chooses the ballot, and the bytes that follow the cell.
#[track_caller]
pub(super) fn assert_quick_agrees(kind: &impl ValueType, value: &str, mut dice: u16) -> bool {
    let mut roll = |sides: u16| {
        let rolled = dice % sides;
        dice /= sides;
        usize::from(rolled)
    };
    let mut text = Text::default();
    let cell = text.push(value.as_bytes());
    text.push(&[b"0123.,-"[roll(7)]; 40]);
    let mut side = || [None, Some(Side::First), Some(Side::Second)][roll(3)];
    let mut before = ballot(side().and(side()), [side(), side()]);
    before.reading.mixed_currencies = roll(8) == 0;
    before.votes.above_one = roll(2) == 0;
    let (mut quick, mut full, mut bulk) = (before, before, before);
    let parsed = parse(kind, value, &mut full);
    // An int forgets what only other numbers need.
    full.votes.above_one |= before.votes.above_one;
    if before.counts_points_in_bulk() && kind.is_vote_for_point(&text, cell) {
        bulk.add_votes_for_point(1);
        assert_eq!((Ok(value.into()), bulk.votes), (parsed.clone(), full.votes), "{value:?}");
    }
    let taken = kind.quick(&mut text, cell, &mut quick).map(|cell| text.str(cell).into_owned());
    match &taken {
        Some(taken) => assert_eq!((Ok(taken.clone()), quick.votes), (parsed, full.votes), "{value:?} under {before:?}"),
        None => assert_eq!(quick.votes, before.votes, "{value:?}"),
    }
    taken.is_some()
}

/// Tries the value as every type.
#[cfg(fuzzing)]
pub fn assert_all_agree(value: &str, dice: u16) {
    use super::{Bool, Decimal, Float, Int};
    static TEMPORALS: std::sync::LazyLock<[Temporal; 7]> = std::sync::LazyLock::new(|| {
        [
            temporal(ColumnType::Date, |column| column.years_from = Some(1950)),
            temporal(ColumnType::Datetime, |_| ()),
            temporal(ColumnType::Timestamp, |_| ()),
            temporal(ColumnType::Timestamp, |column| column.timezone = Some("America/St_Johns".into())),
            with_formats(ColumnType::Date, &["%m/%d/%Y"]),
            with_formats(ColumnType::Date, &["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%y%j", "excel"]),
            with_formats(ColumnType::Timestamp, &["%d %b %Y %H:%M:%S.%f%z", "epoch", "epoch_ms"]),
        ]
    });
    assert_quick_agrees(&Bool, value, dice);
    assert_quick_agrees(&Int, value, dice);
    assert_quick_agrees(&Float, value, dice);
    for (precision, scale) in [(3, 0), (8, 2), (38, 10)] {
        assert_quick_agrees(&Decimal { precision, scale }, value, dice);
    }
    TEMPORALS.iter().for_each(|kind| _ = assert_quick_agrees(kind, value, dice));
}
