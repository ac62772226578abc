//! The values that `read` settings take. Each is spelt alike in the rules, in a flag and in the report.

use std::{borrow::Cow, fmt, str::FromStr};

use clap::ValueEnum;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

macro_rules! keywords {
    ($(#[$doc:meta])* $name:ident { $($(#[$each:meta])* $variant:ident),+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, ValueEnum)]
        #[serde(rename_all = "snake_case")]
        #[value(rename_all = "snake_case")]
        pub enum $name { $($(#[$each])* $variant),+ }
    };
}

keywords!(Format {
    #[serde(alias = "tsv")]
    #[value(alias = "tsv")]
    Csv,
    Fixed,
    Json,
    #[serde(alias = "ndjson")]
    #[value(alias = "ndjson")]
    Jsonl,
    Xml,
    Xlsx,
    Xlsb,
    Xls,
    Ods,
    Avro,
    Parquet
});
keywords!(LineEnd { Any, Lf, Crlf, Cr });
keywords!(ShortRows { Reject, Pad });
keywords!(LongRows { Reject, Cut });
keywords!(Totals { Reject, Skip, Keep });
keywords!(DateOrder { Dmy, Mdy });

/// Gives a type that has `FromStr` and `Display` the same spelling in serde.
macro_rules! spelt_as_text {
    ($($name:ident: $types:tt),+) => {$(
        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({ "type": $types })
            }
        }

        impl Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    )+};
}

spelt_as_text!(
    Delimiter: "string",
    Character: "string",
    HeaderLine: ["integer", "boolean"],
    DecimalMark: "string",
    Encoding: "string",
    LineRange: ["integer", "string"],
    Trailer: "string"
);

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What separates cells. `None` reads each line as one cell.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Delimiter(pub Option<String>);

impl FromStr for Delimiter {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "none" => Ok(Self(None)),
            "tab" | r"\t" => Ok(Self(Some("\t".into()))),
            "space" => Ok(Self(Some(" ".into()))),
            _ if text.is_empty() || text.len() > 8 || text.contains(['\n', '\r', '\0']) => {
                Err(format!("{text:?} is no delimiter: give up to 8 bytes without a line end, `tab` or `none`"))
            }
            _ => Ok(Self(Some(text.into()))),
        }
    }
}

impl fmt::Display for Delimiter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.as_deref().unwrap_or("none"))
    }
}

/// A quote or escape character, or `none`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Character(pub Option<u8>);

impl FromStr for Character {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.as_bytes() {
            b"none" => Ok(Self(None)),
            [byte] if byte.is_ascii_punctuation() => Ok(Self(Some(*byte))),
            _ => Err(format!("expected one ASCII punctuation mark or `none`, found {text:?}")),
        }
    }
}

impl fmt::Display for Character {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some(byte) => char::from(byte).fmt(f),
            None => f.write_str("none"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum HeaderLine {
    Absent,
    /// Counted from 1.
    At(u64),
}

impl FromStr for HeaderLine {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.parse() {
            Ok(line @ 1..) => Ok(Self::At(line)),
            _ if text.eq_ignore_ascii_case("false") => Ok(Self::Absent),
            _ => Err(format!("`header` is a line number from 1, or `false`; found {text:?}")),
        }
    }
}

impl fmt::Display for HeaderLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Absent => f.write_str("false"),
            Self::At(line) => line.fmt(f),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DecimalMark {
    Point,
    Comma,
}

impl FromStr for DecimalMark {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "." | "point" => Ok(Self::Point),
            "," | "comma" => Ok(Self::Comma),
            _ => Err(format!("`decimal_mark` is \".\" or \",\"; found {text:?}")),
        }
    }
}

impl fmt::Display for DecimalMark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Point { "." } else { "," })
    }
}

/// A character encoding, by any of its WHATWG labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Encoding(pub &'static encoding_rs::Encoding);

impl FromStr for Encoding {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // People also write `latin-1` and `utf_8`.
        [text.to_owned(), text.replace('_', "-"), text.replace(['-', '_'], "")]
            .iter()
            .find_map(|label| encoding_rs::Encoding::for_label_no_replacement(label.as_bytes()))
            .map(Self)
            .ok_or_else(|| format!("{text:?} is not a known encoding; try windows-1252, utf-16le or shift_jis"))
    }
}

impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.name().to_ascii_lowercase())
    }
}

/// The widths of fixed-width fields, in characters. A flag gives them as `5,20,8`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Widths(pub Vec<usize>);

impl FromStr for Widths {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.trim_matches(['[', ']']).split(',').map(|width| width.trim().parse()).collect::<Result<_, _>>().map(Self)
    }
}

/// `2`, `3-` or `3-10`, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LineRange {
    pub first: u64,
    pub last: u64,
}

impl LineRange {
    pub fn contains(self, line: u64) -> bool {
        (self.first..=self.last).contains(&line)
    }
}

impl FromStr for LineRange {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        match (first.trim().parse(), if last.trim().is_empty() { Ok(u64::MAX) } else { last.trim().parse() }) {
            (Ok(first @ 1..), Ok(last)) if first <= last => Ok(Self { first, last }),
            _ => Err(format!("`lines` is a line or a range, such as 2, 3- or 3-10; found {text:?}")),
        }
    }
}

impl fmt::Display for LineRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.last == u64::MAX { write!(f, "{}-", self.first) } else { write!(f, "{}-{}", self.first, self.last) }
    }
}

/// A regular expression for the last line. Its first group, if it has one, captures the number of data records.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Trailer(String);

impl Trailer {
    /// `None` if the line is no trailer, and otherwise the count that it gives, if any.
    pub fn count<'a>(&self, line: &'a str) -> Option<Option<&'a str>> {
        let captures = regex::Regex::new(&self.0).ok()?.captures(line.trim())?;
        Some(captures.get(1).map(|count| count.as_str()))
    }
}

impl FromStr for Trailer {
    type Err = regex::Error;

    fn from_str(text: &str) -> Result<Self, regex::Error> {
        regex::Regex::new(text).map(|_| Self(text.into()))
    }
}

impl fmt::Display for Trailer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
