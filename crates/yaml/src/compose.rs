//! Text into trees of any node type: syntax, aliases and limits.

use std::borrow::Cow;
use std::ops::ControlFlow;
use std::vec::Drain;

use granit_parser::{Event, ScalarStyle, StructureStyle};
use rustc_hash::FxHashMap;

use crate::syntax::{Error, Limits, read_events};

/// How a scalar was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Plain,
    Single,
    Double,
    Literal,
    Folded,
}

/// A scalar before it is given a meaning.
pub struct RawScalar<'a> {
    /// Empty and plain where a value was left out.
    pub text: Cow<'a, str>,
    pub style: Style,
    /// `int` for `!!int`; empty for a tag of someone's own.
    pub tag: Option<&'a str>,
    pub line: usize,
}

/// Makes nodes from the leaves up. An error is a cause, to which the position is added.
pub trait Builder {
    /// An alias is a clone of its anchor's node.
    type Node: Clone;

    fn scalar(&mut self, scalar: RawScalar<'_>) -> Result<Self::Node, String>;

    fn sequence(&mut self, items: Drain<'_, Self::Node>, flow: bool, line: usize) -> Result<Self::Node, String>;

    /// Pairs come as written, duplicates and `<<` included.
    fn mapping(
        &mut self,
        pairs: impl Iterator<Item = (Self::Node, Self::Node)>,
        flow: bool,
        line: usize,
    ) -> Result<Self::Node, String>;

    /// Refuses a key while the reader is still at it.
    fn check_key(&mut self, _key: &Self::Node) -> Result<(), String> {
        Ok(())
    }
}

/// Hands over each document's root and first line as the document ends, so a long stream is never in memory at once.
pub fn compose<B: Builder>(
    text: &str,
    limits: Limits,
    builder: &mut B,
    mut receive: impl FnMut(B::Node, usize) -> ControlFlow<()>,
) -> Result<(), Error> {
    let anchors = FxHashMap::default();
    let mut composer = Composer { builder, limits, open: vec![], children: vec![], anchors, written: 0, copied: 0 };
    read_events(text, limits, |event, line| {
        Ok(composer.take(event, line)?.map_or(ControlFlow::Continue(()), |(root, line)| receive(root, line)))
    })
}

// Roughly the bytes that a node, and a mapping's first block of entries, take in memory.
const NODE_WEIGHT: usize = 32;
const MAPPING_WEIGHT: usize = 640;

struct Composer<'b, B: Builder> {
    builder: &'b mut B,
    limits: Limits,
    open: Vec<Open>,
    /// The finished children of every open collection.
    children: Vec<B::Node>,
    anchors: FxHashMap<usize, (B::Node, Size)>,
    /// The weight that the text spelled out, and the weight that anchors and aliases added.
    written: usize,
    copied: usize,
}

#[derive(Clone, Copy)]
struct Size {
    weight: usize,
    levels: usize,
}

struct Open {
    is_mapping: bool,
    flow: bool,
    first_child: usize,
    anchor: usize,
    line: usize,
    size: Size,
}

/// A document's root and first line, once it is complete.
type Step<Node> = Result<Option<(Node, usize)>, String>;

impl<B: Builder> Composer<'_, B> {
    fn take(&mut self, event: Event<'_>, line: usize) -> Step<B::Node> {
        match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let size = Size { weight: NODE_WEIGHT + value.len(), levels: 0 };
                self.written += size.weight;
                let tag = tag.as_ref().map(|tag| tag.suffix_in_namespace("tag:yaml.org,2002:").unwrap_or_default());
                let text = if style.is_omitted() { Cow::default() } else { value };
                let node =
                    self.builder.scalar(RawScalar { text, style: style_of(style), tag: tag.as_deref(), line })?;
                self.place(node, anchor_id, size, line)
            }
            Event::SequenceStart { style, anchor_id, .. } => self.begin(false, style, anchor_id, line),
            Event::MappingStart { style, anchor_id, .. } => self.begin(true, style, anchor_id, line),
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => self.end(),
            Event::Alias { anchor_id, .. } => {
                let anchored = self.anchors.get(&anchor_id).ok_or("this alias is inside the value that it names")?;
                let (node, size) = anchored.clone();
                self.charge(size)?;
                self.check_nesting(size.levels)?;
                self.place(node, 0, size, line)
            }
            _ => Ok(None),
        }
    }

    fn begin(&mut self, is_mapping: bool, style: StructureStyle, anchor: usize, line: usize) -> Step<B::Node> {
        self.check_nesting(1)?;
        let size = Size { weight: if is_mapping { MAPPING_WEIGHT } else { NODE_WEIGHT }, levels: 1 };
        self.written += size.weight;
        let flow = style == StructureStyle::Flow;
        self.open.push(Open { is_mapping, flow, first_child: self.children.len(), anchor, line, size });
        Ok(None)
    }

    fn end(&mut self) -> Step<B::Node> {
        let Some(Open { is_mapping, flow, first_child, anchor, line, size }) = self.open.pop() else { return Ok(None) };
        let mut children = self.children.drain(first_child..);
        let node = if is_mapping {
            self.builder.mapping(std::iter::from_fn(move || children.next().zip(children.next())), flow, line)?
        } else {
            self.builder.sequence(children, flow, line)?
        };
        self.place(node, anchor, size, line)
    }

    fn place(&mut self, node: B::Node, anchor: usize, size: Size, line: usize) -> Step<B::Node> {
        if anchor != 0 {
            self.charge(size)?;
            self.anchors.insert(anchor, (node.clone(), size));
        }
        let Some(parent) = self.open.last_mut() else {
            self.anchors.clear();
            return Ok(Some((node, line)));
        };
        parent.size.weight += size.weight;
        parent.size.levels = parent.size.levels.max(size.levels + 1);
        if parent.is_mapping && (self.children.len() - parent.first_child).is_multiple_of(2) {
            self.builder.check_key(&node)?;
        }
        self.children.push(node);
        Ok(None)
    }

    fn charge(&mut self, size: Size) -> Result<(), String> {
        self.copied += size.weight;
        if self.copied > self.limits.alias_bytes.saturating_add(4 * self.written) {
            return Err(format!("aliases expand past the alias budget of {} MiB", self.limits.alias_bytes >> 20));
        }
        Ok(())
    }

    fn check_nesting(&self, more: usize) -> Result<(), String> {
        if self.open.len() + more > self.limits.nesting { Err(self.limits.too_deep()) } else { Ok(()) }
    }
}

fn style_of(style: ScalarStyle) -> Style {
    match style {
        _ if style.is_single_quoted() => Style::Single,
        _ if style.is_double_quoted() => Style::Double,
        _ if style.is_literal() => Style::Literal,
        _ if style.is_folded() => Style::Folded,
        _ => Style::Plain,
    }
}
