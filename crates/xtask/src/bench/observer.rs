//! What the clusters hold, learnt from watches, so that waiting for a change puts no load on them.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::Result;
use parking_lot::{Condvar, Mutex};
use reqwest::Certificate;
use reqwest::blocking::{Client, RequestBuilder, Response};
use serde_json::Value;
use tiphys_testbed::Cluster;

use super::fleet::{CONTROL_NAMESPACE, OBJECT};

#[derive(Clone, Copy)]
pub enum Watched {
    ConfigMap,
    Deployment,
    Application,
}

/// For each service, a few words on each of its watched objects.
#[derive(Default)]
pub struct Sightings(HashMap<String, [Sighting; 3]>);

#[derive(Default)]
struct Sighting {
    words: String,
    changes: usize,
}

impl Sightings {
    pub fn of(&self, service: &str, watched: Watched) -> &str {
        self.0.get(service).map_or("", |all| &all[watched as usize].words)
    }

    /// How often the words have changed.
    pub fn changes(&self, service: &str, watched: Watched) -> usize {
        self.0.get(service).map_or(0, |all| all[watched as usize].changes)
    }
}

#[derive(Default)]
pub struct Observer {
    seen: Mutex<Sightings>,
    changed: Condvar,
}

impl Observer {
    /// The first cluster is the hub.
    pub fn start(clusters: &[Cluster]) -> Result<Arc<Self>> {
        let observer = Arc::<Self>::default();
        for (place, cluster) in clusters.iter().enumerate() {
            let authority = Certificate::from_pem(cluster.ca_pem.as_bytes())?;
            let http = Client::builder().no_proxy().http1_only().tls_certs_only([authority]).timeout(None).build()?;
            let kinds = [Watched::ConfigMap, Watched::Deployment, Watched::Application];
            for watched in kinds.into_iter().take(if place == 0 { 3 } else { 2 }) {
                let (path, accept) = watched.place();
                let request = http.get(format!("{}{path}", cluster.url)).bearer_auth(&cluster.token);
                let (request, weak) = (request.header("accept", accept), Arc::downgrade(&observer));
                std::thread::spawn(move || follow(&request, watched, &weak));
            }
        }
        Ok(observer)
    }

    pub fn look<T>(&self, look: impl FnOnce(&Sightings) -> T) -> T {
        look(&self.seen.lock())
    }

    /// Whether `holds`, now or after the next change if that comes within `patience`.
    pub fn sees(&self, patience: Duration, holds: impl Fn(&Sightings) -> bool) -> bool {
        let mut seen = self.seen.lock();
        holds(&seen) || (!self.changed.wait_for(&mut seen, patience).timed_out() && holds(&seen))
    }
}

/// The server ends a watch that falls behind. One that starts anew is sent every object again, so nothing is missed.
fn follow(request: &RequestBuilder, watched: Watched, observer: &Weak<Observer>) {
    while let Some(request) = request.try_clone().filter(|_| observer.strong_count() > 0) {
        let Ok(response) = request.send().and_then(Response::error_for_status) else {
            std::thread::sleep(Duration::from_millis(100));
            continue;
        };
        for line in BufReader::new(response).lines().map_while(Result::ok) {
            let event: Value = serde_json::from_str(&line).unwrap_or_default();
            let Some(observer) = observer.upgrade() else { return };
            if let Some((service, words)) = watched.describe(&event["object"]) {
                let mut seen = observer.seen.lock();
                let last = &mut seen.0.entry(service.into()).or_default()[watched as usize];
                *last = Sighting { changes: last.changes + usize::from(last.words != words), words };
                observer.changed.notify_all();
            }
        }
    }
}

impl Watched {
    fn place(self) -> (String, &'static str) {
        // Not by name: such a watch across namespaces starts without the objects that are there already.
        let ours = |collection| format!("{collection}?watch=true&labelSelector=component={OBJECT}");
        match self {
            Self::ConfigMap => (ours("/api/v1/configmaps"), "application/json"),
            Self::Deployment => (ours("/apis/apps/v1/deployments"), "application/json"),
            // As `kubectl get` asks, since whole Applications are large.
            Self::Application => (
                format!(
                    "/apis/argoproj.io/v1alpha1/namespaces/{CONTROL_NAMESPACE}/applications?watch=true&includeObject=None"
                ),
                "application/json;as=Table;g=meta.k8s.io;v=v1",
            ),
        }
    }

    /// A version and an edition, or for an Application its sync status and revision.
    fn describe(self, object: &Value) -> Option<(&str, String)> {
        let pod = "/spec/template";
        let [service, first, second] = match self {
            Self::ConfigMap => ["/metadata/namespace", "/data/version", "/data/edition"].map(String::from),
            Self::Deployment => [
                "/metadata/namespace".into(),
                format!("{pod}/spec/containers/0/image"),
                format!("{pod}/metadata/annotations/example.com~1edition"),
            ],
            Self::Application => [0, 1, 3].map(|column| format!("/rows/0/cells/{column}")),
        }
        .map(|pointer| object.pointer(&pointer).and_then(Value::as_str));
        let after_colon = first.and_then(|text| text.rsplit(':').next());
        Some((service?, format!("{} {}", after_colon.unwrap_or_default(), second.unwrap_or_default())))
    }
}
