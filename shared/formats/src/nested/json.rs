//! JSON, told to a visitor. Numbers keep their digits.

use json_event_parser::{JsonEvent, LowLevelJsonParser, SliceJsonParser};
use trommel_report::Code;
use trommel_rules::ReadSettings;

use super::{Scalar, Stance, Visitor};
use crate::{
    Error, Kind,
    content::{Reader, fill},
    lines,
};

/// How many events there are before an error or the end, and whether it was the end.
fn valid_events(text: &[u8]) -> (usize, bool) {
    let mut parser = SliceJsonParser::new(text);
    let mut events = 0;
    loop {
        match parser.parse_next() {
            Ok(JsonEvent::Eof) => return (events, true),
            Ok(_) => events += 1,
            Err(_) => return (events, false),
        }
    }
}

pub(crate) fn is_json_object(line: &[u8]) -> bool {
    line.starts_with(b"{") && line.ends_with(b"}") && valid_events(line).1
}

/// Whether text is JSON, even broken JSON, rather than a header such as `[id],[name]`.
pub(crate) fn starts_as_json(text: &[u8]) -> bool {
    let second = text.get(1..).and_then(|rest| rest.trim_ascii_start().first());
    match (text.first(), second) {
        (Some(b'{'), Some(b'"') | None) | (Some(b'['), Some(b'{' | b'[') | None) => true,
        (Some(b'{' | b'['), _) => matches!(valid_events(text), (_, true) | (8.., _)),
        _ => false,
    }
}

/// Reads a whole document as a stream, which starts on `line`.
pub(super) fn walk(
    mut reader: Reader,
    line: u64,
    read: &ReadSettings,
    visitor: &mut impl Visitor,
) -> Result<(), Error> {
    let (mut walker, mut buffer, mut is_all) = (Walker::new(read, Stance::Member, line), Vec::new(), false);
    loop {
        let (consumed, is_over) = walker.feed(&buffer, is_all, visitor)?;
        if is_over {
            return Ok(());
        }
        buffer.drain(..consumed);
        if buffer.len() > read.record_limit() {
            return Err(Error::record_too_long(read.record_limit()).at(walker.line));
        }
        let length = 2 * buffer.len() + (64 << 10);
        is_all = fill(&mut reader, &mut buffer, length)?;
    }
}

/// Reads one line of JSON Lines.
pub(super) fn walk_line(text: &[u8], line: u64, read: &ReadSettings, visitor: &mut impl Visitor) -> Result<(), Error> {
    Walker::new(read, Stance::Item, line).feed(text, true, visitor).map(drop)
}

enum Frame {
    Object,
    /// A list under this name, of which no item has come yet.
    Undecided(String),
    /// A list of records under this name.
    Items(String),
}

struct Walker<'a> {
    parser: LowLevelJsonParser,
    read: &'a ReadSettings,
    root: Stance,
    frames: Vec<Frame>,
    key: String,
    line: u64,
    /// A list of plain values, which stays in its cell as JSON text, and how deep inside it the parser is.
    plain: String,
    plain_depth: usize,
}

impl<'a> Walker<'a> {
    fn new(read: &'a ReadSettings, root: Stance, line: u64) -> Self {
        let parser = LowLevelJsonParser::new().with_max_stack_size(usize::MAX);
        Self { parser, read, root, frames: Vec::new(), key: String::new(), line, plain: String::new(), plain_depth: 0 }
    }

    /// Returns how many bytes it used, and whether the document is over.
    fn feed(&mut self, bytes: &[u8], is_all: bool, visitor: &mut impl Visitor) -> Result<(usize, bool), Error> {
        let mut at = 0;
        loop {
            let result = self.parser.parse_next(&bytes[at..], is_all);
            let text = &bytes[at..at + result.consumed_bytes];
            at += text.len();
            let (gap, token) = text.split_at(text.iter().take_while(|byte| b" \t\r\n,:".contains(byte)).count());
            self.line += gap.iter().filter(|byte| **byte == b'\n').count() as u64;
            visitor.source(gap)?;
            match result.event {
                None => return Ok((at, false)),
                Some(Ok(JsonEvent::Eof)) => return Ok((at, true)),
                Some(Ok(event)) => self.take(&event, token, visitor)?,
                Some(Err(error)) if error.message().contains("UTF-8") || str::from_utf8(token).is_err() => {
                    return Err(Error::bad_encoding().at(self.line));
                }
                Some(Err(error)) if error.message().contains("one root element") => {
                    let cause =
                        "it has text after its JSON; several documents must stand one on each line, as `jq -c` writes";
                    return Err(Error::new(Code::Corrupt, cause).at(self.line));
                }
                Some(Err(error)) => {
                    return Err(Error::corrupt("JSON", error.message()).at(self.line + lines::count(token)));
                }
            }
        }
    }

    fn take(&mut self, event: &JsonEvent<'_>, token: &[u8], visitor: &mut impl Visitor) -> Result<(), Error> {
        if self.frames.len() + self.plain_depth >= self.read.depth_limit()
            && matches!(event, JsonEvent::StartArray | JsonEvent::StartObject)
        {
            return Err(Error::too_deep(self.read).at(self.line));
        }
        if self.plain_depth > 0 {
            return self.take_plain(event, token, visitor);
        }
        // The first item says whether a list is one of records. A document that is a list has nothing else to be.
        let is_root = self.frames.len() == 1;
        if let Some(Frame::Undecided(name)) = self.frames.pop_if(|frame| matches!(frame, Frame::Undecided(_))) {
            if *event == JsonEvent::StartObject || is_root && *event != JsonEvent::EndArray {
                self.frames.push(Frame::Items(name));
            } else {
                visitor.enter(&name, Stance::Member, self.line)?;
                (self.plain, self.plain_depth) = ("[".into(), 1);
                return self.take_plain(event, token, visitor);
            }
        }
        let (name, stance) = match self.frames.last() {
            Some(Frame::Items(name)) => (name.as_str(), Stance::Item),
            Some(_) => (self.key.as_str(), Stance::Member),
            None => ("", self.root),
        };
        let value = match event {
            JsonEvent::ObjectKey(key) => {
                key.as_ref().clone_into(&mut self.key);
                return visitor.source(token);
            }
            JsonEvent::StartObject => {
                visitor.enter(name, stance, self.line)?;
                self.frames.push(Frame::Object);
                return visitor.source(token);
            }
            JsonEvent::StartArray if stance == Stance::Item => {
                visitor.enter(name, stance, self.line)?;
                self.plain.clear();
                return self.take_plain(event, token, visitor);
            }
            JsonEvent::StartArray => {
                self.frames.push(Frame::Undecided(name.to_owned()));
                return visitor.source(token);
            }
            JsonEvent::EndObject | JsonEvent::EndArray | JsonEvent::Eof => {
                visitor.source(token)?;
                return if matches!(self.frames.pop(), Some(Frame::Object)) { visitor.leave() } else { Ok(()) };
            }
            JsonEvent::String(text) => Scalar::Text(text, Kind::Text),
            JsonEvent::Number(digits) => Scalar::Text(digits, Kind::Number),
            JsonEvent::Boolean(truth) => Scalar::Text(if *truth { "true" } else { "false" }, Kind::Text),
            JsonEvent::Null => Scalar::Null,
        };
        visitor.enter(name, stance, self.line)?;
        visitor.source(token)?;
        visitor.value(value)?;
        visitor.leave()
    }

    fn take_plain(&mut self, event: &JsonEvent<'_>, token: &[u8], visitor: &mut impl Visitor) -> Result<(), Error> {
        let is_end = matches!(event, JsonEvent::EndArray | JsonEvent::EndObject);
        if !is_end && !self.plain.is_empty() && !self.plain.ends_with(['[', '{', ':']) {
            self.plain.push(',');
        }
        match event {
            // Written again, so that `"\u00e9"` and `"é"` give the same cell.
            JsonEvent::String(text) | JsonEvent::ObjectKey(text) => {
                self.plain += &serde_json::Value::from(text.as_ref()).to_string()
            }
            _ => self.plain += &String::from_utf8_lossy(token),
        }
        match event {
            JsonEvent::ObjectKey(_) => self.plain.push(':'),
            JsonEvent::StartArray | JsonEvent::StartObject => self.plain_depth += 1,
            _ => self.plain_depth -= usize::from(is_end),
        }
        visitor.source(token)?;
        if self.plain.len() > self.read.record_limit() {
            return Err(Error::record_too_long(self.read.record_limit()).at(self.line));
        }
        if self.plain_depth > 0 {
            return Ok(());
        }
        visitor.value(if self.plain == "[]" { Scalar::EmptyList } else { Scalar::Text(&self.plain, Kind::Text) })?;
        visitor.leave()
    }
}

impl Error {
    /// Whether it is one line's fault, in JSON Lines, rather than the file's.
    pub(super) fn is_bad_json(&self) -> bool {
        matches!(self.code, Code::Corrupt | Code::BadEncoding)
    }
}
