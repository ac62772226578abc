//! One column of one row group: its pages, compressed if that pays.

use parquet::{
    basic,
    column::page::{CompressedPage, Page, PageWriter},
    file::writer::{SerializedPageWriter, TrackedWrite},
};
use serde::{Deserialize, Serialize};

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

fn compress(bytes: &[u8]) -> Vec<u8> {
    snap::raw::Encoder::new().compress_vec(bytes).expect("a page is far below Snappy's limit")
}

/// Whether Snappy saves enough of a sample to be worth its time, when writing and each time the file is read.
fn compression_pays(bytes: &[u8]) -> bool {
    const SAMPLE: usize = 8 << 10;
    let sample = &bytes[bytes.len().saturating_sub(SAMPLE)..];
    100 * compress(sample).len() < 55 * sample.len()
}

impl Pages {
    pub fn write(self, rows: usize, nulls: usize, out: &mut Vec<u8>) -> Chunk {
        let Self { dictionary, data, encoding, bounds, bounds_are_exact } = self;
        let larger = dictionary.as_ref().map(|(values, _)| values).filter(|values| values.len() > data.len());
        let is_compressed = compression_pays(larger.unwrap_or(&data));
        let (start, mut uncompressed_bytes) = (out.len(), 0);
        let mut write = |bytes: Vec<u8>, page: &dyn Fn(bytes::Bytes) -> Page| {
            let length = bytes.len();
            let page = CompressedPage::new(page(if is_compressed { compress(&bytes) } else { bytes }.into()), length);
            let written = SerializedPageWriter::new(&mut TrackedWrite::new(&mut *out)).write_page(page);
            let written = written.expect("a page can be written to memory");
            uncompressed_bytes += written.uncompressed_size as u64;
            written.bytes_written
        };
        let dictionary_bytes = dictionary.map_or(0, |(values, count)| {
            write(values, &|buf| Page::DictionaryPage {
                buf,
                num_values: count as u32,
                encoding: basic::Encoding::PLAIN,
                is_sorted: false,
            })
        });
        write(data, &|buf| Page::DataPage {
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
            nulls: nulls as u64,
            bounds,
            bounds_are_exact,
        }
    }
}
