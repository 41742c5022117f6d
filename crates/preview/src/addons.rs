//! Adds each profile on each of its clusters to a fleet, from the objects that the fleet puts on the hub.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;
use tiphys_addons::names::CONFIG_GROUP;
use tiphys_addons::spec::Reference;
use tiphys_addons::{
    Bundle, Cluster, ClusterId, ClusterKind, Contender, Fetch, Hub, PairId, Profile, SyncMode, arbitrate, assemble,
    delivery, targets,
};
use tiphys_model::{Application, Destination, KindId, Manifest, ObjectExt, ObjectKey, SourceType, parse_json};
use tiphys_render::{Job, Rendered};
use tiphys_snapshot::{ContentId, Fetched};

use crate::clusters::Facts;
use crate::fleet::{Definition, Descent, Finding, Fleet, Level, Member, Parent, Site};
use crate::origins::Origins;
use crate::surveyor::Surveyor;

/// Each with its `file:line`, and with what delivers it.
type Objects = BTreeMap<ObjectKey, (Arc<Value>, String, Parent)>;

struct Declared<'a> {
    surveyor: &'a Surveyor,
    origins: &'a Origins,
    control_namespace: String,
    objects: Objects,
    /// What was asked for in vain. The hub may have it all the same.
    missing: Mutex<Vec<String>>,
}

impl Hub for Declared<'_> {
    const USES_LOGINS: bool = false;

    fn control_namespace(&self) -> &str {
        &self.control_namespace
    }

    async fn object(&self, wanted: &Reference) -> Result<Option<Arc<Value>>, String> {
        let group = KindId::new(&wanted.api_version, &wanted.kind).group;
        let find = |namespace| self.objects.get(&ObjectKey::new(&group, &wanted.kind, namespace, &wanted.name));
        let found = find(&wanted.namespace).or_else(|| find("")).map(|(object, ..)| object.clone());
        self.missing.lock().extend(found.is_none().then(|| wanted.to_string()));
        Ok(found)
    }

    async fn fetch(&self, wanted: Fetch) -> Result<Fetched, String> {
        match wanted {
            Fetch::Remote { remote, .. } => self.origins.source(&remote).await.map_err(|error| error.0),
            Fetch::Artifact { .. } => Err("only `tiphys serve` downloads Flux's artifacts".into()),
        }
    }

    async fn render(&self, job: Job) -> Result<Arc<Rendered>, String> {
        self.surveyor.render(job, self.origins).await.map_err(|error| error.to_string())
    }
}

/// Empty unless there is a profile among them, so that a fleet with none parses nothing.
fn hub_objects(fleet: &Fleet, root_namespace: &str) -> Objects {
    let root = fleet.root.iter().flat_map(|root| &root.manifests).map(|it| (it, root_namespace, Parent::Root));
    let delivered = fleet.members.iter().filter(|(_, member)| member.site.is_hub()).flat_map(|(name, member)| {
        member
            .manifests()
            .map(|it| (it, member.app().spec.destination.namespace.as_str(), Parent::Application(name.clone())))
    });
    let (all, sign) = (root.chain(delivered), format!(r#""apiVersion":"{CONFIG_GROUP}/"#));
    if !all.clone().any(|(manifest, ..)| manifest.json.contains(&sign)) {
        return Objects::new();
    }
    let read = |(manifest, home, parent): (&Manifest, &str, Parent)| {
        let mut object = parse_json(&manifest.json).ok()?;
        let kind = object.kind_id();
        let is_namespaced = crate::scopes::is_namespaced(&kind).unwrap_or(kind.kind != "ClusterProfile");
        let namespace = [object.namespace(), home].into_iter().find(|it| is_namespaced && !it.is_empty());
        let key = ObjectKey::new(&kind.group, &kind.kind, namespace.unwrap_or_default(), object.name());
        object["metadata"]["namespace"] = key.namespace().into();
        object.as_object_mut()?.remove("status");
        Some((key, (Arc::new(object), manifest.origin(), parent)))
    };
    all.filter_map(read).collect()
}

/// `facts` is by server.
pub(crate) async fn add(
    fleet: &mut Fleet,
    surveyor: &Surveyor,
    origins: &Origins,
    facts: &BTreeMap<String, Arc<Facts>>,
    knows_clusters: bool,
) {
    let objects = hub_objects(fleet, &surveyor.options.root.app.namespace);
    let control_namespace = fleet.control_namespace.clone();
    let hub = Declared { surveyor, origins, control_namespace, objects, missing: Mutex::default() };
    let is_profile = |key: &ObjectKey| key.is(CONFIG_GROUP, "ClusterProfile") || key.is(CONFIG_GROUP, "Profile");
    let found = hub.objects.iter().filter(|(key, _)| is_profile(key)).map(|(_, found)| found);
    let mut profiles: Vec<_> =
        found.filter_map(|(object, origin, parent)| Some((Profile::read(object)?, origin, parent))).collect();
    profiles.sort_by_key(|(profile, ..)| profile.tier());
    let declared = hub.objects.values().filter(|(object, ..)| object["kind"].text().ends_with("Cluster"));
    let declared: Vec<_> = declared.filter_map(|(object, ..)| Cluster::read(Value::clone(object))).collect();
    let knows_clusters = knows_clusters || !declared.is_empty();
    let registered = fleet.setup.fleet.iter().filter_map(|it| Cluster::registered(it, &hub.control_namespace));
    let clusters: Vec<_> = declared.into_iter().chain(registered).collect();
    let pairs = targets(&profiles.iter().map(|it| &it.0).collect::<Vec<_>>(), &clusters.iter().collect::<Vec<_>>());

    let mut holders = BTreeMap::<&ClusterId, Vec<(&Profile, BTreeSet<ObjectKey>)>>::new();
    for (profile, origin, parent) in &profiles {
        let finding =
            |level, message: &str| Finding::new(level, &profile.id.to_string(), format!("{origin}: {message}"));
        if profile.rules.is_err() || !knows_clusters {
            let unknown = || finding(Level::Unknown, crate::checks::NO_CLUSTERS);
            fleet
                .findings
                .push(profile.rules.as_ref().err().map_or_else(unknown, |fault| finding(Level::Error, fault)));
            fleet.gaps.insert((*parent).clone());
        }
        let Ok(rules) = &profile.rules else { continue };
        for cluster in &clusters {
            let pair = PairId { profile: profile.id.clone(), cluster: cluster.id.clone() };
            if !pairs.contains(&pair) {
                continue;
            }
            let site = site(fleet, cluster);
            let facts = facts.get(&site.identity.server).cloned();
            let capabilities = facts.as_ref().map_or(&surveyor.options.root.cluster, |it| &it.capabilities).clone();
            let bundle = assemble(profile, cluster, capabilities, &hub).await;
            let missing = std::mem::take(&mut *hub.missing.lock()).join(", ");
            match (&bundle, missing.is_empty()) {
                (Ok(_), true) => {}
                (Err(fault), true) => fleet.findings.push(finding(Level::Error, fault)),
                _ => fleet.findings.push(finding(Level::Unknown, &format!("{missing} is not among the objects"))),
            }
            let renders = bundle.ok().map(|bundle| {
                let (manifests, conflicts) = settle(profile, bundle, holders.entry(&cluster.id).or_default());
                fleet.findings.extend(conflicts.iter().map(|conflict| finding(Level::Warning, conflict)));
                let digest = ContentId::of(manifests.iter().map(|it| it.json.as_bytes()));
                let (source_type, warnings, remotes) = (SourceType::None, Vec::new(), Vec::new());
                vec![Arc::new(Rendered { manifests, source_type, warnings, digest, remotes })]
            });
            let spec = delivery::spec(Some(rules.mode).filter(|mode| *mode != SyncMode::DryRun), Vec::new());
            let mut app = Application { spec, ..delivery::restore(&pair, None) };
            app.metadata.finalizers.retain(|_| profile.withdraws);
            let definition = Arc::new(Definition { app, unsupported: None, origin: (*origin).clone() });
            let member = Member { definition, descent: Descent::from(*parent), site, facts, renders, desired: None };
            fleet.members.insert(pair.delivery_name().into(), member);
        }
    }
}

fn site(fleet: &Fleet, cluster: &Cluster) -> Site {
    let by_name = |name| Destination { name, ..Destination::default() };
    let registered = || fleet.setup.cluster(&by_name(cluster.id.name.clone()), "").ok();
    match (cluster.id.kind == ClusterKind::ArgoCd).then(registered).flatten() {
        Some(found) => Site { identity: found.identity.clone(), registration: Some(found.clone()) },
        None => Site::unregistered(&by_name(cluster.id.to_string())),
    }
}

/// The objects that no earlier profile has, and a word on each of the others.
fn settle<'a>(
    profile: &'a Profile,
    bundle: Bundle,
    holders: &mut Vec<(&'a Profile, BTreeSet<ObjectKey>)>,
) -> (Vec<Manifest>, Vec<String>) {
    let key = |item: &tiphys_addons::Item| item.key(crate::scopes::is_namespaced(&item.kind).unwrap_or(true));
    let others: Vec<_> =
        holders.iter().map(|(it, holds)| Contender { profile: &it.id, tier: it.tier(), holds }).collect();
    let ours = Contender { profile: &profile.id, tier: profile.tier(), holds: &BTreeSet::new() };
    let verdict = arbitrate(ours, &bundle.items.iter().map(key).collect(), true, &others);
    let granted = bundle.items.into_iter().filter(|item| verdict.granted.contains(&key(item)));
    let manifests = granted.map(|item| item.manifest).collect();
    holders.push((profile, verdict.granted));
    (manifests, verdict.lost.iter().map(|(key, holder)| format!("conflict: {holder} wants {key} too")).collect())
}
