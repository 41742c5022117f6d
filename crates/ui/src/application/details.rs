//! What an Application says of itself.

use maud::{Markup, html};
use serde_json::json;
use tiphys_model::redact_url;

use super::{View, source};
use crate::links;
use crate::widgets::labels;

pub fn details(view: &View) -> Markup {
    let (app, spec) = (view.member.app, &view.member.app.spec);
    let (summary, options) = (&app.status.summary, &spec.sync_policy.sync_options);
    let mut written = spec.clone();
    written.source.iter_mut().chain(&mut written.sources).for_each(|it| it.repo_url = redact_url(&it.repo_url));
    html! {
        dl.pairs {
            dt { "Sources" }
            dd { @for it in spec.all_sources() { div { (source(it)) } } }
            dt { "Syncing" }
            dd {
                @if let Some(automation) = spec.automation() {
                    "Automatic. "
                    @if automation.prune {
                        "Objects that leave the source are deleted. "
                    } @else { "Nothing is deleted. " }
                    @if automation.self_heal { "Changes made in the cluster are undone." } @else {
                        "Changes made in the cluster stay until the next commit."
                    }
                } @else { "Only when someone asks for it." }
            }
            @if !options.is_empty() { dt { "Options" } dd.chips { @for option in options { span.chip { (option) } } } }
            @if !app.metadata.labels.is_empty() { dt { "Labels" } dd { (labels(&app.metadata.labels)) } }
            @if !summary.images.is_empty() {
                dt { "Images" }
                dd.chips {
                    @for image in &summary.images {
                        a.chip href=(links::fleet_where("search", image)) title="Find it across the fleet" { (image) }
                    }
                }
            }
            @if !summary.external_urls.is_empty() {
                dt { "Addresses" }
                dd { @for address in &summary.external_urls {
                    // An annotation may put a title before the address.
                    @let (title, address) = address.split_once('|').unwrap_or((address, address));
                    div { (links::external(address, html! { (title) })) }
                } }
            }
            @for info in &spec.info { dt { (info.name) } dd { (links::external(&info.value, html! { (info.value) })) } }
        }
        header { h2 { "Spec" } }
        pre.yaml tabindex="0" { (tiphys_yaml::to_string(&json!(written))) }
    }
}
