//! One JSON object a line. Numbers keep their digits.

use std::sync::Arc;

use trommel_formats::{Cell, Text};
use trommel_rules::ColumnType;
use wide::u8x16;

use super::{COPY_SLACK, Field, any_byte, append_with, copy_cell};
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

    pub fn write(&self, text: &mut Text, grid: &mut Grid, out: &mut Vec<u8>) {
        let Members { keys, members } = &*self.0;
        let mut escaped = Vec::new();
        for (column, _) in members.iter().enumerate().filter(|(_, member)| member.may_need_escapes) {
            for cell in grid.column_mut(column) {
                if any_byte(text, *cell, needs_escape) {
                    let plain = text.unescaped(*cell);
                    escaped.clear();
                    push_json_string(&mut escaped, text.bytes(plain));
                    *cell = text.push(&escaped[1..escaped.len() - 1]);
                }
            }
        }
        let most = grid.cells.iter().map(|cell| cell.len() + "null".len()).sum::<usize>() + grid.rows() * keys.0.len();
        append_with(out, most, |out| {
            let mut at = 0;
            for row in grid.cells.chunks_exact(grid.width) {
                for (cell, member) in row.iter().zip(members) {
                    at = copy_cell(&keys.0, member.key, out, at);
                    if cell.is_empty() {
                        out[at..at + 4].copy_from_slice(b"null");
                        at += 4;
                        continue;
                    }
                    let quote = usize::from(member.is_string);
                    out[at] = b'"';
                    at = copy_cell(&text.0, *cell, out, at + quote);
                    out[at] = b'"';
                    at += quote;
                }
                out[at..at + 2].copy_from_slice(b"}\n");
                at += 2;
            }
            at
        });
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
pub(crate) fn push_json_string(out: &mut Vec<u8>, mut text: &[u8]) {
    out.push(b'"');
    while let Some(at) = first_to_escape(text) {
        out.extend_from_slice(&text[..at]);
        match br#""\"#.iter().chain(b"\n\r\t\x08\x0C").position(|byte| *byte == text[at]) {
            Some(place) => out.extend_from_slice(&[b'\\', br#""\nrtbf"#[place]]),
            None => out.extend_from_slice(format!("\\u{:04x}", text[at]).as_bytes()),
        }
        text = &text[at + 1..];
    }
    out.extend_from_slice(text);
    out.push(b'"');
}

#[inline(always)]
fn first_to_escape(text: &[u8]) -> Option<usize> {
    let (vectors, rest) = text.as_chunks::<16>();
    let found = vectors.iter().map(|vector| needs_escape(u8x16::from_array(*vector)).to_bitmask());
    let in_rest =
        || rest.iter().position(|byte| matches!(byte, ..0x20 | b'"' | b'\\')).map(|at| 16 * vectors.len() + at);
    found
        .enumerate()
        .find(|(_, bits)| *bits != 0)
        .map(|(vector, bits)| 16 * vector + bits.trailing_zeros() as usize)
        .or_else(in_rest)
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
