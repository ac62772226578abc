//! The local file system as a store.

use std::{
    fs::{self, File, Metadata},
    io::{self, Read, Seek, SeekFrom, Write},
    ops::Range,
    path::PathBuf,
    time::UNIX_EPOCH,
};

use crate::{
    Extent, Location, Object, Part, Store, Writer,
    store::{changed, in_the_way},
};

pub struct Folder;

impl Folder {
    pub fn pin(path: PathBuf, metadata: &Metadata) -> Object {
        Object { location: path.into(), size: metadata.len(), version: version(metadata) }
    }
}

fn version(metadata: &Metadata) -> String {
    let modified = metadata.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    format!("{}-{}", metadata.len(), modified.unwrap_or_default().as_nanos())
}

/// Puts the file's name in an error.
fn naming(location: &Location) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("cannot write {location}: {error}"))
}

fn make_parent(location: &Location) -> io::Result<()> {
    location.as_path().parent().map_or(Ok(()), fs::create_dir_all)
}

fn open_at(location: &Location, offset: u64) -> io::Result<File> {
    let mut file = File::open(location.as_path())?;
    if offset > 0 {
        file.seek(SeekFrom::Start(offset))?;
    }
    Ok(file)
}

/// Linux caches a larger write in huge pages, which a virtual machine must often first get back from its host.
fn write_in_pieces(file: &mut File, bytes: &[u8]) -> io::Result<()> {
    bytes.chunks(256 << 10).try_for_each(|piece| file.write_all(piece))
}

impl Store for Folder {
    fn read(
        &self,
        location: &Location,
        pinned: Option<&str>,
        range: Range<u64>,
        _: u64,
    ) -> io::Result<Box<dyn Read + Send>> {
        let file = open_at(location, range.start)?;
        if pinned.is_some_and(|pinned| file.metadata().is_ok_and(|now| version(&now) != pinned)) {
            return Err(changed());
        }
        let left = range.end.saturating_sub(range.start);
        Ok(Box::new(Exact { file: file.take(left), pinned: pinned.map(String::from) }))
    }

    fn write(&self, location: &Location) -> io::Result<Box<dyn Writer>> {
        let file = make_parent(location).and_then(|()| File::create(location.as_path())).map_err(naming(location))?;
        Ok(Box::new(FileWriter { file, location: location.clone() }))
    }

    fn compose(&self, location: &Location, parts: &[Part]) -> io::Result<()> {
        if location.as_path().exists() {
            return Err(in_the_way(location));
        }
        compose(location, parts).map_err(naming(location))
    }
}

fn compose(location: &Location, mut parts: &[Part]) -> io::Result<()> {
    make_parent(location)?;
    let mut file = match parts {
        [Part::Extent(Extent { location: source, range }), rest @ ..]
            if *range == (0..fs::metadata(source.as_path())?.len()) =>
        {
            fs::rename(source.as_path(), location.as_path())?;
            parts = rest;
            let mut file = File::options().write(true).open(location.as_path())?;
            file.seek(SeekFrom::End(0))?;
            file
        }
        _ => File::create(location.as_path())?,
    };
    parts.iter().try_for_each(|part| match part {
        Part::Bytes(bytes) => write_in_pieces(&mut file, bytes),
        Part::Extent(Extent { location, range }) => {
            let copied = io::copy(&mut open_at(location, range.start)?.take(part.size()), &mut file)?;
            if copied == part.size() { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
        }
    })
}

/// Fails where a file that is cut short or rewritten meanwhile would read as a wrong one.
struct Exact {
    file: io::Take<File>,
    pinned: Option<String>,
}

impl Read for Exact {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.file.read(buffer)?;
        let is_changed = match (self.file.limit(), &self.pinned) {
            (0, Some(pinned)) if read > 0 => version(&self.file.get_ref().metadata()?) != *pinned,
            (left, _) => left > 0 && read == 0 && !buffer.is_empty(),
        };
        if is_changed { Err(changed()) } else { Ok(read) }
    }
}

struct FileWriter {
    file: File,
    location: Location,
}

impl Writer for FileWriter {
    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        write_in_pieces(&mut self.file, bytes).map_err(naming(&self.location))
    }

    fn cut_back(&mut self, length: u64) -> io::Result<bool> {
        let cut = self.file.set_len(length).and_then(|()| self.file.seek(SeekFrom::Start(length)));
        cut.map(|_| true).map_err(naming(&self.location))
    }

    fn finish(self: Box<Self>) -> io::Result<()> {
        Ok(())
    }
}
