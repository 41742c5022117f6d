//! Keeps the rules in step with the hub.

use std::sync::Arc;

use tiphys_access::{Ended, Policy, Rules, Stored};
use tiphys_cluster::watch::{Event, follow};
use tiphys_controller::Setup;
use tiphys_model::parse_json;
use tokio::sync::watch;

use super::{ENDED_SESSIONS, Gate};

impl Gate {
    pub(super) async fn keep_rules(self: Arc<Self>) {
        let (sender, mut endings) = watch::channel(None);
        tokio::spawn(self.clone().follow_ended(sender));
        let (mut setups, mut last) = (self.engine.setups(), None::<(Arc<Setup>, Arc<Ended>)>);
        loop {
            let (setup, ended) = (setups.borrow_and_update().clone(), endings.borrow_and_update().clone());
            let is_news =
                |ended: &Arc<Ended>| last.as_ref().is_none_or(|(old, was)| was != ended || differs(old, &setup));
            if let Some(ended) = ended.filter(is_news) {
                let old = last.replace((setup.clone(), ended.clone()));
                let policy = old.filter(|(old, _)| !policy_differs(old, &setup)).map(|_| self.rules().policy.clone());
                // A policy of thousands of patterns takes a while to compile.
                if let Ok(rules) = tokio::task::spawn_blocking(move || compile(&setup, policy, ended)).await {
                    self.publish(rules);
                }
            }
            let changed =
                tokio::select! { changed = setups.changed() => changed, changed = endings.changed() => changed };
            if changed.is_err() {
                return;
            }
        }
    }

    fn publish(&self, rules: Rules) {
        let known = self.rules();
        rules.problems.iter().filter(|it| !known.problems.contains(it)).for_each(|problem| tracing::warn!("{problem}"));
        self.rules.send_replace(Arc::new(rules));
        self.is_loaded.send_replace(true);
    }

    /// It has a watch of its own, so that a logout does not wake the controller.
    async fn follow_ended(self: Arc<Self>, sender: watch::Sender<Option<Arc<Ended>>>) {
        let path = format!("{}?fieldSelector=metadata.name%3D{ENDED_SESSIONS}", self.collection("ConfigMap"));
        let mut is_listed = false;
        let receive = |event: Event| {
            let ended = match event {
                Event::Listing => return is_listed = false,
                Event::Present(json) => {
                    is_listed = true;
                    let data =
                        parse_json(json).ok().and_then(|mut map| serde_json::from_value(map["data"].take()).ok());
                    Ended(data.unwrap_or_default())
                }
                Event::Listed(_) if is_listed => return,
                Event::Listed(_) | Event::Deleted(_) => Ended::default(),
                Event::Failed(error) => return tracing::warn!("cannot follow {ENDED_SESSIONS} on the hub: {error}"),
            };
            sender.send_replace(Some(Arc::new(ended)));
        };
        follow(self.engine.hub().clone(), path, receive).await;
    }
}

fn policy_differs(old: &Setup, new: &Setup) -> bool {
    old.policy != new.policy || !Arc::ptr_eq(&old.projects, &new.projects)
}

fn differs(old: &Setup, new: &Setup) -> bool {
    policy_differs(old, new)
        || (&old.raw_settings, &old.secret_settings, &old.shared_secrets)
            != (&new.raw_settings, &new.secret_settings, &new.shared_secrets)
}

fn compile(setup: &Setup, policy: Option<Arc<Policy>>, ended: Arc<Ended>) -> Rules {
    let stored = Stored {
        settings: &setup.raw_settings,
        secret: &setup.secret_settings,
        other_secrets: &setup.shared_secrets,
        projects: setup.projects.values().map(|(project, _)| project).collect(),
    };
    let policy = policy.unwrap_or_else(|| Policy::new(&setup.policy, stored.projects.iter().copied()).into());
    Rules::new(&stored, policy, ended)
}
