//! The format's bit-packed encodings.

pub(super) fn push_varint(mut value: u64, out: &mut Vec<u8>) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

fn push_zigzag(value: i64, out: &mut Vec<u8>) {
    push_varint((value << 1 ^ value >> 63).cast_unsigned(), out);
}

pub(super) fn width_of(largest: u64) -> u32 {
    u64::BITS - largest.leading_zeros()
}

/// Appends `width` bits of each value, lowest first, and zeros up to a multiple of eight values.
#[inline]
pub(super) fn pack(values: impl ExactSizeIterator<Item = u64>, width: u32, out: &mut Vec<u8>) {
    let (start, length) = (out.len(), values.len().div_ceil(8) * width as usize);
    out.resize(start + length + 16, 0);
    let (room, mut at, mut pending, mut filled) = (&mut out[start..], 0, 0_u64, 0);
    // Fewer than 8 bits stay pending, which leaves room for 56 more.
    let mut push = |value: u64, width: u32| {
        pending |= value << filled;
        room[at..at + 8].copy_from_slice(&pending.to_le_bytes());
        filled += width;
        (at, pending, filled) = (at + filled as usize / 8, pending >> (filled & !7), filled % 8);
    };
    if width <= 14 {
        let mut values = values;
        while values.len() > 0 {
            let four = (0..4).fold(0, |four, place| four | values.next().unwrap_or(0) << (place * width));
            push(four, 4 * width);
        }
    } else if width <= 56 {
        values.for_each(|value| push(value, width));
    } else {
        values.for_each(|value| {
            push(value & u64::from(u32::MAX), 32);
            push(value >> 32, width - 32);
        });
    }
    out.truncate(start + length);
}

/// The start of a data page: which rows have a value.
pub(super) fn definition_levels(rows: usize, null_rows: &[u32]) -> Vec<u8> {
    let mut page = vec![0; 4];
    if null_rows.is_empty() || null_rows.len() == rows {
        push_varint((rows as u64) << 1, &mut page);
        page.push(u8::from(null_rows.is_empty()));
    } else {
        push_varint((rows.div_ceil(8) as u64) << 1 | 1, &mut page);
        let start = page.len();
        page.resize(start + rows.div_ceil(8), 0xFF);
        null_rows.iter().for_each(|&row| page[start + row as usize / 8] &= !(1 << (row % 8)));
    }
    let length = page.len() as u32 - 4;
    page[..4].copy_from_slice(&length.to_le_bytes());
    page
}

/// `RLE_DICTIONARY`, as one run.
pub(super) fn pack_indices(indices: &[u16], distinct: usize, out: &mut Vec<u8>) {
    let width = width_of(distinct as u64 - 1).max(1);
    out.push(width as u8);
    if distinct == 1 {
        push_varint((indices.len() as u64) << 1, out);
        out.push(0);
    } else {
        push_varint((indices.len().div_ceil(8) as u64) << 1 | 1, out);
        pack(indices.iter().map(|index| u64::from(*index)), width, out);
    }
}

/// `DELTA_BINARY_PACKED`.
pub(super) fn delta_pack(values: &[i64], out: &mut Vec<u8>) {
    const BLOCK: usize = 256;
    const MINIBLOCKS: usize = 4;
    [BLOCK, MINIBLOCKS, values.len()].iter().for_each(|number| push_varint(*number as u64, out));
    push_zigzag(values.first().copied().unwrap_or(0), out);
    let mut deltas = [0; BLOCK];
    for (earlier, later) in values.chunks(BLOCK).zip(values.get(1..).unwrap_or_default().chunks(BLOCK)) {
        deltas
            .iter_mut()
            .zip(earlier.iter().zip(later))
            .for_each(|(delta, (earlier, later))| *delta = later.wrapping_sub(*earlier));
        let least = deltas[..later.len()].iter().copied().fold(i64::MAX, i64::min);
        deltas[later.len()..].fill(least);
        deltas.iter_mut().for_each(|delta| *delta = delta.wrapping_sub(least));
        // One width for the whole block lets it be packed in one go.
        let width = width_of(deltas.iter().fold(0, |all, delta| all | delta).cast_unsigned());
        push_zigzag(least, out);
        out.extend([width as u8; MINIBLOCKS]);
        let padded = later.len().next_multiple_of(BLOCK / MINIBLOCKS);
        pack(deltas[..padded].iter().map(|delta| delta.cast_unsigned()), width, out);
    }
}
