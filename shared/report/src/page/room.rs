//! What keeps a page small whatever the load: each list has so much room, and says how much it left out.

use maud::{Markup, PreEscaped, Render, html};

use super::Text;
use crate::count;

pub(super) const KB: usize = 1000;

/// The start of a list.
pub(super) struct Fitted {
    html: String,
    pub shown: usize,
    pub left_out: u64,
}

/// Renders items until there are `most` of them, or the next would pass `bytes`.
pub(super) fn fit(items: impl ExactSizeIterator<Item = Markup>, most: usize, bytes: usize) -> Fitted {
    let mut fitted = Fitted { html: String::new(), shown: 0, left_out: items.len() as u64 };
    for PreEscaped(item) in items.take(most) {
        if fitted.html.len() + item.len() > bytes {
            break;
        }
        fitted.html += &item;
        (fitted.shown, fitted.left_out) = (fitted.shown + 1, fitted.left_out - 1);
    }
    fitted
}

impl Render for Fitted {
    fn render_to(&self, html: &mut String) {
        html.push_str(&self.html);
    }
}

/// Names on one line, and how many more there are.
pub fn names<'a>(names: impl ExactSizeIterator<Item = &'a str>) -> Markup {
    let fitted = fit(names.map(|name| html! { code.value { (Text::path(name)) } " " }), 40, 10 * KB);
    html! { (fitted) @if fitted.left_out > 0 { "and " (count(fitted.left_out, "")) " more" } }
}
