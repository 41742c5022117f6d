//! Keeps an open page current, through server-sent events.
//!
//! Nothing is queued for a viewer: the stream draws the page again when there is cause to, and sends the parts that
//! differ. A viewer who reads slowly is drawn for less often. The guard ends the stream when the login ends or the
//! rights change.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures::{Stream, StreamExt, TryFutureExt, stream};
use serde_json::json;
use tiphys_operations::SetFilter;
use tiphys_ui::application::Tab;
use tiphys_ui::live::{Shown, digest};

use super::application::{LOG_LINES, log_lines};
use super::{Subject, Visit};

const GLANCE: Duration = Duration::from_millis(200);
/// A stream rests this many times as long as it has just worked, however much is changing.
const REST_FOR_WORK: u32 = 5;
const LONGEST_REST: Duration = Duration::from_secs(15);

pub fn stream(subject: Subject, visit: Visit) -> Response {
    let follows_log = subject == Subject::Application && !visit.query.get("follow").is_empty();
    let log = stream::iter(follows_log.then(|| log(visit.clone()))).flatten();
    let viewer = Viewer { subject, visit, shown: Shown::default(), last: None };
    let parts = stream::unfold(viewer, async |mut viewer| Some((viewer.next().await, viewer)));
    // Proxies pass nothing on until there is a body.
    let events = stream::iter([Event::default().comment("open")]).chain(stream::select(parts, log));
    let events = Sse::new(events.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::default());
    ([("x-accel-buffering", "no")], events).into_response()
}

struct Viewer {
    subject: Subject,
    visit: Visit,
    shown: Shown,
    /// The cue at the last drawing, and how long that took.
    last: Option<(String, Duration)>,
}

impl Viewer {
    /// Cheap to read, and changes with whatever of the page is in memory.
    fn cue(&self) -> String {
        let Visit { operations, caller, .. } = &self.visit;
        if self.subject == Subject::Application {
            return digest(operations.application(caller, &self.visit.target()).ok().map(|record| record.version()));
        }
        let sets = operations.sets(caller, &SetFilter::default()).unwrap_or_default();
        let versions: Vec<_> = sets.iter().map(|stored| stored.version()).collect();
        digest((self.subject != Subject::Addons).then(|| (operations.position(), versions)))
    }

    /// How often to ask for what gives no cue, such as Pods.
    fn period(&self) -> Duration {
        Duration::from_secs(match (self.subject, Tab::asked(&self.visit.query)) {
            (Subject::Application, Tab::Resources) => 3,
            (Subject::Application, Tab::Events | Tab::Logs) | (Subject::Clusters | Subject::Addons, _) => 5,
            (Subject::Application, Tab::Diff | Tab::Progress) => 15,
            _ => 60,
        })
    }

    async fn next(&mut self) -> Event {
        loop {
            if let Some((cue, work)) = &self.last {
                tokio::time::sleep((*work * REST_FOR_WORK).clamp(GLANCE, LONGEST_REST)).await;
                let due = Instant::now() + self.period();
                while self.cue() == *cue && Instant::now() < due {
                    tokio::time::sleep(GLANCE).await;
                }
            }
            let (cue, start) = (self.cue(), Instant::now());
            let (_, page) = self.visit.page(self.subject).await;
            let (changes, version) = (self.shown.advance(page.content()), page.version());
            let is_first = self.last.replace((cue, start.elapsed())).is_none();
            let has_it = if is_first { version == self.visit.query.get("live") } else { changes.is_empty() };
            if !has_it {
                return Event::default().event("parts").id(version).data(json!(changes).to_string());
            }
        }
    }
}

/// The first event replaces the lines that the page came with.
fn log(visit: Visit) -> impl Stream<Item = Event> + Send {
    let lines = async move { log_lines(&visit, visit.query.get("follow"), true).await }.try_flatten_stream();
    let lines = lines.filter_map(|line| std::future::ready(line.ok()));
    let batches = lines.ready_chunks(LOG_LINES).enumerate().then(async |(count, lines)| {
        tokio::time::sleep(GLANCE).await;
        Event::default().event("log").data(json!({"lines": lines, "isFirst": count == 0}).to_string())
    });
    batches.chain(stream::iter([Event::default().event("end").data("log")]))
}
