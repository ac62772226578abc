//! The quick path of JSON Lines. Most lines differ from an earlier one only in their values, so the text between the
//! values is compared whole, and only the values are read.

use std::ops::Range;

use trommel_rules::ReadSettings;
use wide::u8x16;

use super::{Scalar, Stance, View, Visitor, json::walk_line, shape::Open, view::Role};
use crate::{Cell, Error, Kind, Text};

pub(super) struct Template {
    /// Each value's column, with the text before it.
    slots: Vec<(Literal, usize)>,
    closing: Literal,
}

struct Literal {
    bytes: Vec<u8>,
    /// The first 32 of them, and a bit for each that there is.
    head: [[u8; 16]; 2],
    mask: u32,
}

impl Literal {
    fn new(bytes: &[u8]) -> Self {
        let length = bytes.len().min(32);
        let mut head = [[0; 16]; 2];
        head.as_flattened_mut()[..length].copy_from_slice(&bytes[..length]);
        Self { bytes: bytes.to_vec(), head, mask: ((1_u64 << length) - 1) as u32 }
    }

    /// Where it ends, if it stands at `at`.
    #[inline(always)]
    fn skip(&self, text: &[u8], at: usize) -> Option<usize> {
        let window = text.get(at..)?.first_chunk::<32>()?.as_chunks().0;
        let equal =
            |half: usize| u8x16::from_array(window[half]).simd_eq(u8x16::from_array(self.head[half])).to_bitmask();
        let is_there = (equal(0) | equal(1) << 16) & self.mask == self.mask
            && (self.bytes.len() <= 32 || text[at..].starts_with(&self.bytes));
        is_there.then_some(at + self.bytes.len())
    }
}

impl Template {
    /// From a valid line, unless it holds a list or a key twice.
    pub fn learn(line: &[u8], view: &View, read: &ReadSettings) -> Option<Self> {
        let mut learner = Learner { view, stack: vec![Open::default()], token: 0..0, values: Vec::new() };
        walk_line(line, 0, read, &mut learner).ok().filter(|()| view.enclosing.is_none() && view.record == 1)?;
        let (mut slots, mut from, mut is_taken) = (Vec::new(), 0, vec![false; view.names.len()]);
        for (span, column) in learner.values {
            (!std::mem::replace(&mut is_taken[column], true)).then_some(())?;
            slots.push((Literal::new(&line[from..span.start]), column));
            from = span.end;
        }
        Some(Self { slots, closing: Literal::new(&line[from..]) })
    }

    /// Fills `cells` from the line at `at`, if it fits, and returns where its object ends. Near the end of the block,
    /// whose `length` that is, nothing fits.
    #[inline]
    pub fn fit(&self, text: &mut Text, length: usize, mut at: usize, cells: &mut [Cell]) -> Option<usize> {
        for (before, column) in &self.slots {
            let bytes = &text.0[..length];
            let start = before.skip(bytes, at)?;
            let window = bytes.get(start..)?.first_chunk::<32>()?;
            (cells[*column], at) = match window {
                [b'"', ..] => string(text, length, start)?,
                [b'n', b'u', b'l', b'l', ..] => (Cell::NULL, start + 4),
                _ => {
                    // No branch on which of the two it is, since that could not be predicted.
                    let word = u64::from_le_bytes(window.as_chunks().0[0]);
                    let is_false = word << 24 == u64::from_le_bytes(*b"\0\0\0false");
                    if is_false | (word as u32 == u32::from_le_bytes(*b"true")) {
                        let end = start + 4 + usize::from(is_false);
                        (Cell::new(start..end), end)
                    } else {
                        let end = start + number_length(window)?;
                        (Cell::new(start..end).of_kind(Kind::Number), end)
                    }
                }
            };
        }
        self.closing.skip(&text.0[..length], at)
    }
}

/// Of a number without an exponent. What follows it is checked as part of the next literal.
#[inline(always)]
fn number_length(window: &[u8; 32]) -> Option<usize> {
    let digits = |half: usize| {
        let values = u8x16::from_array(window.as_chunks().0[half]) - u8x16::splat(b'0');
        values.min(u8x16::splat(9)).simd_eq(values).to_bitmask()
    };
    let minus = usize::from(window[0] == b'-');
    let others = !(digits(0) | digits(1) << 16 | minus as u32) | 1 << 31;
    let whole = others.trailing_zeros() as usize;
    if whole == minus || window[minus] == b'0' && whole > minus + 1 {
        return None;
    }
    let end = (others & (others - 1)).trailing_zeros() as usize;
    if window[whole] == b'.' { (end > whole + 1 && end < 32).then_some(end) } else { Some(whole) }
}

#[inline(always)]
fn string(text: &mut Text, length: usize, open: usize) -> Option<(Cell, usize)> {
    let (bytes, mut at, mut is_escaped) = (&text.0[..length], open + 1, false);
    loop {
        let window = bytes.get(at..)?.first_chunk::<32>()?.as_chunks().0;
        let special = |half: usize| {
            let bytes = u8x16::from_array(window[half]);
            (bytes.simd_eq(u8x16::splat(b'"'))
                | bytes.simd_eq(u8x16::splat(b'\\'))
                | bytes.min(u8x16::splat(0x1F)).simd_eq(bytes))
            .to_bitmask()
        };
        let found = (special(0) | special(1) << 16).trailing_zeros() as usize;
        at += found;
        match bytes.get(at).filter(|_| found < 32) {
            None => {}
            Some(b'"') if !is_escaped => return Some((Cell::new(open + 1..at), at + 1)),
            Some(b'"') => return Some((unescape(text, open..at + 1)?, at + 1)),
            Some(b'\\') => (at, is_escaped) = (at + 2, true),
            Some(_) => return None,
        }
    }
}

#[inline(never)]
fn unescape(text: &mut Text, token: Range<usize>) -> Option<Cell> {
    let value: String = serde_json::from_slice(&text.0[token]).ok()?;
    Some(text.push_value(&value, Kind::Text))
}

/// Notes where each value stands. It fails on what a template cannot express.
struct Learner<'a> {
    view: &'a View,
    stack: Vec<Open>,
    /// The piece of source last seen.
    token: Range<usize>,
    values: Vec<(Range<usize>, usize)>,
}

impl Visitor for Learner<'_> {
    fn enter(&mut self, name: &str, stance: Stance, _: u64) -> Result<(), Error> {
        let top = self.stack.len() - 1;
        let node =
            self.view.shape.child(&mut self.stack[top], name, stance).filter(|_| top == 0 || stance != Stance::Item);
        self.stack.push(Open::at(node.ok_or_else(Error::enough)?));
        Ok(())
    }

    fn value(&mut self, value: Scalar<'_>) -> Result<(), Error> {
        match (self.view.role(self.stack[self.stack.len() - 1].node), value) {
            (Role::Column(column), _) => self.values.push((self.token.clone(), column)),
            (_, Scalar::Null) => {}
            _ => return Err(Error::enough()),
        }
        Ok(())
    }

    fn leave(&mut self) -> Result<(), Error> {
        self.stack.pop();
        Ok(())
    }

    fn source(&mut self, text: &[u8]) -> Result<(), Error> {
        self.token = self.token.end..self.token.end + text.len();
        if text == b"[" { Err(Error::enough()) } else { Ok(()) }
    }
}
