//! Sixteen bytes of a cell at once.

use trommel_formats::{Cell, Text};
use wide::u8x16;

/// A bit for each digit among the first sixteen bytes.
#[inline(always)]
pub(super) fn digits<const N: usize>(bytes: &[u8; N]) -> u32 {
    let values = u8x16::from_array(bytes.as_chunks().0[0]) - u8x16::splat(b'0');
    values.min(u8x16::splat(9)).simd_eq(values).to_bitmask()
}

/// A cell of 1 to 16 bytes as one number. Cells hold no NULs, so different cells give different numbers.
#[inline(always)]
pub(super) fn packed(text: &Text, cell: Cell) -> Option<u128> {
    static MASKS: [u128; 16] = {
        let (mut masks, mut last) = ([0; 16], 0);
        while last < 16 {
            masks[last] = u128::MAX >> (8 * (15 - last));
            last += 1;
        }
        masks
    };
    let mask = MASKS.get(cell.len().wrapping_sub(1))?;
    Some(u128::from_le_bytes(*text.peek(cell.start())?) & mask)
}

pub(super) const fn pack(word: &[u8]) -> u128 {
    let mut bytes = [0; 16];
    bytes.split_at_mut(word.len()).0.copy_from_slice(word);
    u128::from_le_bytes(bytes)
}
