//! Zip archives.

use std::{
    cell::RefCell,
    io::{self, Read},
    sync::Arc,
};

use bytes::Bytes;
use parking_lot::Mutex;
use trommel_report::Code;
use zip::{ZipArchive, result::ZipError};

use super::codec::corrupt;
use crate::{
    Content, Error,
    content::{Reader, Seeker, skip},
    producer::{guard, pipe, produce},
    workbook::{self, Kind},
};

pub(super) struct Archive(RefCell<ZipArchive<Seeker>>);

pub(super) enum Purpose {
    Files,
    Workbook(Kind),
    /// Such as a letter or slides.
    Document,
}

pub(super) fn too_many_members(limit: usize) -> Error {
    Error::over_limit("the number of its members", limit, "max_members")
}

fn failure(error: ZipError) -> Error {
    match error {
        ZipError::UnsupportedArchive(ZipError::PASSWORD_REQUIRED) => Error::encrypted(),
        ZipError::CompressionMethodNotSupported(method) => Error::unreadable(format_args!(
            "it is a zip of compression method {method}, which trommel does not read; ask for one of Deflate"
        )),
        ZipError::Io(error) => corrupt("zip", error),
        error => Error::corrupt("zip", error),
    }
}

impl Archive {
    pub fn open(content: Arc<dyn Content>, member_limit: usize) -> Result<Self, Error> {
        if declared_members(&*content)?.is_some_and(|members| members > member_limit as u64) {
            return Err(too_many_members(member_limit));
        }
        let archive = guard(|| ZipArchive::new(Seeker::new(content.clone(), 0)).map_err(failure))?;
        // The library takes whatever precedes the last archive that it finds for padding. Only a split mark is.
        if archive.offset() > 4 {
            return Err(Error::corrupt("zip", "it ends with another archive than it starts with"));
        }
        // It also trusts the count, and keeps only the last of the members that share a name.
        let files = archive.file_names().flatten().filter(|name| !name.ends_with('/')).count();
        if listed_files(&*content, archive.central_directory_start())? > files {
            let cause = "two of its members have the same name, or it has more than it declares";
            return Err(Error::new(Code::Corrupt, cause));
        }
        Ok(Self(archive.into()))
    }

    pub fn expanded_size(&self) -> Result<u64, Error> {
        let archive = self.0.borrow();
        (0..archive.len()).try_fold(0, |sum: u64, index| {
            Ok(sum.saturating_add(archive.by_index_data(index).map_err(failure)?.size()))
        })
    }

    pub fn purpose(&self) -> Result<Purpose, Error> {
        let plain = |name: &str| name.replace('\\', "/").to_ascii_lowercase();
        let names: Vec<String> = self.0.borrow().file_names().map(|name| plain(&name.unwrap_or_default())).collect();
        let find = |start: &str, end: &str| {
            let is_it = |rest: &str| rest.ends_with(end) && !rest.contains('/');
            names.iter().position(|name| name.strip_prefix(start).is_some_and(is_it))
        };
        let holds = |index: usize, words: &str| {
            let mut bytes = Vec::new();
            self.member(index)?.open(0)?.take(1 << 20).read_to_end(&mut bytes)?;
            Ok::<_, Error>(memchr::memmem::find(&bytes, words.as_bytes()).is_some())
        };
        Ok(if let Some(book) = find("xl/workbook", ".xml") {
            if find("xl/styles", ".xml").is_some() && find("xl/styles.xml", "").is_none() {
                return Err(workbook::unusual("its styles, which tell dates from numbers, are not in styles.xml"));
            }
            Purpose::Workbook(Kind::Xlsx { has_false_zeros: holds(book, r#"calcId="124519" fullCalcOnLoad="1""#)? })
        } else if find("xl/workbook", ".bin").is_some() {
            Purpose::Workbook(Kind::Xlsb)
        } else if let Some(kind) = find("content.xml", "").and(find("mimetype", "")) {
            if holds(kind, "spreadsheet")? { Purpose::Workbook(Kind::Ods) } else { Purpose::Document }
        } else if find("word/document", ".xml").or(find("ppt/presentation", ".xml")).is_some() {
            Purpose::Document
        } else {
            Purpose::Files
        })
    }

    /// Checks every part of a workbook, on another thread, while `job` runs. The library that reads it stops short of a
    /// part's end, and so never sees its checksum.
    pub fn verifying<T>(&self, job: impl FnOnce() -> T) -> Result<T, Error> {
        let mut archive = self.0.borrow().clone();
        let verified = produce::<()>(move |_| {
            (0..archive.len()).try_for_each(|index| read_member(&mut archive, index, &mut workbook::check_part))
        });
        let done = job();
        verified.collect::<Result<(), Error>>().map(|()| done)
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
    // The mark may stand in the record's comment too.
    let has_comment = |at: &usize| {
        end.get(at + 20..at + 22)
            .is_some_and(|length| at + 22 + usize::from(u16::from_le_bytes([length[0], length[1]])) <= end.len())
    };
    let Some(at) = memchr::memmem::rfind_iter(&end, b"PK\x05\x06").find(has_comment) else { return Ok(None) };
    let short = end.get(at + 10..).and_then(<[u8]>::first_chunk).map(|count| u16::from_le_bytes(*count));
    let long = || {
        let record = &end[memchr::memmem::rfind(&end[..at], b"PK\x06\x06")?..];
        record.get(32..)?.first_chunk().map(|count| u64::from_le_bytes(*count))
    };
    Ok(if short == Some(u16::MAX) { long() } else { short.map(u64::from) })
}

/// The number of entries in the central directory that are no folders.
fn listed_files(content: &dyn Content, start: u64) -> io::Result<usize> {
    let (mut directory, mut entry, mut rest, mut files) =
        (io::BufReader::new(content.open(start)?), [0; 46], Vec::new(), 0);
    while directory.read_exact(&mut entry).is_ok() && entry.starts_with(b"PK\x01\x02") {
        let [name, extra, comment] = [28, 30, 32].map(|at| usize::from(u16::from_le_bytes([entry[at], entry[at + 1]])));
        rest.resize(name + extra + comment, 0);
        directory.read_exact(&mut rest)?;
        files += usize::from(!rest[..name].ends_with(b"/"));
    }
    Ok(files)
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
    fn open_ahead(&self, offset: u64, _: u64) -> io::Result<Reader> {
        let (mut archive, index) = (self.0.lock().clone(), self.1);
        skip(pipe(move |send| read_member(&mut archive, index, send)), offset)
    }

    fn size(&self) -> Option<u64> {
        None
    }
}
