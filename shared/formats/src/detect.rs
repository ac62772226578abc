//! Tells a format by its content. Names lie.

use trommel_rules::Format;

use crate::{Error, lines, nested};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Signature {
    Compressed(Codec),
    Zip,
    Tar,
    /// An `.xls` workbook, or a newer one with a password.
    CompoundFile,
    Columnar(Format),
    /// Something that holds no table, by its name.
    Foreign(&'static str),
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Codec {
    Gzip,
    Zstd,
    Bzip2,
}

pub(crate) fn signature(first: &[u8]) -> Signature {
    match first {
        [0x1F, 0x8B, ..] => Signature::Compressed(Codec::Gzip),
        [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] => Signature::Compressed(Codec::Zstd),
        [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', ..] | [b'B', b'Z', b'h', _, 0x17, 0x72, ..] => {
            Signature::Compressed(Codec::Bzip2)
        }
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] | [b'P', b'K', 7, 8, ..] => Signature::Zip,
        [0xD0, 0xCF, 0x11, 0xE0, ..] => Signature::CompoundFile,
        [b'O', b'b', b'j', 1, ..] => Signature::Columnar(Format::Avro),
        [b'P', b'A', b'R', b'1', ..0x20, ..] if !first[4].is_ascii_whitespace() => Signature::Columnar(Format::Parquet),
        _ if first.get(257..).is_some_and(|rest| rest.starts_with(b"ustar\0") || rest.starts_with(b"ustar  \0")) => {
            Signature::Tar
        }
        [b'%', b'P', b'D', b'F', b'-', ..] => Signature::Foreign("a PDF document"),
        [0x89, b'P', b'N', b'G', ..] | [0xFF, 0xD8, 0xFF, ..] => Signature::Foreign("an image"),
        [0xFD, b'7', b'z', b'X', b'Z', ..] => Signature::Foreign("an xz file"),
        [b'7', b'z', 0xBC, 0xAF, ..] => Signature::Foreign("a 7z archive"),
        [b'R', b'a', b'r', b'!', 0x1A, ..] => Signature::Foreign("a RAR archive"),
        _ => Signature::None,
    }
}

/// The format of text that starts so. `is_all` says that nothing follows.
pub(crate) fn text_format(text: &[u8], is_all: bool) -> Result<Format, Error> {
    let start = text.trim_ascii_start();
    let sample = &start[..start.len().min(1024)];
    // NULs are padding, and 0x01 and 0x1C to 0x1F are used as delimiters.
    let controls = sample.iter().filter(|byte| matches!(byte, 0x02..=0x08 | 0x0E..=0x19)).count();
    if controls > 2 && 25 * controls > sample.len() {
        return Err(Error::foreign("binary data"));
    }
    let has = |wanted: &[u8]| memchr::memmem::find(start, wanted).is_some();
    if start.starts_with(b"<?") || start.starts_with(b"<!") || start.starts_with(b"<") && (has(b"</") || has(b"/>")) {
        return Ok(Format::Xml);
    }
    // Fences and comments do not belong in JSON, but a message about them beats one about a CSV header.
    let is_remark = |line: &[u8]| line.starts_with(b"//") || line.starts_with(b"```");
    let whole_lines = if is_all { start } else { &start[..lines::last_start(start)] };
    let is_json_lines = memchr::memchr(b'{', sample).is_some() && {
        let filled =
            || lines::split(whole_lines).map(<[u8]>::trim_ascii).filter(|line| !line.is_empty() && !is_remark(line));
        // The objects in an array have commas after them.
        let is_object = |line: &[u8]| {
            line.ends_with(b"}")
                && line.strip_prefix(b"{").is_some_and(|rest| matches!(rest.trim_ascii_start(), [b'"' | b'}', ..]))
        };
        let (all, objects) = (filled().count(), filled().filter(|line| is_object(line)).count());
        (all > 1 || !is_all)
            && objects > 0
            && (5 * objects >= 4 * all || filled().next().is_some_and(nested::is_json_object))
    };
    let start = if is_remark(start) { start[lines::end_or_rest(start, 0).1..].trim_ascii_start() } else { start };
    Ok(match () {
        () if is_json_lines => Format::Jsonl,
        () if nested::starts_as_json(start) => Format::Json,
        () => Format::Csv,
    })
}
