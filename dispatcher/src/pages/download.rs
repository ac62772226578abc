//! A load's files, passed on from the store as they come.

use std::io::{self, Read};

use axum::{
    body::Body,
    extract::{Path, Query, State},
    http::{HeaderName, StatusCode, header},
    response::{IntoResponse, Response},
};
use futures_util::stream;
use serde::Deserialize;
use trommel_report::{
    Report,
    page::{Page, Sources, is_unprintable},
};

use super::{Named, Site, encoded};
use crate::Refusal;

const BLOCK: u64 = 256 << 10;

#[derive(Deserialize)]
pub(super) struct Wanted {
    path: String,
}

pub(super) async fn file(State(site): State<Site>, Named(id): Named, Path(Wanted { path }): Path<Wanted>) -> Response {
    site.answer(move |site| {
        let desk = &site.desk;
        if !desk.report(&id)?.paths().chain([Report::FILE]).any(|listed| listed == path) {
            return Ok(site.refuse(StatusCode::NOT_FOUND, &format!("the load {id} has no such file")));
        }
        let location = desk.permit(&desk.status(&id)?.out.to_string())?.join(&path);
        let Some(object) = desk.ledger.store.find(&location)? else {
            return Ok(site.refuse(StatusCode::NOT_FOUND, &format!("the file {location} has since been removed")));
        };
        let content = desk.ledger.store.read(&location, Some(&object.version), 0..object.size, 0)?;
        let length = [(header::CONTENT_LENGTH, object.size.to_string())];
        Ok((attachment(&path), length, Body::from_stream(stream::try_unfold(content, next_block))).into_response())
    })
    .await
}

/// A slow reader holds no thread between blocks.
async fn next_block<R: Read + Send + 'static>(mut content: R) -> io::Result<Option<(Vec<u8>, R)>> {
    let read = move || {
        let mut block = Vec::with_capacity(BLOCK as usize);
        Ok((content.by_ref().take(BLOCK).read_to_end(&mut block)? > 0).then_some((block, content)))
    };
    tokio::task::spawn_blocking(read).await?
}

#[derive(Deserialize)]
pub(super) struct Partner {
    source: String,
}

pub(super) async fn partners_page(
    State(site): State<Site>,
    Named(id): Named,
    Query(partner): Query<Partner>,
) -> Response {
    site.answer(move |site| {
        let sources = partner.source.trim().parse::<Sources>().map_err(|error| Refusal::Invalid(error.to_string()))?;
        let report = site.desk.report(&id)?;
        let page = Page::for_partner(&report, &[sources]);
        let page = page.ok_or_else(|| Refusal::Invalid(format!("no path in {id} matches {:?}", partner.source)))?;
        Ok((attachment("partner-report.html"), page.to_html()))
    })
    .await
}

/// Never shown in place, where a file could pass for one of these pages.
fn attachment(path: &str) -> [(HeaderName, String); 2] {
    let name = path.replace(|c| is_unprintable(c) || c == '/' || c == '\\', "_");
    let plain = name.replace(|c: char| !c.is_ascii_alphanumeric() && !"-.".contains(c), "_");
    let disposition = format!("attachment; filename=\"{plain}\"; filename*=UTF-8''{}", encoded(&name));
    [(header::CONTENT_TYPE, "application/octet-stream".into()), (header::CONTENT_DISPOSITION, disposition)]
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_cannot_leave_its_header() {
        let [_, (_, disposition)] = super::attachment("é\";\r\n\u{202e}/a.csv");
        assert_eq!(disposition, "attachment; filename=\"_______a.csv\"; filename*=UTF-8''%C3%A9%22%3B____a.csv");
    }
}
