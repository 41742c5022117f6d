//! Order between Applications.

use std::collections::BTreeMap;

use tiphys_model::Metadata;
use tiphys_model::names::annotation::DEPENDS_ON;

/// The Applications that this one waits for, as `namespace/name`. A bare name is in its own namespace.
pub fn of(metadata: &Metadata) -> Vec<String> {
    let names = metadata.annotations.get(DEPENDS_ON).into_iter().flat_map(|list| list.split(',')).map(str::trim);
    let qualified =
        |name: &str| if name.contains('/') { name.into() } else { format!("{}/{name}", metadata.namespace) };
    names.filter(|name| !name.is_empty()).map(qualified).collect()
}

/// A shortest chain of dependencies that leads from `start` back to it, with `start` at both ends.
pub fn cycle(start: &str, dependencies_of: impl Fn(&str) -> Vec<String>) -> Option<Vec<String>> {
    let mut reached_from = BTreeMap::<String, String>::new();
    let mut queue = std::collections::VecDeque::from([start.to_owned()]);
    while let Some(name) = queue.pop_front() {
        for next in dependencies_of(&name) {
            if next == start {
                let back = std::iter::successors(Some(name), |name| reached_from.get(name).cloned());
                let mut chain: Vec<String> = std::iter::once(next).chain(back).collect();
                chain.reverse();
                return Some(chain);
            }
            if !reached_from.contains_key(&next) {
                reached_from.insert(next.clone(), name.clone());
                queue.push_back(next);
            }
        }
    }
    None
}
