//! Text in any declared encoding becomes UTF-8.

use std::{
    fmt::Write as _,
    io::{self, Read},
    sync::Arc,
};

use bytes::Bytes;
use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};
use trommel_rules::ReadSettings;

use crate::{
    Content,
    content::{Reader, fill, skip},
};

/// Follows the escaped form of bytes that did not decode. It is never valid UTF-8, so their record is rejected.
const BAD_BYTES_MARK: u8 = 0xFF;

/// Content as UTF-8 without a BOM.
#[derive(Clone)]
pub(crate) struct Decoded {
    raw: Arc<dyn Content>,
    start: u64,
    encoding: &'static Encoding,
    is_decoded: bool,
}

impl Decoded {
    /// A BOM outranks `encoding`: it is the file's own word, and `skip_bytes` is there to overrule it.
    pub fn new(raw: Arc<dyn Content>, read: &ReadSettings) -> io::Result<Self> {
        let skipped = read.skip_bytes.unwrap_or(0);
        let mut first = Vec::new();
        fill(&mut raw.open(skipped)?, &mut first, 3)?;
        let (encoding, bom) = Encoding::for_bom(&first).unwrap_or((read.encoding.map_or(UTF_8, |known| known.0), 0));
        Ok(Self { raw, start: skipped + bom as u64, encoding, is_decoded: encoding == UTF_8 })
    }

    /// Text that is known to be UTF-8, without a look at it.
    pub fn utf8(raw: Arc<dyn Content>) -> Self {
        Self { raw, start: 0, encoding: UTF_8, is_decoded: true }
    }

    pub fn has_bom(&self, read: &ReadSettings) -> bool {
        self.start > read.skip_bytes.unwrap_or(0)
    }

    /// Text that was made from this, and so is UTF-8 already.
    pub fn with_content(&self, filtered: Arc<dyn Content>) -> Self {
        Self { raw: filtered, start: 0, is_decoded: true, ..*self }
    }

    pub fn name(&self) -> String {
        self.encoding.name().to_ascii_lowercase()
    }

    pub fn is_transcoded(&self) -> bool {
        self.encoding != UTF_8
    }
}

impl Content for Decoded {
    fn open_ahead(&self, offset: u64, sure: u64) -> io::Result<Reader> {
        if self.is_decoded {
            return self.raw.open_ahead(self.start + offset, sure);
        }
        let transcoder = Transcoder {
            raw: self.raw.open_ahead(self.start, sure)?,
            decoder: self.encoding.new_decoder_without_bom_handling(),
            input: Vec::new(),
            output: io::Cursor::default(),
            ended: false,
        };
        skip(Box::new(transcoder), offset)
    }

    fn size(&self) -> Option<u64> {
        self.raw.size().filter(|_| self.is_decoded).map(|size| size.saturating_sub(self.start))
    }

    fn in_memory(&self) -> Option<Bytes> {
        let bytes = self.raw.in_memory().filter(|_| self.is_decoded)?;
        Some(bytes.slice(bytes.len().min(self.start as usize)..))
    }
}

/// Unlike a reader that puts U+FFFD for bad bytes, this one loses nothing.
struct Transcoder {
    raw: Reader,
    decoder: Decoder,
    input: Vec<u8>,
    output: io::Cursor<Vec<u8>>,
    ended: bool,
}

impl Transcoder {
    const STEP: usize = 32 << 10;
    /// A bad sequence may begin in the step before.
    const LOOK_BEHIND: usize = 8;

    fn step(&mut self) -> io::Result<()> {
        self.input.drain(..self.input.len().saturating_sub(Self::LOOK_BEHIND));
        let mut at = self.input.len();
        self.ended = fill(&mut self.raw, &mut self.input, Self::STEP)?;
        self.output.set_position(0);
        let output = self.output.get_mut();
        let mut length = 0;
        loop {
            output.resize(output.len().max(length + 4 * Self::STEP), 0);
            let (result, read, written) =
                self.decoder.decode_to_utf8_without_replacement(&self.input[at..], &mut output[length..], self.ended);
            (at, length) = (at + read, length + written);
            match result {
                DecoderResult::InputEmpty => break,
                DecoderResult::OutputFull => {}
                DecoderResult::Malformed(bad, after) => {
                    let end = at - usize::from(after);
                    let mut escaped = escape_all(&self.input[end - usize::from(bad)..end]).into_bytes();
                    escaped.push(BAD_BYTES_MARK);
                    output.resize(output.len().max(length + escaped.len()), 0);
                    output[length..][..escaped.len()].copy_from_slice(&escaped);
                    length += escaped.len();
                }
            }
        }
        output.truncate(length);
        Ok(())
    }
}

impl Read for Transcoder {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.output.position() == self.output.get_ref().len() as u64 && !self.ended {
            self.step()?;
        }
        self.output.read(buffer)
    }
}

fn escape_all(bytes: &[u8]) -> String {
    bytes.iter().fold(String::new(), |mut text, byte| {
        let _ = write!(text, "\\x{byte:02X}");
        text
    })
}

/// The text, with each bad byte written as `\xNN`.
pub(crate) fn escape_bad_bytes(bytes: &[u8], transcoded: bool) -> String {
    let escaped = |bad: &[u8]| if transcoded { String::new() } else { escape_all(bad) };
    bytes.utf8_chunks().map(|chunk| chunk.valid().to_owned() + &escaped(chunk.invalid())).collect()
}
