//! The quick path of floats and decimals.

use trommel_formats::{Cell, Text};
use wide::u8x16;

use super::shape::digits;
use crate::votes::{Ballot, Doubt, Side};

/// A short number with nothing about it but a minus and one decimal mark, and no needless leading zero.
#[derive(Clone, Copy)]
pub(super) struct Plain {
    cell: Cell,
    pub whole: usize,
    /// Zero if there is no mark.
    pub fraction: usize,
    pub is_below_one: bool,
    is_two_way: bool,
    has_comma: bool,
    /// The decimal mark and the currency that it was written with, if `cell` has been rewritten.
    dress: Option<(Side, Option<char>)>,
}

impl Plain {
    #[inline(always)]
    pub fn scan(text: &Text, cell: Cell, ballot: &Ballot) -> Option<Self> {
        let bytes = text.peek::<32>(cell.start()).filter(|_| cell.len() <= 16)?;
        let minus = usize::from(bytes[0] == b'-');
        let others = (!digits(bytes) | 1 << cell.len()) & !(minus as u32);
        let mark_at = others.trailing_zeros() as usize % 32;
        let (whole, mark, is_below_one) = (mark_at.wrapping_sub(minus), bytes[mark_at], bytes[minus] == b'0');
        if (mark_at <= minus) | is_below_one & (whole > 1) | cell.is_empty() {
            return None;
        }
        if mark_at == cell.len() {
            return Some(Self {
                cell,
                whole,
                fraction: 0,
                is_below_one,
                is_two_way: false,
                has_comma: false,
                dress: None,
            });
        }
        let fraction = cell.len() - mark_at - 1;
        let is_two_way = (fraction == 3) & (whole <= 3) & !is_below_one;
        let (side, doubt) = match mark {
            b'.' => (Side::First, Doubt::POINT),
            b',' => (Side::Second, Doubt::COMMA),
            _ => return None,
        };
        let is_read_so = ballot.peek(doubt) == Some(side) || !is_two_way && ballot.declared.is_none();
        let is_whole_cell = (others & (others - 1)).trailing_zeros() as usize == cell.len();
        (is_whole_cell & (fraction > 0) & is_read_so).then_some(Self {
            cell,
            whole,
            fraction,
            is_below_one,
            is_two_way,
            has_comma: mark == b',',
            dress: None,
        })
    }

    /// The same with groups of three or a common currency sign, which it takes off: `-$1,234.50`, `1.234,50 €`.
    #[inline(never)]
    pub fn scan_dressed(text: &mut Text, cell: Cell, ballot: &Ballot) -> Option<Self> {
        let minus = usize::from(text.bytes(cell).first()? == &b'-');
        let (currency, before, after) = match text.bytes(cell)[minus..] {
            [b'$', ..] => (Some('$'), 1, 0),
            [0xC2, 0xA3, ..] => (Some('£'), 2, 0),
            [0xE2, 0x82, 0xAC, ..] => (Some('€'), 3, 0),
            [.., b' ', 0xE2, 0x82, 0xAC] => (Some('€'), 0, 4),
            _ => (None, 0, 0),
        };
        let length = cell.len() - minus - before - after;
        let body = text.peek::<32>(cell.start() + minus + before).filter(|_| length < 16)?;
        let others = !digits(body) & ((1 << length) - 1);
        let mark_at = others.checked_ilog2()? as usize;
        let (side, group_mark) = match body[mark_at] {
            b'.' => (Side::First, b','),
            b',' => (Side::Second, b'.'),
            _ => return None,
        };
        let (groups, fraction, is_below_one) = (others ^ 1 << mark_at, length - mark_at - 1, body[0] == b'0');
        let marks = u8x16::from_array(body.as_chunks().0[0]).simd_eq(u8x16::splat(group_mark)).to_bitmask();
        let is_grouped = groups == (0x1111 << (mark_at % 4)) & ((1 << mark_at) - 1) && marks & groups == groups;
        let is_sound = if groups == 0 { fraction != 3 } else { is_grouped };
        if !is_sound | (others & 1 == 1) | (fraction == 0) | is_below_one & (mark_at > 1)
            || ballot.declared.is_some_and(|declared| declared != side)
            || currency.is_some() && ballot.reading.mixed_currencies
        {
            return None;
        }
        // Dropping the marks one by one from the right moves all that follows each down a byte.
        let mut bare = u128::from_le_bytes(body.as_chunks().0[0]) ^ u128::from(body[mark_at] ^ b'.') << (8 * mark_at);
        let mut left = groups;
        while let Some(at) = left.checked_ilog2() {
            let below = (1 << (8 * at)) - 1;
            (bare, left) = (bare & below | bare >> 8 & !below, left ^ 1 << at);
        }
        let (bare, whole) =
            (if minus == 1 { bare << 8 | u128::from(b'-') } else { bare }, mark_at - groups.count_ones() as usize);
        let cell = text.push_window(&bare.to_le_bytes(), minus + whole + 1 + fraction);
        Some(Self {
            cell,
            whole,
            fraction,
            is_below_one,
            is_two_way: false,
            has_comma: false,
            dress: Some((side, currency)),
        })
    }

    pub fn is_negative_zero(self, text: &Text) -> bool {
        self.is_below_one && matches!(text.bytes(self.cell), [b'-', rest @ ..] if rest.iter().all(|byte| *byte <= b'0'))
    }

    /// Casts its vote, and gives it a point and at least `scale` digits after that.
    #[inline(always)]
    pub fn accept(self, scale: usize, text: &mut Text, ballot: &mut Ballot) -> Cell {
        if !ballot.votes.above_one && !self.is_below_one {
            ballot.votes.above_one = self.is_two_way || self.whole > 1 || !is_one(text.bytes(self.cell));
        }
        let (side, doubt) = if self.has_comma { (Side::Second, Doubt::COMMA) } else { (Side::First, Doubt::POINT) };
        let (side, currency) = self.dress.unwrap_or((side, None));
        currency.into_iter().for_each(|sign| ballot.votes.note_currency(sign));
        if ballot.declared.is_none() && self.fraction > 0 {
            ballot.vote_if(side, !self.is_two_way);
            ballot.rely_if(doubt, self.is_two_way);
        }
        let mut cell = self.cell;
        if self.has_comma {
            let bytes = u8x16::from_array(text.window(cell.start()));
            let to_point = bytes.simd_eq(u8x16::splat(b',')) & u8x16::splat(b'.' - b',');
            cell = text.push_window(&(bytes + to_point).to_array(), cell.len());
        }
        if self.fraction < scale { pad(text, cell, self.fraction, scale) } else { cell }
    }
}

/// The digits before and after the point of a canonical number that only a decimal point can explain.
#[inline(always)]
pub(super) fn one_way_point(text: &Text, cell: Cell) -> Option<(usize, usize)> {
    let bytes = text.peek::<32>(cell.start()).filter(|_| cell.len() < 16)?;
    let minus = usize::from(bytes[0] == b'-');
    let others = !(digits(bytes) | minus as u32);
    let point = others.trailing_zeros() as usize % 32;
    let (whole, fraction) = (point.wrapping_sub(minus), cell.len().wrapping_sub(point + 1));
    if bytes[point] != b'.' || ((others & (others - 1)).trailing_zeros() as usize) < cell.len() {
        return None;
    }
    // One digit may be a zero, and more may not start with one.
    let is_canonical = whole.wrapping_sub(1) < if bytes[minus] == b'0' { 1 } else { 16 };
    (is_canonical && matches!(fraction, 1..=2 | 4..16)).then_some((whole, fraction))
}

/// For a number with one digit before its mark, which is not zero. The minus and the marks sort below `0`.
#[inline(never)]
fn is_one(number: &[u8]) -> bool {
    number.iter().filter(|byte| **byte > b'0').eq(b"1")
}

#[inline(never)]
fn pad(text: &mut Text, cell: Cell, fraction: usize, scale: usize) -> Cell {
    let copy = text.push_window(&text.window::<16>(cell.start()), cell.len());
    text.0.truncate(copy.end());
    text.0.extend((fraction == 0).then_some(b'.'));
    text.0.resize(text.0.len() + scale - fraction, b'0');
    Cell::new(copy.start()..text.0.len())
}
