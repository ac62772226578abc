//! Lines of `rejects.jsonl` and `losses.jsonl`.

use trommel_report::{Fault, Reason};

use crate::write::push_json_string;

const LINE_KEY: &[u8] = b",\"line\":";

pub(crate) struct Logs {
    /// All that comes before the line number.
    opening: Stencil,
}

impl Logs {
    pub fn new(source: &str, dataset: &str) -> Self {
        let mut opening = b"{\"source\":".to_vec();
        push_json_string(&mut opening, source.as_bytes());
        opening.extend_from_slice(b",\"dataset\":");
        push_json_string(&mut opening, dataset.as_bytes());
        opening.extend_from_slice(LINE_KEY);
        Self { opening: Stencil::new(opening) }
    }

    pub fn reject(&self, log: &mut Vec<u8>, line: u64, reason: Reason, text: &str) {
        self.open(log, line);
        log.extend_from_slice(b",\"reason\":");
        push_json_string(log, reason.to_string().as_bytes());
        log.extend_from_slice(b",\"text\":");
        close(log, text);
    }

    #[inline]
    pub fn loss(&self, log: &mut Vec<u8>, line: u64, column: &LoggedColumn, fault: Fault, value: &str) {
        self.open(log, line);
        column.0.push_to(log);
        log.extend_from_slice(fault.reason().as_bytes());
        log.extend_from_slice(b"\",\"value\":");
        close(log, value);
    }

    #[inline]
    fn open(&self, log: &mut Vec<u8>, line: u64) {
        self.opening.push_to(log);
        log.extend_from_slice(itoa::Buffer::new().format(line).as_bytes());
    }
}

#[inline]
fn close(log: &mut Vec<u8>, text: &str) {
    push_json_string(log, text.as_bytes());
    log.extend_from_slice(b"}\n");
}

/// Text that many entries have, padded so that it is copied without a call.
struct Stencil {
    padded: Vec<u8>,
    length: usize,
}

impl Stencil {
    const STEP: usize = 64;

    fn new(mut text: Vec<u8>) -> Self {
        let length = text.len();
        text.resize(length.next_multiple_of(Self::STEP), 0);
        Self { padded: text, length }
    }

    #[inline(always)]
    fn push_to(&self, log: &mut Vec<u8>) {
        let end = log.len() + self.length;
        self.padded.as_chunks::<{ Self::STEP }>().0.iter().for_each(|step| log.extend_from_slice(step));
        log.truncate(end);
    }
}

/// All that stands between the line and the reason of a column's losses.
pub(crate) struct LoggedColumn(Stencil);

impl LoggedColumn {
    pub fn new(name: &str) -> Self {
        let mut members = b",\"column\":".to_vec();
        push_json_string(&mut members, name.as_bytes());
        members.extend_from_slice(b",\"reason\":\"");
        Self(Stencil::new(members))
    }
}

/// Appends one entry of either log, with `shift` added to its line number, and returns that sum.
pub fn shift_lines(entry: &[u8], shift: u64, log: &mut Vec<u8>) -> u64 {
    // Quotes inside strings are escaped, so only the key itself can look like this.
    let start = memchr::memmem::find(entry, LINE_KEY).map_or(entry.len(), |key| key + LINE_KEY.len());
    let digits = entry[start..].iter().take_while(|byte| byte.is_ascii_digit());
    let (line, length) = digits.fold((0, 0), |(line, length), digit| (line * 10 + u64::from(digit - b'0'), length + 1));
    log.extend_from_slice(&entry[..start]);
    log.extend_from_slice(itoa::Buffer::new().format(line + shift).as_bytes());
    log.extend_from_slice(&entry[start + length..]);
    line + shift
}
