//! The paths of replacements and vars: `spec.containers.[name=web].ports.0`, `metadata.labels.[a.b/c]`, `items.*.x`.

use std::ops::ControlFlow;

use regex::Regex;

use crate::error::{Error, Result, refuse};
use crate::field_spec::steps;
use crate::select::go_regex;
use crate::yaml::{Blank, Node, Tag, edit_embedded, inline};

pub(crate) struct FieldPath(Vec<Step>);

enum Step {
    Key(String),
    Index(usize),
    Every,
    /// The items whose `key` has a value; or, with no key, the items that are that value.
    Where {
        key: String,
        value: String,
        regex: Option<Regex>,
    },
}

/// How a field that is about to be written was reached.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Route {
    /// By steps that each name one thing.
    Direct,
    /// By a wildcard or a pattern.
    Searched,
    /// Through JSON or YAML in a string.
    Embedded,
}

type Writer<'a> = dyn FnMut(&mut Node, Route) -> Result<()> + 'a;

impl FieldPath {
    pub fn parse(path: &str) -> Result<Self> {
        Self::of(joined_brackets(steps(path, b'.')))
    }

    /// Also takes `ports[0]`, as `vars` do.
    pub fn parse_with_subscripts(path: &str) -> Result<Self> {
        let split = |step: String| match step.strip_suffix(']').and_then(|rest| rest.rsplit_once('[')) {
            Some((name, index)) if index.parse::<usize>().is_ok() => vec![name.into(), index.into()],
            _ => vec![step],
        };
        Self::of(joined_brackets(steps(path, b'.')).into_iter().flat_map(split).collect())
    }

    pub fn of(parts: Vec<String>) -> Result<Self> {
        if parts.len() > tiphys_yaml::Limits::default().nesting {
            refuse!("this path has more steps than an object may have levels");
        }
        parts
            .iter()
            .map(|part| part.trim())
            .filter(|part| !part.is_empty())
            .map(Step::parse)
            .collect::<Result<_>>()
            .map(Self)
    }

    /// The one field that the path names. Values in brackets are compared whole, and `-` is a list's last item.
    pub fn read<'a>(&self, root: &'a Node) -> Result<Option<&'a Node>> {
        let mut node = root;
        for step in &self.0 {
            let next = match (step, node) {
                _ if node.is_null() => None,
                (Step::Key(key), Node::Map(map)) => map.get(key),
                (Step::Key(key), Node::List(list)) if key == "-" => list.items.last(),
                (Step::Index(at), Node::List(list)) => list.items.get(*at),
                (Step::Where { key, value, .. }, Node::List(list)) => {
                    list.items.iter().find(|item| compared(item, key).is_some_and(|field| field.spelling() == value))
                }
                (Step::Every, _) => refuse!("a source cannot have *"),
                _ => return Err(step.misfit(node)),
            };
            let Some(next) = next else { return Ok(None) };
            node = next;
        }
        Ok(Some(node))
    }

    /// Calls `write` on each field that the path matches, making what is missing if told how. Returns their number.
    pub fn write(&self, root: &mut Node, create: Option<Blank>, write: &mut Writer<'_>) -> Result<usize> {
        Walk { create, write }.enter(root, &self.0, Route::Direct)
    }
}

/// Puts back together what was split inside brackets. Without `=`, brackets only protect a key's dots.
fn joined_brackets(parts: Vec<String>) -> Vec<String> {
    let mut parts = parts.into_iter();
    let next = || {
        let mut part = parts.next()?;
        if !part.starts_with('[') || part.ends_with(']') {
            return Some(part);
        }
        while let Some(more) = (!part.ends_with(']')).then(|| parts.next()).flatten() {
            part = format!("{part}.{more}");
        }
        Some(if part.contains('=') { part } else { part.trim_matches(['[', ']']).into() })
    };
    std::iter::from_fn(next).collect()
}

fn compared<'a>(item: &'a Node, key: &str) -> Option<&'a Node> {
    if key.is_empty() { Some(item) } else { item.get(key) }
}

impl Step {
    fn parse(part: &str) -> Result<Self> {
        let Some(condition) = part.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) else {
            return Ok(if part == "*" {
                Self::Every
            } else {
                part.parse().map_or_else(|_| Self::Key(part.into()), Self::Index)
            });
        };
        let Some((key, value)) = condition.split_once('=') else { refuse!("{part} must have the form [field=value]") };
        let is_plain = value.chars().all(|c| c.is_alphanumeric() || "-_/:= ".contains(c));
        // A source is compared whole, so its value need not be a valid pattern.
        let regex = if is_plain { None } else { go_regex(value, value).ok() };
        Ok(Self::Where { key: key.into(), value: value.into(), regex })
    }

    fn misfit(&self, node: &Node) -> Error {
        match self {
            Self::Key(key) => format!("expected a mapping before {key}, found {}", node.noun()).into(),
            _ => format!("expected a list, found {}", node.noun()).into(),
        }
    }
}

struct Walk<'a, 'b> {
    create: Option<Blank>,
    write: &'a mut Writer<'b>,
}

impl Walk<'_, '_> {
    fn enter(&mut self, node: &mut Node, path: &[Step], route: Route) -> Result<usize> {
        let Some((step, rest)) = path.split_first() else { return (self.write)(node, route).map(|()| 1) };
        let searched = if route == Route::Direct { Route::Searched } else { route };
        let made = self.create.map(|last| match rest.first() {
            None => last,
            Some(Step::Index(_) | Step::Where { .. }) => Blank::List,
            Some(_) => Blank::Map,
        });
        match (step, &*node) {
            _ if node.is_null() => Ok(0),
            (Step::Key(key), Node::Map(_)) => match made {
                Some(made) => self.enter_field(node.map_mut()?.get_or_add(key, || made.into()), rest, route),
                None => node.get_mut(key).map_or(Ok(0), |field| self.enter_field(field, rest, route)),
            },
            (Step::Index(at), Node::List(_)) => {
                let items = node.items_mut()?;
                items.extend(made.filter(|_| *at == items.len()).map(Node::from));
                let length = items.len();
                let item = items.get_mut(*at).ok_or_else(|| format!("index {at} is outside a list of {length}"))?;
                self.enter_field(item, rest, route)
            }
            (Step::Every, Node::List(_)) => {
                node.items_mut()?.iter_mut().map(|item| self.enter(item, rest, searched)).sum()
            }
            (Step::Where { key, value, regex }, Node::List(_)) => {
                // The value is a pattern, looked for anywhere in the field as YAML prints it.
                let matches = |item: &Node| {
                    let printed = compared(item, key).map(|field| inline(field, false));
                    printed.is_some_and(|text| {
                        regex.as_ref().map_or_else(|| text.contains(value), |regex| regex.is_match(&text))
                    })
                };
                let items = node.items_mut()?;
                if made.is_some() && !items.iter().any(matches) {
                    items.push(if key.is_empty() {
                        Node::open(value)
                    } else {
                        [(key, Node::open(value))].into_iter().collect()
                    });
                }
                let mut count = 0;
                for item in items.iter_mut().filter(|item| matches(item)) {
                    let is_exact = compared(item, key).is_some_and(|field| field.spelling() == value);
                    count += self.enter(
                        item,
                        if key.is_empty() { &[] } else { rest },
                        if is_exact { route } else { searched },
                    )?;
                }
                Ok(count)
            }
            _ => Err(step.misfit(node)),
        }
    }

    /// Goes on inside a string if the path does. Kustomize keeps such a change only at the end of a direct route.
    fn enter_field(&mut self, field: &mut Node, rest: &[Step], route: Route) -> Result<usize> {
        if rest.is_empty() || field.is_null() || !matches!(field, Node::Scalar(_)) {
            return self.enter(field, rest, route);
        }
        let mut count = 0;
        let edited = edit_embedded(field.spelling(), |document| {
            count = self.enter(document, rest, Route::Embedded)?;
            Ok(if count > 0 && route == Route::Direct { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
        })?;
        edited.map_or(Ok(()), |text| field.assign(text, Tag::Text))?;
        Ok(count)
    }
}
