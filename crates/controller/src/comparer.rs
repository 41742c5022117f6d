//! Puts an Application's desired and live objects side by side, and remembers what it has found out.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::future::{join_all, try_join_all};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;
use tiphys_cluster::{Discovery, Error, KindView, Live, Resource};
use tiphys_model::{Application, IgnoreDifferences, KindId, ObjectKey};
use tiphys_plan::compare::{self, Likeness};
use tiphys_plan::{
    Comparison, Desired, Entry, IgnoreRules, Obstacle, Owner, Seen, SyncOptions, Verdict, Wanted, digest, lenience,
    mask, operation,
};

use crate::destination::Scope;
use crate::problem::{Cause, Problem};

/// One for the current desired state, and one for that of a running sync.
const ANSWERS_KEPT: usize = 2;

#[derive(Default)]
pub(crate) struct Comparer {
    memos: FxHashMap<ObjectKey, Memo>,
    pub ignore: IgnoreRules,
    /// The settings and rules under which the memos were made.
    rules: Option<(u64, Vec<IgnoreDifferences>)>,
    /// Writes that the API server has accepted in a dry run. See [`check_id`].
    pub checked: FxHashSet<u64>,
    /// The kinds that the last comparison looked at.
    pub kinds: BTreeSet<KindId>,
    /// Whom its watches are for, if not the Application itself.
    user: Option<String>,
}

struct Memo {
    live: Arc<Live>,
    seen: Arc<Seen>,
    /// The digest of a desired object, and the verdict on this version of the live one.
    verdict: Option<(u64, Verdict)>,
    /// The server's answers, by question.
    answers: Vec<(u64, Verdict)>,
    /// The digest of what we last wrote, and what the server made of it.
    written: Option<(u64, Arc<Live>)>,
    /// The object has been seen exactly as desired, so nothing rewrites it on admission.
    faithful: bool,
}

/// A dry run that is needed for a verdict.
struct Question {
    index: usize,
    id: u64,
    desired: Value,
    live: Value,
    likeness: Likeness,
    /// `desired` has live values in ignored places.
    respected: bool,
}

pub(crate) fn check_id(wanted: &Wanted, live: Option<&Seen>) -> u64 {
    digest((wanted.digest, live.map(|live| &live.resource_version)))
}

/// The kinds that the status records, which may have objects that have left the source.
pub(crate) fn recorded_kinds(app: &Application) -> BTreeSet<KindId> {
    let running = app.status.operation_state.iter().filter(|state| !state.phase.is_final());
    let results = running.flat_map(|state| &state.sync_result).flat_map(|result| &result.resources);
    app.status
        .resources
        .iter()
        .map(|resource| resource.kind_id())
        .chain(results.map(|result| result.kind_id()))
        .collect()
}

impl Comparer {
    pub fn for_user(user: String) -> Self {
        Self { user: Some(user), ..Self::default() }
    }

    pub fn live(&self, key: &ObjectKey) -> Option<&Arc<Live>> {
        self.memos.get(key).map(|memo| &memo.live)
    }

    /// The server's reply to a write is what that desired state looks like, by definition.
    pub fn note_written(&mut self, wanted: &Wanted, reply: Arc<Live>) {
        let seen = || Arc::new(Seen::new(&Value::Null, Owner::Nobody, None));
        let memo = self.memos.entry(reply.key.clone()).or_insert_with(|| Memo::new(reply.clone(), seen()));
        memo.written = Some((wanted.digest, reply));
        memo.verdict = None;
    }

    /// `text` without any Secret value of this object.
    pub fn mask(&self, scope: &Scope, wanted: Option<&Wanted>, key: &ObjectKey, text: &str) -> String {
        if !key.is_secret() {
            return text.into();
        }
        let versions = [wanted.map(|wanted| wanted.object(None)), self.live(key).map(|live| live.object())];
        mask::message(text, versions.iter().flatten(), &scope.settings.sensitive_annotations)
    }

    /// Fails unless every kind is fully known: a part of the live state is no basis for a sync.
    pub async fn compare(
        &mut self,
        name: &str,
        app: &Application,
        scope: &Scope,
        desired: &Desired,
        discovery: &Discovery,
    ) -> Result<Comparison, Problem> {
        self.adopt_rules(app, scope)?;
        let mut entries: BTreeMap<ObjectKey, Entry> = BTreeMap::new();
        let mut resources: BTreeMap<&KindId, &Arc<Resource>> = BTreeMap::new();
        for wanted in desired.objects.iter().chain(&desired.namespace) {
            let mut entry = Entry::new(wanted.key.clone(), Some(wanted.clone()));
            let resource = discovery.at_any_version(&wanted.kind)?;
            entry.obstacle = scope.door.admits(&wanted.key).err().map(Obstacle::Forbidden);
            if entry.obstacle.is_none() {
                entry.obstacle =
                    resource.is_none_or(|resource| resource.kind != wanted.kind).then_some(Obstacle::KindMissing);
                resources.extend(resource.map(|resource| (&resource.kind, resource)));
            }
            entries.insert(wanted.key.clone(), entry);
        }
        for kind in recorded_kinds(app)
            .iter()
            .filter(|kind| !scope.settings.excludes(&kind.group, &kind.kind, &scope.identity().server))
        {
            let in_use = resources.keys().any(|used| used.group == kind.group && used.kind == kind.kind);
            let forbidden = || {
                app.status
                    .resources
                    .iter()
                    .filter(|r| r.kind_id() == *kind)
                    .all(|r| scope.door.admits(&r.key()).is_err())
            };
            let listed = app.status.resources.iter().any(|resource| resource.kind == kind.kind);
            if !(in_use || (listed && forbidden())) {
                resources.extend(
                    discovery.at_any_version(kind)?.filter(|resource| resource.watchable).map(|r| (&r.kind, r)),
                );
            }
        }
        self.kinds = resources.keys().map(|kind| (*kind).clone()).collect();
        let user = self.user.as_deref().unwrap_or(name);
        let opening: Vec<_> = resources.values().map(|resource| open(scope, resource, user)).collect();
        let views: BTreeMap<&KindId, KindView> = resources.keys().copied().zip(try_join_all(opening).await?).collect();

        let mut lives: BTreeMap<ObjectKey, Arc<Live>> = BTreeMap::new();
        let mut lookups = Vec::new();
        for entry in entries.values().filter(|entry| !matches!(entry.obstacle, Some(Obstacle::Forbidden(_)))) {
            let Some(wanted) = entry.wanted.as_ref().filter(|wanted| !wanted.named_per_run) else { continue };
            let view = discovery.at_any_version(&wanted.kind)?.and_then(|resource| views.get(&resource.kind));
            lookups.extend(view.map(|view| view.get(&wanted.key)));
        }
        lives.extend(try_join_all(lookups).await?.into_iter().flatten().map(|live| (live.key.clone(), live)));
        for live in views.values().flat_map(|view| view.marked_for(name)) {
            if !entries.contains_key(&live.key)
                && scope.door.admits(&live.key).is_ok()
                && owner(&live, name, app, false) == Owner::Us
            {
                entries.insert(live.key.clone(), Entry::new(live.key.clone(), None));
                lives.insert(live.key.clone(), live);
            }
        }

        let mut entries: Vec<Entry> = entries.into_values().collect();
        let mut questions = Vec::new();
        for (index, entry) in entries.iter_mut().enumerate() {
            if let Some(live) = lives.get(&entry.key) {
                let is_marked = !entry.key.is_crd()
                    && desired.namespace.as_ref().is_none_or(|namespace| namespace.key != entry.key);
                let owner = owner(live, name, app, entry.wanted.is_some());
                questions.extend(self.judge(index, entry, live, owner, is_marked, scope).map_err(Problem::spec)?);
            }
        }
        if app.operation.is_none() && self.checked.len() > 2 * entries.len() {
            self.checked.clear();
        }
        self.ask(questions, &mut entries, scope, operation::options(app, None)).await?;
        if app.operation.is_none() {
            self.memos.retain(|key, _| lives.contains_key(key));
        }

        let namespace =
            desired.namespace.as_ref().and_then(|wanted| entries.iter().position(|entry| entry.key == wanted.key));
        let namespace = namespace.map(|index| entries.remove(index));
        Ok(Comparison { entries, namespace: self.settle_namespace(namespace, app, scope, discovery, name).await? })
    }

    /// A destination namespace that exists needs no permission to create it, unless its metadata is managed.
    async fn settle_namespace(
        &mut self,
        entry: Option<Entry>,
        app: &Application,
        scope: &Scope,
        discovery: &Discovery,
        name: &str,
    ) -> Result<Option<Entry>, Problem> {
        let Some(entry) = entry else { return Ok(None) };
        if app.spec.sync_policy.managed_namespace_metadata.is_some() {
            return Ok(Some(entry));
        }
        let exists = match (&entry.obstacle, entry.kind().and_then(|kind| discovery.get(kind))) {
            (Some(_), _) if !scope.site.cluster.registration.cluster_resources => true,
            (Some(_), Some(resource)) => {
                self.kinds.insert(resource.kind.clone());
                open(scope, resource, self.user.as_deref().unwrap_or(name)).await?.get(&entry.key).await?.is_some()
            }
            _ => entry.live.is_some(),
        };
        Ok((!exists).then_some(entry))
    }

    fn adopt_rules(&mut self, app: &Application, scope: &Scope) -> Result<(), Problem> {
        let (version, written) = (scope.setup.settings_version, &app.spec.ignore_differences);
        if self.rules.as_ref().is_none_or(|rules| rules.0 != version || rules.1 != *written) {
            let own =
                IgnoreRules::new(written).map_err(|cause| Problem::spec(format!("ignoreDifferences: {cause}")))?;
            self.ignore = own.and(&scope.settings.ignore);
            self.rules = Some((version, written.clone()));
            self.memos.clear();
        }
        Ok(())
    }

    /// Fills in the live side of `entry`, and its verdict unless only the API server can give one.
    fn judge(
        &mut self,
        index: usize,
        entry: &mut Entry,
        live: &Arc<Live>,
        owner: Owner,
        is_marked: bool,
        scope: &Scope,
    ) -> Result<Option<Question>, String> {
        let mut object = None;
        let known =
            self.memos.get(&entry.key).filter(|memo| Arc::ptr_eq(&memo.live, live) && !memo.seen.uid.is_empty());
        if known.is_none_or(|memo| memo.seen.owner != owner) {
            let object = object.insert(live.object());
            let seen = Arc::new(Seen::new(object, owner, scope.setup.checks.assess(object)));
            let memo = self.memos.entry(entry.key.clone()).or_insert_with(|| Memo::new(live.clone(), seen.clone()));
            (memo.live, memo.seen, memo.verdict) = (live.clone(), seen, None);
        }
        let Some(memo) = self.memos.get_mut(&entry.key) else { return Ok(None) };
        entry.live = Some(memo.seen.clone());
        let unmarked = is_marked && memo.seen.owner != Owner::Us;
        let compared =
            |wanted: &&Arc<Wanted>| wanted.directives.hook.is_none() && entry.obstacle.is_none() && !unmarked;
        let Some(wanted) = entry.wanted.as_ref().filter(compared) else { return Ok(None) };
        if let Some((_, verdict)) = memo.verdict.filter(|(digest, _)| *digest == wanted.digest) {
            entry.verdict = verdict;
            return Ok(None);
        }

        let mut live = object.unwrap_or_else(|| live.object());
        lenience::collapse_variables(&mut live);
        let plain = wanted.object(Some(&live));
        let (desired, respected) =
            self.ignore.respect(&entry.key, &plain, &live)?.map_or((plain, false), |kept| (kept, true));
        let likeness = compare::locally(&desired, &live);
        let verdict = if likeness == Likeness::Same {
            (memo.faithful, memo.written) = (true, None);
            Verdict::InSync
        } else {
            let id = compare::question(&desired, &live);
            let is_ours = |(digest, reply): &(u64, Arc<Live>)| {
                *digest == wanted.digest && compare::question(&desired, &reply.object()) == id
            };
            match memo.answers.iter().find(|answer| answer.0 == id) {
                _ if memo.written.as_ref().is_some_and(is_ours) => {
                    memo.faithful &= likeness != Likeness::Different;
                    Verdict::InSync
                }
                Some(answer) => answer.1,
                None if likeness == Likeness::Different
                    && memo.faithful
                    && !self.ignore.touches(&entry.key, &live)? =>
                {
                    Verdict::OutOfSync
                }
                None => return Ok(Some(Question { index, id, desired, live, likeness, respected })),
            }
        };
        entry.verdict = memo.conclude(wanted, verdict, respected);
        Ok(None)
    }

    async fn ask(
        &mut self,
        questions: Vec<Question>,
        entries: &mut [Entry],
        scope: &Scope,
        options: SyncOptions,
    ) -> Result<(), Problem> {
        let dry_runs = questions.iter().map(|question| {
            let entry = &entries[question.index];
            let (key, options) = (&entry.key, entry.directives().map_or(options, |own| own.options.over(options)));
            let resource = self.live(key).map(|live| &live.resource);
            async move {
                let resource = resource.ok_or_else(|| Error::Refused(format!("{key} is gone")))?;
                scope.door.predict(resource, key, &question.desired, options).await
            }
        });
        let replies = join_all(dry_runs.collect::<Vec<_>>()).await;
        for (question, reply) in questions.into_iter().zip(replies) {
            let entry = &mut entries[question.index];
            let Some(wanted) = entry.wanted.clone() else { continue };
            let verdict = match reply {
                Ok(reply) => {
                    self.checked.extend((!question.respected).then(|| check_id(&wanted, entry.live.as_deref())));
                    let predicted = compare::predicted(reply, &question.desired);
                    compare::by_dry_run(&entry.key, predicted, &question.live, &self.ignore).map_err(Problem::spec)?
                }
                // The server refuses the change, so there is one. The sync will say why.
                Err(error)
                    if error.is_invalid() || (question.likeness == Likeness::Different && !error.is_transient()) =>
                {
                    Verdict::OutOfSync
                }
                Err(error) => {
                    let cause = self.mask(scope, Some(&wanted), &entry.key, &error.to_string());
                    return Err(Problem::new(Cause::Cluster, format!("cannot compare {}: {cause}", entry.key)));
                }
            };
            if let Some(memo) = self.memos.get_mut(&entry.key) {
                memo.answers.insert(0, (question.id, verdict));
                memo.answers.truncate(ANSWERS_KEPT);
                memo.faithful &= question.likeness != Likeness::Different || verdict == Verdict::OutOfSync;
                entry.verdict = memo.conclude(&wanted, verdict, question.respected);
            }
        }
        Ok(())
    }
}

impl Memo {
    fn new(live: Arc<Live>, seen: Arc<Seen>) -> Self {
        Self { live, seen, verdict: None, answers: Vec::new(), written: None, faithful: false }
    }

    fn conclude(&mut self, wanted: &Wanted, verdict: Verdict, respected: bool) -> Verdict {
        let verdict = if respected && verdict == Verdict::InSync { Verdict::IgnoredDifference } else { verdict };
        self.verdict = Some((wanted.digest, verdict));
        verdict
    }
}

async fn open(scope: &Scope, resource: &Arc<Resource>, name: &str) -> Result<KindView, Problem> {
    scope.site.cluster.view(resource, name).await.map_err(|error| {
        if error.is_not_found() {
            scope.site.doubt(std::time::Instant::now());
        }
        Problem::new(Cause::Cluster, format!("cannot list {}: {error}", resource.kind))
    })
}

fn owner(live: &Live, name: &str, app: &Application, is_wanted: bool) -> Owner {
    let listed =
        || app.status.resources.iter().any(|resource| resource.name == live.key.name() && resource.key() == live.key);
    match &live.mark {
        Some(mark) if mark.application != name => Owner::Other(mark.application.clone()),
        Some(mark) if mark.names_the_object || is_wanted || listed() => Owner::Us,
        _ => Owner::Nobody,
    }
}
