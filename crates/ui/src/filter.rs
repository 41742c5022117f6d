//! Choosing Applications by a page's query. The parameters have the names that Argo CD's links use.

use std::collections::BTreeSet;

use maud::{Markup, html};

use crate::standing::health;
use crate::widgets::{filters, is_found};
use crate::{Member, Query};

/// A longer menu is no help, and searching finds the rest.
const MOST_CHOICES: usize = 1000;
const HEALTHS: [&str; 6] = ["Healthy", "Progressing", "Degraded", "Suspended", "Missing", "Unknown"];
const SYNCS: [&str; 3] = ["Synced", "OutOfSync", "Unknown"];
/// Those that only links set.
pub const UNLISTED: [&str; 3] = ["set", "namespace", "labels"];

pub struct Filter<'a> {
    /// Those that are not labels.
    words: String,
    labels: Vec<(&'a str, Option<&'a str>)>,
    choices: [Vec<&'a str>; 6],
}

impl<'a> Filter<'a> {
    pub fn new(query: &'a Query) -> Self {
        let list = |name| query.get(name).split(',').filter(|it| !it.is_empty());
        // A cluster's name may itself hold a comma.
        let choice = |name| query.all(name).chain(list(name)).collect();
        let (pairs, words): (Vec<_>, Vec<_>) = query.get("search").split_whitespace().partition(|it| it.contains('='));
        let label = |text: &'a str| text.split_once('=').map_or((text, None), |(key, value)| (key, Some(value)));
        Self {
            words: words.join(" "),
            labels: pairs.into_iter().chain(list("labels")).map(label).collect(),
            choices: ["proj", "cluster", "set", "namespace", "sync", "health"].map(choice),
        }
    }

    pub fn admits(&self, member: &Member) -> bool {
        let (app, [projects, clusters, sets, namespaces, syncs, healths]) = (member.app, &self.choices);
        let (project, set, namespace) =
            (app.spec.project_name(), member.set.unwrap_or(""), &app.spec.destination.namespace);
        let allows = |chosen: &[&str], value: &str| chosen.is_empty() || chosen.contains(&value);
        let has_label = |(key, value): &(&str, Option<&str>)| {
            app.metadata.labels.get(*key).is_some_and(|own| value.is_none_or(|value| value.is_empty() || own == value))
        };
        let sources = app.spec.all_sources().iter().flat_map(|source| [&source.path, &source.chart]);
        let texts = [&app.metadata.name, namespace].into_iter().chain(sources).chain(&app.status.summary.images);
        allows(projects, project)
            && allows(clusters, member.cluster)
            && allows(sets, set)
            && allows(namespaces, namespace)
            && (syncs.is_empty() || allows(syncs, &app.status.sync.status.to_string()))
            && (healths.is_empty() || allows(healths, &health(app).to_string()))
            && self.labels.iter().all(has_label)
            && is_found(&self.words, texts.map(String::as_str).chain([member.cluster, project, set]))
    }
}

pub fn menu<'a>(query: &Query, name: &str, label: &str, choices: impl IntoIterator<Item = &'a str>) -> Markup {
    let chosen = query.get(name);
    let choices: Vec<_> = choices.into_iter().take(MOST_CHOICES).collect();
    html! {
        select id=(name) name=(name) aria-label=(label) .chosen[!chosen.is_empty()] {
            option value="" { (label) ": all" }
            @if !chosen.is_empty() && !choices.contains(&chosen) { option value=(chosen) selected { (chosen) } }
            @for choice in choices { option value=(choice) selected[choice == chosen] { (choice) } }
        }
    }
}

pub fn form(members: &[Member], query: &Query) -> Markup {
    let menus = html! {
        (menu(query, "proj", "Project", members.iter().map(|it| it.app.spec.project_name()).collect::<BTreeSet<_>>()))
        (menu(query, "cluster", "Cluster", members.iter().map(|it| it.cluster).collect::<BTreeSet<_>>()))
        (menu(query, "sync", "Sync", SYNCS))
        (menu(query, "health", "Health", HEALTHS))
    };
    filters(query, "Name, namespace, image or label=value", &[&UNLISTED[..], &["state", "view"]].concat(), menus)
}
