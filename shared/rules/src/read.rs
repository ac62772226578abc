//! How an upload is read: the `read` keys of the rules, which are also flags.

use serde::{Deserialize, Serialize};

use crate::settings::{
    Character, DateOrder, DecimalMark, Delimiter, Encoding, Format, HeaderLine, LineEnd, LineRange, LongRows,
    ShortRows, Totals, Trailer, Widths,
};

macro_rules! read_settings {
    ($($(#[$doc:meta])* $key:ident: $kind:ty = $shown:literal,)+) => {
        /// What is declared about reading. Whatever is left out is sniffed, or takes its default.
        #[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, schemars::JsonSchema, clap::Args)]
        #[serde(deny_unknown_fields)]
        #[command(next_help_heading = "Reading")]
        pub struct ReadSettings {$(
            #[serde(default, skip_serializing_if = "Option::is_none")]
            #[arg(long, value_name = $shown)]
            $(#[$doc])*
            pub $key: Option<$kind>,
        )+}

        impl ReadSettings {
            /// These settings, with `fallback` supplying those that they leave out.
            pub fn or(&self, fallback: &Self) -> Self {
                Self { $($key: self.$key.as_ref().or(fallback.$key.as_ref()).cloned(),)+ }
            }
        }
    };
}

read_settings! {
    /// The input's format, where its content does not show it
    #[arg(id = "input_format", long = "input-format")]
    format: Format = "FORMAT",
    /// The text's encoding [default: UTF-8, or what a BOM says]
    encoding: Encoding = "NAME",
    /// Bytes to pass over at the start, such as a wrong BOM
    skip_bytes: u64 = "N",
    /// What separates cells: some text, `tab` or `none`
    delimiter: Delimiter = "TEXT",
    /// The quote character, or `none`
    quote: Character = "CHAR",
    /// The character that escapes a quote, or `none` for doubling alone
    escape: Character = "CHAR",
    /// Whether a quoted cell may hold line ends [default: true]
    multiline: bool = "BOOL",
    /// What ends a record [default: any]
    line_end: LineEnd = "KIND",
    /// Skip lines that start with this
    comment: String = "TEXT",
    /// Lines to skip at the start
    skip_first: u64 = "N",
    /// Lines to skip under the header
    skip_after_header: u64 = "N",
    /// Lines to skip at the end, not counting blank ones after them
    skip_last: u64 = "N",
    /// The header's line number, or `false` if there is none
    header: HeaderLine = "LINE",
    /// What to do with a record that has too few cells [default: reject]
    short_rows: ShortRows = "ACTION",
    /// What to do with a record that has too many cells [default: reject]
    long_rows: LongRows = "ACTION",
    /// What to do with a totals row [default: reject]
    totals: Totals = "ACTION",
    /// The widths of fixed-width fields, in characters
    widths: Widths = "N,N…",
    /// A regular expression for the last line, whose first group captures the number of data records
    trailer: Trailer = "REGEX",
    /// Read only these lines: 2, 3- or 3-10
    lines: LineRange = "RANGE",
    /// Read only the lines that start with this
    starts_with: String = "TEXT",
    /// The path of the JSON list or XML element that holds the records, such as orders/order
    records: String = "PATH",
    /// `.` or `,`
    decimal_mark: DecimalMark = "MARK",
    /// Whether 01/02/2025 has the day or the month first
    date_order: DateOrder = "ORDER",
    /// The longest record, in bytes [default: 16 MiB]
    max_record_bytes: usize = "N",
    /// The most columns [default: 16384]
    max_columns: usize = "N",
    /// The deepest nesting of JSON, XML, Avro and Parquet [default: 128]
    max_depth: usize = "N",
    /// The most archives inside one another [default: 3]
    max_archive_depth: usize = "N",
    /// The most members of an upload's archives [default: 100000]
    max_members: usize = "N",
    /// The bytes that an upload may expand to at more than 1,000 to 1 [default: 1 GiB]
    max_expansion: u64 = "N",
}

impl ReadSettings {
    /// The value of `records` that selects a nested document's own fields, around its lists.
    pub const WRAPPER: &str = "$";
    /// Cells are addressed with 30 bits, and a record may be copied a few times over while it is cleaned.
    const RECORD_CEILING: usize = 128 << 20;

    pub fn record_limit(&self) -> usize {
        self.max_record_bytes.unwrap_or(16 << 20)
    }

    pub fn column_limit(&self) -> usize {
        self.max_columns.unwrap_or(16_384)
    }

    pub fn depth_limit(&self) -> usize {
        self.max_depth.unwrap_or(128)
    }

    pub fn archive_depth_limit(&self) -> usize {
        self.max_archive_depth.unwrap_or(3)
    }

    pub fn member_limit(&self) -> usize {
        self.max_members.unwrap_or(100_000)
    }

    pub fn expansion_limit(&self) -> u64 {
        self.max_expansion.unwrap_or(1 << 30)
    }

    /// How many lines at the end are no records. A trailer is the last of those that `skip_last` counts.
    pub fn closing_lines(&self) -> u64 {
        self.skip_last.unwrap_or(0).max(self.trailer.is_some().into())
    }

    /// Whether it reads only some of a text's lines.
    pub fn selects_lines(&self) -> bool {
        self.lines.is_some() || self.starts_with.is_some()
    }

    /// Finds settings that contradict each other.
    pub fn check(&self) -> Result<(), String> {
        let delimiter = self.delimiter.as_ref().and_then(|delimiter| delimiter.0.as_deref()).unwrap_or_default();
        let quote = self.quote.map_or(Some(b'"'), |quote| quote.0);
        let escape = self.escape.and_then(|escape| escape.0);
        if [quote, escape].iter().flatten().any(|mark| delimiter.as_bytes().contains(mark)) {
            return Err("`delimiter` must not hold the quote or escape character".into());
        }
        if self.comment.as_ref().is_some_and(|comment| comment.is_empty() || comment.contains(['\n', '\r'])) {
            return Err("`comment` must be some text without a line end".into());
        }
        if let (Some(HeaderLine::At(line)), Some(skipped)) = (self.header, self.skip_first)
            && line <= skipped
        {
            return Err(format!(
                "`header: {line}` lies within `skip_first: {skipped}`; both count from the file's top"
            ));
        }
        match &self.widths {
            Some(widths) if widths.0.is_empty() || widths.0.contains(&0) => {
                return Err("`widths` must be numbers from 1".into());
            }
            None if self.format == Some(Format::Fixed) => return Err("`format: fixed` needs `widths`".into()),
            _ => {}
        }
        if !(1..=Self::RECORD_CEILING).contains(&self.record_limit()) {
            return Err(format!("`max_record_bytes` must be from 1 to {}", Self::RECORD_CEILING));
        }
        Ok(())
    }
}
