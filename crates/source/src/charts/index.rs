//! A Helm repository's `index.yaml`, read in one pass that keeps only what finds an archive.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::vec::Drain;

use tiphys_versions::Constraint;
use tiphys_yaml::{Builder, Limits, RawScalar, compose};

use super::archives::Digest;
use crate::cache::Cache;
use crate::error::{Cause, Result};

const MERGE: &str = "<<";

pub(crate) struct Index {
    pub(super) digest: Digest,
    charts: HashMap<Box<str>, Vec<Release>>,
    /// Where among its chart's releases each range led.
    chosen: Cache<(String, String), usize>,
}

pub(super) struct Release {
    pub version: Box<str>,
    pub url: Box<str>,
    pub digest: Option<Box<str>>,
}

impl Index {
    pub fn parse(content: &[u8]) -> Result<Self> {
        let malformed = |cause: &dyn std::fmt::Display| Cause::Malformed(format!("index.yaml: {cause}"));
        let text = std::str::from_utf8(content).map_err(|_| malformed(&"not UTF-8 text"))?;
        let mut document = None;
        let keep_first = |root, _| {
            document = Some(root);
            ControlFlow::Break(())
        };
        compose(text, Limits::default(), &mut Pruner, keep_first).map_err(|error| malformed(&error))?;
        let entries = document.as_ref().and_then(|root| root.get("entries"));
        let entries = entries.ok_or_else(|| malformed(&"it has no `entries`; check the repository's URL"))?;
        let releases = |list: &Node| list.items().iter().filter_map(Node::release).collect();
        let charts = entries.pairs().iter().map(|(name, list)| (name.clone(), releases(list))).collect();
        Ok(Self { digest: Digest::of(content), charts, chosen: Cache::new(4096) })
    }

    /// As Helm chooses: the version that is spelled so, or else the highest in range.
    pub(super) fn find(&self, name: &str, version: &str) -> Result<&Release> {
        let absent = || Cause::NotFound(format!("the repository has no chart named {name:?}"));
        let releases = self.charts.get(name).ok_or_else(absent)?;
        let place = self.chosen.get_or_make((name.into(), version.into()), || {
            let versions = || releases.iter().map(|release| &*release.version);
            let place_of = |wanted: &str| versions().position(|version| version == wanted);
            place_of(version)
                .or_else(|| place_of(Constraint::parse(version).ok()?.highest(versions())?))
                .ok_or_else(|| Cause::NotFound(format!("the chart {name} has no version that matches {version:?}")))
        })?;
        Ok(&releases[place])
    }
}

#[derive(Clone)]
enum Node {
    Text(Box<str>),
    List(Vec<Node>),
    Mapping(Vec<(Box<str>, Node)>),
}

impl Node {
    fn get(&self, key: &str) -> Option<&Self> {
        let own = |key: &str| self.pairs().iter().rfind(|(name, _)| **name == *key).map(|(_, value)| value);
        own(key).or_else(|| match own(MERGE)? {
            Self::List(merged) => merged.iter().find_map(|mapping| mapping.get(key)),
            merged => merged.get(key),
        })
    }

    fn text(&self) -> Option<Box<str>> {
        if let Self::Text(text) = self { Some(text.clone()) } else { None }
    }

    fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { &[] }
    }

    fn pairs(&self) -> &[(Box<str>, Self)] {
        if let Self::Mapping(pairs) = self { pairs } else { &[] }
    }

    fn release(&self) -> Option<Release> {
        Some(Release {
            version: self.get("version")?.text()?,
            url: self.get("urls").and_then(|urls| urls.items().first()?.text()).unwrap_or_default(),
            digest: self.get("digest").and_then(Self::text).filter(|text| !matches!(&**text, "" | "null" | "~")),
        })
    }
}

/// Drops a release's descriptions, annotations and the like as soon as it ends. They are most of an index.
struct Pruner;

impl Builder for Pruner {
    type Node = Node;

    fn scalar(&mut self, scalar: RawScalar<'_>) -> Result<Node, String> {
        Ok(Node::Text(scalar.text.into()))
    }

    fn sequence(&mut self, items: Drain<'_, Node>, _: bool, _: usize) -> Result<Node, String> {
        Ok(Node::List(items.collect()))
    }

    fn mapping(&mut self, pairs: impl Iterator<Item = (Node, Node)>, _: bool, _: usize) -> Result<Node, String> {
        let named = pairs.filter_map(|(key, value)| if let Node::Text(key) = key { Some((key, value)) } else { None });
        let mut pairs: Vec<_> = named.collect();
        if pairs.iter().any(|(key, value)| &**key == "version" && matches!(value, Node::Text(_))) {
            pairs.retain(|(key, _)| matches!(&**key, "version" | "digest" | "urls" | "entries" | MERGE));
            pairs.shrink_to_fit();
        }
        Ok(Node::Mapping(pairs))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const YAML: &str = "apiVersion: v1
entries:
  web:
  - annotations: {version: 9.0.0, urls: [wrong]}
    maintainers: &team [{name: a}]
    urls: [first.tgz, second.tgz]
    dependencies:
    - version: 8.0.0
    version: 1.10.0
  - &old {version: 1.9.0, urls: [old.tgz], maintainers: *team}
  - {<<: *old, version: 2.0.0-rc.1}
  -
  empty:
";

    fn url(text: &str, version: &str) -> Result<String> {
        Ok(Index::parse(text.as_bytes())?.find("web", version)?.url.to_string())
    }

    #[test]
    fn only_a_releases_own_fields_count_however_the_file_was_saved() {
        let json = serde_json::to_string_pretty(&tiphys_yaml::parse(YAML).unwrap()).unwrap();
        let tabs = json.replace("  ", "\t");
        for text in [YAML, &YAML.replace('\n', "\r\n"), &format!("\u{feff}---\n{YAML}"), &json, &tabs] {
            let found = ["*", "1.9", "v1.9.0", ">1.10.0-0", "2.0.0-rc.1"].map(|version| url(text, version).unwrap());
            assert_eq!(found, ["first.tgz", "old.tgz", "old.tgz", "old.tgz", "old.tgz"]);
            assert!(matches!(url(text, "9.0.0"), Err(Cause::NotFound(_))));
        }
    }

    #[test]
    fn what_is_no_index_is_an_error_with_its_place() {
        for (text, expected) in
            [("", "no `entries`"), ("<html>Sign in</html>", "no `entries`"), ("entries:\n  web: [\n", "line ")]
        {
            let message = url(text, "*").unwrap_err().to_string();
            assert!(message.starts_with("index.yaml: ") && message.contains(expected), "{message}");
        }
    }
}
