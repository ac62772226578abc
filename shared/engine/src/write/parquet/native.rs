//! Canonical text as machine values. The text is known to be valid, so nothing is checked.

use trommel_formats::{Cell, Text};

/// The value of the first `count` digits, from 1 to 8, of a little-endian word.
#[inline(always)]
fn eight_digits(word: u64, count: usize) -> u64 {
    let digits = (word << (64 - 8 * count)) & 0x0F0F_0F0F_0F0F_0F0F;
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00FF_00FF_00FF_00FF;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_FFFF_0000_FFFF;
    fours.wrapping_mul(10_000 << 32 | 1) >> 32
}

/// Whether there is a minus, and the start and length of what follows it.
#[inline(always)]
fn unsigned(text: &Text, cell: Cell) -> (bool, usize, usize) {
    let minus = usize::from(text.0[cell.start()] == b'-');
    (minus == 1, cell.start() + minus, cell.len() - minus)
}

#[inline(always)]
pub(super) fn int(text: &Text, cell: Cell) -> i64 {
    let (negative, start, length) = unsigned(text, cell);
    if length > 16 {
        return unscaled(text, cell) as i64;
    }
    let (head, last) = (length.saturating_sub(8), length.min(8));
    let high = if head == 0 { 0 } else { eight_digits(u64::from_le_bytes(text.window(start)), head) };
    let value = (high * 100_000_000 + eight_digits(u64::from_le_bytes(text.window(start + head)), last)).cast_signed();
    if negative { -value } else { value }
}

/// As [`unscaled`], for a number of at most 18 digits.
#[inline(always)]
pub(super) fn short_unscaled(text: &Text, cell: Cell, scale: usize) -> i64 {
    const POWERS: [i64; 9] = [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];
    let Some(power) = POWERS.get(scale).filter(|_| scale > 0) else { return unscaled(text, cell) as i64 };
    let (negative, start, length) = unsigned(text, cell);
    let fraction = eight_digits(u64::from_le_bytes(text.window(cell.end() - scale)), scale).cast_signed();
    let value = int(text, Cell::new(start..start + length - scale - 1)) * power + fraction;
    if negative { -value } else { value }
}

/// The number with its point left out.
pub(super) fn unscaled(text: &Text, cell: Cell) -> i128 {
    let bytes = text.bytes(cell);
    let value =
        bytes.iter().filter(|byte| byte.is_ascii_digit()).fold(0, |value, digit| value * 10 + i128::from(digit - b'0'));
    if bytes[0] == b'-' { -value } else { value }
}

#[inline(always)]
pub(super) fn float(text: &Text, cell: Cell) -> f64 {
    const POWERS: [f64; 8] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7];
    let (negative, start, length) = unsigned(text, cell);
    let word = u64::from_le_bytes(text.window(start));
    // Among the bytes of a float, bit 4 is set in digits alone, and bit 6 in `e` alone.
    let within = u64::MAX >> (64 - 8 * length.min(8));
    if length > 8 || word & within & 0x4040_4040_4040_4040 != 0 {
        return long_float(text.bytes(cell));
    }
    let point = (!word & 0x1010_1010_1010_1010).trailing_zeros() as usize / 8 % 8;
    let whole = (1 << (8 * point)) - 1;
    let digits = eight_digits(word & whole | (word >> 8) & !whole, length - 1);
    // Both are exact, so the quotient is correctly rounded.
    let value = digits as u32 as f64 / POWERS[(length - 1 - point) % 8];
    f64::from_bits(value.to_bits() | u64::from(negative) << 63)
}

#[inline(never)]
fn long_float(bytes: &[u8]) -> f64 {
    fast_float2::parse(bytes).expect("canonical text is a float")
}

#[inline(always)]
fn number(bytes: &[u8]) -> u32 {
    bytes.iter().fold(0, |value, digit| value * 10 + u32::from(digit & 15))
}

/// Since 1970.
#[inline(always)]
pub(super) fn days(text: &Text, cell: Cell) -> i64 {
    let bytes = text.window::<10>(cell.start());
    let (month, day) = (number(&bytes[5..7]), number(&bytes[8..]));
    // With years that start in March, the leap day comes last and the months' lengths fall on a line.
    let (year, month) = (number(&bytes[..4]) - u32::from(month < 3), (month + 9) % 12);
    let days = 365 * year + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + day;
    i64::from(days) - 719_469
}

/// Since 1970.
pub(super) fn microseconds(text: &Text, cell: Cell) -> i64 {
    let bytes = text.bytes(cell);
    let seconds = number(&bytes[11..13]) * 3600 + number(&bytes[14..16]) * 60 + number(&bytes[17..19]);
    let fraction = bytes.strip_suffix(b"Z").unwrap_or(bytes).get(20..).unwrap_or_default();
    let fraction = number(fraction) * 10_u32.pow(6 - fraction.len() as u32);
    (days(text, cell) * 86_400 + i64::from(seconds)) * 1_000_000 + i64::from(fraction)
}
