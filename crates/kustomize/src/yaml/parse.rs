//! Text into trees.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::vec::Drain;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rustc_hash::FxHashSet;
use tiphys_yaml::{Builder, Limits, RawScalar};

use super::node::{List, Map, Node};
use super::scalar::{Scalar, Style, Tag};
use crate::error::Result;

pub(crate) fn parse_all(text: &str) -> Result<Vec<Node>> {
    parse(text, ControlFlow::Continue(()))
}

/// The first document, or null.
pub(crate) fn parse_first(text: &str) -> Result<Node> {
    Ok(parse(text, ControlFlow::Break(()))?.pop().unwrap_or_else(Node::null))
}

fn parse(text: &str, after_document: ControlFlow<()>) -> Result<Vec<Node>> {
    let mut documents = Vec::new();
    tiphys_yaml::compose(text, Limits::default(), &mut Nodes, |node, _| {
        documents.push(node);
        after_document
    })?;
    Ok(documents)
}

struct Nodes;

impl Builder for Nodes {
    type Node = Node;

    fn scalar(&mut self, RawScalar { text, style, tag, line }: RawScalar<'_>) -> Result<Node, String> {
        let text = &*text;
        let scalar = match tag {
            None if style == Style::Plain => Scalar::new(text, Tag::of(text)),
            Some("null") => Scalar::new(text, Tag::Null),
            Some("bool") => Scalar::new(text, Tag::Bool),
            Some("int") => Scalar::new(text, Tag::Int),
            Some("float") => Scalar::new(text, Tag::Float),
            Some("timestamp") => Scalar::new(text, Tag::Time),
            Some("binary") => {
                let bytes = BASE64_STANDARD.decode(text.replace(['\n', '\r'], ""));
                Scalar::written(&String::from_utf8_lossy(&bytes.map_err(|_| "this !!binary value is not base64")?))
            }
            Some(_) if style == Style::Plain => Scalar::written(text),
            _ => Scalar { style, ..Scalar::new(text, Tag::Text) },
        };
        Ok(Node::Scalar(Scalar { line: line as u32, ..scalar }))
    }

    fn sequence(&mut self, items: Drain<'_, Node>, flow: bool, _line: usize) -> Result<Node, String> {
        Ok(Node::List(Arc::new(List { items: items.collect(), flow })))
    }

    fn mapping(&mut self, pairs: impl Iterator<Item = (Node, Node)>, flow: bool, _line: usize) -> Result<Node, String> {
        Ok(Node::Map(Arc::new(Map { entries: entries(pairs)?, flow })))
    }
}

/// A mapping's own keys beat those that `<<` brings, and there the first wins.
fn entries(pairs: impl Iterator<Item = (Node, Node)>) -> Result<Vec<(Scalar, Node)>, String> {
    let mut entries = Vec::new();
    let mut merged = None;
    for (key, value) in pairs {
        let Node::Scalar(key) = key else {
            return Err("a key cannot be a mapping or a list; if this is text such as {{ name }}, quote it".into());
        };
        if key.text != "<<" || key.style != Style::Plain {
            entries.push((key, value));
        } else if merged.replace(value).is_some() {
            return Err("a mapping can have only one <<; give it a list".into());
        }
    }
    let Some(merged) = merged else { return Ok(entries) };
    let mut seen: FxHashSet<_> = entries.iter().map(|(key, _)| key.text.clone()).collect();
    for source in if let Node::List(list) = &merged { &list.items[..] } else { std::slice::from_ref(&merged) } {
        let Node::Map(source) = source else { return Err("<< takes a mapping or a list of mappings".into()) };
        entries.extend(source.entries.iter().filter(|(key, _)| seen.insert(key.text.clone())).cloned());
    }
    Ok(entries)
}
