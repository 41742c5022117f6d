//! What to send to a browser so that the page it shows becomes a newer one.
//!
//! A page is made of nested parts, each one element with an id. Comments mark them, which escaped text cannot imitate.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use maud::{Markup, PreEscaped, html};

const MARK: &str = "<!--";
const OPEN: &str = "<!--(-->";
const CLOSE: &str = "<!--)-->";

/// The same on every replica of one build. Not for secrets.
pub fn digest(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:x}", hasher.finish())
}

/// `element` has an id that is unique in its page.
pub(crate) fn part(element: Markup) -> Markup {
    html! { (PreEscaped(OPEN)) (element) (PreEscaped(CLOSE)) }
}

/// What a browser has: for each part, a hash of what is its own and not its inner parts'.
#[derive(Default)]
pub struct Shown(HashMap<String, u64>);

struct Open<'a> {
    id: &'a str,
    start: usize,
    own: DefaultHasher,
    changes_before: usize,
}

impl Shown {
    /// The outermost parts of `html` that differ from those shown, which they then become.
    pub fn advance<'a>(&mut self, html: &'a str) -> Vec<&'a str> {
        let before = std::mem::take(&mut self.0);
        let (mut open, mut changes, mut read) = (Vec::<Open>::new(), Vec::new(), 0);
        for (at, _) in html.match_indices(MARK) {
            let (text, rest) = (&html[read..at], &html[at..]);
            read = at;
            open.last_mut().into_iter().for_each(|part| text.hash(&mut part.own));
            if rest.starts_with(OPEN) {
                let id = rest.split_once(" id=\"").and_then(|(_, id)| id.split('"').next()).unwrap_or_default();
                open.last_mut().into_iter().for_each(|outer| id.hash(&mut outer.own));
                let start = at + OPEN.len();
                open.push(Open { id, start, own: DefaultHasher::new(), changes_before: changes.len() });
            } else if let Some(part) = open.pop() {
                let hash = part.own.finish();
                if before.get(part.id) != Some(&hash) {
                    changes.truncate(part.changes_before);
                    changes.push(&html[part.start..at]);
                }
                self.0.insert(part.id.to_owned(), hash);
            }
        }
        changes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn page(heading: &str, rows: &[(&str, &str)]) -> String {
        let rows = rows.iter().map(|(id, text)| part(html! { p id=(id) { (text) } }));
        part(html! { main #all { (heading) @for row in rows { (row) } } }).0
    }

    #[test]
    fn only_the_outermost_changed_parts_are_sent() {
        let mut shown = Shown::default();
        assert_eq!(shown.advance(&page("h", &[("a", "1"), ("b", "2")])).len(), 1);
        assert!(shown.advance(&page("h", &[("a", "1"), ("b", "2")])).is_empty());
        let marked = page("h", &[("a", "1"), ("b", CLOSE)]);
        assert_eq!(shown.advance(&marked), [r#"<p id="b">&lt;!--)--&gt;</p>"#]);
        for whole in [page("h", &[("b", CLOSE), ("a", "1")]), page("other", &[("b", "3"), ("a", "1")])] {
            let changes = shown.advance(&whole);
            assert!(matches!(changes[..], [only] if only.starts_with("<main")), "{changes:?}");
        }
    }
}
