//! When Kustomize adds a label or annotation to several places of an object, they all share one value: whatever
//! later writes to one of them changes the others. Selectors cannot be changed in a cluster, so we must agree.

use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::node::Node;
use super::scalar::Scalar;

/// Scalars of one object that have the same key and the same nonzero `set` are one value.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Twin {
    pub set: u8,
    /// Since the last [`Node::spread_to_twins`].
    pub is_written: bool,
}

impl Twin {
    pub fn written(self) -> Self {
        Self { is_written: true, ..self }
    }
}

impl Node {
    /// Of several twins that were written, the last in the order of keys wins.
    pub fn spread_to_twins(&mut self) {
        let mut written = FxHashMap::default();
        self.find_written(&mut Vec::new(), &mut written);
        if written.is_empty() {
            return;
        }
        let written: FxHashMap<_, _> =
            written.into_iter().map(|(twins, (_, scalar))| (twins, scalar.clone())).collect();
        self.each_value(&mut |key, scalar| {
            if let Some(new) = written.get(&(key.clone(), scalar.twin.set)) {
                *scalar = Scalar { twin: Twin { is_written: false, ..new.twin }, ..new.clone() };
            }
        });
    }

    /// A copy shares nothing.
    pub fn without_twins(&self) -> Self {
        let mut copy = self.clone();
        copy.each_value(&mut |_, scalar| scalar.twin = Twin::default());
        copy
    }

    fn find_written<'a>(
        &'a self,
        path: &mut Vec<&'a str>,
        found: &mut FxHashMap<(SmolStr, u8), (Vec<&'a str>, &'a Scalar)>,
    ) {
        self.items().iter().for_each(|item| item.find_written(path, found));
        for (key, value) in self.entries() {
            path.push(&key.text);
            match value {
                Self::Scalar(scalar @ Scalar { twin: Twin { set: set @ 1.., is_written: true }, .. }) => {
                    let last = found.entry((key.text.clone(), *set)).or_insert((Vec::new(), scalar));
                    if last.0 <= *path {
                        *last = (path.clone(), scalar);
                    }
                }
                _ => value.find_written(path, found),
            }
            path.pop();
        }
    }

    /// Each scalar that is the value of a key.
    fn each_value(&mut self, visit: &mut impl FnMut(&SmolStr, &mut Scalar)) {
        match self {
            Self::Scalar(_) => {}
            Self::List(_) => self.items_mut().into_iter().flatten().for_each(|item| item.each_value(visit)),
            Self::Map(_) => {
                for (key, value) in self.map_mut().into_iter().flat_map(|map| &mut map.entries) {
                    match value {
                        Self::Scalar(scalar) => visit(&key.text, scalar),
                        _ => value.each_value(visit),
                    }
                }
            }
        }
    }
}
