//! Where bytes come from.

use std::io::{self, Cursor, Read};

use bytes::Bytes;

pub type Reader = Box<dyn Read + Send>;

/// Bytes that can be read more than once, and are the same each time.
pub trait Content: Send + Sync {
    fn open(&self, offset: u64) -> io::Result<Reader>;

    /// The length, if reading can start at any offset without passing over the bytes before it.
    fn size(&self) -> Option<u64>;
}

impl Content for Bytes {
    fn open(&self, offset: u64) -> io::Result<Reader> {
        let mut cursor = Cursor::new(self.clone());
        cursor.set_position(offset);
        Ok(Box::new(cursor))
    }

    fn size(&self) -> Option<u64> {
        Some(self.len() as u64)
    }
}

/// Passes over the first bytes of a stream.
pub(crate) fn skip(mut reader: Reader, count: u64) -> io::Result<Reader> {
    io::copy(&mut reader.by_ref().take(count), &mut io::sink())?;
    Ok(reader)
}

/// Reads until `bytes` is `length` long, and says whether the stream ended first.
pub(crate) fn fill(reader: &mut Reader, bytes: &mut Vec<u8>, length: usize) -> io::Result<bool> {
    let wanted = length.saturating_sub(bytes.len());
    Ok(reader.take(wanted as u64).read_to_end(bytes)? < wanted)
}
