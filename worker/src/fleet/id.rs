use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// A load's name, safe in a key or a URL. The retries of `nightly` are `nightly.retry1`, `nightly.retry2` and so on,
/// so a load can have only one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct LoadId(String);

const RETRY: &str = ".retry";

impl LoadId {
    /// How many retries led to this load.
    pub fn generation(&self) -> u64 {
        self.0.split_once(RETRY).and_then(|(_, generation)| generation.parse().ok()).unwrap_or(0)
    }

    /// The load that the retries began with.
    pub fn first(&self) -> Self {
        Self(self.0.split_once(RETRY).map_or(&*self.0, |(name, _)| name).into())
    }

    pub fn retry(&self) -> Self {
        Self(format!("{}{RETRY}{}", self.first(), self.generation() + 1))
    }
}

impl FromStr for LoadId {
    type Err = &'static str;

    fn from_str(id: &str) -> Result<Self, Self::Err> {
        let (name, generation) = id.split_once(RETRY).unwrap_or((id, "1"));
        let is_valid = (1..=100).contains(&name.len())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'))
            && generation.parse::<u32>().is_ok_and(|number| number > 0 && number.to_string() == generation);
        if is_valid { Ok(Self(id.into())) } else { Err("an id is 1 to 100 letters, digits, `-` and `_`") }
    }
}

impl TryFrom<String> for LoadId {
    type Error = &'static str;

    fn try_from(id: String) -> Result<Self, Self::Error> {
        id.parse()
    }
}

impl fmt::Display for LoadId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
