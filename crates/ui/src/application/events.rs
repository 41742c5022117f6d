//! Kubernetes Events.

use std::cmp::Reverse;

use maud::{Markup, html};
use serde_json::Value;
use tiphys_model::{ObjectExt, Time};

use crate::standing::{Standing, Tone};
use crate::widgets::{clipped, empty, table, time};

const MOST_EVENTS: usize = 200;
const LONGEST_MESSAGE: usize = 2000;

fn last_seen(event: &Value) -> Option<Time> {
    let times = [&event["lastTimestamp"], &event["eventTime"], &event["metadata"]["creationTimestamp"]];
    times.into_iter().find_map(|time| time.text().parse().ok()).map(Time)
}

/// The newest first.
pub fn events(events: &[Value]) -> Markup {
    if events.is_empty() {
        return empty("No events", html! { p { "Kubernetes forgets an event after about an hour." } });
    }
    let mut events: Vec<_> = events.iter().collect();
    events.sort_by_cached_key(|event| Reverse((last_seen(event), event.name())));
    let rows = html! {
        @for event in events.into_iter().take(MOST_EVENTS) {
            tr {
                td.tight { (time(last_seen(event))) }
                td.tight {
                    @if event["type"] == "Warning" {
                        (Standing(Tone::Failing, "Warning"))
                    } @else { span.muted { "Normal" } }
                }
                th scope="row" {
                    (event["reason"].text())
                    @if let Some(count) = event["count"].as_u64().filter(|count| *count > 1) {
                        span.count { (count) "×" }
                    }
                }
                td { p.message { (clipped(event["message"].text(), LONGEST_MESSAGE)) } }
            }
        }
    };
    table(&["When", "Type", "Reason", "Message"], rows)
}
