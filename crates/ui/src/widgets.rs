//! Small pieces that several pages use.

use std::ops::Range;

use maud::{Markup, Render, html};
use tiphys_model::{Strings, Time};

use crate::Query;
use crate::live::part;
use crate::standing::{Standing, Tone};

pub const ROWS_ON_A_PAGE: usize = 50;
pub const MOST_CALLED_OUT: usize = 5;
const LONGEST_REASON: usize = 300;

pub fn number(count: usize) -> String {
    if count < 1000 { count.to_string() } else { format!("{},{:03}", number(count / 1000), count % 1000) }
}

pub fn counted(count: usize, thing: &str) -> String {
    format!("{} {thing}{}", number(count), if count == 1 { "" } else { "s" })
}

/// The start of a text of any length.
pub fn clipped(text: &str, most_bytes: usize) -> String {
    let kept = &text[..text.floor_char_boundary(most_bytes)];
    if kept.len() < text.len() { format!("{kept}…") } else { text.to_owned() }
}

/// The script turns it into "5 minutes ago", so a page's HTML does not age.
pub fn time(moment: impl Into<Option<Time>>) -> Markup {
    html! { @if let Some(moment) = moment.into() { time datetime=(moment) { (moment.0.strftime("%F %R UTC")) } } }
}

pub fn duration(start: Time, end: Time) -> String {
    match end.0.duration_since(start.0) {
        span if span.as_secs() < 1 => "under 1s".into(),
        span => format!("{span:#}"),
    }
}

pub fn empty(heading: &str, advice: Markup) -> Markup {
    html! { .empty { h2 { (heading) } (advice) } }
}

pub fn notice(tone: Tone, heading: impl Render, body: Markup) -> Markup {
    html! { div class={ "notice " (tone.class()) } { strong { (heading) } (body) } }
}

pub fn because(reason: &str) -> Markup {
    html! { small.reason { (clipped(reason, LONGEST_REASON)) } }
}

/// `lines` are made by [`call_out`]. Without any, nothing shows.
pub fn attention(more: Markup, lines: Markup) -> Markup {
    part(html! {
        section #attention .card.attention aria-label="Needs attention" hidden[lines.0.is_empty()] {
            header { h2 { "Needs attention" } (more) }
            ul { (lines) }
        }
    })
}

pub fn call_out(standing: Standing, href: &str, name: &str, place: &str, reason: &str) -> Markup {
    html! {
        li id={ "a" (crate::live::digest(href)) } {
            (standing) a href=(href) { (name) } span.muted { (place) } span.reason { (clipped(reason, LONGEST_REASON)) }
        }
    }
}

pub fn labels(labels: &Strings) -> Markup {
    html! { span.chips { @for (key, value) in labels { span.chip { (key) "=" (clipped(value, 80)) } } } }
}

pub fn table(head: &[&str], rows: Markup) -> Markup {
    html! {
        .scroll tabindex="0" {
            table.list { thead { tr { @for name in head { th scope="col" { (name) } } } } tbody { (rows) } }
        }
    }
}

/// A button that posts `action`, with whatever else `fields` holds, to `path`.
pub fn action(path: &str, action: &str, class: &str, label: &str, fields: Markup) -> Markup {
    html! {
        form id={ (action) "-form" } method="post" action=(path) {
            input type="hidden" name="action" value=(action);
            (fields)
            button id=(action) class=(class) { (label) }
        }
    }
}

pub fn hidden(name: &str, value: impl Render) -> Markup {
    html! { input type="hidden" name=(name) value=(value); }
}

/// Filters that apply as they change, or by a button where there is no script. `kept` names other parameters to keep.
pub fn filters(query: &Query, placeholder: &str, kept: &[&str], more: Markup) -> Markup {
    html! {
        form #filters .filters role="search" {
            label.search {
                span.unseen { "Search" }
                input #search type="search" name="search" value=(query.get("search")) placeholder=(placeholder)
                    autocomplete="off" spellcheck="false" aria-keyshortcuts="/";
                kbd aria-hidden="true" { "/" }
            }
            (more)
            @for name in kept { (hidden(name, query.get(name))) }
            button.unscripted { "Apply" }
        }
    }
}

/// Whether each word of the search is in one of `texts`, whatever its case.
pub fn is_found<'a>(search: &str, texts: impl Iterator<Item = &'a str> + Clone) -> bool {
    let holds = |text: &str, word: &str| {
        text.as_bytes().windows(word.len()).any(|piece| piece.eq_ignore_ascii_case(word.as_bytes()))
    };
    search.split_whitespace().all(|word| texts.clone().any(|text| holds(text, word)))
}

pub fn nothing_found(things: &str, reset: &str) -> Markup {
    empty(
        &format!("No {things} match"),
        html! { p { "Try fewer words, or " a href=(reset) { "clear the filters" } "." } },
    )
}

/// One page of a long list. A page past the end is the last one.
pub struct Pager<'a> {
    query: &'a Query,
    parameter: &'static str,
    page: usize,
    total: usize,
    pub range: Range<usize>,
}

impl<'a> Pager<'a> {
    pub fn new(query: &'a Query, parameter: &'static str, total: usize, size: usize) -> Self {
        let page = query.get(parameter).parse().unwrap_or(1).clamp(1, total.div_ceil(size).max(1));
        Self { query, parameter, page, total, range: (page - 1) * size..total.min(page * size) }
    }

    pub fn of<'b, T>(&self, all: &'b [T]) -> &'b [T] {
        &all[self.range.clone()]
    }

    pub fn controls(&self, things: &str) -> Markup {
        let turn = |is_open: bool, page: usize, relation, label| {
            let href = is_open.then(|| self.query.with(self.parameter, page).href());
            html! { a.button href=[href] rel=(relation) aria-disabled=[(!is_open).then_some("true")] { (label) } }
        };
        html! {
            @if self.range.len() < self.total {
                nav.pager aria-label={ "Pages of " (things) } {
                    span {
                        (things) " " (number(self.range.start + 1)) "–" (number(self.range.end)) " of "
                        (number(self.total))
                    }
                    (turn(self.page > 1, self.page - 1, "prev", "Previous"))
                    (turn(self.range.end < self.total, self.page + 1, "next", "Next"))
                }
            }
        }
    }
}
