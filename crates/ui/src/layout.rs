//! What surrounds every page.

use maud::{DOCTYPE, Markup, html};

use crate::live::{digest, part};
use crate::widgets::empty;
use crate::{assets, links};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Section {
    Applications,
    Sets,
    Clusters,
    Addons,
}

const NAVIGATION: [(Section, &str, &str); 4] = [
    (Section::Applications, links::FLEET, "Applications"),
    (Section::Sets, "/applicationsets", "Sets"),
    (Section::Clusters, "/clusters", "Clusters"),
    (Section::Addons, "/addons", "Add-ons"),
];

pub struct Page {
    title: String,
    section: Option<Section>,
    main: Markup,
}

impl Page {
    pub(crate) fn new(title: &str, section: Option<Section>, content: Markup) -> Self {
        Self { title: title.into(), section, main: part(html! { main #main tabindex="-1" { (content) } }) }
    }

    /// All that a live update can change.
    pub fn content(&self) -> &str {
        &self.main.0
    }

    /// A browser hands this back when it asks for updates, and is spared a copy of what it has.
    pub fn version(&self) -> String {
        digest(self.content())
    }

    /// `viewer` is `None` for someone who is let in without a login.
    pub fn document(&self, viewer: Option<&str>, is_live: bool) -> String {
        let body = html! {
            body data-version=[is_live.then(|| self.version())] {
                a.skip href="#main" { "Skip to content" }
                header.top {
                    a.brand href=(links::FLEET) { (brand()) }
                    nav aria-label="Sections" {
                        @for (section, href, name) in NAVIGATION {
                            a href=(href) aria-current=[(self.section == Some(section)).then_some("page")] { (name) }
                        }
                    }
                    span #connection role="status" {}
                    (theme_switch())
                    @if let Some(name) = viewer {
                        form.viewer method="post" action="/logout" {
                            span title=(name) { (name) }
                            button.quiet { "Sign out" }
                        }
                    } @else { a.button href="/login" { "Sign in" } }
                }
                (self.main)
            }
        };
        document(&self.title, body)
    }
}

pub(crate) fn brand() -> Markup {
    html! { img src=(assets::address("icon.svg")) alt="" width="26" height="26"; "Tiphys" }
}

pub(crate) fn theme_switch() -> Markup {
    html! { button #theme .quiet type="button" aria-label="Switch between light and dark" title="Light or dark" {} }
}

pub(crate) fn document(title: &str, body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · Tiphys" }
                link rel="icon" href=(assets::address("icon.svg"));
                link rel="stylesheet" href=(assets::address("style.css"));
                // Not deferred: it applies the chosen theme before anything is drawn.
                script src=(assets::address("page.js")) {}
            }
            (body)
        }
    };
    page.0
}

/// In place of a page that cannot be shown, or an action that was not taken.
pub fn failure(heading: &str, cause: &str, back: Option<&str>) -> Page {
    let advice = html! {
        p.message { (cause) }
        a.button href=(back.unwrap_or(links::FLEET)) { @if back.is_some() { "Go back" } @else { "All Applications" } }
    };
    Page::new(heading, None, html! { h1.unseen { (heading) } .card role="alert" { (empty(heading, advice)) } })
}
