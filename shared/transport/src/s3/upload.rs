//! Writes an object, in one request or in parts.

use std::{
    collections::{HashMap, VecDeque},
    io, mem,
    sync::Arc,
};

use aws_sdk_s3::types::{CompletedMultipartUpload, CompletedPart};
use bytes::Bytes;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::{sync::Semaphore, task::JoinHandle, time::sleep};

use super::{
    buffer::Buffer,
    client::{TRIES, backoff, failure, quick, slow, split, status},
};
use crate::{Extent, Location, Writer, runtime, store::in_the_way};

pub const MOST_PARTS: usize = 10_000;
/// The metadata that says what a composed object was made of.
pub const RECIPE: &str = "trommel-recipe";

#[derive(Clone, Copy)]
pub enum Mode<'a> {
    Replace,
    /// Fails with `AlreadyExists` if there is an object, even one that this very request made on its first try.
    Create {
        recipe: Option<&'a str>,
    },
}

impl Mode<'_> {
    fn condition(self) -> Option<String> {
        matches!(self, Self::Create { .. }).then(|| "*".into())
    }

    fn metadata(self) -> Option<HashMap<String, String>> {
        let Self::Create { recipe: Some(recipe) } = self else { return None };
        Some([(RECIPE.into(), recipe.into())].into())
    }
}

pub async fn put(location: &Location, bytes: Bytes, mode: Mode<'_>) -> io::Result<()> {
    let (bucket, key) = split(location)?;
    let mut failures = 0;
    loop {
        let client = if bytes.len() < 1 << 20 { quick("put").await } else { slow("put").await };
        let request = client.put_object().bucket(bucket).key(key).body(bytes.clone().into());
        let request = request.set_if_none_match(mode.condition()).set_metadata(mode.metadata());
        let Err(error) = request.customize().disable_payload_signing().send().await else { return Ok(()) };
        match status(&error) {
            Some(412) => return Err(in_the_way(location)),
            // Another conditional write was under way.
            Some(409) if failures + 1 < TRIES => sleep(backoff(failures)).await,
            _ => return Err(failure(error)),
        }
        failures += 1;
    }
}

pub struct Multipart {
    pub location: Location,
    pub id: String,
}

impl Multipart {
    pub async fn start(location: &Location, mode: Mode<'_>) -> io::Result<Self> {
        let (bucket, key) = split(location)?;
        let request = quick("multipart").await.create_multipart_upload().bucket(bucket).key(key);
        let id = request.set_metadata(mode.metadata()).send().await.map_err(failure)?.upload_id.unwrap_or_default();
        Ok(Self { location: location.clone(), id })
    }

    /// Parts count from 0.
    pub async fn send(&self, part: usize, bytes: Bytes) -> io::Result<CompletedPart> {
        let ((bucket, key), number) = (split(&self.location)?, part as i32 + 1);
        let request = slow("put").await.upload_part().bucket(bucket).key(key).upload_id(&self.id).part_number(number);
        let sent = request.body(bytes.into()).customize().disable_payload_signing().send().await.map_err(failure)?;
        Ok(CompletedPart::builder().part_number(number).set_e_tag(sent.e_tag).build())
    }

    pub async fn copy(&self, part: usize, Extent { location, range }: &Extent) -> io::Result<CompletedPart> {
        const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_');
        let ((bucket, key), number) = (split(&self.location)?, part as i32 + 1);
        let (source_bucket, source_key) = split(location)?;
        let request = slow("copy").await.upload_part_copy().bucket(bucket).key(key).upload_id(&self.id);
        let request = request
            .part_number(number)
            .copy_source(format!("{source_bucket}/{}", utf8_percent_encode(source_key, RESERVED)))
            .copy_source_range(format!("bytes={}-{}", range.start, range.end - 1));
        let tag = request.send().await.map_err(failure)?.copy_part_result.and_then(|copied| copied.e_tag);
        Ok(CompletedPart::builder().part_number(number).set_e_tag(tag).build())
    }

    pub async fn complete(&self, parts: Vec<CompletedPart>, mode: Mode<'_>) -> io::Result<()> {
        let (bucket, key) = split(&self.location)?;
        let request = slow("multipart").await.complete_multipart_upload().bucket(bucket).key(key).upload_id(&self.id);
        let request = request.multipart_upload(CompletedMultipartUpload::builder().set_parts(Some(parts)).build());
        match request.set_if_none_match(mode.condition()).send().await {
            Err(error) if status(&error) == Some(412) => Err(in_the_way(&self.location)),
            outcome => outcome.map(drop).map_err(failure),
        }
    }

    pub async fn abort(&self) -> io::Result<()> {
        let (bucket, key) = split(&self.location)?;
        let request = quick("multipart").await.abort_multipart_upload().bucket(bucket).key(key).upload_id(&self.id);
        match request.send().await {
            Err(error) if status(&error) != Some(404) => Err(failure(error)),
            _ => Ok(()),
        }
    }
}

/// Bounds the memory of all uploads together.
static SENDING: Semaphore = Semaphore::const_new(6);

/// Sends parts in the background while more is appended.
pub struct Upload {
    location: Location,
    multipart: Option<Arc<Multipart>>,
    buffer: Buffer,
    /// The length before the buffer.
    sent_bytes: u64,
    sending: VecDeque<Sending>,
    sent: Vec<CompletedPart>,
}

type Sending = JoinHandle<io::Result<CompletedPart>>;

impl Upload {
    pub fn new(location: &Location) -> Self {
        let location = location.clone();
        Self {
            location,
            multipart: None,
            buffer: Buffer::default(),
            sent_bytes: 0,
            sending: VecDeque::new(),
            sent: Vec::new(),
        }
    }

    fn parts(&self) -> usize {
        self.sent.len() + self.sending.len()
    }

    /// Grows, so that the parts last for 430 GiB.
    fn part_size(&self) -> usize {
        (8 << 20) * (1 + self.parts() / 1000)
    }

    async fn send_buffer(&mut self) -> io::Result<()> {
        let part = self.parts();
        if part == MOST_PARTS {
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, "it is over the limit of 430 GiB"));
        }
        let multipart = match &self.multipart {
            Some(multipart) => multipart,
            None => self.multipart.insert(Arc::new(Multipart::start(&self.location, Mode::Replace).await?)),
        };
        let (multipart, bytes) = (multipart.clone(), mem::take(&mut self.buffer));
        self.sent_bytes += bytes.len() as u64;
        let room = SENDING.acquire().await;
        self.sending.push_back(tokio::spawn(async move {
            let _room = room;
            multipart.send(part, Bytes::from_owner(bytes)).await
        }));
        self.collect(JoinHandle::is_finished).await
    }

    /// Waits for the oldest parts, as long as they are `due`.
    async fn collect(&mut self, due: fn(&Sending) -> bool) -> io::Result<()> {
        while let Some(oldest) = self.sending.pop_front_if(|oldest| due(oldest)) {
            self.sent.push(oldest.await??);
        }
        Ok(())
    }

    async fn close(&mut self) -> io::Result<()> {
        let Some(multipart) = self.multipart.clone() else {
            return put(&self.location, Bytes::from_owner(mem::take(&mut self.buffer)), Mode::Replace).await;
        };
        if self.buffer.len() > 0 {
            self.send_buffer().await?;
        }
        self.collect(|_| true).await?;
        if let Err(error) = multipart.complete(mem::take(&mut self.sent), Mode::Replace).await {
            // The answer to a first try may have been lost.
            let head = super::head(&self.location).await?;
            head.filter(|head| head.content_length == Some(self.sent_bytes as i64)).ok_or(error)?;
        }
        self.multipart = None;
        Ok(())
    }
}

impl Writer for Upload {
    fn append(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while self.buffer.len() + bytes.len() >= self.part_size() {
            let (head, rest) = bytes.split_at(self.part_size() - self.buffer.len());
            self.buffer.append(head, self.part_size());
            runtime().block_on(self.send_buffer()).map_err(super::naming("write", &self.location))?;
            bytes = rest;
        }
        self.buffer.append(bytes, self.part_size());
        Ok(())
    }

    fn cut_back(&mut self, length: u64) -> io::Result<bool> {
        Ok(length.checked_sub(self.sent_bytes).map(|kept| self.buffer.truncate(kept as usize)).is_some())
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        runtime().block_on(self.close()).map_err(super::naming("write", &self.location))
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        self.sending.iter().for_each(JoinHandle::abort);
        if let Some(multipart) = self.multipart.take() {
            runtime().spawn(async move { multipart.abort().await });
        }
    }
}
