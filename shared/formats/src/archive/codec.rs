//! Compressed streams, and the limit on what they may expand to.

use std::{
    io::{self, BufRead, BufReader, Read},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use crate::{
    Content, Error,
    allowance::Allowance,
    content::{Reader, skip},
    detect::Codec,
    producer::pipe,
};

impl Codec {
    fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Zstd => "zstd",
            Self::Bzip2 => "bzip2",
        }
    }

    /// Each of these reads any number of members.
    fn decoder(self, packed: Counted) -> io::Result<Reader> {
        Ok(match self {
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(packed)),
            Self::Zstd => Box::new(zstd::Decoder::with_buffer(packed)?),
            Self::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(packed)),
        })
    }
}

/// The error of a format's reader. One that came up from a layer beneath stays as it is.
pub(super) fn corrupt(format: &str, error: io::Error) -> Error {
    error.downcast().unwrap_or_else(|error| Error::corrupt(format, error))
}

#[derive(Clone)]
pub(super) struct Decompressed {
    pub codec: Codec,
    pub packed: Arc<dyn Content>,
    pub allowance: Allowance,
}

impl Decompressed {
    fn decoder(&self, sure: u64, looks_ahead: bool) -> io::Result<Limited> {
        let consumed = Arc::new(AtomicU64::new(0));
        let decoder = self
            .codec
            .decoder(Counted(BufReader::with_capacity(64 << 10, self.packed.open_ahead(0, sure)?), consumed.clone()))?;
        Ok(Limited { decoder, of: self.clone(), consumed, produced: 0, looks_ahead })
    }
}

impl Content for Decompressed {
    fn open_ahead(&self, offset: u64, sure: u64) -> io::Result<Reader> {
        const WORTH_A_THREAD: u64 = 256 << 10;
        let mut decoder = self.decoder(sure, true)?;
        let is_small = self.packed.size().is_some_and(|size| size < WORTH_A_THREAD);
        skip(if is_small { Box::new(decoder) } else { pipe(move |send| send(&mut decoder)) }, offset)
    }

    fn size(&self) -> Option<u64> {
        None
    }
}

/// Counts the bytes that a decoder has taken.
struct Counted(BufReader<Reader>, Arc<AtomicU64>);

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|read| _ = self.1.fetch_add(*read as u64, Ordering::Relaxed))
    }
}

impl BufRead for Counted {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.0.fill_buf()
    }

    fn consume(&mut self, amount: usize) {
        self.1.fetch_add(amount as u64, Ordering::Relaxed);
        self.0.consume(amount);
    }
}

struct Limited {
    decoder: Reader,
    of: Decompressed,
    consumed: Arc<AtomicU64>,
    produced: u64,
    looks_ahead: bool,
}

impl Limited {
    fn check(&mut self) -> Result<(), Error> {
        const SUSPECT_FROM: u64 = 1 << 20;
        let (allowance, consumed) = (self.of.allowance, self.consumed.load(Ordering::Relaxed));
        let by_ratio = allowance.by_ratio.min(consumed.saturating_mul(Allowance::RATIO));
        // Decoding alone is far quicker than cleaning, so that is how to learn whether a suspect goes over the limit.
        if self.looks_ahead && self.produced > SUSPECT_FROM.max(by_ratio / 2) {
            self.looks_ahead = false;
            let ahead = self.of.decoder(0, false)?.take(allowance.floor.saturating_add(1));
            io::copy(&mut BufReader::with_capacity(256 << 10, ahead), &mut io::sink())?;
        }
        Allowance { by_ratio, ..allowance }.check(self.produced)
    }
}

impl Read for Limited {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.decoder.read(buffer).map_err(|error| corrupt(self.of.codec.name(), error));
        self.produced += *read.as_ref().unwrap_or(&0) as u64;
        read.and_then(|read| self.check().map(|()| read)).map_err(io::Error::other)
    }
}
