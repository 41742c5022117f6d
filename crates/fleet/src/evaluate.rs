//! Runs a tree of generators. Each one may use the parameters of those before it.

use std::rc::Rc;
use std::time::Duration;

use rustc_hash::{FxHashMap, FxHashSet};
use tiphys_gotemplate::{Map, MapType, Str, Value};
use tiphys_model::LabelSelector;

use crate::generator::{Generator, Kind, read, read_leaf};
use crate::params::{Element, find, flatten, overlay, text_of};
use crate::spec::Leaf;
use crate::text::{Filler, Form, Text, Tree};
use crate::{Answer, Gap, GapKind, Inputs, Limits, Need};

/// Why a generator has no elements to show.
pub(crate) enum Halt {
    /// An input has yet to be fetched.
    Waiting,
    Gap(Gap),
}

impl From<String> for Halt {
    fn from(message: String) -> Self {
        Self::Gap(Gap { kind: GapKind::Generator, message })
    }
}

impl Halt {
    fn with(self, element: &Element) -> Self {
        match self {
            Self::Gap(gap) => Self::Gap(Gap { message: format!("{} (for {})", gap.message, element.origin), ..gap }),
            waiting => waiting,
        }
    }
}

/// What the generators before this one have produced.
#[derive(Clone, Default)]
struct Scope {
    /// From the matrices around it.
    params: Map,
    /// From the merges around it: used only for names that nothing else has.
    fallback: Map,
    /// How many times Argo CD would fill in its fields, and its `values` before their own turn. With none, its strings
    /// are data, unless they name what `fallback` has.
    passes: usize,
    value_passes: usize,
}

pub(crate) struct Evaluation<'a> {
    form: Form,
    inputs: &'a Inputs,
    limits: &'a Limits<'a>,
    pub asked: Vec<(Need, Option<Duration>)>,
    /// What a generator with these fields has yielded, before `values`.
    known: FxHashMap<String, Rc<[Element]>>,
    /// While a merge finds out whether a generator stands alone: the strings that wanted more than they were given.
    unmet: Option<Vec<Box<str>>>,
}

impl<'a> Evaluation<'a> {
    pub fn new(form: Form, inputs: &'a Inputs, limits: &'a Limits<'a>) -> Self {
        Self { form, inputs, limits, asked: Vec::new(), known: FxHashMap::default(), unmet: None }
    }

    pub fn elements(&mut self, generator: &Generator) -> Result<Vec<Element>, Halt> {
        self.generate(generator, &Scope::default())
    }

    fn generate(&mut self, generator: &Generator, scope: &Scope) -> Result<Vec<Element>, Halt> {
        let path = &generator.path;
        self.limits.check_time(path)?;
        let mut elements = match &generator.kind {
            Kind::Leaf { name, fields, values } => self.leaf(path, name, fields, values, scope)?,
            Kind::Matrix(generators) => self.matrix(path, generators, scope)?,
            Kind::Merge { keys, generators } => self.merge(keys, generators, scope)?,
        };
        if let Some(selector) = &generator.selector {
            let selector: LabelSelector = read(path, &self.fill_tree(selector, scope)?)?;
            elements.retain(|element| {
                selector.matches_by(|key| find(&element.params.clone().into(), key).map(|value| text_of(&value)))
            });
        }
        self.limits.check_count(path, elements.len())?;
        Ok(elements)
    }

    fn leaf(
        &mut self,
        path: &str,
        name: &str,
        fields: &Tree,
        values: &[(String, Text)],
        scope: &Scope,
    ) -> Result<Vec<Element>, Halt> {
        let fields = self.fill_tree(fields, scope)?;
        let key = (name != "list").then(|| format!("{name}{fields}"));
        let leaf = read_leaf(path, name, fields)?;
        let own = self.own_elements(path, &leaf, key)?;
        let context = overlay(&scope.fallback, &scope.params);
        let with_values = |element: &Element| {
            self.add_values(element, values, &context, scope).map_err(|fault| Halt::from(fault).with(element))
        };
        let elements: Vec<Element> = own.iter().map(with_values).collect::<Result<_, _>>()?;
        if !matches!(leaf, Leaf::Clusters(clusters) if clusters.flat_list) {
            return Ok(elements);
        }
        let params = Map::new(
            MapType::ANY,
            [("clusters", Value::list(elements.into_iter().map(|element| element.params.into())))],
        );
        Ok(vec![Element {
            params: if self.form == Form::Tags { flatten(&params) } else { params },
            origin: "all clusters".into(),
        }])
    }

    fn own_elements(&mut self, path: &str, leaf: &Leaf, key: Option<String>) -> Result<Rc<[Element]>, Halt> {
        let needs = leaf.needs().map_err(|fault| format!("{path}: {fault}"))?;
        self.asked.extend(needs.iter().cloned());
        if let Some(known) = key.as_ref().and_then(|key| self.known.get(key)) {
            return Ok(known.clone());
        }
        let input = |(need, _): &(Need, _)| match self.inputs.get(need) {
            None => Err(Halt::Waiting),
            Some(Answer::Known(input)) => Ok(input),
            Some(Answer::Failed(cause)) => Err(format!("{path}: {cause}").into()),
            Some(Answer::Unknown(why)) => {
                Err(Halt::Gap(Gap { kind: GapKind::Unknown, message: format!("{path}: {need} are not known: {why}") }))
            }
        };
        let inputs: Vec<_> = needs.iter().map(input).collect::<Result<_, _>>()?;
        let elements: Rc<[Element]> =
            leaf.elements(self.form, &inputs).map_err(|fault| format!("{path}: {fault}"))?.into();
        self.known.extend(key.map(|key| (key, elements.clone())));
        Ok(elements)
    }

    fn add_values(
        &mut self,
        element: &Element,
        values: &[(String, Text)],
        context: &Map,
        scope: &Scope,
    ) -> Result<Element, String> {
        if values.is_empty() {
            return Ok(element.clone());
        }
        let changes = values.iter().any(|(_, text)| text.may_change_params());
        let mut filler = Filler::new(self.form, &overlay(context, &element.params), changes)?;
        let (params, nested) = (element.params.shallow_copy(), Map::empty(MapType::STRINGS));
        for (key, text) in values {
            let value = self.fill(&mut filler, text, scope.value_passes + 1, scope)?;
            if self.form == Form::Tags {
                params.insert(format!("values.{key}"), value)
            } else {
                nested.insert(key, value)
            }
        }
        if !nested.is_empty() {
            params.insert("values", nested);
        }
        Ok(Element { params, origin: element.origin.clone() })
    }

    fn fill_tree(&mut self, tree: &Tree, scope: &Scope) -> Result<serde_json::Value, String> {
        if let Tree::Fixed(json) = tree {
            return Ok(json.clone());
        }
        let mut filler =
            Filler::new(self.form, &overlay(&scope.fallback, &scope.params), tree.any(&Text::may_change_params))?;
        tree.fill(&mut |text| self.fill(&mut filler, text, scope.passes, scope))
    }

    fn fill(&mut self, filler: &mut Filler, text: &Text, passes: usize, scope: &Scope) -> Result<String, String> {
        if let Some(unmet) = self.unmet.as_mut().filter(|_| !text.is_plain())
            && (passes == 0 || filler.fill_if_known(text).is_none_or(|filled| filled.contains("{{")))
        {
            unmet.push(text.source.clone());
        }
        if passes == 0 {
            let is_meant =
                !text.is_plain() && scope.fallback.entries().keys().any(|key| text.source.contains(&*key.text()));
            return Ok(is_meant
                .then(|| filler.fill_if_known(text))
                .flatten()
                .unwrap_or_else(|| text.source.to_string()));
        }
        // A parameter's own text is never run as a template, unless the author has asked for another pass.
        let (filled, more) = (filler.fill(text)?, passes > 1 && text.defers());
        if more {
            self.fill(filler, &Text::new(self.form, &text.field, &filled), passes - 1, scope)
        } else {
            Ok(filled)
        }
    }

    fn matrix(&mut self, path: &str, generators: &[Generator], outer: &Scope) -> Result<Vec<Element>, Halt> {
        let Some((first, later)) = generators.split_first() else { return Ok(Vec::new()) };
        let inner = Scope { value_passes: outer.passes, ..outer.clone() };
        let mut product = self.generate(first, &inner)?;
        for generator in later {
            let varies = generator.any(&|text| !text.is_plain());
            let fixed = if varies || product.is_empty() { Vec::new() } else { self.generate(generator, &inner)? };
            self.limits.check_count(path, product.len().saturating_mul(fixed.len()))?;
            let (mut next, form) = (Vec::new(), self.form);
            self.for_each(&product, |this, earlier| {
                let scope = || Scope {
                    params: overlay(&earlier.params, &outer.params),
                    passes: outer.passes + 1,
                    ..inner.clone()
                };
                let own = if varies { this.generate(generator, &scope())? } else { Vec::new() };
                this.limits.check_count(path, next.len() + own.len())?;
                for element in own.iter().chain(&fixed) {
                    next.push(combine(form, &generator.path, earlier, element)?);
                }
                Ok(())
            })?;
            product = next;
        }
        Ok(product)
    }

    /// Goes on past the elements that wait for an input, so that one round finds all that they need.
    fn for_each(
        &mut self,
        elements: &[Element],
        mut step: impl FnMut(&mut Self, &Element) -> Result<(), Halt>,
    ) -> Result<(), Halt> {
        let mut outcome = Ok(());
        for element in elements {
            match step(self, element) {
                Err(Halt::Waiting) => outcome = Err(Halt::Waiting),
                other => other.map_err(|halt| halt.with(element))?,
            }
        }
        outcome
    }

    fn merge(&mut self, keys: &[String], generators: &[Generator], outer: &Scope) -> Result<Vec<Element>, Halt> {
        let Some((first, later)) = generators.split_first() else { return Ok(Vec::new()) };
        let inner = Scope { value_passes: outer.passes, ..outer.clone() };
        let mut merged = self.generate(first, &inner)?;
        by_key(&first.path, keys, merged.clone())?;
        for generator in later {
            let fixed = self
                .if_independent(generator, &inner, &merged)?
                .map(|all| by_key(&generator.path, keys, all))
                .transpose()?;
            let mut next = Vec::with_capacity(merged.len());
            self.for_each(&merged, |this, base| {
                let key = key_of(keys, base);
                let scope = || Scope { fallback: overlay(&outer.fallback, &base.params), ..inner.clone() };
                let winner = match &fixed {
                    Some(fixed) => fixed.get(&key).cloned(),
                    None => by_key(&generator.path, keys, this.generate(generator, &scope())?)?.remove(&key),
                };
                let params = winner.map_or_else(|| base.params.clone(), |winner| overlay(&base.params, &winner.params));
                next.push(Element { params, origin: base.origin.clone() });
                Ok(())
            })?;
            merged = next;
        }
        Ok(merged)
    }

    /// The generator's elements, unless it reads parameters that only `bases` have.
    fn if_independent(
        &mut self,
        generator: &Generator,
        scope: &Scope,
        bases: &[Element],
    ) -> Result<Option<Vec<Element>>, Halt> {
        let (asked, outer) = (self.asked.len(), self.unmet.replace(Vec::new()));
        let alone = self.generate(generator, scope);
        let unmet: FxHashSet<_> = std::mem::replace(&mut self.unmet, outer).into_iter().flatten().collect();
        let names: FxHashSet<Str> = bases.iter().flat_map(|base| base.params.pairs()).map(|(name, _)| name).collect();
        if unmet.iter().any(|source| names.iter().any(|name| source.contains(&*name.text()))) {
            self.asked.truncate(asked);
            return Ok(None);
        }
        self.unmet.iter_mut().for_each(|outer| outer.extend(unmet.iter().cloned()));
        alone.map(Some)
    }
}

/// Under Go templates the earlier generator wins a clash. In the older form a clash is a mistake.
fn combine(form: Form, path: &str, earlier: &Element, later: &Element) -> Result<Element, String> {
    if form == Form::Tags {
        let clashes =
            |(key, value): &(&Str, &Value)| earlier.params.get(key).is_some_and(|other| other.bytes() != value.bytes());
        if let Some((key, _)) = later.params.entries().iter().find(clashes) {
            return Err(format!(
                "{path}: {} gives the parameter {key} another value than an earlier generator does",
                later.origin
            ));
        }
    }
    Ok(Element {
        params: overlay(&later.params, &earlier.params),
        origin: [&earlier.origin, " × ", &later.origin].concat().into(),
    })
}

/// Each merge key's value as text, if the element has it.
type Key = Vec<Option<Str>>;

fn key_of(keys: &[String], element: &Element) -> Key {
    let params = element.params.clone().into();
    keys.iter().map(|key| find(&params, key).map(|value| text_of(&value))).collect()
}

fn by_key(path: &str, keys: &[String], elements: Vec<Element>) -> Result<FxHashMap<Key, Element>, String> {
    let mut all = FxHashMap::default();
    for element in elements {
        if let Some(twin) = all.insert(key_of(keys, &element), element.clone()) {
            let show = |(key, value): (&String, Option<Str>)| {
                value.map_or_else(|| format!("no {key}"), |value| format!("{key}={value}"))
            };
            let shared: Vec<String> = keys.iter().zip(key_of(keys, &element)).map(show).collect();
            return Err(format!(
                "{path}: {} and {} have the same merge keys: {}",
                twin.origin,
                element.origin,
                shared.join(", ")
            ));
        }
    }
    Ok(all)
}
