//! Where a load's bytes are kept, and how its jobs travel. Nothing here knows what the bytes or the jobs mean.

mod folder;
mod location;
mod queue;
mod store;

pub use folder::Folder;
pub use location::Location;
pub use queue::{InProcess, Queue};
pub use store::{Extent, Object, Part, Store, Writer, is_outage};
