//! Where a load's bytes are kept, and how its jobs travel. Nothing here knows what the bytes or the jobs mean.
//!
//! Every call blocks. The network clients run on [`runtime`], which starts with the first of them.

mod amqp;
mod anywhere;
mod folder;
mod in_process;
mod location;
mod memory;
mod queue;
mod s3;
mod store;

use std::{error::Error, iter, sync::LazyLock};

pub use amqp::Amqp;
pub use anywhere::Anywhere;
pub use folder::Folder;
pub use in_process::InProcess;
pub use location::Location;
pub use memory::Memory;
pub use queue::{Depth, Queue};
pub use s3::S3;
use sha2::{Digest, Sha256};
pub use store::{Extent, Object, ObjectStore, Part, Store, Visitor, Writer, is_outage};
use tokio::runtime::Runtime;

pub fn runtime() -> &'static Runtime {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().expect("threads can be started"));
    &RUNTIME
}

/// A name for these bytes that is the same everywhere, and safe in any key.
pub fn fingerprint(bytes: impl AsRef<[u8]>) -> String {
    Sha256::digest(bytes)[..12].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// What lies beneath the layers of a network client's error.
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}

/// A name that no other process will pick.
pub fn nonce() -> String {
    format!("{:016x}", fastrand::u64(..))
}
