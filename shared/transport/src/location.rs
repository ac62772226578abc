use std::{
    ffi::OsString,
    fmt,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The name of an object, or a prefix of names, in some store. A local path need not be UTF-8.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location(OsString);

impl Location {
    /// Checks an `s3://bucket/key` URL. Stores and proxies disagree on what `..` and `//` mean, so they are refused.
    pub fn s3(url: &str) -> Result<Self, String> {
        let location = Self(url.into());
        let Some((bucket, key)) = location.bucket_and_key() else {
            return Err(format!("{url:?} is not an s3://bucket/prefix URL"));
        };
        let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '.' | '_');
        if !bucket.starts_with(|c: char| c.is_ascii_alphanumeric()) || !bucket.chars().all(is_plain) {
            return Err(format!("{url:?} does not name a bucket"));
        }
        if key.split_terminator('/').any(|segment| matches!(segment, "" | "." | "..")) {
            return Err(format!("{url:?} has an empty, `.` or `..` segment"));
        }
        if key.len() > 1024 {
            return Err(format!("a key in {bucket} is over S3's limit of 1,024 bytes"));
        }
        Ok(location)
    }

    pub fn is_s3(&self) -> bool {
        self.bucket_and_key().is_some()
    }

    pub(crate) fn bucket_and_key(&self) -> Option<(&str, &str)> {
        let rest = self.0.to_str()?.strip_prefix("s3://")?;
        Some(rest.split_once('/').unwrap_or((rest, "")))
    }

    /// The rest of this name, if it is `prefix` or lies in that folder.
    pub fn below(&self, prefix: &Self) -> Option<&str> {
        let rest = self.0.to_str()?.strip_prefix(prefix.0.to_str()?.trim_end_matches('/'))?;
        if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
    }

    /// Whether either lies in the other.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.below(other).or(other.below(self)).is_some()
    }

    pub fn join(&self, name: &str) -> Self {
        let mut joined = self.0.clone();
        if !joined.as_encoded_bytes().ends_with(b"/") {
            joined.push("/");
        }
        joined.push(name);
        Self(joined)
    }

    pub fn as_path(&self) -> &Path {
        self.0.as_ref()
    }
}

impl From<PathBuf> for Location {
    fn from(path: PathBuf) -> Self {
        Self(path.into())
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.display().fmt(f)
    }
}

impl Serialize for Location {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.as_path().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Location {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        PathBuf::deserialize(deserializer).map(Self::from)
    }
}

#[cfg(test)]
mod tests {
    use super::Location;

    #[test]
    fn a_prefix_holds_whole_segments_only() {
        let at = |url| Location::s3(url).unwrap();
        assert_eq!(at("s3://b/in/a/x.csv").below(&at("s3://b/in/")), Some("a/x.csv"));
        assert_eq!(at("s3://b/in").below(&at("s3://b/in/")), Some(""));
        assert_eq!(at("s3://b/inbox/x.csv").below(&at("s3://b/in")), None);
        assert_eq!(at("s3://bb/x.csv").below(&at("s3://b")), None);
    }

    #[test]
    fn urls_that_could_leave_their_prefix_are_refused() {
        for url in ["b/in", "s3://", "s3:///in", "s3://b/in/../x", "s3://b//x", "s3://b/./x", "s3://a@b/x", "s3://../x"]
        {
            assert!(Location::s3(url).is_err(), "{url}");
        }
    }
}
