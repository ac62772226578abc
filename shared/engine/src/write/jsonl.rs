//! One JSON object a line. Numbers keep their digits.

use std::sync::Arc;

use trommel_formats::{Cell, Kind, Text};
use trommel_rules::ColumnType;
use wide::u8x16;

use super::{COPY_SLACK, Field, any_byte, copy_cell};
use crate::Grid;

#[derive(Clone, Debug)]
pub(super) struct Jsonl(Arc<Members>);

#[derive(Debug)]
struct Members {
    /// Each member's `{"name":` or `,"name":`.
    keys: Text,
    members: Vec<Member>,
}

#[derive(Debug)]
struct Member {
    key: Cell,
    is_string: bool,
    may_need_escapes: bool,
}

impl Jsonl {
    pub fn new(fields: &[Field]) -> Self {
        let mut keys = Text::default();
        let member = |(position, field): (usize, &Field)| {
            let start = keys.0.len();
            keys.0.push(if position == 0 { b'{' } else { b',' });
            push_json_string(&mut keys.0, field.name.as_bytes());
            keys.0.push(b':');
            let is_string = !field.kind.is_number() && field.kind != ColumnType::Bool;
            Member { key: Cell::new(start..keys.0.len()), is_string, may_need_escapes: field.is_text() }
        };
        let members = fields.iter().enumerate().map(member).collect();
        keys.push(&[0; COPY_SLACK]);
        Self(Arc::new(Members { keys, members }))
    }

    pub fn write(&self, text: &Text, grid: &Grid, out: &mut Vec<u8>) {
        let Members { keys, members } = &*self.0;
        let most = grid.cells.iter().map(|cell| cell.len() + "null".len()).sum::<usize>() + grid.rows() * keys.0.len();
        let mut at = out.len();
        out.resize(at + most + COPY_SLACK, 0);
        let mut room = &mut out[..];
        for row in grid.cells.chunks_exact(grid.width) {
            for (cell, member) in row.iter().zip(members) {
                at = copy_cell(&keys.0, member.key, room, at);
                if cell.is_empty() {
                    room[at..at + 4].copy_from_slice(b"null");
                    at += 4;
                    continue;
                }
                let quote = usize::from(member.is_string);
                room[at] = b'"';
                if member.may_need_escapes && any_byte(text, *cell, needs_escape) {
                    at = copy_escaped(text.bytes(*cell), cell.kind() == Kind::Escaped, out, at + 1);
                    room = out;
                } else {
                    at = copy_cell(&text.0, *cell, room, at + quote);
                }
                room[at] = b'"';
                at += quote;
            }
            room[at..at + 2].copy_from_slice(b"}\n");
            at += 2;
        }
        out.truncate(at);
    }
}

#[inline(always)]
fn needs_escape(bytes: u8x16) -> u8x16 {
    bytes.min(u8x16::splat(0x1F)).simd_eq(bytes)
        | bytes.simd_eq(u8x16::splat(b'"'))
        | bytes.simd_eq(u8x16::splat(b'\\'))
}

/// `text` is UTF-8.
#[inline]
pub(crate) fn push_json_string(out: &mut Vec<u8>, text: &[u8]) {
    out.push(b'"');
    let start = out.len();
    out.extend_from_slice(text);
    if text.iter().fold(false, |any, byte| any | (ESCAPES[usize::from(*byte)] != 0)) {
        let end = copy_escaped(text, false, out, start);
        out.truncate(end);
    }
    out.push(b'"');
}

/// For each byte, what follows the backslash of its escape, if it has one.
static ESCAPES: [u8; 256] = {
    let mut escapes = [0; 256];
    escapes.split_at_mut(0x20).0.copy_from_slice(b"uuuuuuuubtnufruuuuuuuuuuuuuuuuuu");
    (escapes[b'"' as usize], escapes[b'\\' as usize]) = (b'"', b'\\');
    escapes
};

/// Copies text to `at`, and returns where it ends. `out` has room for it as it is, and grows by what the escapes add.
#[inline(never)]
fn copy_escaped(mut text: &[u8], has_doubled_quotes: bool, out: &mut Vec<u8>, mut at: usize) -> usize {
    let mut spare = 0;
    loop {
        let plain = copy_plain(text, &mut out[at..]);
        at += plain;
        let Some(&byte) = text.get(plain) else { return at };
        text = &text[plain + 1 + usize::from(has_doubled_quotes & (byte == b'"'))..];
        if spare < 5 {
            spare += 16 + text.len() / 64;
            out.resize(out.len() + spare, 0);
        }
        let hex = |digit: u8| b"0123456789abcdef"[usize::from(digit % 16)];
        let escape = [b'\\', ESCAPES[usize::from(byte)], b'0', b'0', hex(byte / 16), hex(byte)];
        let length = if escape[1] == b'u' { 6 } else { 2 };
        out[at..at + 6].copy_from_slice(&escape);
        (at, spare) = (at + length, spare + 1 - length);
    }
}

/// Copies the start of the text, at least as far as the first byte to escape, and says how far that is.
#[inline(always)]
fn copy_plain(text: &[u8], out: &mut [u8]) -> usize {
    let ((vectors, rest), mut length) = (text.as_chunks::<32>(), 0);
    for (vector, room) in vectors.iter().zip(out.as_chunks_mut().0) {
        *room = *vector;
        let found = |half: usize| needs_escape(u8x16::from_array(vector.as_chunks().0[half])).to_bitmask();
        match found(0) | found(1) << 16 {
            0 => length += 32,
            found => return length + found.trailing_zeros() as usize,
        }
    }
    let plain = rest.iter().take_while(|byte| ESCAPES[usize::from(**byte)] == 0);
    length + plain.zip(&mut out[length..]).map(|(byte, room)| *room = *byte).count()
}

#[cfg(test)]
mod tests {
    #[test]
    fn strings_are_escaped_as_serde_json_escapes_them() {
        let all: String = ('\0'..'\u{200}').collect();
        for start in 0..40 {
            let (text, mut out) = (format!("{}{all}\n", "x".repeat(start)), Vec::new());
            super::push_json_string(&mut out, text.as_bytes());
            assert_eq!(out, serde_json::to_vec(&text).unwrap());
        }
    }
}
