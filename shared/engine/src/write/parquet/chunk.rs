//! One column of one row group: its pages, compressed if that pays.

use parquet::{
    basic,
    column::page::{CompressedPage, Page, PageWriter},
    file::writer::{SerializedPageWriter, TrackedWrite},
};
use serde::{Deserialize, Serialize};

use super::bits;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Encoding {
    Plain,
    Delta,
    Dictionary,
}

impl From<Encoding> for basic::Encoding {
    fn from(encoding: Encoding) -> Self {
        match encoding {
            Encoding::Plain => Self::PLAIN,
            Encoding::Delta => Self::DELTA_BINARY_PACKED,
            Encoding::Dictionary => Self::RLE_DICTIONARY,
        }
    }
}

pub(super) struct Pages {
    /// The plain values, and their number.
    pub dictionary: Option<(Vec<u8>, usize)>,
    pub data: Vec<u8>,
    pub encoding: Encoding,
    /// The least and the greatest value, in the plain encoding.
    pub bounds: Option<[Vec<u8>; 2]>,
    pub bounds_are_exact: bool,
}

/// What the footer says of a column chunk.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Chunk {
    pub encoding: Encoding,
    pub is_compressed: bool,
    pub dictionary_bytes: u64,
    pub bytes: u64,
    pub uncompressed_bytes: u64,
    pub nulls: u64,
    pub bounds: Option<[Vec<u8>; 2]>,
    pub bounds_are_exact: bool,
}

/// Snappy's format is a length and then elements, none of which refers beyond its 64 KiB. So the parts need not be
/// joined first, and no room is cleared for the worst case of the whole.
fn compress(parts: &[&[u8]]) -> Vec<u8> {
    const BLOCK: usize = 64 << 10;
    let length: usize = parts.iter().map(|part| part.len()).sum();
    let (mut encoder, mut room) = (snap::raw::Encoder::new(), vec![0; snap::raw::max_compress_len(length.min(BLOCK))]);
    let mut packed = Vec::with_capacity(length / 2);
    bits::push_varint(length as u64, &mut packed);
    for block in parts.iter().flat_map(|part| part.chunks(BLOCK)) {
        let end = encoder.compress(block, &mut room).expect("there is room for the worst case");
        let elements = 1 + room.iter().take_while(|byte| **byte >= 0x80).count();
        packed.extend_from_slice(&room[elements..end]);
    }
    packed
}

/// Whether Snappy saves enough of a sample to be worth its time, when writing and each time the file is read.
fn compression_pays(bytes: &[u8]) -> bool {
    const SAMPLE: usize = 8 << 10;
    let sample = &bytes[bytes.len().saturating_sub(SAMPLE)..];
    100 * compress(&[sample]).len() < 55 * sample.len()
}

impl Pages {
    pub fn write(self, rows: usize, null_rows: &[u32], out: &mut Vec<u8>) -> Chunk {
        let Self { dictionary, data, encoding, bounds, bounds_are_exact } = self;
        let larger = dictionary.as_ref().map(|(values, _)| values).filter(|values| values.len() > data.len());
        let is_compressed = compression_pays(larger.unwrap_or(&data));
        let (start, mut uncompressed_bytes) = (out.len(), 0);
        let mut write = |parts: &[&[u8]], page: &dyn Fn(bytes::Bytes) -> Page| {
            let body = if is_compressed { compress(parts) } else { parts.concat() };
            let page = CompressedPage::new(page(body.into()), parts.iter().map(|part| part.len()).sum());
            let written = SerializedPageWriter::new(&mut TrackedWrite::new(&mut *out)).write_page(page);
            let written = written.expect("a page can be written to memory");
            uncompressed_bytes += written.uncompressed_size as u64;
            written.bytes_written
        };
        let dictionary_bytes = dictionary.map_or(0, |(values, count)| {
            write(&[&values], &|buf| Page::DictionaryPage {
                buf,
                num_values: count as u32,
                encoding: basic::Encoding::PLAIN,
                is_sorted: false,
            })
        });
        write(&[&bits::definition_levels(rows, null_rows), &data], &|buf| Page::DataPage {
            buf,
            num_values: rows as u32,
            encoding: encoding.into(),
            def_level_encoding: basic::Encoding::RLE,
            rep_level_encoding: basic::Encoding::RLE,
            statistics: None,
        });
        let bytes = (out.len() - start) as u64;
        Chunk {
            encoding,
            is_compressed,
            dictionary_bytes,
            bytes,
            uncompressed_bytes,
            nulls: null_rows.len() as u64,
            bounds,
            bounds_are_exact,
        }
    }
}
