//! The dispatcher takes loads in at its [`Desk`] or starts them with a feed's [`Keeper`], keeps their jobs moving with
//! its [`Reconciler`], and clears up after them with its [`Janitor`]. It reads no upload, and remembers nothing that the
//! store could not tell it again, so any number may run, and any may die.

mod api;
mod desk;
mod feeds;
mod http;
mod intake;
mod janitor;
mod metrics;
mod open_load;
mod pages;
mod reconciler;
mod retry;
mod status;
mod watch;

pub use api::{Refused, router};
pub use desk::{Desk, Refusal};
pub use feeds::{
    Drift, FeedLoad, FeedStatus, Feeds, FeedsFile, Helpers, Hold, Keeper, Loss, PartnerStatus, Period, Punctuality,
    Standing,
};
pub use intake::{Input, Submission};
pub use janitor::Janitor;
pub use reconciler::{Closed, Event, Reconciler};
pub use retry::{Duplicates, Retry};
pub use status::{Board, LoadStatus, Progress, Stage};
