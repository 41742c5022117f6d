//! Mistakes that would otherwise surface in the cluster, and what could not be checked.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use tiphys_controller::{Cause, instance_name};
use tiphys_model::names::{annotation, condition};
use tiphys_model::{AppProject, ObjectKey, SourceType};
use tiphys_plan::report::first_few;
use tiphys_plan::{Project, Wanted, dependencies};

use crate::fleet::{Finding, Fleet, Level, Member, Name};
use crate::place::Kind;

pub(crate) const NO_CLUSTERS: &str =
    "no cluster Secret is among the objects; pass --clusters with the output of `tiphys cluster list -o yaml`";

pub(crate) struct Knowledge {
    pub knows_clusters: bool,
    /// Whether the user has given a version for the clusters that have none.
    pub has_version: bool,
    pub guessed: BTreeSet<Kind>,
}

pub(crate) fn all(fleet: &Fleet, knowledge: &Knowledge) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (name, member) in &fleet.members {
        let found = destination(fleet, member, knowledge).into_iter().chain(project(fleet, member, knowledge));
        let found = found.filter(|_| !member.is_addon());
        let found = found.chain(warnings(member).map(|warning| (Level::Warning, warning.clone())));
        findings.extend(found.map(|(level, message)| Finding::new(level, name, message)));
    }
    let root_warnings = fleet.root.iter().flat_map(|root| &root.warnings);
    findings.extend(root_warnings.map(|warning| Finding::general(Level::Warning, warning)));
    findings.extend(shared_objects(fleet).chain(order(fleet)).chain(unknowns(fleet, knowledge)));
    findings
}

fn warnings(member: &Member) -> impl Iterator<Item = &String> {
    let placed = member.desired.iter().flat_map(|desired| &desired.warnings);
    let placed = placed.filter(|warning| warning.kind != condition::GENERATED_VALUES).map(|warning| &warning.message);
    member.renders.iter().flatten().flat_map(|rendered| &rendered.warnings).chain(placed)
}

fn destination(fleet: &Fleet, member: &Member, knowledge: &Knowledge) -> Option<(Level, String)> {
    let spec = &member.app().spec;
    let problem = fleet.setup.cluster(&spec.destination, spec.project_name()).err()?;
    match problem.cause {
        _ if member.definition.unsupported.is_some() => None,
        Cause::NoCluster if !knowledge.knows_clusters => {
            Some((Level::Unknown, format!("whether the destination is registered: {NO_CLUSTERS}")))
        }
        Cause::NoCluster => Some((Level::Error, format!("unknown destination: {problem}"))),
        _ => Some((Level::Error, format!("{}: {problem}", member.definition.origin))),
    }
}

fn project(fleet: &Fleet, member: &Member, knowledge: &Knowledge) -> Vec<(Level, String)> {
    let name = member.app().spec.project_name();
    match fleet.setup.projects.get(name) {
        _ if member.definition.unsupported.is_some() => Vec::new(),
        Some((written, Ok(rules))) => violations(fleet, member, written, rules, knowledge),
        Some((_, Err(fault))) => vec![(Level::Error, fault.clone())],
        None => vec![(Level::Unknown, format!("the rules of project '{name}', which is not among the objects"))],
    }
}

fn violations(
    fleet: &Fleet,
    member: &Member,
    written: &AppProject,
    rules: &Project,
    knowledge: &Knowledge,
) -> Vec<(Level, String)> {
    let (app, cluster) = (member.app(), &member.site.identity);
    let own = fleet.setup.repositories_of(&rules.name);
    let sources = app.spec.all_sources().iter().map(|source| rules.admits_source(&source.repo_url, own));
    let home = Some(&app.metadata.namespace).filter(|home| **home != fleet.control_namespace);
    let verdicts = sources.chain(home.map(|home| rules.check_applications_from(home)));
    let mut found: Vec<_> = verdicts.filter_map(Result::err).map(|fault| (Level::Error, fault)).collect();

    if let Err(fault) = rules.admits_destination(cluster, &app.spec.destination.namespace) {
        // Of a cluster that is not registered we lack the name or the server, which a rule may ask for.
        let asks_for_more = |rule: &tiphys_model::Destination| {
            !matches!(if cluster.server.is_empty() { &rule.server } else { &rule.name }.as_str(), "" | "*")
        };
        let is_open = member.site.registration.is_none() && written.spec.destinations.iter().any(asks_for_more);
        let unknown = || (Level::Unknown, format!("whether project '{}' permits the destination", rules.name));
        found.push(if is_open { unknown() } else { (Level::Error, fault) });
        return found;
    }
    for wanted in member.desired.iter().flat_map(|desired| &desired.objects) {
        let key = &wanted.key;
        let reaches = || member.site.registration.as_ref().map_or(Ok(()), |known| known.reaches(key.namespace()));
        if let Err(fault) = rules.admits_object(cluster, key).and_then(|()| reaches()) {
            let is_guessed = knowledge.guessed.contains(&(key.group().into(), key.kind().into()));
            let level = if is_guessed { Level::Warning } else { Level::Error };
            found.push((level, format!("{}: {key}: {fault}", wanted.origin)));
        }
    }
    found
}

/// Who wants each object, by cluster and key.
pub(crate) type Claims<'a> = FxHashMap<(&'a str, &'a ObjectKey), Vec<(&'a Name, &'a Wanted)>>;

pub(crate) fn claims(fleet: &Fleet) -> Claims<'_> {
    let mut claims = Claims::default();
    for (name, member) in &fleet.members {
        for wanted in member.desired.iter().flat_map(|it| &it.objects).filter(|wanted| !wanted.named_per_run) {
            claims.entry((member.site.id(), &wanted.key)).or_insert_with(|| Vec::with_capacity(1)).push((name, wanted));
        }
    }
    claims
}

fn shared_objects(fleet: &Fleet) -> impl Iterator<Item = Finding> {
    claims(fleet).into_iter().filter_map(|((_, key), rivals)| {
        let [(first, wanted), _, ..] = rivals[..] else { return None };
        // A CRD carries no mark, so those who want the same one are no rivals.
        if key.is_crd() && rivals.iter().all(|(_, other)| other.digest == wanted.digest) {
            return None;
        }
        let names: Vec<String> = rivals.iter().map(|(name, wanted)| format!("{name} ({})", wanted.origin)).collect();
        let (cluster, names) = (fleet.members.get(first)?.site.label(), first_few(&names, " and "));
        Some(Finding::general(Level::Error, format!("{key} on {cluster} is wanted by several Applications: {names}")))
    })
}

/// The Applications that `member` waits for.
pub(crate) fn needs(fleet: &Fleet, member: &Member) -> Vec<String> {
    let short = |qualified: String| match qualified.split_once('/') {
        Some((namespace, name)) => instance_name(&fleet.control_namespace, namespace, name),
        None => qualified,
    };
    dependencies::of(&member.app().metadata).into_iter().map(short).collect()
}

fn order(fleet: &Fleet) -> Vec<Finding> {
    let all: BTreeMap<&str, _> = fleet.members.iter().map(|(name, member)| (&**name, needs(fleet, member))).collect();
    let (mut findings, mut reported) = (Vec::new(), BTreeSet::new());
    for (name, needed) in &all {
        for missing in needed.iter().filter(|other| !all.contains_key(other.as_str())) {
            findings.push(Finding::new(
                Level::Unknown,
                name,
                format!("it waits for {missing}, which is not in this fleet"),
            ));
        }
        if !needed.is_empty()
            && !reported.contains(*name)
            && let Some(cycle) = dependencies::cycle(name, |name| all.get(name).cloned().unwrap_or_default())
        {
            let message = format!("{} forms a cycle: {}", annotation::DEPENDS_ON, cycle.join(" -> "));
            findings.push(Finding::general(Level::Error, message));
            reported.extend(cycle);
        }
    }
    findings
}

fn unknowns(fleet: &Fleet, knowledge: &Knowledge) -> Vec<Finding> {
    let has_chart = |member: &&Member| member.renders.iter().flatten().any(|it| it.source_type == SourceType::Helm);
    let blind = fleet.members.values().filter(|member| member.facts.is_none() && !knowledge.has_version);
    let clusters: BTreeSet<String> = blind.filter(has_chart).map(|member| member.site.label()).collect();
    let kinds = knowledge.guessed.iter().map(|(group, kind)| format!("{kind}.{group}"));
    let lists = [
        ("the version and APIs of", Vec::from_iter(clusters), "charts see Helm's defaults"),
        ("the scope of", kinds.collect(), "it is guessed from the kind's name"),
    ];
    let finding = |(what, names, meanwhile): (_, Vec<String>, _)| {
        let names = first_few(&names, ", ");
        Finding::general(
            Level::Unknown,
            format!("{what} {names}: {meanwhile}; `tiphys cluster list -o yaml` gives --clusters that"),
        )
    };
    lists.into_iter().filter(|(_, names, _)| !names.is_empty()).map(finding).collect()
}
