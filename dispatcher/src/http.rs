//! What the API and the pages share of HTTP.

use std::net::IpAddr;

use axum::http::{HeaderMap, HeaderName, StatusCode, uri::Authority};
use tracing::warn;

use crate::Refusal;

impl Refusal {
    /// An outage is logged too, since it is not the client's to mend.
    pub(crate) fn status(&self) -> StatusCode {
        match self {
            Self::Invalid(_) => StatusCode::BAD_REQUEST,
            Self::Forbidden(_) => StatusCode::FORBIDDEN,
            Self::Unknown(_) => StatusCode::NOT_FOUND,
            Self::Conflict(_) => StatusCode::CONFLICT,
            Self::Store(error) => {
                warn!(%error, "cannot answer a request");
                StatusCode::SERVICE_UNAVAILABLE
            }
        }
    }
}

pub(crate) fn text(headers: &HeaderMap, name: HeaderName) -> &str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

pub(crate) fn is_loopback(authority: &str) -> bool {
    authority.parse::<Authority>().is_ok_and(|authority| {
        let host = authority.host().trim_matches(['[', ']']);
        host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
    })
}
