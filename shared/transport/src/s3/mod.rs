//! S3, or any store that speaks its protocol, as the standard AWS settings name it.

mod ahead;
mod buffer;
mod client;
mod compose;
mod download;
mod upload;

use std::{
    io::{self, Read},
    ops::Range,
    time::SystemTime,
};

use aws_sdk_s3::{
    operation::head_object::HeadObjectOutput,
    types::{Delete, EncodingType, ObjectIdentifier},
};
use bytes::Bytes;
use percent_encoding::percent_decode_str;
use tokio::time::sleep;

use self::{
    ahead::Ahead,
    client::{TRIES, backoff, failure, quick, slow, split, status},
    download::{Download, next_frame},
    upload::{Mode, Multipart, Upload, put},
};
use crate::{Location, Object, ObjectStore, Part, Store, Visitor, Writer, runtime};

const WIDTH: usize = 16;
/// The most keys in one request.
const PAGE: usize = 1000;

/// Connects when first used.
pub struct S3;

fn naming(action: &str, location: &Location) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("cannot {action} {location}: {error}"))
}

fn run<T>(action: &str, location: &Location, work: impl Future<Output = io::Result<T>>) -> io::Result<T> {
    runtime().block_on(work).map_err(naming(action, location))
}

impl Store for S3 {
    fn read(
        &self,
        location: &Location,
        version: Option<&str>,
        range: Range<u64>,
        sure: u64,
    ) -> io::Result<Box<dyn Read + Send>> {
        let edge = range.start.saturating_add(sure).min(range.end);
        let rest = Download::new(location, version, edge..range.end);
        Ok(Box::new(Ahead::new(location, version, range.start..edge).chain(rest)))
    }

    fn write(&self, location: &Location) -> io::Result<Box<dyn Writer>> {
        Ok(Box::new(Upload::new(location)))
    }

    fn compose(&self, location: &Location, parts: &[Part]) -> io::Result<()> {
        run("write", location, compose::compose(location, parts))
    }

    fn width(&self) -> usize {
        WIDTH
    }
}

impl ObjectStore for S3 {
    fn get(&self, location: &Location) -> io::Result<Option<Vec<u8>>> {
        run("read", location, get(location))
    }

    fn create(&self, location: &Location, bytes: &[u8]) -> io::Result<bool> {
        run("write", location, async {
            match put(location, Bytes::copy_from_slice(bytes), Mode::Create { recipe: None }).await {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                    Ok(get(location).await?.is_some_and(|found| found == bytes))
                }
                outcome => outcome.map(|()| true),
            }
        })
    }

    fn find(&self, location: &Location) -> io::Result<Option<Object>> {
        let head = run("read", location, head(location))?;
        Ok(head.map(|head| object(location.clone(), head.content_length, head.e_tag)))
    }

    fn scan(&self, prefix: &Location, after: Option<&Location>, each: &mut Visitor<'_>) -> io::Result<()> {
        let mut token = None;
        loop {
            let (objects, next) = run("list", prefix, page(prefix, after, token))?;
            if objects.into_iter().try_for_each(|(object, written)| each(object, written)).is_break() || next.is_none()
            {
                return Ok(());
            }
            token = next;
        }
    }

    fn remove(&self, locations: &[Location]) -> io::Result<()> {
        let share_a_bucket = |a: &Location, b: &Location| a.bucket_and_key().unzip().0 == b.bucket_and_key().unzip().0;
        let mut pages = locations.chunk_by(share_a_bucket).flat_map(|same| same.chunks(PAGE));
        pages.try_for_each(|page| run("remove", &page[0], remove(page)))
    }

    fn abandon(&self, folder: &Location) -> io::Result<()> {
        run("abort the uploads in", folder, abandon(folder))
    }

    fn can_compose(&self, parts: &[Part]) -> bool {
        compose::can_compose(parts)
    }
}

fn object(location: Location, size: Option<i64>, tag: Option<String>) -> Object {
    Object { location, size: size.unwrap_or(0) as u64, version: tag.unwrap_or_default() }
}

fn at(bucket: &str, key: &str) -> Location {
    std::path::PathBuf::from(format!("s3://{bucket}/{key}")).into()
}

async fn head(location: &Location) -> io::Result<Option<HeadObjectOutput>> {
    let (bucket, key) = split(location)?;
    if key.is_empty() {
        return Ok(None);
    }
    match quick("head").await.head_object().bucket(bucket).key(key).send().await {
        Err(error) if status(&error) == Some(404) => Ok(None),
        outcome => outcome.map(Some).map_err(failure),
    }
}

async fn get(location: &Location) -> io::Result<Option<Vec<u8>>> {
    let (bucket, key) = split(location)?;
    let mut failures = 0;
    loop {
        let mut body = match quick("get").await.get_object().bucket(bucket).key(key).send().await {
            Err(error) if error.as_service_error().is_some_and(|error| error.is_no_such_key()) => return Ok(None),
            outcome => outcome.map_err(failure)?.body,
        };
        let mut bytes = Vec::new();
        let error = loop {
            match next_frame(&mut body).await {
                Ok(Some(frame)) => bytes.extend_from_slice(&frame),
                Ok(None) => return Ok(Some(bytes)),
                Err(error) => break error,
            }
        };
        failures += 1;
        if failures == TRIES {
            return Err(error);
        }
        sleep(backoff(failures - 1)).await;
    }
}

/// A page of a listing, and the token of the next.
async fn page(
    prefix: &Location,
    after: Option<&Location>,
    token: Option<String>,
) -> io::Result<(Vec<(Object, SystemTime)>, Option<String>)> {
    let (bucket, prefix) = split(prefix)?;
    let after = after.map(split).transpose()?.map(|(_, key)| key.to_owned());
    // XML cannot carry every character that a key can.
    let request = quick("list").await.list_objects_v2().bucket(bucket).encoding_type(EncodingType::Url);
    let request = request.prefix(prefix).set_start_after(after).set_continuation_token(token);
    let page = request.send().await.map_err(failure)?;
    let objects = page.contents.into_iter().flatten().map(|entry| {
        let mut key = entry.key.unwrap_or_default();
        if page.encoding_type.is_some() {
            key = percent_decode_str(&key.replace('+', " ")).decode_utf8_lossy().into();
        }
        let written = entry.last_modified.and_then(|time| time.try_into().ok()).unwrap_or(SystemTime::UNIX_EPOCH);
        (object(at(bucket, &key), entry.size, entry.e_tag), written)
    });
    Ok((objects.collect(), page.next_continuation_token.filter(|token| !token.is_empty())))
}

/// The locations are in one bucket.
async fn remove(locations: &[Location]) -> io::Result<()> {
    let (bucket, key) = split(&locations[0])?;
    if locations.len() == 1 {
        return quick("remove").await.delete_object().bucket(bucket).key(key).send().await.map(drop).map_err(failure);
    }
    let identify = |location| ObjectIdentifier::builder().key(split(location)?.1).build().map_err(io::Error::other);
    let objects = locations.iter().map(identify).collect::<io::Result<_>>()?;
    let delete = Delete::builder().set_objects(Some(objects)).quiet(true).build().map_err(io::Error::other)?;
    let answer = slow("remove").await.delete_objects().bucket(bucket).delete(delete).send().await.map_err(failure)?;
    match answer.errors().first() {
        Some(error) => Err(io::Error::other(format!("S3 answered {}", error.code().unwrap_or("with an error")))),
        None => Ok(()),
    }
}

async fn abandon(folder: &Location) -> io::Result<()> {
    let (bucket, _) = split(folder)?;
    let (mut key_marker, mut id_marker) = (None, None);
    loop {
        // MinIO takes a prefix for a whole key, so the bucket's uploads are sifted here.
        let request = quick("list").await.list_multipart_uploads().bucket(bucket);
        let page = request.set_key_marker(key_marker).set_upload_id_marker(id_marker).send().await.map_err(failure)?;
        for upload in page.uploads.into_iter().flatten() {
            let location = at(bucket, &upload.key.unwrap_or_default());
            if location.below(folder).is_some_and(|rest| !rest.is_empty()) {
                Multipart { location, id: upload.upload_id.unwrap_or_default() }.abort().await?;
            }
        }
        if page.is_truncated != Some(true) {
            return Ok(());
        }
        (key_marker, id_marker) = (page.next_key_marker, page.next_upload_id_marker);
    }
}
