//! One container's log.

use maud::{Markup, html};
use tiphys_model::ObjectKey;

use super::tree::Node;
use crate::widgets::{clipped, empty, hidden};
use crate::{Query, links};

const MOST_CHOICES: usize = 500;
const LONGEST_LINE: usize = 4000;

#[derive(Clone, Copy)]
pub struct Container<'a> {
    pub pod: &'a Node,
    pub name: &'a str,
}

impl<'a> Container<'a> {
    pub fn all(nodes: &'a [Node]) -> Vec<Self> {
        nodes.iter().flat_map(|pod| pod.containers.iter().map(move |name| Self { pod, name })).collect()
    }

    /// The one that the query names. If it names none, the first of the Pod that fares worst.
    pub fn asked(all: &[Self], query: &Query) -> Option<Self> {
        match query.get("container") {
            "" => all.iter().min_by_key(|it| (it.pod.tone(), &it.pod.key)).copied(),
            id => all.iter().find(|it| it.id() == id).copied(),
        }
    }

    pub fn id(&self) -> String {
        format!("{}/{}", links::node(&self.pod.key), self.name)
    }

    /// The Pod, and the container's name.
    pub fn parse_id(id: &str) -> Option<(ObjectKey, &str)> {
        let (pod, name) = id.rsplit_once('/')?;
        Some((links::parse_node(pod).filter(|pod| !pod.name().is_empty())?, name))
    }
}

/// As much of a line as a page shows.
pub fn line(text: &str) -> String {
    clipped(text, LONGEST_LINE)
}

/// `log` is the end of the chosen container's log, or why there is none.
pub fn logs(all: &[Container], chosen: Option<Container>, log: Result<Vec<String>, String>, query: &Query) -> Markup {
    if all.is_empty() {
        return empty("No Pods", html! { p { "Logs appear here once this Application runs a Pod." } });
    }
    let chosen = chosen.map(|it| it.id());
    html! {
        .toolbar {
            form.filters data-reload {
                (hidden("show", "logs"))
                select #container name="container" aria-label="Container" {
                    @if chosen.is_none() { option value="" { "Choose a container" } }
                    @let further = all.iter().skip(MOST_CHOICES).filter(|it| Some(it.id()) == chosen);
                    @for it in all.iter().take(MOST_CHOICES).chain(further) {
                        option value=(it.id()) selected[Some(it.id()) == chosen] { (it.pod.key.name()) " · " (it.name) }
                    }
                }
                label.check {
                    input type="checkbox" name="previous" value="true" checked[query.get("previous") == "true"];
                    "Before the last restart"
                }
                button.unscripted { "Show" }
            }
        }
        @match (chosen, log) {
            (None, _) => (empty("That Pod is gone", html! { p { "Choose another above." } })),
            (_, Err(cause)) => (empty("This log cannot be read", html! { p.message { (cause) } })),
            (Some(id), Ok(lines)) => pre #log .log tabindex="0" aria-label="Log" data-container=(id) {
                @for line in lines { span { (line) } }
            },
        }
    }
}
