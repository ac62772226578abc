//! Makes one object of many, downloading only what is too small for the store to copy.

use std::{borrow::Cow, io, mem};

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::sync::Semaphore;

use super::{
    WIDTH,
    buffer::Buffer,
    download::Download,
    head,
    upload::{MOST_PARTS, Mode, Multipart, RECIPE, put},
};
use crate::{Extent, Location, Part, fingerprint};

/// Every part but the last must be this large.
const LEAST_PART: u64 = 5 << 20;
/// With the limit on parts, this keeps an object under S3's 5 TiB.
const LARGEST_COPY: u64 = 512 << 20;
/// Copies are made side by side, so a long extent is cut up, but not into less than half of this.
const SHORT_COPY: u64 = 32 << 20;

/// Bounds the memory of all compositions together.
static GATHERING: Semaphore = Semaphore::const_new(4);

/// One part of the new object.
#[derive(Debug)]
enum Slice<'a> {
    Copied(Extent),
    Gathered(Vec<Cow<'a, Part>>),
}

pub fn can_compose(parts: &[Part]) -> bool {
    slices(parts).len() <= MOST_PARTS
}

pub async fn compose(location: &Location, parts: &[Part]) -> io::Result<()> {
    let recipe = recipe(parts);
    let Err(error) = assemble(location, &slices(parts), Mode::Create { recipe: Some(&recipe) }).await else {
        return Ok(());
    };
    // Someone else may have made the same object, or this very call, whose answer was then lost.
    let metadata = head(location).await.ok().flatten().and_then(|head| head.metadata);
    if metadata.is_some_and(|metadata| metadata.get(RECIPE) == Some(&recipe)) { Ok(()) } else { Err(error) }
}

fn recipe(parts: &[Part]) -> String {
    let name = |part: &Part| match part {
        Part::Bytes(bytes) => fingerprint(bytes),
        Part::Extent(Extent { location, range }) => fingerprint(format!("{location} {} {}", range.start, range.end)),
    };
    fingerprint(parts.iter().map(name).collect::<String>())
}

async fn assemble(location: &Location, slices: &[Slice<'_>], mode: Mode<'_>) -> io::Result<()> {
    match slices {
        [] => return put(location, Bytes::new(), mode).await,
        [Slice::Gathered(parts)] => {
            let _room = GATHERING.acquire().await;
            return put(location, gather(parts).await?, mode).await;
        }
        _ if slices.len() > MOST_PARTS => {
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, "it is over S3's limit of 10,000 parts"));
        }
        _ => {}
    }
    let multipart = Multipart::start(location, mode).await?;
    let fill = async |(number, slice): (usize, &Slice<'_>)| match slice {
        Slice::Copied(extent) => multipart.copy(number, extent).await,
        Slice::Gathered(parts) => {
            let _room = GATHERING.acquire().await;
            multipart.send(number, gather(parts).await?).await
        }
    };
    let outcome = match stream::iter(slices.iter().enumerate()).map(fill).buffered(WIDTH).try_collect().await {
        Ok(parts) => multipart.complete(parts, mode).await,
        Err(error) => Err(error),
    };
    if outcome.is_err() {
        _ = multipart.abort().await;
    }
    outcome
}

async fn fetch(part: &Part) -> io::Result<Bytes> {
    match part {
        Part::Bytes(bytes) => Ok(Bytes::copy_from_slice(bytes)),
        Part::Extent(Extent { location, range }) => Download::new(location, None, range.clone()).all().await,
    }
}

async fn gather(parts: &[Cow<'_, Part>]) -> io::Result<Bytes> {
    let (mut fetched, mut whole) = (stream::iter(parts).map(|part| fetch(part)).buffered(WIDTH), Buffer::default());
    let full = parts.iter().map(|part| part.size()).sum::<u64>() as usize;
    while let Some(bytes) = fetched.try_next().await? {
        whole.append(&bytes, full);
    }
    Ok(Bytes::from_owner(whole))
}

fn slices(parts: &[Part]) -> Vec<Slice<'_>> {
    let (mut slices, mut gathered, mut size) = (Vec::new(), Vec::new(), 0);
    let longest_copy = (parts.iter().map(Part::size).sum::<u64>() / WIDTH as u64).clamp(SHORT_COPY, LARGEST_COPY);
    for part in parts.iter().filter(|part| part.size() > 0) {
        let lacking = if gathered.is_empty() { 0 } else { LEAST_PART - size };
        match part {
            Part::Extent(Extent { location, range }) if part.size() > lacking + LEAST_PART => {
                let extent = |range| Extent { location: location.clone(), range };
                let (start, length) = (range.start + lacking, part.size() - lacking);
                if lacking > 0 {
                    gathered.push(Cow::Owned(Part::Extent(extent(range.start..start))));
                    slices.push(Slice::Gathered(mem::take(&mut gathered)));
                }
                let copies = length.div_ceil(longest_copy);
                let edge = |copy| start + length * copy / copies;
                slices.extend((0..copies).map(|copy| Slice::Copied(extent(edge(copy)..edge(copy + 1)))));
                size = 0;
            }
            _ => {
                gathered.push(Cow::Borrowed(part));
                size += part.size();
                if size >= LEAST_PART {
                    slices.push(Slice::Gathered(mem::take(&mut gathered)));
                    size = 0;
                }
            }
        }
    }
    slices.extend((size > 0).then_some(Slice::Gathered(gathered)));
    slices
}

#[cfg(test)]
mod tests {
    use super::*;

    fn consecutive(sizes: impl Iterator<Item = u64>) -> (Vec<Part>, u64) {
        let (location, mut end) = (Location::s3("s3://bucket/key").unwrap(), 0);
        let part = |size| {
            end += size;
            Part::Extent(Extent { location: location.clone(), range: end - size..end })
        };
        (sizes.map(part).collect(), end)
    }

    #[test]
    fn slices_hold_every_byte_once_in_sizes_that_s3_takes() {
        let mut random = fastrand::Rng::with_seed(1);
        for count in 0..500 {
            let scales = [1, 100, LEAST_PART, 3 * LEAST_PART, 3 * LARGEST_COPY];
            let (parts, total) = consecutive((0..count % 12).map(|_| {
                let scale = scales[random.usize(..scales.len())];
                if random.bool() { scale } else { random.u64(..scale) }
            }));
            let mut at = 0;
            for slice in slices(&parts) {
                let start = at;
                let parts = match slice {
                    Slice::Copied(extent) => vec![Cow::Owned(Part::Extent(extent))],
                    Slice::Gathered(parts) => {
                        assert!(parts.iter().map(|part| part.size()).sum::<u64>() <= 2 * LEAST_PART);
                        parts
                    }
                };
                for part in parts {
                    assert!(matches!(&*part, Part::Extent(extent) if extent.range.start == at));
                    at += part.size();
                }
                assert!(at > start && at - start <= LARGEST_COPY && (at - start >= LEAST_PART || at == total));
            }
            assert_eq!(at, total);
        }
    }

    #[test]
    fn one_long_extent_is_copied_in_several_parts() {
        assert_eq!(slices(&consecutive([1 << 30].into_iter()).0).len(), WIDTH);
    }

    #[test]
    fn only_parts_that_are_copied_run_into_the_limit() {
        assert!(can_compose(&consecutive(std::iter::repeat_n(64 << 20, 10_000)).0));
        assert!(!can_compose(&consecutive(std::iter::repeat_n(64 << 20, 10_001)).0));
        assert!(can_compose(&consecutive(std::iter::repeat_n(1 << 10, 20_000)).0));
    }
}
