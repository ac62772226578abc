//! A feed's last loads side by side, each as tall as its loss, and over the colour of its state.

use maud::{Markup, html};
use trommel_report::count;

use crate::{FeedLoad, pages::frame::state};

/// So that a few loads are not a few slabs.
const LEAST_SLOTS: usize = 20;

pub(super) fn trend(newest_first: &[FeedLoad]) -> Markup {
    // Rejected records and invalid cells, for each 100 data records of the datasets that loaded.
    let rates = |FeedLoad { counts, .. }: &FeedLoad| {
        let records = (counts.rows + counts.rejected).max(1) as f64;
        [counts.rejected, counts.invalid_cells].map(|losses| 100.0 * losses as f64 / records)
    };
    let peak = newest_first.iter().map(|load| rates(load).iter().sum()).fold(0.0, f64::max);
    let height = |rate: f64| if rate > 0.0 { (78.0 * rate / peak).max(2.0) } else { 0.0 };
    let slots = newest_first.len().max(LEAST_SLOTS);
    html! { figure.trend {
        h3 { "Loss in the last " (count(newest_first.len() as u64, "load")) }
        svg viewBox={ "0 0 " (10 * slots) " 100" } preserveAspectRatio="none" aria-hidden="true" {
            @for slot in 0..slots - newest_first.len() { rect.slot x=(10 * slot + 1) width="8" height="86" opacity=".4" {} }
            @for (age, load @ FeedLoad { status, counts, .. }) in newest_first.iter().enumerate() {
                @let (x, [rejected, invalid]) = (10 * (slots - 1 - age) + 1, rates(load).map(height));
                // The feed's own page lists the same loads, for the keyboard.
                a href={ "/loads/" (status.id) } tabindex="-1" {
                    title {
                        (status.id) ", " (state(&status.stage)) ": " (count(counts.rows, "row")) ", "
                        (count(counts.rejected, "rejected record")) ", " (count(counts.invalid_cells, "invalid cell"))
                    }
                    rect.slot x=(x) width="8" height="86" {}
                    @for (kind, top, height) in [("rejected", rejected, rejected), ("invalid", rejected + invalid, invalid)] {
                        rect.(kind) x=(x) y=(format!("{:.1}", 86.0 - top)) width="8" height=(format!("{height:.1}")) {}
                    }
                    rect.(state(&status.stage)) x=(x) y="91" width="8" height="9" {}
                }
            }
        }
        figcaption {
            @if peak > 0.0 {
                "Up to " (format!("{:.2}", peak.max(0.01))) " in 100 records:"
                span.key.rejected { "rejected records" } " " span.key.invalid { "invalid cells" }
            } @else {
                "The datasets that loaded lost nothing."
            }
            br; "Below each load is its state. The newest is on the right."
        }
    } }
}
