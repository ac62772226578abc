//! A table's column, as the rules declare it.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{DecimalMark, Limits, schema::Scalar};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ColumnType {
    String,
    Int,
    Float,
    Decimal,
    Bool,
    Enum,
    Date,
    Datetime,
    Timestamp,
}

impl ColumnType {
    pub fn is_number(self) -> bool {
        matches!(self, Self::Int | Self::Float | Self::Decimal)
    }

    pub fn is_temporal(self) -> bool {
        matches!(self, Self::Date | Self::Datetime | Self::Timestamp)
    }
}

impl fmt::Display for ColumnType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnInvalid {
    /// Leave the cell null.
    #[default]
    Clear,
    /// Put the column's `default` in its place.
    Default,
    /// Reject the row.
    Reject,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Fold {
    Earlier,
    Later,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Column {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: ColumnType,
    /// Other headings that mean this column.
    #[serde(default)]
    #[schemars(with = "Vec<Scalar>")]
    pub aliases: Vec<String>,
    /// Whether a file may lack the column.
    #[serde(default)]
    pub optional: bool,
    /// If false, a row left without a value here is rejected.
    #[serde(default = "yes")]
    pub nullable: bool,
    /// Fills nulls.
    #[schemars(with = "Option<Scalar>")]
    pub default: Option<String>,
    #[serde(default)]
    pub on_invalid: OnInvalid,
    /// Whether to strip spaces, tabs, line ends and no-break spaces from both ends.
    #[serde(default = "yes")]
    pub trim: bool,
    /// The words that mean null, in place of the usual ones.
    #[schemars(with = "Option<Vec<Scalar>>")]
    pub nulls: Option<Vec<String>>,
    /// The only legal values.
    #[schemars(with = "Option<Vec<Scalar>>")]
    pub values: Option<Vec<String>>,
    /// The only legal date formats: strftime patterns, `excel`, `excel_1904`, `epoch` or `epoch_ms`.
    #[serde(default)]
    pub formats: Vec<String>,
    /// The first year of the century that two-digit years fall in.
    pub years_from: Option<i32>,
    /// The IANA zone of timestamps that have no offset.
    pub timezone: Option<String>,
    /// Which instant is meant by a time that daylight saving repeats.
    pub fold: Option<Fold>,
    pub decimal_mark: Option<DecimalMark>,
    /// A decimal's digits in all [default: 38].
    pub precision: Option<u8>,
    /// A decimal's digits after the point.
    pub scale: Option<u8>,
    #[schemars(with = "Option<Scalar>")]
    pub min: Option<String>,
    #[schemars(with = "Option<Scalar>")]
    pub max: Option<String>,
    /// A regular expression that the whole cell must match.
    pub pattern: Option<String>,
    /// In characters.
    pub max_length: Option<usize>,
    #[serde(default)]
    pub limits: Limits,
}

fn yes() -> bool {
    true
}

impl Column {
    pub const MAX_PRECISION: u8 = 38;

    /// A column with every key at its default.
    pub fn new(name: &str, kind: ColumnType) -> Self {
        Self {
            name: name.to_owned(),
            kind,
            aliases: Vec::new(),
            optional: false,
            nullable: true,
            default: None,
            on_invalid: OnInvalid::Clear,
            trim: true,
            nulls: None,
            values: None,
            formats: Vec::new(),
            years_from: None,
            timezone: None,
            fold: None,
            decimal_mark: None,
            precision: None,
            scale: None,
            min: None,
            max: None,
            pattern: None,
            max_length: None,
            limits: Limits::default(),
        }
    }

    /// Finds keys that are missing, or that would do nothing on this type.
    pub(crate) fn check(&self) -> Result<(), String> {
        let kind = self.kind;
        let ordered = kind.is_number() || kind.is_temporal();
        let keys = [
            ("formats", !self.formats.is_empty(), kind.is_temporal()),
            ("years_from", self.years_from.is_some(), kind.is_temporal()),
            ("timezone", self.timezone.is_some(), kind == ColumnType::Timestamp),
            ("fold", self.fold.is_some(), kind == ColumnType::Timestamp),
            ("decimal_mark", self.decimal_mark.is_some(), kind.is_number()),
            ("precision", self.precision.is_some(), kind == ColumnType::Decimal),
            ("scale", self.scale.is_some(), kind == ColumnType::Decimal),
            ("min", self.min.is_some(), ordered),
            ("max", self.max.is_some(), ordered),
        ];
        if let Some((key, ..)) = keys.iter().find(|(_, given, applies)| *given && !applies) {
            return Err(format!("`{key}` does not apply to type {kind}"));
        }
        let precision = self.precision.unwrap_or(Self::MAX_PRECISION);
        let faults = [
            (self.name.trim().is_empty(), "a column needs a name"),
            (kind == ColumnType::Enum && self.values.is_none(), "an enum needs `values`"),
            (self.values.as_ref().is_some_and(Vec::is_empty), "`values` is empty"),
            (
                kind == ColumnType::Decimal && self.scale.is_none(),
                "a decimal needs `scale`: its digits after the point",
            ),
            (!(1..=Self::MAX_PRECISION).contains(&precision), "`precision` must be from 1 to 38"),
            (self.scale.is_some_and(|scale| scale > precision), "`scale` must not exceed `precision`"),
            (self.on_invalid == OnInvalid::Default && self.default.is_none(), "`on_invalid: default` needs `default`"),
            (
                self.years_from.is_some_and(|year| !(1000..=9900).contains(&year)),
                "`years_from` is a year, such as 1950",
            ),
        ];
        match faults.iter().find(|(found, _)| *found) {
            Some((_, cause)) => Err((*cause).into()),
            None => self.limits.check(),
        }
    }
}
