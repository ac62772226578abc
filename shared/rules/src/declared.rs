//! A rule set, as the rules file declares it.

use std::fmt;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de};

use crate::{
    Located, ReadSettings,
    schema::{Headings, Scalar},
};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "RuleSet")]
pub(crate) struct DeclaredRuleSet {
    /// The table that it fills.
    pub table: String,
    #[serde(default, rename = "match")]
    pub condition: Condition,
    #[serde(default)]
    pub read: ReadSettings,
    /// Where columns come from, if not from the heading of their own name.
    #[serde(default)]
    pub map: Map,
    /// Named mappings to start from. A later one, and then `map`, overrides an earlier.
    #[serde(default, rename = "use", deserialize_with = "one_or_many")]
    #[schemars(with = "Headings")]
    pub uses: Vec<String>,
    /// A row loads only if it passes every one.
    #[serde(default)]
    pub filters: Vec<Located<Filter>>,
    /// The rule set of the records whose fields each row carries as `PARENT_*`.
    pub parent: Option<String>,
    /// A dataset with fewer rows is held.
    #[serde(default)]
    pub min_rows: u64,
    /// Whether a load in which it gets no dataset counts as held.
    #[serde(default)]
    pub required: bool,
}

/// By the name of the table's column.
pub(crate) type Map = IndexMap<String, Located<Mapping>>;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Condition {
    /// A glob on the upload's path, or on path/dataset.
    pub path: Option<String>,
    /// Headings that must all be present.
    #[serde(default)]
    #[schemars(with = "Vec<Scalar>")]
    pub headers: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Mapping {
    /// The heading to read, or several for `join` or `first`.
    #[serde(default, deserialize_with = "one_or_many")]
    #[schemars(with = "Headings")]
    pub from: Vec<String>,
    /// A value for every row.
    #[schemars(with = "Option<Scalar>")]
    pub value: Option<String>,
    /// Done in order to the trimmed text, before it is given its type.
    #[serde(default)]
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "snake_case")]
pub enum Step {
    Case(Case),
    /// Replaces every match. `$1` in `with` stands for the first group.
    Replace {
        pattern: String,
        with: String,
    },
    /// Keeps the first group, or the whole match. Text that does not match is invalid.
    Extract(String),
    /// Keeps one piece, counted from 1, or from -1 at the end. A piece that is not there is null.
    Split {
        on: String,
        take: i32,
    },
    /// Joins the values that are not empty, with this between them.
    Join(String),
    /// Keeps the first value that is not empty.
    First,
    /// Replaces a value by what it maps to. Any other is invalid.
    Lookup(#[schemars(with = "IndexMap<String, Scalar>")] IndexMap<String, String>),
    /// As `lookup`, but any other value stays as it is.
    Translate(#[schemars(with = "IndexMap<String, Scalar>")] IndexMap<String, String>),
    /// Multiplies exactly. It comes last, in a column of numbers.
    Multiply(#[schemars(with = "Scalar")] String),
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Case {
    Upper,
    Lower,
    Title,
}

/// Takes one of `column` and `from`, and one test.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Filter {
    /// A column of the table, whose clean value is tested.
    pub column: Option<String>,
    /// A heading, whose trimmed text is tested.
    pub from: Option<String>,
    /// Keep only the rows with one of these values. `""` is null.
    #[schemars(with = "Option<Vec<Scalar>>")]
    pub keep: Option<Vec<String>>,
    #[schemars(with = "Option<Vec<Scalar>>")]
    pub drop: Option<Vec<String>>,
    /// Keep only the rows in whose value this regular expression is found.
    pub keep_matching: Option<String>,
    pub drop_matching: Option<String>,
}

fn one_or_many<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    struct OneOrMany;

    impl<'de> de::Visitor<'de> for OneOrMany {
        type Value = Vec<String>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a heading, in quotes if it is not a word, or a list of headings")
        }

        fn visit_str<E: de::Error>(self, heading: &str) -> Result<Vec<String>, E> {
            Ok(vec![heading.to_owned()])
        }

        fn visit_u64<E: de::Error>(self, heading: u64) -> Result<Vec<String>, E> {
            Ok(vec![heading.to_string()])
        }

        fn visit_seq<A: de::SeqAccess<'de>>(self, headings: A) -> Result<Vec<String>, A::Error> {
            Vec::deserialize(de::value::SeqAccessDeserializer::new(headings))
        }
    }

    deserializer.deserialize_any(OneOrMany)
}
