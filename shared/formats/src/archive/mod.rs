//! Finds the datasets in an upload, through any compression and archives. Nothing is written under a member's name.

mod codec;
mod zip;

use std::{cell::Cell, ops::ControlFlow, sync::Arc};

use trommel_rules::ReadSettings;

use self::{codec::Decompressed, zip::Purpose};
use crate::{
    Content, Dataset, Error, Spilled,
    allowance::Allowance,
    content::{Prefixed, seekable},
    dataset::Form,
    detect::{Signature, signature},
    workbook::{self, Kind, Sheet},
};

pub enum Entry {
    Dataset(Dataset),
    /// The name of a member or sheet that the rules ignore.
    Ignored(String),
}

/// Gives `each` the upload's datasets in stored order, until it breaks. A dataset is best read before the next is asked
/// for: some can only be found by reading the archive through.
pub fn visit<B>(
    upload: Arc<dyn Content>,
    read: &ReadSettings,
    is_ignored: &dyn Fn(&str) -> bool,
    each: &mut dyn FnMut(Entry) -> ControlFlow<B>,
) -> Result<ControlFlow<B>, Error> {
    let allowance = Allowance::new(upload.size().unwrap_or(0), read);
    let mut walk = Walk { read, is_ignored, each, allowance, members: 0, expanded: Cell::new(0) };
    match walk.enter(upload, "", 0) {
        Ok(()) => Ok(ControlFlow::Continue(())),
        Err(Stop::Asked(reason)) => Ok(ControlFlow::Break(reason)),
        Err(Stop::Failed(error)) => Err(error),
    }
}

enum Stop<B> {
    Asked(B),
    Failed(Error),
}

impl<B, E: Into<Error>> From<E> for Stop<B> {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

struct Walk<'a, B> {
    read: &'a ReadSettings,
    is_ignored: &'a dyn Fn(&str) -> bool,
    each: &'a mut dyn FnMut(Entry) -> ControlFlow<B>,
    allowance: Allowance,
    members: usize,
    /// The sizes that the members so far declare.
    expanded: Cell<u64>,
}

impl<B> Walk<'_, B> {
    fn give(&mut self, entry: Entry) -> Result<(), Stop<B>> {
        (self.each)(entry).break_value().map_or(Ok(()), |reason| Err(Stop::Asked(reason)))
    }

    /// `depth` is the number of archives around `content`.
    fn enter(&mut self, content: Arc<dyn Content>, name: &str, mut depth: usize) -> Result<(), Stop<B>> {
        let mut content = Prefixed::new(content)?;
        let limit = self.read.archive_depth_limit();
        let too_deep = || Error::over_limit("the nesting of its archives", limit, "max_archive_depth");
        // The compression of a `.tar.gz` is no level of its own, but any around that is.
        let mut layers = 0;
        while let Signature::Compressed(codec) = signature(&content.first) {
            layers += 1;
            if depth + layers > limit + usize::from(depth > 0) {
                return Err(too_deep().into());
            }
            content = Prefixed::new(Arc::new(Decompressed { codec, packed: content, allowance: self.allowance }))?;
        }
        depth += layers.saturating_sub(1);
        let whole = Entry::Dataset(Dataset::new(name.to_owned(), Form::Bytes(content.clone())));
        match signature(&content.first) {
            Signature::Zip => {
                let content = seekable(content)?;
                let archive = zip::Archive::open(content.clone(), self.read.member_limit())?;
                self.expand(archive.expanded_size()?)?;
                match archive.purpose()? {
                    Purpose::Workbook(kind) => {
                        archive.verifying(|| self.sheets(workbook::sheets(kind, content)?, name))?
                    }
                    Purpose::Document => self.give(whole),
                    Purpose::Files if depth >= limit => Err(too_deep().into()),
                    Purpose::Files => self.zip_members(&archive, name, depth + 1),
                }
            }
            Signature::Tar if depth >= limit => Err(too_deep().into()),
            Signature::Tar => self.tar_members(&*content, name, depth + 1),
            Signature::CompoundFile => match workbook::sheets(Kind::Xls, seekable(content)?) {
                Err(error) if error == workbook::no_workbook() => self.give(whole),
                sheets => self.sheets(sheets?, name),
            },
            _ => self.give(whole),
        }
    }

    fn expand(&self, size: u64) -> Result<(), Error> {
        self.expanded.set(self.expanded.get().saturating_add(size));
        self.allowance.check(self.expanded.get())
    }

    /// The dataset name of a member that is to be read.
    fn admit(&mut self, archive: &str, member: &str) -> Result<Option<String>, Stop<B>> {
        self.members += 1;
        if self.members > self.read.member_limit() {
            return Err(zip::too_many_members(self.read.member_limit()).into());
        }
        let parts: Vec<&str> = member.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect();
        let is_hidden =
            |part: &&str| part.starts_with('.') && *part != ".." || part.starts_with("~$") || *part == "__MACOSX";
        if parts.iter().any(is_hidden) {
            return Ok(None);
        }
        self.unless_ignored(archive, &parts.join("/"))
    }

    fn unless_ignored(&mut self, outer: &str, inner: &str) -> Result<Option<String>, Stop<B>> {
        let name = trommel_report::join(outer, inner);
        if (self.is_ignored)(&name) { self.give(Entry::Ignored(name)).map(|()| None) } else { Ok(Some(name)) }
    }

    fn zip_members(&mut self, archive: &zip::Archive, name: &str, depth: usize) -> Result<(), Stop<B>> {
        for (index, member) in archive.files()? {
            if let Some(name) = self.admit(name, &member)? {
                self.enter(archive.member(index)?, &name, depth)?;
            }
        }
        Ok(())
    }

    fn tar_members(&mut self, content: &dyn Content, name: &str, depth: usize) -> Result<(), Stop<B>> {
        let corrupt = |error| codec::corrupt("tar", error);
        let mut archive = tar::Archive::new(std::io::BufReader::new(content.open(0)?));
        for member in archive.entries().map_err(corrupt)? {
            let member = member.map_err(corrupt)?;
            let (kind, size) = (member.header().entry_type(), member.size());
            if !(kind.is_file() || kind.is_contiguous() || kind.is_gnu_sparse()) {
                continue;
            }
            self.expand(size)?;
            let Some(name) = self.admit(name, &String::from_utf8_lossy(&member.path_bytes()))? else { continue };
            let kept = Spilled::keep(member)?;
            if kept.size() != Some(size) {
                return Err(Error::corrupt("tar", format_args!("it ends inside {name}")).into());
            }
            self.enter(kept, &name, depth)?;
        }
        // Reading on reaches the checksum of any compression. Two blocks of zeros end an archive, and one has been read.
        match std::io::copy(&mut archive.into_inner(), &mut std::io::sink())? {
            0 => Err(Error::corrupt("tar", "its end mark is missing").into()),
            _ => Ok(()),
        }
    }

    fn sheets(&mut self, sheets: Vec<Sheet>, name: &str) -> Result<(), Stop<B>> {
        for sheet in sheets {
            if let Some(name) = self.unless_ignored(name, &sheet.name)?
                && sheet.has_cells()?
            {
                self.give(Entry::Dataset(Dataset::new(name, Form::Sheet(Arc::new(sheet)))))?;
            }
        }
        Ok(())
    }
}
