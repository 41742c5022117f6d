//! JSON patches, as lenient as Kustomize's: `replace` also adds a key, and an index may count from the end.

use serde_json::Value;

use crate::error::{Context, Error, Result, refuse};
use crate::settings::settings;
use crate::yaml::{Dialect, Located, Node, Scalar, Tag, decode, parse_first};

settings! {
    struct Operation {
        op: String,
        path: Option<String>,
        from: Option<String>,
        value: Value,
    }
}

pub(crate) struct JsonPatch(Vec<Located<Operation>>);

impl JsonPatch {
    pub fn parse(text: &str) -> Result<Self> {
        if text.starts_with('[')
            && let Err(error) = serde_json::from_str::<serde::de::IgnoredAny>(text)
        {
            return Err(Error::on_line(
                error.line() as u32,
                format!("a patch that starts with [ must be JSON: {error}"),
            ));
        }
        decode(&parse_first(text)?, Dialect::Loose).map(Self)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn apply(&self, object: &mut Node) -> Result<()> {
        let mut document = object.through_json()?;
        for (number, Located { value: operation, .. }) in self.0.iter().enumerate() {
            let Operation { op, path, .. } = operation;
            let name = || format!("operation {} ({op} {})", number + 1, path.as_deref().unwrap_or_default());
            operation.apply(&mut document).within(name)?;
        }
        document.map_mut()?;
        as_floats(&mut document);
        *object = document;
        Ok(())
    }
}

/// Every number passes through a 64-bit float, which respells those from a million up and rounds those past 2^53.
fn as_floats(node: &mut Node) {
    match node {
        Node::Scalar(scalar @ Scalar { tag: Tag::Int, .. }) => {
            if let Some(float) = scalar.text.parse::<f64>().ok().filter(|float| float.abs() >= 1e6) {
                *scalar = Scalar::new(tiphys_yaml::float_text(float), Tag::Float);
            }
        }
        Node::Scalar(_) => {}
        Node::List(_) => node.items_mut().into_iter().flatten().for_each(as_floats),
        Node::Map(_) => {
            node.map_mut().into_iter().flat_map(|map| &mut map.entries).for_each(|(_, value)| as_floats(value))
        }
    }
}

impl Operation {
    fn apply(&self, document: &mut Node) -> Result<()> {
        let path = self.path.as_deref().ok_or("it has no path")?;
        let from = || self.from.as_deref().ok_or("it has no from");
        match self.op.as_str() {
            "add" => Spot::find(document, path)?.add(Node::from(&self.value)),
            "remove" => Spot::find(document, path)?.remove().map(drop),
            "replace" if path.is_empty() => {
                *document = Node::from(&self.value);
                Ok(())
            }
            "replace" => Spot::find(document, path)?.replace(Node::from(&self.value)),
            "move" => {
                let value = Spot::find(document, from()?)?.remove()?;
                Spot::find(document, path)?.add(value)?;
                document.check_growth()
            }
            "copy" => {
                let value = Spot::find(document, from()?)?.get()?;
                Spot::find(document, path)?.add(value)?;
                document.check_growth()
            }
            "test" => {
                let found = if path.is_empty() { document.clone() } else { Spot::find(document, path)?.get()? };
                if found.to_value()? == self.value { Ok(()) } else { refuse!("the test failed") }
            }
            _ => refuse!("op must be add, remove, replace, move, copy or test"),
        }
    }
}

/// The last step of a pointer, and the collection that it is taken in.
struct Spot<'a> {
    parent: &'a mut Node,
    key: String,
}

impl<'a> Spot<'a> {
    fn find(document: &'a mut Node, pointer: &str) -> Result<Self> {
        let mut keys = pointer.split('/').skip(1).map(|key| key.replace("~1", "/").replace("~0", "~"));
        let mut spot = Self { parent: document, key: keys.next().ok_or("a path must start with /")? };
        for next in keys {
            let child = match spot.parent {
                Node::List(_) => spot.index(0).ok().and_then(|at| spot.parent.items_mut().ok()?.get_mut(at)),
                _ => spot.parent.get_mut(&spot.key),
            };
            match child {
                Some(parent @ (Node::Map(_) | Node::List(_))) => spot = Self { parent, key: next },
                _ => refuse!("there is no mapping or list at {}", spot.key),
            }
        }
        Ok(spot)
    }

    /// `room` is 1 where the place after the last item counts.
    fn index(&self, room: usize) -> Result<usize> {
        let length = self.parent.items().len();
        let Ok(index) = self.key.parse::<isize>() else { refuse!("{} is not an index, and this is a list", self.key) };
        let at = if index < 0 { (length + room).checked_add_signed(index) } else { Some(index.unsigned_abs()) };
        at.filter(|at| *at < length + room).ok_or_else(|| format!("index {index} is outside a list of {length}").into())
    }

    fn get(self) -> Result<Node> {
        match self.parent {
            Node::List(_) => Ok(self.parent.items()[self.index(0)?].clone()),
            _ => Ok(self.parent.get(&self.key).cloned().unwrap_or_else(Node::null)),
        }
    }

    fn add(self, value: Node) -> Result<()> {
        if !matches!(self.parent, Node::List(_)) {
            return self.replace(value);
        }
        let at = if self.key == "-" { self.parent.items().len() } else { self.index(1)? };
        self.parent.items_mut()?.insert(at, value);
        Ok(())
    }

    fn replace(self, value: Node) -> Result<()> {
        if let Node::List(_) = self.parent {
            let at = self.index(0)?;
            self.parent.items_mut()?[at] = value;
            return Ok(());
        }
        let map = self.parent.map_mut()?;
        match map.position(&self.key) {
            Some(at) => map.entries[at].1 = value,
            None => map.entries.push((Scalar::written(&self.key), value)),
        }
        Ok(())
    }

    fn remove(self) -> Result<Node> {
        if let Node::List(_) = self.parent {
            let at = self.index(0)?;
            return Ok(self.parent.items_mut()?.remove(at));
        }
        self.parent.map_mut()?.remove(&self.key).ok_or_else(|| format!("there is no key {}", self.key).into())
    }
}
