//! A field of some kinds of object, named by a path that passes through lists: `spec/containers/image`.

use std::borrow::Cow;
use std::sync::Arc;

use crate::error::{Context, Result, refuse};
use crate::id::Gvk;
use crate::object::Object;
use crate::settings::Field;
use crate::yaml::{Blank, Node};

#[derive(Clone, Debug)]
pub(crate) struct FieldSpec {
    pub gvk: Gvk,
    pub path: Arc<str>,
    pub create: bool,
}

type Visitor<'a> = dyn FnMut(&mut Node) -> Result<()> + 'a;

impl From<&Field> for FieldSpec {
    fn from(field: &Field) -> Self {
        let gvk = Gvk::new(&field.group, &field.version, &field.kind);
        Self { gvk, path: field.path.as_str().into(), create: field.create }
    }
}

impl FieldSpec {
    /// A field of every kind, made if it is missing.
    pub fn created(path: &str) -> Self {
        Self { gvk: Gvk::default(), path: path.into(), create: true }
    }

    pub fn all(fields: &[Field]) -> Vec<Self> {
        fields.iter().map(Self::from).collect()
    }

    /// Visits the field if the object is of this spec's kind.
    pub fn visit(&self, object: &mut Object, blank: Option<Blank>, visitor: &mut Visitor<'_>) -> Result<()> {
        if self.gvk.selects(&object.id.gvk) { self.visit_node(&mut object.node, blank, visitor) } else { Ok(()) }
    }

    /// Visits each place that the path leads to. A spec that creates its field makes it as `blank`, given one.
    pub fn visit_node(&self, root: &mut Node, blank: Option<Blank>, visitor: &mut Visitor<'_>) -> Result<()> {
        let path = self.path.strip_prefix('/').unwrap_or(&self.path);
        walk(root, Some(path), blank.filter(|_| self.create), visitor).within(|| format!("field {}", self.path))
    }
}

fn walk(node: &mut Node, path: Option<&str>, blank: Option<Blank>, visitor: &mut Visitor<'_>) -> Result<()> {
    let Some(whole) = path else { return visitor(node) };
    match node {
        _ if node.is_null() => return Ok(()),
        Node::Scalar(_) => refuse!("expected a mapping or a list before {whole}, found a single value"),
        Node::List(_) => return node.items_mut()?.iter_mut().try_for_each(|item| walk(item, path, blank, visitor)),
        Node::Map(_) => {}
    }
    let (step, rest) = first_step(whole, b'/');
    // `name[]` is a list. It is never made, but a null there becomes an empty one.
    let (name, is_list) = step.strip_suffix("[]").map_or((&*step, false), |name| (name, true));
    if name.is_empty() {
        refuse!("the path has an empty step");
    }
    let made =
        if is_list { Some(Blank::List) } else { blank.map(|last| if rest.is_none() { last } else { Blank::Map }) };
    let child = match made {
        Some(made) if !is_list => node.map_mut()?.get_or_add(name, || made.into()),
        _ => match node.get_mut(name) {
            Some(child) => child,
            None => return Ok(()),
        },
    };
    if let Some(made) = made.filter(|_| child.is_null()) {
        *child = made.into();
    }
    walk(child, rest, blank, visitor)
}

/// Splits at the first `separator` that no backslash escapes.
fn first_step(path: &str, separator: u8) -> (Cow<'_, str>, Option<&str>) {
    let mut step = Cow::Borrowed("");
    let mut rest = path;
    loop {
        let Some(end) = rest.bytes().position(|byte| byte == separator) else { return (step + rest, None) };
        let (part, after) = (&rest[..end], &rest[end + 1..]);
        let Some(escaped) = part.strip_suffix('\\') else { return (step + part, Some(after)) };
        step = step + escaped + &rest[end..=end];
        rest = after;
    }
}

/// All the steps of a path. One leading separator is ignored.
pub(crate) fn steps(path: &str, separator: u8) -> Vec<String> {
    let mut rest = Some(path.strip_prefix(char::from(separator)).unwrap_or(path));
    let next = || {
        let (step, after) = first_step(rest?, separator);
        rest = after;
        Some(step.into_owned())
    };
    std::iter::from_fn(next).collect()
}
