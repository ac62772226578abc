//! How many bytes an upload may expand to.

use trommel_rules::ReadSettings;

use crate::Error;

#[derive(Clone, Copy)]
pub(crate) struct Allowance {
    /// What any upload may, whatever its size.
    pub floor: u64,
    /// What this one may by its size.
    pub by_ratio: u64,
}

impl Allowance {
    pub const RATIO: u64 = 1000;

    pub fn new(upload_size: u64, read: &ReadSettings) -> Self {
        Self { floor: read.expansion_limit(), by_ratio: upload_size.saturating_mul(Self::RATIO) }
    }

    pub fn check(self, expanded: u64) -> Result<(), Error> {
        if expanded <= self.floor.max(self.by_ratio) { Ok(()) } else { Err(self.refusal()) }
    }

    pub fn refusal(self) -> Error {
        Error::over_limit(
            "what it expands to, at more than 1,000 to 1,",
            format_args!("{} bytes", self.floor),
            "max_expansion",
        )
    }
}
