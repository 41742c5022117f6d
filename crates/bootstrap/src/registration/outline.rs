//! A YAML file with the line of every key, read as these files' own tools read it.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::vec::Drain;

use serde_json::Value;
use tiphys_yaml::{Builder, Error, Limits, RawScalar, Scalar, Style, compose, resolve};

#[derive(Clone)]
pub(super) struct Node {
    /// For a mapping's value, the line of its key.
    pub line: usize,
    /// Where the same key stood before, in the same mapping.
    pub repeats: Option<usize>,
    pub shape: Shape,
}

#[derive(Clone)]
pub(super) enum Shape {
    /// `merges`: it is an unquoted `<<`.
    Scalar {
        value: Value,
        written: String,
        merges: bool,
    },
    List(Vec<Node>),
    Mapping(BTreeMap<String, Node>),
}

impl Node {
    pub fn scalar(&self) -> Option<&Value> {
        if let Shape::Scalar { value, .. } = &self.shape { Some(value) } else { None }
    }

    pub fn entries(&self) -> Option<&BTreeMap<String, Node>> {
        if let Shape::Mapping(entries) = &self.shape { Some(entries) } else { None }
    }

    pub fn is_null(&self) -> bool {
        self.scalar().is_some_and(Value::is_null)
    }

    pub fn to_value(&self) -> Value {
        match &self.shape {
            Shape::Scalar { value, .. } => value.clone(),
            Shape::List(items) => items.iter().map(Self::to_value).collect(),
            Shape::Mapping(entries) => entries.iter().map(|(key, node)| (key, node.to_value())).collect(),
        }
    }

    /// What it is, in words that quote nothing.
    pub fn description(&self) -> &'static str {
        match &self.shape {
            Shape::Mapping(_) => "a mapping",
            Shape::List(_) => "a list",
            Shape::Scalar { value: Value::Null, .. } => "empty",
            Shape::Scalar { value: Value::Bool(_), .. } => "a boolean",
            Shape::Scalar { value: Value::Number(_), .. } => "a number",
            Shape::Scalar { .. } => "text",
        }
    }
}

/// The documents that are not empty.
pub(super) fn read(text: &str) -> Result<Vec<Node>, Error> {
    let mut documents = Vec::new();
    // Far deeper than any real file, and shallow enough for the values to be walked on a small stack.
    let limits = Limits { nesting: 100, ..Limits::default() };
    compose(text, limits, &mut Outliner, |root: Node, _| {
        documents.extend(Some(root).filter(|root| !root.is_null()));
        ControlFlow::Continue(())
    })?;
    Ok(documents)
}

struct Outliner;

impl Builder for Outliner {
    type Node = Node;

    fn scalar(&mut self, RawScalar { text, style, tag, line }: RawScalar<'_>) -> Result<Node, String> {
        let is_typed = match tag {
            None => style == Style::Plain,
            Some("str") => false,
            Some("null" | "bool" | "int" | "float") => true,
            Some(_) => return Err("only the tags !!str, !!bool, !!int, !!float and !!null are supported".into()),
        };
        let value = match resolve(&text) {
            // A lone y or n is a boolean to Go alone.
            Scalar::Bool(truth) if is_typed && text.len() > 1 => truth.into(),
            Scalar::Null if is_typed => Value::Null,
            Scalar::Int(integer) if is_typed => integer.into(),
            Scalar::Unsigned(integer) if is_typed => integer.into(),
            Scalar::Float(float) if is_typed && float.is_finite() && text.contains('.') => float.into(),
            _ => text.as_ref().into(),
        };
        let merges = is_typed && text == "<<";
        Ok(Node { line, repeats: None, shape: Shape::Scalar { value, written: text.into_owned(), merges } })
    }

    fn sequence(&mut self, items: Drain<'_, Node>, _: bool, line: usize) -> Result<Node, String> {
        Ok(Node { line, repeats: None, shape: Shape::List(items.collect()) })
    }

    fn mapping(&mut self, pairs: impl Iterator<Item = (Node, Node)>, _: bool, line: usize) -> Result<Node, String> {
        let (mut entries, mut merged) = (BTreeMap::<String, Node>::new(), Vec::new());
        for (key, node) in pairs {
            match (key.shape, node.shape) {
                (Shape::Scalar { merges: true, .. }, Shape::List(sources)) => merged.extend(sources),
                (Shape::Scalar { merges: true, .. }, shape) => merged.push(Node { shape, ..node }),
                (Shape::Scalar { written, .. }, shape) => {
                    let repeats = entries.get(&written).map(|earlier| earlier.line);
                    entries.insert(written, Node { line: key.line, repeats, shape });
                }
                _ => {
                    return Err(format!(
                        "the key at line {} is a mapping or a list; quote it if text is meant",
                        key.line
                    ));
                }
            }
        }
        for source in merged {
            let Shape::Mapping(source) = source.shape else {
                return Err(format!("the << in the mapping from line {line} needs a mapping or a list of mappings"));
            };
            for (key, node) in source {
                entries.entry(key).or_insert(node);
            }
        }
        Ok(Node { line, repeats: None, shape: Shape::Mapping(entries) })
    }
}
