//! Which Applications are the same service on different clusters.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use crate::Member;

/// Each member's row. No row has two members on one cluster.
///
/// A name that holds its cluster's name gives the row what is left of it. Other members share a row if they deliver
/// the same source to the same namespace, and it is called by what their names have in common.
pub fn names<'a>(members: &[Member<'a>]) -> Vec<Cow<'a, str>> {
    let own_name = |at: usize| members[at].app.metadata.name.as_str();
    let (mut rows, mut alike) = (Vec::with_capacity(members.len()), FxHashMap::<_, Vec<usize>>::default());
    for (at, member) in members.iter().enumerate() {
        rows.push(without_cluster(own_name(at), member.cluster).unwrap_or_else(|| {
            alike.entry(delivered(member)).or_default().push(at);
            own_name(at).into()
        }));
    }
    for group in alike.values().filter(|group| group.len() > 1) {
        if let Some(common) = common_words(group.iter().map(|at| own_name(*at))) {
            group.iter().for_each(|at| rows[*at] = common.clone().into());
        }
    }
    // Each round is more exact. The last cannot collide: no other row's name has a slash.
    for is_last in [false, true] {
        let mut taken = FxHashMap::<(&str, &str), usize>::default();
        let mut crowded = Vec::new();
        for (at, member) in members.iter().enumerate() {
            crowded.extend(taken.insert((&rows[at], member.cluster), at).into_iter().flat_map(|other| [other, at]));
        }
        if crowded.is_empty() {
            break;
        }
        for at in crowded {
            let namespace = &members[at].app.metadata.namespace;
            rows[at] = if is_last { format!("{namespace}/{}", own_name(at)).into() } else { own_name(at).into() };
        }
    }
    rows
}

fn without_cluster<'a>(name: &'a str, cluster: &str) -> Option<Cow<'a, str>> {
    // As a set's `nameNormalized` spells it.
    let is_spelled = |(a, b): (u8, u8)| a.eq_ignore_ascii_case(&b) || (a == b'-' && !b.is_ascii_alphanumeric());
    let starts = std::iter::once(0).chain(name.match_indices(['-', '.']).map(|(at, _)| at + 1));
    let mut rests = starts.filter_map(|start| {
        let (found, after) = name[start..].split_at_checked(cluster.len())?;
        if cluster.is_empty() || !found.bytes().zip(cluster.bytes()).all(is_spelled) {
            return None;
        }
        match (&name[..start], after) {
            ("", "") => None,
            (before, "") => Some(before[..start - 1].into()),
            ("", after) => after.strip_prefix(['-', '.']).map(Cow::from),
            (before, after) => after.strip_prefix(['-', '.']).map(|after| format!("{before}{after}").into()),
        }
    });
    rests.next_back()
}

/// What a member delivers, but for the words of its cluster's name, such as an overlay's `prod`.
fn delivered<'a>(member: &Member<'a>) -> (Option<&'a str>, &'a str, Vec<&'a str>) {
    let words = |text: &'a str| text.split(['/', '-', '.']);
    let (spec, source) = (&member.app.spec, member.app.spec.all_sources().first());
    let places = source.into_iter().flat_map(|it| [&it.chart, &it.path]).chain([&spec.destination.namespace]);
    let own = places.flat_map(|text| words(text)).filter(|word| !words(member.cluster).any(|other| other == *word));
    (member.set, source.map_or("", |source| &source.repo_url), own.collect())
}

fn common_words<'a>(mut names: impl Iterator<Item = &'a str>) -> Option<String> {
    let mut common: Vec<&str> = names.next()?.split('-').collect();
    names.for_each(|name| common.retain(|word| name.split('-').any(|other| other == *word)));
    (!common.is_empty()).then(|| common.join("-"))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;
    use tiphys_model::Application;

    use super::*;

    /// Each member is `namespace/name cluster path`.
    fn rows(members: &[String]) -> Vec<String> {
        let words: Vec<Vec<&str>> = members.iter().map(|member| member.splitn(3, ' ').collect()).collect();
        let read = |words: &Vec<&str>| {
            let (namespace, name) = words[0].split_once('/').unwrap_or(("argocd", words[0]));
            let (metadata, source) = (json!({"namespace": namespace, "name": name}), json!({"path": words[2]}));
            serde_json::from_value(json!({"metadata": metadata, "spec": {"source": source}})).unwrap()
        };
        let apps: Vec<Application> = words.iter().map(read).collect();
        let members: Vec<_> =
            apps.iter().zip(&words).map(|(app, it)| Member { app, cluster: it[1], set: None }).collect();
        names(&members).into_iter().map(String::from).collect()
    }

    #[test]
    fn one_service_has_one_row() {
        let cases = [
            ("shop-staging staging a", "shop"),
            ("prod-eu-shop Prod_EU b", "shop"),
            ("shop lab c", "shop"),
            ("grafana-lab-blog lab d", "grafana-blog"),
            ("label lab e", "label"),
            ("lab lab f", "lab"),
            ("api-dev dev-1 api/overlays/dev", "api"),
            ("api-prod prod-2 api/overlays/prod", "api"),
            ("redis-a lab redis", "redis-a"),
            ("redis-b lab redis", "redis-b"),
            ("red/web lab g", "red/web"),
            ("blue/web lab h", "blue/web"),
        ];
        assert_eq!(rows(&cases.map(|(member, _)| member.to_owned())), cases.map(|(_, row)| row));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(12), ..ProptestConfig::default() })]

        #[test]
        fn no_cell_has_two_applications(
            all in prop::collection::btree_map("[xy]/[abé](-[abé]){0,3}", ("[ab](-[ab])?", "[abc]"), 0..30),
        ) {
            let members: Vec<_> = all.iter().map(|(name, (site, path))| format!("{name} {site} {path}")).collect();
            let cells: BTreeSet<_> = rows(&members).into_iter().zip(all.values().map(|(cluster, _)| cluster)).collect();
            prop_assert_eq!(cells.len(), all.len());
        }
    }
}
