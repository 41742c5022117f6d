//! Lines: a query, a message, a repository's address, and then names and clusters in turn.

#![no_main]

use libfuzzer_sys::fuzz_target;
use tiphys_model::{Application, Condition, Source};
use tiphys_ui::application::{Rights, Tab, View, details};
use tiphys_ui::live::Shown;
use tiphys_ui::{Member, Query, fleet};

fuzz_target!(|text: &str| {
    let lines: Vec<_> = text.lines().collect();
    let [query, message, address, places @ ..] = &lines[..] else { return };
    let application = |place: &[&str]| {
        let mut app = Application::default();
        (app.metadata.name, app.spec.destination.name) = (place[0].into(), place[1].into());
        app.spec.source = Some(Source { repo_url: address.to_string(), ..Source::default() });
        app.status.conditions = vec![Condition::new("SyncError", *message)];
        app.status.sync.revision = message.to_string();
        app.status.summary.external_urls = vec![address.to_string()];
        app
    };
    let apps: Vec<_> = places.chunks_exact(2).map(application).collect();
    let members: Vec<_> =
        apps.iter().map(|app| Member { app, cluster: &app.spec.destination.name, set: None }).collect();
    let rights = Rights { sync: true, approve: true, logs: true };
    let one =
        members.first().map(|member| View { member: *member, rights }).map(|it| it.page(Tab::Details, details(&it)));
    for page in one.into_iter().chain([fleet::page(&members, &[], &Query::parse(query))]) {
        let html = page.content();
        assert!(!html.contains("<script"));
        assert!(
            html.split(" href=\"").skip(1).all(|link| ["/", "?", "http"].iter().any(|start| link.starts_with(start)))
        );
        assert_eq!(Shown::default().advance(html).len(), 1);
    }
});
