//! Two-way values: `01/02/2025` and `1.234`.
//!
//! A stretch is cleaned under a guessed [`Reading`], and counts its [`Votes`], which never depend on the guess.
//! The votes of the whole dataset settle the reading, and a stretch that relied on another runs again.

use serde::{Deserialize, Serialize};
use trommel_rules::{DateOrder, DecimalMark};

/// One of the two readings: a decimal point or the day first; a decimal comma or the month first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    First,
    Second,
}

impl From<DecimalMark> for Side {
    fn from(mark: DecimalMark) -> Self {
        if mark == DecimalMark::Point { Self::First } else { Self::Second }
    }
}

impl From<DateOrder> for Side {
    fn from(order: DateOrder) -> Self {
        if order == DateOrder::Dmy { Self::First } else { Self::Second }
    }
}

/// The two kinds of value in a column that wait on a reading.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Doubt(usize);

impl Doubt {
    /// `1.234`
    pub const POINT: Self = Self(0);
    /// `1,234`
    pub const COMMA: Self = Self(1);
    /// `01/02/2025`
    pub const EITHER_ORDER: Self = Self(0);
    /// `24/03/2025`, which is valid only if its order is the settled one.
    pub const ONE_ORDER: Self = Self(1);
}

/// How one column's doubtful values are read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Reading {
    sides: [Option<Side>; 2],
    pub(crate) mixed_currencies: bool,
    pub(crate) mixed_percentages: bool,
}

impl Reading {
    /// Takes the mark in `1.234` and in `1,234` for a decimal mark.
    pub(crate) const LITERAL_NUMBERS: Self =
        Self { sides: [Some(Side::First), Some(Side::Second)], mixed_currencies: false, mixed_percentages: false };
    pub(crate) const DAY_FIRST: Self = Self { sides: [Some(Side::First); 2], ..Self::LITERAL_NUMBERS };

    pub(crate) fn side(&self, doubt: Doubt) -> Option<Side> {
        self.sides[doubt.0]
    }
}

/// What one column's values say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Votes {
    for_side: [u64; 2],
    doubts: [bool; 2],
    /// The lowest and the highest currency sign.
    currencies: Option<[char; 2]>,
    pub(crate) percentages: bool,
    pub(crate) above_one: bool,
}

impl Votes {
    pub(crate) fn note_currency(&mut self, sign: char) {
        let [low, high] = self.currencies.unwrap_or([sign; 2]);
        self.currencies = Some([low.min(sign), high.max(sign)]);
    }

    pub(crate) fn count(&self, side: Side) -> u64 {
        self.for_side[side as usize]
    }

    pub(crate) fn has(&self, doubt: Doubt) -> bool {
        self.doubts[doubt.0]
    }

    pub(crate) fn on_sides_only(self) -> Self {
        Self { for_side: self.for_side, doubts: self.doubts, ..Self::default() }
    }

    /// Column by column.
    pub(crate) fn merge_all(sums: &mut [Self], others: &[Self]) {
        sums.iter_mut().zip(others).for_each(|(sum, other)| sum.merge(other));
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        for slot in 0..2 {
            self.for_side[slot] += other.for_side[slot];
            self.doubts[slot] |= other.doubts[slot];
        }
        other.currencies.into_iter().flatten().for_each(|sign| self.note_currency(sign));
        self.percentages |= other.percentages;
        self.above_one |= other.above_one;
    }

    /// Whether the values that cast these votes come out the same under both readings.
    pub(crate) fn are_indifferent(&self, a: &Reading, b: &Reading) -> bool {
        (0..2).all(|slot| !self.doubts[slot] || a.sides[slot] == b.sides[slot])
            && (self.currencies.is_none() || a.mixed_currencies == b.mixed_currencies)
            && (!self.percentages || a.mixed_percentages == b.mixed_percentages)
    }
}

/// A column's reading and votes while it is cleaned.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Ballot {
    /// What the rules say. With it there is neither doubt nor vote.
    pub declared: Option<Side>,
    pub reading: Reading,
    pub votes: Votes,
}

impl Ballot {
    /// For values that the format or the rules have typed. They are never two-way, and say nothing of how others are written.
    pub fn for_typed() -> Self {
        Self { declared: Some(Side::First), ..Self::default() }
    }

    #[inline]
    pub fn vote(&mut self, side: Side) {
        self.votes.for_side[side as usize] += 1;
    }

    #[inline]
    pub fn vote_if(&mut self, side: Side, counts: bool) {
        self.votes.for_side[side as usize] += u64::from(counts);
    }

    /// Whether a number such as `12.5` can do no more than add a vote, and such numbers are to be expected.
    pub fn counts_points_in_bulk(&self) -> bool {
        self.votes.above_one && self.peek(Doubt::POINT) == Some(Side::First)
    }

    pub fn add_votes_for_point(&mut self, votes: u64) {
        self.votes.for_side[Side::First as usize] += if self.declared.is_none() { votes } else { 0 };
    }

    /// How values of this kind are read, without relying on it yet.
    #[inline]
    pub fn peek(&self, doubt: Doubt) -> Option<Side> {
        self.declared.or(self.reading.sides[doubt.0])
    }

    #[inline]
    pub fn rely_if(&mut self, doubt: Doubt, relies: bool) {
        self.votes.doubts[doubt.0] |= relies & self.declared.is_none();
    }

    #[inline]
    pub fn resolve(&mut self, doubt: Doubt) -> Option<Side> {
        self.rely_if(doubt, true);
        self.peek(doubt)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Question {
    DecimalMark,
    DateOrder,
}

/// How one column takes part in the vote.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Franchise {
    pub question: Option<Question>,
    pub declared: Option<Side>,
    /// What each kind of doubt is taken to mean when nobody votes.
    pub assumed: [Option<Side>; 2],
}

/// The vote of one dataset.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Election(pub(crate) Vec<Franchise>);

impl Election {
    /// A side wins unless over 1% of the votes dissent.
    fn winner([first, second]: [u64; 2]) -> Option<Side> {
        (100 * first.min(second) <= first + second).then_some(if first > second { Side::First } else { Side::Second })
    }

    /// For each column: its own votes, or else those of the others on the same question.
    fn counts<'a>(&'a self, votes: &'a [Votes]) -> impl Iterator<Item = [u64; 2]> + 'a {
        let total = |question| {
            let voters = self.0.iter().zip(votes).filter(|(franchise, _)| franchise.question == Some(question));
            voters.fold([0, 0], |sum, (_, votes)| [sum[0] + votes.for_side[0], sum[1] + votes.for_side[1]])
        };
        let (marks, orders) = (total(Question::DecimalMark), total(Question::DateOrder));
        self.0.iter().zip(votes).map(move |(franchise, votes)| match (votes.for_side, franchise.question) {
            ([0, 0], Some(Question::DecimalMark)) => marks,
            ([0, 0], Some(Question::DateOrder)) => orders,
            (own, _) => own,
        })
    }

    pub fn settle(&self, votes: &[Votes]) -> Vec<Reading> {
        let columns = self.0.iter().zip(votes).zip(self.counts(votes));
        let reading = |((franchise, votes), counts): ((&Franchise, &Votes), [u64; 2])| Reading {
            sides: if counts == [0, 0] { franchise.assumed } else { [Self::winner(counts); 2] },
            mixed_currencies: votes.currencies.is_some_and(|[low, high]| low != high),
            mixed_percentages: votes.percentages && votes.above_one,
        };
        columns.map(reading).collect()
    }

    /// As `settle`, for the votes of the first rows. Any side is a better guess than none, which would log every value.
    pub(crate) fn guess(&self, votes: &[Votes]) -> Vec<Reading> {
        let hopeful = |(reading, votes): (Reading, &Votes)| {
            let side = |slot: usize| reading.sides[slot].or((votes.doubts != [false; 2]).then_some(Side::First));
            Reading { sides: [side(0), side(1)], ..reading }
        };
        self.settle(votes).into_iter().zip(votes).map(hopeful).collect()
    }

    /// The questions on which a value waits, and nobody has voted.
    pub(crate) fn open_questions(&self, votes: &[Votes]) -> Vec<Question> {
        let waits = |((franchise, votes), counts): &((&Franchise, &Votes), [u64; 2])| {
            *counts == [0, 0] && (0..2).any(|slot| votes.doubts[slot] && franchise.assumed[slot].is_none())
        };
        let waiting = self.0.iter().zip(votes).zip(self.counts(votes)).filter(waits);
        let mut questions: Vec<Question> = waiting.filter_map(|((franchise, _), _)| franchise.question).collect();
        questions.dedup();
        questions
    }

    /// The columns in which a value was read by assumption, with what was assumed.
    pub(crate) fn assumptions(&self, votes: &[Votes]) -> Vec<(usize, Question, Side)> {
        let columns = self.0.iter().zip(votes).zip(self.counts(votes)).enumerate();
        let unvoted = columns.filter(|(_, (_, counts))| *counts == [0, 0]);
        let assumption = |(column, ((franchise, votes), _)): (usize, ((&Franchise, &Votes), _))| {
            let side = (0..2).find_map(|slot| franchise.assumed[slot].filter(|_| votes.doubts[slot]))?;
            Some((column, franchise.question?, side))
        };
        unvoted.filter_map(assumption).collect()
    }
}
