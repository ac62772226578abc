//! Writes rules from data. A column is typed only if every value fits beyond doubt, and nothing would be dropped.

mod draft;
mod placement;
mod profile;
mod verdict;
mod yaml;

pub use self::{
    draft::{Draft, Survey},
    verdict::first_types,
};
