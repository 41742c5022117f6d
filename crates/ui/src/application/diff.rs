//! How live objects differ from the source.

use std::time::Duration;

use maud::{Markup, html};
use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use super::plan::{Plan, Step, steps};
use super::{Tab, View};
use crate::widgets::{clipped, counted, empty, number};

const CONTEXT_LINES: usize = 3;
const MOST_LINES: usize = 1000;
const LONGEST_LINE: usize = 2000;
/// After this the diff is still right, though it may not be the shortest.
const PATIENCE: Duration = Duration::from_millis(100);

pub fn differences(view: &View, plan: &Plan) -> Markup {
    let differing: Vec<&Step> = plan.steps.iter().filter(|step| !step.is_hook && step.differs()).collect();
    html! {
        @if differing.is_empty() {
            (empty("No differences", html! { p { "The cluster holds what the source describes." } }))
        } @else {
            header {
                h2 { (counted(differing.len(), "object")) " out of sync" }
                p.legend { del { "− in the cluster" } ins { "+ in the source" } }
            }
            (steps(view, &differing, Tab::Diff, &mut Budget::default()))
        }
    }
}

/// The lines that one page may still show.
pub(super) struct Budget(usize);

impl Default for Budget {
    fn default() -> Self {
        Self(5 * MOST_LINES)
    }
}

/// Null stands for no object.
pub(super) fn lines(live: &Value, desired: &Value, budget: &mut Budget) -> Markup {
    if budget.0 == 0 {
        return html! { p.aside { "This page has no room for more lines. Open the object to see its diff." } };
    }
    let [old, new] = [live, desired].map(|it| if it.is_null() { String::new() } else { tiphys_yaml::to_string(it) });
    let diff = TextDiff::configure().timeout(PATIENCE).diff_lines(&old, &new);
    let mut rows = Vec::new();
    for (at, hunk) in diff.grouped_ops(CONTEXT_LINES).iter().enumerate() {
        rows.extend((at > 0).then_some(None));
        rows.extend(hunk.iter().flat_map(|operation| diff.iter_changes(operation)).map(Some));
    }
    let shown = rows.len().min(MOST_LINES).min(budget.0);
    budget.0 -= shown;
    html! {
        pre.diff tabindex="0" {
            @for row in &rows[..shown] {
                @if let Some(change) = row {
                    @let text = clipped(change.value().trim_end_matches('\n'), LONGEST_LINE);
                    @match change.tag() {
                        ChangeTag::Delete => del { "− " (text) },
                        ChangeTag::Insert => ins { "+ " (text) },
                        ChangeTag::Equal => span { "  " (text) },
                    }
                } @else { span.gap { "  ⋯" } }
            }
        }
        @if shown < rows.len() {
            p.aside { (number(rows.len() - shown)) " more lines. " code { "tiphys app diff" } " prints them all." }
        }
    }
}
