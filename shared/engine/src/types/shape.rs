//! Sixteen bytes of a cell at once, as bitmasks.

use trommel_formats::{Cell, Text};
use wide::u8x16;

#[derive(Clone, Copy)]
pub(super) struct Shape(pub u8x16);

impl Shape {
    #[inline(always)]
    pub fn at(text: &Text, start: usize) -> Self {
        Self(u8x16::from_array(text.window(start)))
    }

    #[inline(always)]
    pub fn find(self, byte: u8) -> u32 {
        self.0.simd_eq(u8x16::splat(byte)).to_bitmask()
    }

    #[inline(always)]
    pub fn digits(self) -> u32 {
        let values = self.0 - u8x16::splat(b'0');
        values.min(u8x16::splat(9)).simd_eq(values).to_bitmask()
    }
}

/// A bit for each byte of a cell of 1 to 16 bytes.
#[inline(always)]
pub(super) fn span(cell: Cell) -> Option<u32> {
    (cell.len().wrapping_sub(1) < 16).then(|| (1 << cell.len()) - 1)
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
    Some(u128::from_le_bytes(text.window(cell.start())) & mask)
}

pub(super) const fn pack(word: &[u8]) -> u128 {
    let mut bytes = [0; 16];
    bytes.split_at_mut(word.len()).0.copy_from_slice(word);
    u128::from_le_bytes(bytes)
}
