//! One Kubernetes object in the making, and the names that it has had.

use std::collections::{BTreeMap, VecDeque};

use smol_str::SmolStr;

use crate::error::{Context, Error, Place, Result, refuse};
use crate::id::{CLUSTER, Gvk, Id, or};
use crate::schema::Schema;
use crate::volatile::Volatile;
use crate::yaml::{Node, Scalar, parse_all};

/// Kustomize keeps its notes in annotations, where patches can see, set and remove them. Those that users rely on are
/// annotations here too.
pub(crate) mod note {
    pub const PREFIX: &str = "internal.config.kubernetes.io/";
    pub const NEEDS_HASH: &str = "internal.config.kubernetes.io/needsHashSuffix";
    pub const FROM_HELM: &str = "internal.config.kubernetes.io/helm-generated";
    pub const GENERATED: &str = "internal.config.kubernetes.io/generatorBehavior";
    /// Stands for the object's history, which is forgotten if a patch removes this.
    pub const HISTORY: &str = "internal.config.kubernetes.io/previousNames";

    /// Whether an annotation is for the build only.
    pub fn is_internal(key: &str) -> bool {
        const OWN: &str = "previousKinds previousNames previousNamespaces prefixes suffixes allowNameChange \
            allowKindChange refBy generatorBehavior needsHashSuffix helm-generated path index seqindent id \
            annotations-migration-resource-id";
        key.strip_prefix(PREFIX).is_some_and(|name| OWN.split(' ').any(|own| own == name))
            || matches!(key, "config.kubernetes.io/path" | "config.kubernetes.io/index" | "config.k8s.io/id")
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct History {
    /// Oldest first.
    pub ids: Vec<Id>,
    pub prefixes: Vec<SmolStr>,
    pub suffixes: Vec<SmolStr>,
}

#[derive(Clone, Debug)]
pub(crate) struct Object {
    /// Null once a patch has deleted the object.
    pub node: Node,
    /// As of the last [`Self::refresh`].
    pub id: Id,
    pub history: History,
    /// The `vars` that take their value from this object.
    pub vars: Vec<String>,
    pub volatile: Volatile,
    /// The last [`Twin`](crate::yaml::Twin) set in use, or 0.
    pub twin_set: u8,
    pub place: Place,
    /// Roughly the bytes that its tree took when it was made.
    first_weight: usize,
}

impl Object {
    pub fn new(node: Node, place: Place, schema: &Schema) -> Self {
        let first_weight = node.measure().0;
        let mut object = Self {
            node,
            id: Id::default(),
            history: History::default(),
            vars: Vec::new(),
            volatile: Volatile::default(),
            twin_set: 0,
            place,
            first_weight,
        };
        object.refresh(schema);
        object
    }

    /// The objects of a YAML stream, with lists unwrapped. `place` gives the place of a line.
    pub fn read_all(text: &str, schema: &Schema, place: impl Fn(u32) -> Place) -> Result<Vec<Self>> {
        check_separators(text)?;
        let mut waiting: VecDeque<_> = parse_all(text)?.into_iter().map(|node| (node.line(), node)).collect();
        let mut keeps_spelling = waiting.len() == 1;
        let mut objects = Vec::with_capacity(waiting.len());
        while let Some((line, node)) = waiting.pop_front() {
            if node.is_empty() {
                continue;
            }
            let on_line = |error: Error| Error { line, ..error };
            check_identity(&node).map_err(on_line)?;
            let kind = node.text_at("kind");
            keeps_spelling &= matches!(kind, "List" | "ResourceList");
            match node.get("items").filter(|_| kind.ends_with("List")) {
                None => objects.push(Self::new(node, place(line), schema)),
                Some(Node::List(list)) => {
                    for item in &list.items {
                        let unwrapped =
                            if keeps_spelling { item.clone() } else { item.through_json().map_err(on_line)? };
                        waiting.push_back((if item.line() == 0 { line } else { item.line() }, unwrapped));
                    }
                }
                Some(items) if items.is_null() => {}
                Some(_) => return Err(on_line(format!("the items of a {kind} must be a list").into())),
            }
            keeps_spelling = false;
        }
        Ok(objects)
    }

    /// Reads the id from the object again.
    pub fn refresh(&mut self, schema: &Schema) {
        let gvk = Gvk::of(self.node.text_at("apiVersion"), self.node.text_at("kind"));
        let is_cluster_scoped =
            if gvk == self.id.gvk { self.id.is_cluster_scoped() } else { schema.is_cluster_scoped(&gvk) };
        let scope = if is_cluster_scoped { CLUSTER } else { or(self.namespace(), "default") }.into();
        if self.annotation(note::HISTORY).is_none() {
            self.history = History::default();
        }
        for past in &mut self.history.ids {
            (past.gvk.group, past.gvk.version) = (gvk.group.clone(), gvk.version.clone());
        }
        self.id = Id { gvk, name: self.metadata("name").map_or("", Node::text).into(), scope };
    }

    /// Keeps the present id as one that patches and references may still use.
    pub fn remember_id(&mut self) -> Result<()> {
        if self.history.ids.last() != Some(&self.id) {
            self.history.ids.push(self.id.clone());
        }
        self.annotate(note::HISTORY, "")
    }

    /// To be called after writing to a field that may be a label or an annotation.
    pub fn spread_to_twins(&mut self) {
        if self.twin_set > 0 {
            self.node.spread_to_twins();
        }
    }

    /// Roughly the bytes that it takes, with a margin for what transformers add.
    pub fn weight(&self) -> usize {
        size_of::<Self>() + self.first_weight + self.history.ids.capacity() * size_of::<Id>() + 512
    }

    pub fn ids(&self) -> impl Iterator<Item = &Id> {
        self.history.ids.iter().chain([&self.id])
    }

    pub fn first_id(&self) -> &Id {
        self.history.ids.first().unwrap_or(&self.id)
    }

    pub fn metadata(&self, field: &str) -> Option<&Node> {
        self.node.get("metadata")?.get(field)
    }

    /// As written.
    pub fn namespace(&self) -> &str {
        self.metadata("namespace").map_or("", Node::text)
    }

    /// Sets a text field of `metadata`, or removes it if `text` is empty.
    pub fn set_metadata(&mut self, field: &str, text: &str) -> Result<()> {
        let metadata = self.node.map_mut()?.child("metadata")?;
        if text.is_empty() {
            metadata.remove(field);
        } else {
            metadata.set(field, Node::Scalar(Scalar::written(text)));
        }
        Ok(())
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.metadata("annotations")?.get(key).map(Node::spelling)
    }

    pub fn annotate(&mut self, key: &str, text: &str) -> Result<()> {
        if self.annotation(key) != Some(text) {
            self.node.map_mut()?.child("metadata")?.child("annotations")?.set(key, Node::string(text));
        }
        Ok(())
    }

    /// The labels or the annotations, each as it is spelled.
    pub fn pairs(&self, field: &str) -> BTreeMap<SmolStr, Node> {
        let entries = self.metadata(field).map_or(&[][..], Node::entries).iter();
        let as_text = |value: &Node| match value {
            Node::Scalar(scalar) => Node::string(scalar.text.clone()),
            _ => Node::string(""),
        };
        entries.map(|(key, value)| (key.text.clone(), as_text(value))).collect()
    }

    /// Replaces the labels or the annotations. With none, the field goes.
    pub fn set_pairs(&mut self, field: &str, pairs: BTreeMap<SmolStr, Node>) -> Result<()> {
        if !pairs.is_empty() {
            self.node.map_mut()?.child("metadata")?.set(field, pairs.into_iter().collect());
        } else if self.metadata(field).is_some() {
            self.set_metadata(field, "")?;
        }
        Ok(())
    }

    /// Names this object in an error about it.
    pub fn blame<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome.within(|| format!("{} ({})", self.id, self.place))
    }
}

pub(crate) fn check_identity(node: &Node) -> Result<()> {
    let kind = node.text_at("kind");
    if !matches!(node, Node::Map(_)) {
        refuse!("expected a Kubernetes object, found {}", node.noun());
    } else if kind.is_empty() {
        refuse!("this object has no kind");
    } else if !kind.ends_with("List") && node.get("metadata").is_none_or(|metadata| metadata.text_at("name").is_empty())
    {
        refuse!("this {kind} has no metadata.name");
    }
    Ok(())
}

/// Kustomize splits a file at lines of dashes before it reads any YAML.
fn check_separators(text: &str) -> Result<()> {
    for at in memchr::memmem::find_iter(text.as_bytes(), "\n---") {
        let rest = text[at + "\n---".len()..].split_once('\n').map_or("", |(rest, _)| rest.trim());
        if !rest.is_empty() && !rest.starts_with('#') {
            let line = text[..at].split('\n').count() as u32 + 1;
            return Err(Error::on_line(line, "only a comment may follow --- on its line"));
        }
    }
    Ok(())
}
