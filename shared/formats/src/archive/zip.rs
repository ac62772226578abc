//! Zip archives.

use std::{
    cell::RefCell,
    io::{self, Read},
    sync::{Arc, Mutex, PoisonError},
};

use bytes::Bytes;
use trommel_report::Code;
use zip::{ZipArchive, result::ZipError};

use super::codec::corrupt;
use crate::{
    Content, Error,
    content::{Reader, Seeker, skip},
    producer::{guard, pipe},
    workbook::Kind,
};

pub(super) struct Archive(RefCell<ZipArchive<Seeker>>);

pub(super) fn too_many_members(limit: usize) -> Error {
    Error::over_limit("the number of its members", limit, "max_members")
}

fn failure(error: ZipError) -> Error {
    match error {
        ZipError::UnsupportedArchive(ZipError::PASSWORD_REQUIRED) => Error::encrypted(),
        ZipError::Io(error) => corrupt("zip", error),
        error => Error::corrupt("zip", error),
    }
}

impl Archive {
    pub fn open(content: Arc<dyn Content>, member_limit: usize) -> Result<Self, Error> {
        let declared = declared_members(&*content)?;
        if declared.is_some_and(|members| members > member_limit as u64) {
            return Err(too_many_members(member_limit));
        }
        let archive = guard(|| ZipArchive::new(Seeker::new(content, 0)).map_err(failure))?;
        // The library keeps only the last of the members that share a name.
        if declared.is_some_and(|members| members > archive.len() as u64) {
            return Err(Error::new(
                Code::Corrupt,
                "two of its members have the same name, and it is not clear which counts",
            ));
        }
        Ok(Self(archive.into()))
    }

    pub fn expanded_size(&self) -> Result<u64, Error> {
        let archive = self.0.borrow();
        (0..archive.len()).try_fold(0, |sum: u64, index| {
            Ok(sum.saturating_add(archive.by_index_data(index).map_err(failure)?.size()))
        })
    }

    pub fn workbook_kind(&self) -> Option<Kind> {
        let archive = self.0.borrow();
        let has = |wanted: &str| {
            archive.file_names().flatten().any(|name| name.replace('\\', "/").eq_ignore_ascii_case(wanted))
        };
        [("xl/workbook.xml", Kind::Xlsx), ("xl/workbook.bin", Kind::Xlsb), ("content.xml", Kind::Ods)]
            .into_iter()
            .find(|(part, kind)| has(part) && (*kind != Kind::Ods || has("mimetype")))
            .map(|(_, kind)| kind)
    }

    /// The index and name of each member that is a file.
    pub fn files(&self) -> Result<Vec<(usize, String)>, Error> {
        let archive = self.0.borrow();
        let file = |index| {
            let member = archive.by_index_data(index)?;
            Ok(member.is_file().then_some((index, member.name()?.into_owned())))
        };
        (0..archive.len()).filter_map(|index| file(index).transpose()).collect::<Result<_, _>>().map_err(failure)
    }

    pub fn member(&self, index: usize) -> Result<Arc<dyn Content>, Error> {
        const IN_MEMORY: u64 = 1 << 20;
        let mut archive = self.0.borrow_mut();
        if archive.by_index_data(index).map_err(failure)?.size() > IN_MEMORY {
            return Ok(Arc::new(Member(archive.clone().into(), index)));
        }
        let mut bytes = Vec::new();
        guard(|| read_member(&mut archive, index, &mut |member| Ok(member.read_to_end(&mut bytes).map(drop)?)))?;
        Ok(Arc::new(Bytes::from(bytes)))
    }
}

/// The number of members, from the records at the archive's end, before the library makes room for them.
fn declared_members(content: &dyn Content) -> io::Result<Option<u64>> {
    const LONGEST_END: u64 = (1 << 16) + 128;
    let mut end = Vec::new();
    content.open(content.size().unwrap_or(0).saturating_sub(LONGEST_END))?.read_to_end(&mut end)?;
    let Some(at) = memchr::memmem::rfind(&end, b"PK\x05\x06") else { return Ok(None) };
    let short = end.get(at + 10..).and_then(<[u8]>::first_chunk).map(|count| u16::from_le_bytes(*count));
    let long = || {
        let record = &end[memchr::memmem::rfind(&end[..at], b"PK\x06\x06")?..];
        record.get(32..)?.first_chunk().map(|count| u64::from_le_bytes(*count))
    };
    Ok(if short == Some(u16::MAX) { long() } else { short.map(u64::from) })
}

fn read_member(
    archive: &mut ZipArchive<Seeker>,
    index: usize,
    each: &mut dyn FnMut(&mut dyn Read) -> Result<(), Error>,
) -> Result<(), Error> {
    let member = archive.by_index(index).map_err(failure)?;
    each(&mut Declared { left: member.size(), member })
}

/// Holds a member to the size that it declared, which is what the limit on expansion was checked against.
struct Declared<R> {
    member: R,
    left: u64,
}

impl<R: Read> Read for Declared<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.member.read(buffer).map_err(|error| io::Error::other(corrupt("zip", error)))?;
        let left = self.left.checked_sub(read as u64);
        self.left =
            left.ok_or_else(|| io::Error::other(Error::corrupt("zip", "a member is larger than it declares")))?;
        Ok(read)
    }
}

struct Member(Mutex<ZipArchive<Seeker>>, usize);

impl Content for Member {
    fn open(&self, offset: u64) -> io::Result<Reader> {
        let (mut archive, index) = (self.0.lock().unwrap_or_else(PoisonError::into_inner).clone(), self.1);
        skip(pipe(move |send| read_member(&mut archive, index, send)), offset)
    }

    fn size(&self) -> Option<u64> {
        None
    }
}
