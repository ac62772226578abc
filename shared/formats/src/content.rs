//! Where bytes come from.

use std::{
    fs::File,
    io::{self, BufReader, BufWriter, Cursor, Read, Seek, SeekFrom},
    sync::Arc,
};

use bytes::Bytes;
use parking_lot::Mutex;

pub type Reader = Box<dyn Read + Send>;

/// Bytes that can be read more than once, and are the same each time.
pub trait Content: Send + Sync {
    /// For a reader that means to take `sure` bytes or more. Those are fetched ahead, if they are far away.
    fn open_ahead(&self, offset: u64, sure: u64) -> io::Result<Reader>;

    /// For a reader that may stop anywhere.
    fn open(&self, offset: u64) -> io::Result<Reader> {
        self.open_ahead(offset, 0)
    }

    /// The length, if reading can start at any offset without passing over the bytes before it.
    fn size(&self) -> Option<u64>;

    fn in_memory(&self) -> Option<Bytes> {
        None
    }

    /// The length, if that is known without reading.
    fn length(&self) -> Option<u64> {
        self.size().or_else(|| self.in_memory().map(|bytes| bytes.len() as u64))
    }
}

impl Content for Bytes {
    fn open_ahead(&self, offset: u64, _: u64) -> io::Result<Reader> {
        let mut cursor = Cursor::new(self.clone());
        cursor.set_position(offset);
        Ok(Box::new(cursor))
    }

    fn size(&self) -> Option<u64> {
        Some(self.len() as u64)
    }

    fn in_memory(&self) -> Option<Bytes> {
        Some(self.clone())
    }
}

/// Passes over the first bytes of a stream.
pub(crate) fn skip(mut reader: Reader, count: u64) -> io::Result<Reader> {
    io::copy(&mut reader.by_ref().take(count), &mut io::sink())?;
    Ok(reader)
}

/// Reads until `bytes` is `length` long, and says whether the stream ended first.
pub(crate) fn fill(reader: &mut Reader, bytes: &mut Vec<u8>, length: usize) -> io::Result<bool> {
    let mut filled = bytes.len();
    bytes.resize(length.max(filled), 0);
    while filled < length {
        match reader.read(&mut bytes[filled..]) {
            Ok(0) => break,
            Ok(read) => filled += read,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    bytes.truncate(filled);
    Ok(filled < length)
}

/// Content whose first bytes are at hand, since they are looked at several times.
pub(crate) struct Prefixed {
    pub first: Bytes,
    whole: Arc<dyn Content>,
    is_all: bool,
}

impl Prefixed {
    const LENGTH: usize = 32 << 10;

    pub fn new(whole: Arc<dyn Content>) -> io::Result<Arc<Self>> {
        if let Some(first) = whole.in_memory() {
            return Ok(Arc::new(Self { first, whole, is_all: true }));
        }
        let mut first = Vec::with_capacity(Self::LENGTH);
        let is_all = fill(&mut whole.open(0)?, &mut first, Self::LENGTH)?;
        Ok(Arc::new(Self { first: first.into(), whole, is_all }))
    }
}

impl Content for Prefixed {
    fn open_ahead(&self, offset: u64, sure: u64) -> io::Result<Reader> {
        let length = self.first.len() as u64;
        if self.is_all {
            return self.first.open(offset);
        }
        let rest: Reader = match sure.saturating_sub(length.saturating_sub(offset)) {
            0 => Box::new(Seeker::new(self.whole.clone(), offset.max(length))),
            sure => self.whole.open_ahead(offset.max(length), sure)?,
        };
        Ok(Box::new(self.first.open(offset)?.chain(rest)))
    }

    fn size(&self) -> Option<u64> {
        self.whole.size()
    }

    fn in_memory(&self) -> Option<Bytes> {
        self.is_all.then(|| self.first.clone())
    }
}

/// A file with no name, for bytes that must be read out of order but come as a stream.
pub struct Spilled {
    file: Arc<Mutex<File>>,
    size: u64,
}

impl Spilled {
    /// Fewer bytes than this stay in memory.
    const IN_MEMORY: usize = 4 << 20;

    pub fn keep(mut reader: impl Read) -> io::Result<Arc<dyn Content>> {
        let mut first = Vec::new();
        if reader.by_ref().take(Self::IN_MEMORY as u64).read_to_end(&mut first)? < Self::IN_MEMORY {
            return Ok(Arc::new(Bytes::from(first)));
        }
        let mut file = BufWriter::with_capacity(256 << 10, tempfile::tempfile()?);
        io::copy(&mut first.chain(reader), &mut file)?;
        Self::of(file.into_inner()?)
    }

    pub fn of(file: File) -> io::Result<Arc<dyn Content>> {
        Ok(Arc::new(Self { size: file.metadata()?.len(), file: Arc::new(Mutex::new(file)) }))
    }
}

impl Content for Spilled {
    fn open_ahead(&self, offset: u64, _: u64) -> io::Result<Reader> {
        struct At(Arc<Mutex<File>>, u64);

        impl Read for At {
            fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
                let mut file = self.0.lock();
                file.seek(SeekFrom::Start(self.1))?;
                file.read(buffer).inspect(|read| self.1 += *read as u64)
            }
        }
        Ok(Box::new(At(self.file.clone(), offset)))
    }

    fn size(&self) -> Option<u64> {
        Some(self.size)
    }
}

/// The same bytes, such that reading can start anywhere.
pub(crate) fn seekable(content: Arc<dyn Content>) -> io::Result<Arc<dyn Content>> {
    if content.size().is_some() { Ok(content) } else { Spilled::keep(content.open(0)?) }
}

/// Content as `Read` and `Seek`. It opens nothing until it is read.
pub(crate) struct Seeker {
    content: Arc<dyn Content>,
    position: u64,
    /// With the offset that it has reached.
    reader: Option<(BufReader<Reader>, u64)>,
}

impl Seeker {
    const BUFFER: usize = 32 << 10;

    pub fn new(content: Arc<dyn Content>, position: u64) -> Self {
        Self { content, position, reader: None }
    }
}

impl Clone for Seeker {
    fn clone(&self) -> Self {
        Self::new(self.content.clone(), self.position)
    }
}

impl Read for Seeker {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let is_near = |(_, reached): &(_, u64)| (*reached..=reached + 2 * Self::BUFFER as u64).contains(&self.position);
        let (mut reader, reached) = match self.reader.take().filter(is_near) {
            Some(open) => open,
            None => (BufReader::with_capacity(Self::BUFFER, self.content.open(self.position)?), self.position),
        };
        io::copy(&mut reader.by_ref().take(self.position - reached), &mut io::sink())?;
        let read = reader.read(buffer)?;
        self.position += read as u64;
        self.reader = Some((reader, self.position));
        Ok(read)
    }
}

impl Seek for Seeker {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(step) => self.position.checked_add_signed(step),
            SeekFrom::End(step) => self.content.size().and_then(|size| size.checked_add_signed(step)),
        };
        self.position = position.filter(|position| *position < 1 << 62).ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
