//! Avro container files.
//!
//! `arrow-avro` decodes the records, but the container's blocks are read here. Its own reader takes a file that is cut
//! off for a whole one, inflates a block without limit, and never returns from one that holds more than it declares.

use std::{
    io::{self, BufRead, BufReader, Read},
    iter,
    sync::Arc,
};

use arrow_array::RecordBatch;
use arrow_avro::{
    compression::CompressionCodec,
    reader::{ReaderBuilder, read_header_info},
};
use arrow_schema::SchemaRef;
use trommel_rules::ReadSettings;

use super::{Piece, Slab, Slabs};
use crate::{Content, Error, content::Reader};

/// Blocks are decoded in runs of about this size, to spread the cost of parsing the schema.
const SLAB_BYTES: u64 = 128 << 10;
const SYNC_BYTES: usize = 16;

#[derive(Clone)]
pub(super) struct File {
    content: Arc<dyn Content>,
    first_block: u64,
    codec: Option<CompressionCodec>,
    sync: [u8; SYNC_BYTES],
    /// The header of a file with the same schema and no compression.
    plain_header: Arc<[u8]>,
}

fn failure(error: impl std::fmt::Display) -> Error {
    Error::corrupt("Avro", error)
}

impl File {
    pub fn open(content: Arc<dyn Content>, read: &ReadSettings) -> Result<(SchemaRef, Self), Error> {
        let header =
            read_header_info(BufReader::new(content.open(0)?.take(read.record_limit() as u64))).map_err(failure)?;
        let (schema, sync) = (header.writer_schema().map_err(failure)?.json_string, header.sync());
        let mut plain_header = b"Obj\x01\x02\x16avro.schema".to_vec();
        push_long(schema.len() as u64, &mut plain_header);
        plain_header.extend([schema.as_bytes(), &[0], &sync].concat());
        let unsupported = |error| Error::unreadable(format_args!("its Avro schema cannot be read: {error}"));
        let schema = ReaderBuilder::new().build(&plain_header[..]).map_err(unsupported)?.schema();
        let codec = header.compression().map_err(failure)?;
        Ok((schema, Self { content, first_block: header.header_len(), codec, sync, plain_header: plain_header.into() }))
    }

    pub fn slabs(&self, read: &ReadSettings) -> Result<Slabs, Error> {
        let (file, mut reader) =
            (self.clone(), BufReader::with_capacity(64 << 10, self.content.open(self.first_block)?));
        // Writers close a block after the record that fills it, and some fill 64 MiB.
        let limit = 8 * read.record_limit() as u64;
        Ok(Box::new(std::iter::from_fn(move || file.next_slab(&mut reader, limit).transpose())))
    }

    fn next_slab(&self, reader: &mut BufReader<Reader>, limit: u64) -> Result<Option<Slab>, Error> {
        let cut_off = |error: io::Error| error.downcast().unwrap_or_else(failure);
        let (mut blocks, mut rows, mut size) = (Vec::new(), 0_u64, 0);
        while size < SLAB_BYTES && !reader.fill_buf()?.is_empty() {
            let (count, length) = (read_long(reader).map_err(cut_off)?, read_long(reader).map_err(cut_off)?);
            if length > limit {
                return Err(too_large(limit));
            }
            let (mut block, mut sync) = (Vec::new(), [0; SYNC_BYTES]);
            reader.take(length).read_to_end(&mut block).and_then(|_| reader.read_exact(&mut sync)).map_err(cut_off)?;
            if sync != self.sync {
                return Err(failure("a block does not end where it should"));
            }
            (rows, size) = (rows.saturating_add(count), size + length + SYNC_BYTES as u64);
            blocks.push(block);
        }
        let file = self.clone();
        let weight = if self.codec.is_none() { size } else { 3 * size } as usize;
        let pieces =
            Box::new(iter::once_with(move || Ok(Piece { records: file.decode(&blocks, rows, limit)?, weight })));
        Ok((size > 0).then_some(Slab { rows: rows.min(limit) as usize, weight, pieces }))
    }

    fn decode(&self, blocks: &[Vec<u8>], rows: u64, limit: u64) -> Result<RecordBatch, Error> {
        let mut data = Vec::new();
        for block in blocks {
            self.inflate(block, limit, &mut data).map_err(failure)?;
            if data.len() as u64 > limit {
                return Err(too_large(limit));
            }
        }
        if rows > data.len() as u64 || rows == 0 && !data.is_empty() {
            return Err(failure("a block does not hold what it declares"));
        }
        // The data stands twice, and one record more is asked for. Only if the count is right is that the first again.
        let mut opening = self.plain_header.to_vec();
        [rows + 1, 2 * data.len() as u64].into_iter().for_each(|number| push_long(number, &mut opening));
        let file = opening.chain(&data[..]).chain(&data[..]).chain(&self.sync[..]);
        let mut reader = ReaderBuilder::new().with_batch_size(rows as usize + 1).build(file).map_err(failure)?;
        let Some(records) = reader.next().transpose().map_err(failure)? else {
            return Ok(RecordBatch::new_empty(reader.schema()));
        };
        if records.num_rows() != rows as usize + 1 || records.slice(0, 1) != records.slice(rows as usize, 1) {
            return Err(failure("a block does not hold what it declares"));
        }
        Ok(records.slice(0, rows as usize))
    }

    /// Stops soon after `data` has passed the limit.
    fn inflate(&self, block: &[u8], limit: u64, data: &mut Vec<u8>) -> io::Result<()> {
        let decoder: Box<dyn Read> = match self.codec {
            None => Box::new(block),
            Some(CompressionCodec::Deflate) => Box::new(flate2::bufread::DeflateDecoder::new(block)),
            Some(CompressionCodec::ZStandard) => Box::new(zstd::Decoder::with_buffer(block)?),
            Some(CompressionCodec::Bzip2) => Box::new(bzip2::bufread::BzDecoder::new(block)),
            Some(CompressionCodec::Xz) => Box::new(liblzma::bufread::XzDecoder::new(block)),
            Some(CompressionCodec::Snappy) => Box::new(io::Cursor::new(unsnap(block, limit)?)),
        };
        decoder.take(limit + 1).read_to_end(data).map(drop)
    }
}

fn too_large(limit: u64) -> Error {
    Error::over_limit(
        "a block of its records",
        format_args!("{limit} bytes, eight times a record's"),
        "max_record_bytes",
    )
}

fn unsnap(block: &[u8], limit: u64) -> io::Result<Vec<u8>> {
    let (packed, checksum) = block.split_last_chunk().ok_or(io::ErrorKind::UnexpectedEof)?;
    if snap::raw::decompress_len(packed)? as u64 > limit {
        return Err(io::Error::other(too_large(limit)));
    }
    let (data, mut crc) = (snap::raw::Decoder::new().decompress_vec(packed)?, flate2::Crc::new());
    crc.update(&data);
    if crc.sum() == u32::from_be_bytes(*checksum) { Ok(data) } else { Err(io::Error::other("a checksum is wrong")) }
}

/// A zigzag varint that is not negative.
fn read_long(reader: &mut impl BufRead) -> io::Result<u64> {
    let mut zigzag = 0;
    for (byte, shift) in reader.bytes().zip((0..64).step_by(7)) {
        let byte = byte?;
        zigzag |= u64::from(byte & 0x7F) << shift;
        if byte < 0x80 && zigzag % 2 == 0 {
            return Ok(zigzag / 2);
        }
    }
    Err(io::Error::other("a block's count or size is unreadable"))
}

fn push_long(number: u64, out: &mut Vec<u8>) {
    let mut zigzag = 2 * number;
    while zigzag >= 0x80 {
        out.push(zigzag as u8 | 0x80);
        zigzag >>= 7;
    }
    out.push(zigzag as u8);
}
