//! Reads a range of an object, going on where a body is cut or stalls.

use std::{
    io::{self, Read},
    ops::Range,
};

use aws_sdk_s3::primitives::ByteStream;
use bytes::{Buf, Bytes};
use tokio::time::{sleep, timeout};

use super::{
    buffer::Buffer,
    client::{BYTES_READ, PATIENCE, TRIES, backoff, failure, quick, split},
};
use crate::{Location, root_cause, runtime, store::changed};

/// Most readers want either a glance or everything, so each request asks for more than the last.
const FIRST_WINDOW: u64 = 128 << 10;
const WIDEST_WINDOW: u64 = 32 << 20;

pub struct Download {
    location: Location,
    /// Once the first answer has come, always known.
    version: Option<String>,
    left: Range<u64>,
    window: u64,
    /// The answer being read, and where it should end.
    body: Option<(ByteStream, u64)>,
    unread: Bytes,
}

impl Download {
    pub fn new(location: &Location, version: Option<&str>, range: Range<u64>) -> Self {
        let (location, version) = (location.clone(), version.map(String::from));
        Self { location, version, left: range, window: FIRST_WINDOW, body: None, unread: Bytes::new() }
    }

    pub async fn all(mut self) -> io::Result<Bytes> {
        let full = (self.left.end - self.left.start) as usize;
        let mut all = Buffer::with_room(full);
        while !self.left.is_empty() {
            all.append(&self.next(u64::MAX).await?, full);
        }
        Ok(Bytes::from_owner(all))
    }

    /// At least one byte. `wanted` is how many the caller is sure to take.
    async fn next(&mut self, wanted: u64) -> io::Result<Bytes> {
        let mut failures = 0;
        loop {
            let (mut body, end) = match self.body.take() {
                Some(body) => body,
                None => self.request(wanted).await?,
            };
            let cause = match next_frame(&mut body).await {
                Ok(Some(bytes)) => {
                    self.left.start += bytes.len() as u64;
                    self.body = (self.left.start < end).then_some((body, end));
                    return Ok(bytes);
                }
                Ok(None) => io::Error::other("S3 cut its answer short"),
                Err(error) => error,
            };
            failures += 1;
            if failures == TRIES {
                return Err(cause);
            }
            sleep(backoff(failures - 1)).await;
        }
    }

    async fn request(&mut self, wanted: u64) -> io::Result<(ByteStream, u64)> {
        let (bucket, key) = split(&self.location)?;
        let (start, end) =
            (self.left.start, self.left.start.saturating_add(self.window.max(wanted)).min(self.left.end));
        let request = quick("read").await.get_object().bucket(bucket).key(key);
        let request = request.range(format!("bytes={start}-{}", end - 1)).set_if_match(self.version.clone());
        let answer = request.send().await.map_err(failure)?;
        if answer.content_length != Some((end - start) as i64) {
            return Err(changed());
        }
        self.version = self.version.take().or(answer.e_tag);
        self.window = (8 * self.window).min(WIDEST_WINDOW);
        Ok((answer.body, end))
    }
}

pub async fn next_frame(body: &mut ByteStream) -> io::Result<Option<Bytes>> {
    loop {
        let frame = timeout(*PATIENCE, body.try_next()).await.map_err(|_| io::Error::other("S3 stalled"))?;
        match frame.map_err(|error| io::Error::other(format!("S3 cut its answer short: {}", root_cause(&error))))? {
            Some(bytes) if bytes.is_empty() => {}
            frame => return Ok(frame.inspect(|bytes| BYTES_READ.inc_by(bytes.len() as u64))),
        }
    }
}

impl Read for Download {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unread.is_empty() && !self.left.is_empty() {
            self.unread = runtime().block_on(self.next(buffer.len() as u64))?;
        }
        let length = self.unread.len().min(buffer.len());
        self.unread.copy_to_slice(&mut buffer[..length]);
        Ok(length)
    }
}
