//! The desk as pages for people.

use std::sync::Arc;

use axum::Router;

use crate::Desk;

pub fn router(_desk: Arc<Desk>, _token: Arc<Option<String>>) -> Router {
    Router::new()
}
