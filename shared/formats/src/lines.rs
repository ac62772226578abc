//! Physical lines. LF, CRLF and a lone CR each end one, whatever ends a record.

use wide::u8x16;

/// The number of line ends in `bytes`, which must not stop between a CR and its LF.
pub fn count(bytes: &[u8]) -> u64 {
    if memchr::memchr2(b'\n', b'\r', bytes).is_some_and(|first| first + 1 == bytes.len()) {
        return 1;
    }
    let feeds = memchr::memchr_iter(b'\n', bytes).count() as u64;
    match memchr::memchr(b'\r', bytes) {
        Some(first) => feeds + count_lone_returns(&bytes[first..]),
        None => feeds,
    }
}

fn count_lone_returns(bytes: &[u8]) -> u64 {
    let (vectors, _) = bytes[1..].as_chunks::<16>();
    let mut count = 0;
    for (here, next) in bytes.as_chunks::<16>().0.iter().zip(vectors) {
        let lone = u8x16::from_array(*here).simd_eq(u8x16::splat(b'\r'))
            & !u8x16::from_array(*next).simd_eq(u8x16::splat(b'\n'));
        if lone.to_bitmask() != 0 {
            count += u64::from(lone.to_bitmask().count_ones());
        }
    }
    let is_lone = |&at: &usize| bytes[at] == b'\r' && bytes.get(at + 1) != Some(&b'\n');
    count + (vectors.len() * 16..bytes.len()).filter(is_lone).count() as u64
}

/// Where the line that holds `from` ends, and where the next starts.
pub(crate) fn end(bytes: &[u8], from: usize) -> Option<(usize, usize)> {
    let end = from + memchr::memchr2(b'\n', b'\r', &bytes[from..])?;
    Some((end, end + 1 + usize::from(bytes[end..].starts_with(b"\r\n"))))
}

/// As [`end`], where the last line needs no line end.
pub(crate) fn end_or_rest(bytes: &[u8], from: usize) -> (usize, usize) {
    end(bytes, from).unwrap_or((bytes.len(), bytes.len()))
}

/// Each line, without its end.
pub(crate) fn split(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let (end, next) = (start < bytes.len()).then(|| end_or_rest(bytes, start))?;
        Some(&bytes[std::mem::replace(&mut start, next)..end])
    })
}

/// Where the last line starts; a line end at the very end belongs to it.
pub(crate) fn last_start(bytes: &[u8]) -> usize {
    let line = bytes.strip_suffix(b"\n").unwrap_or(bytes);
    let line = line.strip_suffix(b"\r").unwrap_or(line);
    memchr::memrchr2(b'\n', b'\r', line).map_or(0, |end| end + 1)
}

#[cfg(test)]
mod tests {
    #[test]
    fn counting_agrees_with_splitting() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let mut bytes: Vec<u8> = (0..rng.usize(..70)).map(|_| b"\r\nab"[rng.usize(..4)]).collect();
            bytes.push(b"\r\n"[rng.usize(..2)]);
            assert_eq!(super::count(&bytes), super::split(&bytes).count() as u64, "{bytes:?}");
        }
    }
}
