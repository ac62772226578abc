//! Text from files, as text: escaped, cut to a length, and with what would not show spelt out.

use maud::{Render, html};

/// Whether a character is unseen, or would command a terminal or turn the text around it.
pub fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}')
        || matches!(c, '\u{2060}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
}

/// Text, and the most characters of it to show.
pub struct Text<'a>(pub &'a str, pub usize);

impl<'a> Text<'a> {
    pub fn name(name: &'a str) -> Self {
        Self(name, 120)
    }

    pub fn path(path: &'a str) -> Self {
        Self(path, 300)
    }
}

impl Render for Text<'_> {
    fn render_to(&self, html: &mut String) {
        let Self(text, most) = *self;
        let shown = start(text, most);
        // Arabic or Hebrew must not carry the words and numbers beside it along.
        let (opening, closing) = if shown.is_ascii() { ("", "") } else { ("<bdi>", "</bdi>") };
        html.push_str(opening);
        for piece in shown.split_inclusive(is_unprintable) {
            let plain = piece.trim_end_matches(is_unprintable);
            plain.render_to(html);
            if plain.len() < piece.len() {
                html! { kbd { (piece[plain.len()..].escape_default()) } }.render_to(html);
            }
        }
        html.extend([if shown.len() < text.len() { "…" } else { "" }, closing]);
    }
}

/// Spelling a character out takes the room of several.
fn start(text: &str, most: usize) -> &str {
    let mut length = 0;
    let is_over = |c| {
        length += if is_unprintable(c) { 5 } else { 1 };
        length > most
    };
    &text[..text.find(is_over).unwrap_or(text.len())]
}

/// A message, with the settings that it names in backticks set as code.
pub struct Prose<'a>(pub &'a str);

impl Render for Prose<'_> {
    fn render_to(&self, html: &mut String) {
        let mut rest = start(self.0, 1000);
        let is_cut = rest.len() < self.0.len();
        while let Some(at) = rest.find(['`', '"']) {
            let (before, from) = rest.split_at(at);
            Text(before, usize::MAX).render_to(html);
            rest = match setting(from) {
                Some((setting, after)) => {
                    html! { code { (setting) } }.render_to(html);
                    after
                }
                None => {
                    let (quoted, after) = from.split_at(quoted_length(from));
                    Text(quoted, usize::MAX).render_to(html);
                    after
                }
            };
        }
        Text(rest, usize::MAX).render_to(html);
        html.push_str(if is_cut { "…" } else { "" });
    }
}

fn setting(text: &str) -> Option<(&str, &str)> {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "_-:., ".contains(c);
    text.strip_prefix('`')?.split_once('`').filter(|(setting, _)| !setting.is_empty() && setting.chars().all(is_plain))
}

/// Of the value that the text starts with, in which a backtick is the file's own. A lone mark counts as one.
fn quoted_length(text: &str) -> usize {
    let mut is_escaped = false;
    let closes = |c| {
        let closes = c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        closes
    };
    text.strip_prefix('"').and_then(|rest| rest.find(closes)).map_or(1, |end| end + 2)
}

/// Never rounds some to none, or most to all.
pub fn percent(share: f64) -> String {
    let number = match 100.0 * share {
        percent if percent > 0.0 && percent < 0.01 => return "<0.01%".into(),
        percent if percent > 99.9 && percent < 100.0 => return ">99.9%".into(),
        percent if percent < 2.0 => format!("{percent:.2}"),
        percent => format!("{percent:.1}"),
    };
    format!("{}%", number.trim_end_matches('0').trim_end_matches('.'))
}

#[cfg(test)]
mod tests {
    use maud::Render;

    use super::{Prose, Text, percent};

    #[test]
    fn text_is_escaped_spelt_out_and_cut() {
        assert_eq!(Text("<b>\x1b\n", 20).render().0, r"&lt;b&gt;<kbd>\u{1b}</kbd><kbd>\n</kbd>");
        assert_eq!(Text("é\u{202e}abc", 7).render().0, r"<bdi>é<kbd>\u{202e}</kbd>a…</bdi>");
    }

    #[test]
    fn only_a_messages_own_backticks_are_code() {
        let html = Prose(r#""\"`a`" is not in `values`; a ` and a ""#).render().0;
        assert_eq!(html, r"&quot;\&quot;`a`&quot; is not in <code>values</code>; a ` and a &quot;");
    }

    #[test]
    fn shares_keep_their_side_of_none_and_all() {
        let shown = [0.0, 1e-9, 0.0104, 0.1, 0.99999, 1.0].map(percent);
        assert_eq!(shown, ["0%", "<0.01%", "1.04%", "10%", ">99.9%", "100%"]);
    }
}
