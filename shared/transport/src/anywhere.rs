use std::{
    io::{self, Read},
    ops::Range,
};

use crate::{Folder, Location, Part, S3, Store, Writer};

/// S3 for `s3://` locations, and the file system for all others. An object is composed within one of them.
pub struct Anywhere;

fn store_of(location: &Location) -> &'static dyn Store {
    if location.is_s3() { &S3 } else { &Folder }
}

impl Store for Anywhere {
    fn read(
        &self,
        location: &Location,
        version: Option<&str>,
        range: Range<u64>,
        sure: u64,
    ) -> io::Result<Box<dyn Read + Send>> {
        store_of(location).read(location, version, range, sure)
    }

    fn write(&self, location: &Location) -> io::Result<Box<dyn Writer>> {
        store_of(location).write(location)
    }

    fn compose(&self, location: &Location, parts: &[Part]) -> io::Result<()> {
        store_of(location).compose(location, parts)
    }
}
