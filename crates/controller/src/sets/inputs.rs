//! Gets what a set's generators need, each when it is due, and expands the set when any of it has changed.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::{StreamExt, stream};
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::Value;
use tiphys_cluster::{Call, encode, watch};
use tiphys_fleet::{Answer, Cluster, Expansion, Gap, GapKind, Input, Inputs, Limits, Need, Needs, Recipe, Step};
use tiphys_hosted::{Asker, Failure, Namespace};
use tiphys_model::names::IN_CLUSTER_SERVER;
use tiphys_model::{Strings, parse_json};

use super::{Set, Stored};
use crate::Engine;

const REQUESTS_AT_ONCE: usize = 8;
const LONGEST_EXPANSION: Duration = Duration::from_secs(60);
const LONGEST_RETRY: Duration = Duration::from_secs(180);
/// Anyone may be able to send webhooks, and each makes us call a service.
const ANNOUNCEMENT_SPACING: Duration = Duration::from_secs(1);

/// When an input was asked for, and when it will be again.
struct Schedule {
    asked: Instant,
    due: Option<Instant>,
    failures: u32,
    /// The service has asked not to be called before `due`.
    is_limited: bool,
}

#[derive(Default)]
pub(super) struct Supply {
    /// With the generation of the set that it is from.
    recipe: Option<(u64, Result<Arc<Recipe>, String>)>,
    inputs: Inputs,
    schedules: FxHashMap<Need, Schedule>,
    used: Needs,
    /// Of the present inputs.
    expansion: Option<Arc<Expansion>>,
}

impl Supply {
    /// Has everything asked for afresh, except where a rate limit forbids it.
    pub fn forget(&mut self) {
        self.schedules.retain(|_, schedule| schedule.is_limited && schedule.due > Some(Instant::now()));
        self.inputs.retain(|need, _| self.schedules.contains_key(need));
        self.used.clear();
        self.expansion = None;
    }

    pub fn next_due(&self) -> Option<Instant> {
        self.schedules.values().filter_map(|schedule| schedule.due).min()
    }

    pub fn recipe(&mut self, stored: &Stored) -> Result<Arc<Recipe>, String> {
        if self.recipe.take_if(|(generation, _)| *generation != stored.generation).is_some() {
            self.forget();
        }
        self.recipe.get_or_insert_with(|| (stored.generation, Recipe::new(&stored.spec).map(Arc::new))).1.clone()
    }

    pub async fn expansion(
        &mut self,
        engine: &Engine,
        set: &Set,
        stored: &Stored,
    ) -> Result<(Arc<Recipe>, Arc<Expansion>), String> {
        let recipe = self.recipe(stored)?;
        for need in std::mem::take(&mut *set.announced.lock()) {
            if let Some(schedule) = self.schedules.get_mut(&need).filter(|schedule| !schedule.is_limited) {
                schedule.due = Some(schedule.asked + ANNOUNCEMENT_SPACING);
            }
        }
        let mut needs = self.used.clone();
        loop {
            self.renew(engine, set, &recipe, needs).await;
            if let Some(expansion) = &self.expansion {
                return Ok((recipe, expansion.clone()));
            }
            match expand(recipe.clone(), self.inputs.clone(), engine.config.most_set_applications).await {
                Step::Needs(more) => needs = more,
                Step::Done(expansion) => {
                    self.inputs.retain(|need, _| expansion.used.contains_key(need));
                    self.schedules.retain(|need, _| expansion.used.contains_key(need));
                    self.used.clone_from(&expansion.used);
                    *set.followed.lock() = self.used.keys().cloned().collect();
                    return Ok((recipe, self.expansion.insert(Arc::new(expansion)).clone()));
                }
            }
        }
    }

    async fn renew(&mut self, engine: &Engine, set: &Set, recipe: &Recipe, needs: Needs) {
        // Followed before the request, so that a webhook during it is not missed.
        set.followed.lock().extend(needs.keys().cloned());
        let (began, name) = (Instant::now(), set.stored().set.metadata.name.clone());
        let is_due =
            |need: &Need| self.schedules.get(need).is_none_or(|schedule| schedule.due.is_some_and(|due| due <= began));
        // These two are answered from memory unless they have changed.
        let wanted =
            needs.into_iter().filter(|(need, _)| is_due(need) || matches!(need, Need::Clusters | Need::Files(_)));
        let requests = wanted.map(|(need, period)| {
            let (since, name) = (is_due(&need).then_some(began), name.as_str());
            async move { (engine.answer(name, recipe.project(), &need, since).await, need, period, since.is_some()) }
        });
        let mut answers = stream::iter(requests.collect::<Vec<_>>()).buffer_unordered(REQUESTS_AT_ONCE);
        while let Some((outcome, need, period, was_due)) = answers.next().await {
            let failures = self.schedules.get(&need).map_or(0, |schedule| schedule.failures);
            if was_due || outcome.is_err() != (failures > 0) {
                self.schedules.insert(need.clone(), schedule(began, period, outcome.as_ref().err(), failures));
            }
            let answer = outcome.map_or_else(|failure| Answer::Failed(failure.message), Answer::Known);
            if self.inputs.get(&need) != Some(&answer) {
                self.inputs.insert(need, answer);
                self.expansion = None;
            }
        }
    }
}

fn schedule(asked: Instant, period: Option<Duration>, failure: Option<&Failure>, failures: u32) -> Schedule {
    let backoff = Duration::from_secs(1 << failures.min(16)).min(period.unwrap_or(Duration::MAX)).min(LONGEST_RETRY);
    let pause = failure.map_or(period, |failure| failure.retry_after.or(Some(backoff)));
    Schedule {
        asked,
        due: pause.map(|pause| Instant::now() + pause),
        failures: failure.map_or(0, |_| failures + 1),
        is_limited: failure.is_some_and(|failure| failure.retry_after.is_some()),
    }
}

pub(crate) async fn expand(recipe: Arc<Recipe>, inputs: Inputs, applications: usize) -> Step {
    let expanding = tokio::task::spawn_blocking(move || {
        let began = Instant::now();
        let overdue = || Some(LONGEST_EXPANSION).filter(|limit| began.elapsed() > *limit);
        recipe.expand(&inputs, &Limits { applications, overdue: &overdue, ..Limits::default() })
    });
    expanding.await.unwrap_or_else(|_| {
        let gap = Gap { kind: GapKind::Generator, message: "a fault in Tiphys ended the expansion".into() };
        Step::Done(Expansion { gaps: vec![gap], ..Expansion::default() })
    })
}

impl Namespace for Engine {
    async fn get(&self, plural: &'static str, name: &str) -> Result<Value, String> {
        let namespace = &self.config.namespace;
        // With no name, the path would be that of the whole collection.
        if name.trim_matches('.').is_empty() {
            return Err(format!("a reference to one of the {plural} has no name"));
        }
        let call = Call::get(format!("/api/v1/namespaces/{}/{plural}/{}", encode(namespace), encode(name)));
        self.hub.json(&call).await.map_err(|error| format!("{error}, in namespace {namespace}"))
    }
}

impl Engine {
    /// With `since`, a repository is asked for news.
    pub(crate) async fn answer(
        &self,
        set: &str,
        project: &str,
        need: &Need,
        since: Option<Instant>,
    ) -> Result<Input, Failure> {
        let setup = self.setup();
        let access = setup.keyring.access(project);
        match need {
            Need::Clusters if setup.settings.as_ref().is_ok_and(|settings| !settings.in_cluster) => {
                let is_elsewhere = |cluster: &&Cluster| cluster.server.trim_end_matches('/') != IN_CLUSTER_SERVER;
                Ok(Input::Clusters(setup.fleet.iter().filter(is_elsewhere).cloned().collect()))
            }
            Need::Clusters => Ok(Input::Clusters(setup.fleet.clone())),
            Need::Files(remote) => {
                if let Some(moment) = since {
                    self.demand(vec![remote.url().into()], moment).await;
                }
                let fetched = self.fetch(remote, &access).await.map_err(|error| error.to_string())?;
                self.resolved(remote, &fetched.revision);
                Ok(Input::Files(fetched))
            }
            Need::Decisions { config_map } => {
                Ok(self.decisions(config_map).await.map_err(|cause| format!("cannot get {need}: {cause}"))?)
            }
            _ => Asker { set, namespace: self, sources: &self.config.sources, access: &access }.answer(need).await,
        }
    }

    async fn decisions(&self, config_map: &str) -> Result<Input, String> {
        let settings = Strings::deserialize(&self.get("configmaps", config_map).await?["data"]).unwrap_or_default();
        let api = settings.get("apiVersion").and_then(|text| text.split_once('/'));
        let ((group, version), plural) = api
            .zip(settings.get("kind"))
            .ok_or("it needs an apiVersion with a group, and a kind's plural name as kind")?;
        let path = format!(
            "/apis/{}/{}/namespaces/{}/{}",
            encode(group),
            encode(version),
            encode(&self.config.namespace),
            encode(plural)
        );
        let mut resources = Vec::new();
        let listed = watch::list(&self.hub, &path, "application/json", |json| resources.push(parse_json(json))).await;
        listed.map_err(|error| format!("cannot list {plural}.{group}: {error}"))?;
        let resources = resources.into_iter().collect::<Result<_, _>>().map_err(|error| error.to_string())?;
        Ok(Input::Decisions { settings, resources })
    }
}
