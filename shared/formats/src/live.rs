//! Delimited text from a pipe: read once, as it arrives, with nothing sniffed.

use std::{
    io::{self, Read},
    sync::Arc,
};

use parking_lot::Mutex;
use trommel_report::Code;
use trommel_rules::ReadSettings;

use crate::{
    Content, Error, Layout, Position, Preamble, Text,
    content::Reader,
    decode::Decoded,
    delimited::{Dialect, Outcome, Tokenizer},
    layout::Records,
    lined::Lined,
    lines,
    screen::Screen,
};

impl Layout {
    /// Takes the first record for the header, and gives its cells. The body can be read once.
    pub fn of_stream(mut reader: Reader, delimiter: &str) -> Result<(Vec<String>, Self), Error> {
        let read = ReadSettings::default();
        let dialect = Dialect::new(delimiter, Some(b'"'), None, &read);
        let (mut tokenizer, mut text, mut at, mut is_all) = (Tokenizer::new(&dialect), Text::default(), 0, false);
        let (end, next) = loop {
            let settled = if is_all { &text.0 } else { text.0.strip_suffix(b"\r").unwrap_or(&text.0) };
            match tokenizer.read(settled, at, is_all) {
                _ if is_all && at == text.0.len() => {
                    return Err(Error::new(Code::Empty, "it is empty, without even a header"));
                }
                Outcome::Record { end, next } if end == at => at = next,
                Outcome::Record { end, next } => break (end, next),
                Outcome::Incomplete => {
                    let mut more = vec![0; text.0.len().max(4096)];
                    let length = reader.read(&mut more)?;
                    text.push(&more[..length]);
                    is_all = length == 0;
                }
                _ => return Err(Error::unreadable("its header has a broken quote, or is too long")),
            }
        };
        str::from_utf8(&text.0[at..end]).map_err(|_| Error::new(Code::BadEncoding, "its header is not UTF-8"))?;
        let rest = io::Cursor::new(text.0[next..].to_vec()).chain(reader);
        let body = Position { offset: 0, line: 1 + lines::count(&text.0[..next]) };
        let mut cells = Vec::new();
        tokenizer.cells(&tokenizer.fields, &mut text, &mut cells);

        let content = Decoded::utf8(Arc::new(Once(Mutex::new(Some(Box::new(rest))))));
        let lined = Lined {
            screen: Screen::open(),
            is_live: true,
            ..Lined::new(content, &read, body, dialect.clone(), cells.len())
        };
        let layout = Self {
            records: Records::Lined(Box::new(lined)),
            read,
            width: cells.len(),
            body,
            preamble: Preamble::default(),
        };
        Ok((cells.iter().map(|cell| text.str(*cell).into_owned()).collect(), layout))
    }
}

struct Once(Mutex<Option<Reader>>);

impl Content for Once {
    fn open_ahead(&self, _: u64, _: u64) -> io::Result<Reader> {
        self.0.lock().take().ok_or_else(|| io::Error::other("a stream can be read only once"))
    }

    fn size(&self) -> Option<u64> {
        None
    }
}
