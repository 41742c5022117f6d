//! Reads `spec.generators`. The CRD stores them as they are written, so every mistake is found here.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value as Json, json};
use tiphys_model::{LabelSelector, Strings};

use crate::spec::Leaf;
use crate::text::{Form, Text, Tree};

const KINDS: [&str; 9] =
    ["list", "clusters", "git", "matrix", "merge", "plugin", "clusterDecisionResource", "pullRequest", "scmProvider"];
const OTHER_PROVIDERS: [&str; 5] = ["bitbucket", "bitbucketServer", "azuredevops", "azureDevOps", "awsCodeCommit"];
/// What is under these is the user's own data.
const FREE_FORM: [&str; 2] = ["elements", "parameters"];

pub(crate) struct Generator {
    /// Its place in the set.
    pub path: String,
    pub kind: Kind,
    pub selector: Option<Tree>,
    /// Counts only at the top level.
    pub template: Json,
}

pub(crate) enum Kind {
    Leaf { name: String, fields: Tree, values: Vec<(String, Text)> },
    Matrix(Vec<Generator>),
    Merge { keys: Vec<String>, generators: Vec<Generator> },
}

/// The error names the field, below `path`.
pub(crate) fn read<T: DeserializeOwned>(path: &str, json: &Json) -> Result<T, String> {
    // Tracking the path costs an allocation for each key, so it is done only to explain a failure.
    T::deserialize(json).or_else(|_| serde_path_to_error::deserialize(json)).map_err(|error| {
        match error.path().iter().len() {
            0 => format!("{path}: {}", error.inner()),
            _ => format!("{path}.{}: {}", error.path(), error.inner()),
        }
    })
}

pub(crate) fn read_leaf(path: &str, name: &str, fields: Json) -> Result<Leaf, String> {
    let parent = path.rsplit_once('.').map_or(path, |(parent, _)| parent);
    read(parent, &Json::Object(Map::from_iter([(name.into(), fields)])))
}

/// Removes the fields that are null, except below the keys in `kept`.
pub(crate) fn remove_nulls(json: &mut Json, kept: &[&str]) {
    match json {
        Json::Object(fields) => {
            fields.retain(|_, value| !value.is_null());
            fields
                .iter_mut()
                .filter(|(key, _)| !kept.contains(&key.as_str()))
                .for_each(|(_, value)| remove_nulls(value, kept));
        }
        Json::Array(items) => items.iter_mut().for_each(|item| remove_nulls(item, kept)),
        _ => {}
    }
}

impl Generator {
    /// The generators of a set. One entry may name several.
    pub fn all(form: Form, written: &Json) -> Result<Vec<Self>, String> {
        let mut written = written.clone();
        remove_nulls(&mut written, &FREE_FORM);
        Ok(Self::entries(form, "spec", written)?.into_iter().flatten().collect())
    }

    fn entries(form: Form, parent: &str, written: Json) -> Result<Vec<Vec<Self>>, String> {
        let Json::Array(entries) = written else { return Err(format!("{parent}.generators must be a list")) };
        let entry = |(at, entry)| {
            let path = format!("{parent}.generators[{at}]");
            let Json::Object(mut entry) = entry else { return Err(format!("{path} must be a mapping")) };
            let selector = entry.remove("selector");
            selector
                .iter()
                .try_for_each(|selector| read::<LabelSelector>(&format!("{path}.selector"), selector).map(drop))?;
            if entry.is_empty() {
                return Err(format!("{path} names no generator; to take every cluster, write `clusters: {{}}`"));
            }
            let selector = || selector.as_ref().map(|selector| Tree::new(form, &format!("{path}.selector"), selector));
            entry.into_iter().map(|(name, fields)| Self::new(form, &path, name, fields, selector())).collect()
        };
        entries.into_iter().enumerate().map(entry).collect()
    }

    fn new(form: Form, entry: &str, name: String, fields: Json, selector: Option<Tree>) -> Result<Self, String> {
        if !KINDS.contains(&name.as_str()) {
            return Err(format!("{entry}: there is no generator called {name:?}; there are {}", KINDS.join(", ")));
        }
        let path = format!("{entry}.{name}");
        let Json::Object(mut fields) = fields else { return Err(format!("{path} must be a mapping")) };
        let template = fields.remove("template").unwrap_or_default();
        let kind = match name.as_str() {
            "matrix" => Kind::Matrix(Self::children(form, &path, fields)?),
            "merge" => {
                let keys: Vec<String> =
                    read(&format!("{path}.mergeKeys"), &fields.remove("mergeKeys").unwrap_or(json!([])))?;
                if keys.is_empty() {
                    return Err(format!("{path}.mergeKeys is missing"));
                }
                Kind::Merge { keys, generators: Self::children(form, &path, fields)? }
            }
            _ => Self::leaf(form, &path, name, fields)?,
        };
        Ok(Self { path, kind, selector, template })
    }

    fn children(form: Form, path: &str, mut fields: Map<String, Json>) -> Result<Vec<Self>, String> {
        let written = fields.remove("generators").filter(|list| *list != json!([]));
        if let Some(unknown) = fields.keys().next() {
            return Err(format!("{path}: unknown field `{unknown}`"));
        }
        let entries = Self::entries(form, path, written.ok_or_else(|| format!("{path}.generators is missing"))?)?;
        match entries.iter().position(|entry| entry.len() > 1) {
            Some(at) => Err(format!("{path}.generators[{at}] names several generators; give each an entry of its own")),
            None => Ok(entries.into_iter().flatten().collect()),
        }
    }

    fn leaf(form: Form, path: &str, name: String, mut fields: Map<String, Json>) -> Result<Kind, String> {
        if let Some(provider) = OTHER_PROVIDERS.iter().find(|provider| fields.contains_key(**provider)) {
            return Err(format!("{path}: the provider {provider} is not supported; github, gitlab and gitea are"));
        }
        let values = if name == "list" { None } else { fields.remove("values") };
        let values: Strings = read(&format!("{path}.values"), &values.unwrap_or(json!({})))?;
        let values =
            values.iter().map(|(key, value)| (key.clone(), Text::new(form, &format!("{path}.values.{key}"), value)));
        let fields = Json::Object(fields);
        let tree = Tree::new(form, path, &fields);
        read_leaf(path, &name, fields)?;
        Ok(Kind::Leaf { name, fields: tree, values: values.collect() })
    }

    /// Whether any of its strings passes `test`.
    pub fn any(&self, test: &impl Fn(&Text) -> bool) -> bool {
        self.selector.as_ref().is_some_and(|selector| selector.any(test))
            || match &self.kind {
                Kind::Leaf { fields, values, .. } => fields.any(test) || values.iter().any(|(_, value)| test(value)),
                Kind::Matrix(generators) | Kind::Merge { generators, .. } => {
                    generators.iter().any(|inner| inner.any(test))
                }
            }
    }

    /// Whether each of its elements lives only as long as a pull request.
    pub fn follows_pull_requests(&self) -> bool {
        match &self.kind {
            Kind::Leaf { name, .. } => name == "pullRequest",
            Kind::Matrix(generators) => generators.iter().any(Self::follows_pull_requests),
            Kind::Merge { generators, .. } => generators.first().is_some_and(Self::follows_pull_requests),
        }
    }
}
