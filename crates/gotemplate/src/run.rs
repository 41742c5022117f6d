//! The state of one execution: named templates, output, limits, and what was used.

use std::collections::BTreeSet;
use std::mem;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::evaluate::Frame;
use crate::syntax::Body;
use crate::value::{Map, Str, Value};
use crate::walk::{Walk, break_cycles, with_stack};
use crate::{Chance, Functions, Result, Template, fail};

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Templates inside templates, and values inside values.
    pub depth: usize,
    /// Bytes of output, and of any one string or list.
    pub bytes: usize,
    /// Loop rounds and template calls, together.
    pub steps: u64,
    /// Whole floats print in full, where Go prints `1e+06`.
    pub plain_floats: bool,
}

/// What `.key` yields when a map has no such key: Go's `missingkey` option.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MissingKey {
    /// `default` or `invalid`: nothing, and so do its fields.
    #[default]
    Invalid,
    /// Nil, whose fields are errors.
    Zero,
    Error,
}

#[derive(Clone)]
struct Definition {
    file: Arc<str>,
    body: Arc<Body>,
}

/// Executes templates. When it is dropped, any map that a template made to contain itself is emptied.
pub struct Run {
    pub missing_key: MissingKey,
    pub limits: Limits,
    pub chance: Chance,
    /// What functions want the caller to know, such as that one was called.
    pub notes: BTreeSet<String>,
    functions: &'static Functions,
    definitions: FxHashMap<Str, Definition>,
    /// Templates that arrived as text while running, by that text.
    parsed: FxHashMap<Str, Template>,
    /// Maps that were given a list or map, so may now be part of a cycle.
    changed: FxHashMap<*const (), Map>,
    pub(crate) output: Vec<u8>,
    pub(crate) variables: Vec<(u32, Value)>,
    depth: usize,
    steps: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { depth: 1000, bytes: 256 << 20, steps: 100_000_000, plain_floats: false }
    }
}

impl Limits {
    pub fn check_size(&self, bytes: usize) -> Result<()> {
        if bytes > self.bytes {
            fail!("the result is larger than the limit of {} bytes", self.bytes);
        }
        Ok(())
    }
}

impl Run {
    /// `functions` serve the templates that are parsed while running; see [`Self::evaluate`].
    pub fn new(functions: &'static Functions) -> Self {
        Self {
            missing_key: MissingKey::default(),
            limits: Limits::default(),
            chance: Chance::default(),
            notes: BTreeSet::new(),
            functions,
            definitions: FxHashMap::default(),
            parsed: FxHashMap::default(),
            changed: FxHashMap::default(),
            output: Vec::new(),
            variables: Vec::new(),
            depth: 0,
            steps: 0,
        }
    }

    /// Makes `template` callable as `name`, and each template that it defines under its own name. A later definition
    /// replaces an earlier one unless it is blank. Errors will give `file` as the place.
    pub fn add(&mut self, name: &str, file: &str, template: &Template) {
        let file: Arc<str> = file.into();
        self.define(&name.into(), &file, &template.main);
        for (name, body) in template.defined.iter() {
            self.define(name, &file, body);
        }
    }

    /// Returns what was there before.
    fn define(&mut self, name: &Str, file: &Arc<str>, body: &Arc<Body>) -> Option<Definition> {
        match self.definitions.get(name) {
            Some(earlier) if body.is_blank() => Some(earlier.clone()),
            _ => self.definitions.insert(name.clone(), Definition { file: file.clone(), body: body.clone() }),
        }
    }

    /// The output of the template called `name`.
    pub fn include(&mut self, name: &[u8], data: &Value) -> Result<Str> {
        self.capture(|run| run.write_template(name, data), |output| output.into())
    }

    /// The output of `template`. What it defines lasts until it ends.
    pub fn execute(&mut self, file: &str, template: &Template, data: &Value) -> Result<Vec<u8>> {
        let main = Definition { file: file.into(), body: template.main.clone() };
        let replaced: Vec<_> =
            template.defined.iter().map(|(name, body)| (name, self.define(name, &main.file, body))).collect();
        let output = self.capture(|run| run.write(&main, data), <[u8]>::to_vec);
        for (name, earlier) in replaced {
            match earlier {
                Some(earlier) => self.definitions.insert(name.clone(), earlier),
                None => self.definitions.remove(name),
            };
        }
        output
    }

    /// Parses `text`, unless this run has met it before, and executes it.
    pub fn evaluate(&mut self, file: &str, text: &[u8], data: &Value) -> Result<Vec<u8>> {
        if memchr::memmem::find(text, b"{{").is_none() {
            return Ok(text.into());
        }
        let template = match self.parsed.get(text) {
            Some(template) => template.clone(),
            None => {
                let template = Template::parse(file, text, self.functions)?;
                self.parsed.insert(text.into(), template.clone());
                template
            }
        };
        self.execute(file, &template, data)
    }

    /// The limits, for one traversal of a value.
    pub fn walk(&self) -> Walk {
        Walk::new(self.limits)
    }

    fn capture<T>(&mut self, write: impl FnOnce(&mut Self) -> Result<()>, keep: fn(&[u8]) -> T) -> Result<T> {
        let start = self.output.len();
        let kept = write(self).map(|()| keep(&self.output[start..]));
        self.output.truncate(start);
        kept
    }

    pub(crate) fn write_template(&mut self, name: &[u8], data: &Value) -> Result<()> {
        match self.definitions.get(name) {
            Some(definition) => self.write(&definition.clone(), data),
            None => fail!("no template is defined with the name {:?}", String::from_utf8_lossy(name)),
        }
    }

    fn write(&mut self, definition: &Definition, data: &Value) -> Result<()> {
        self.step()?;
        if self.depth >= self.limits.depth {
            fail!("templates are nested past the limit of {} levels", self.limits.depth);
        }
        self.depth += 1;
        let result = with_stack(|| Frame::run(self, &definition.file, &definition.body, data));
        self.depth -= 1;
        result
    }

    pub(crate) fn step(&mut self) -> Result<()> {
        self.steps += 1;
        if self.steps > self.limits.steps {
            fail!("more than the limit of {} loop rounds and template calls", self.limits.steps);
        }
        Ok(())
    }

    /// Sets a key on a template's behalf.
    pub(crate) fn store(&mut self, map: &Map, key: Str, value: Value) {
        if matches!(value, Value::Map(_) | Value::List(_)) {
            // Before growing, let go of the maps that nothing else holds, so that a long loop does not pile them up.
            if self.changed.len() == self.changed.capacity() {
                self.changed.retain(|_, map| map.is_shared());
                self.changed.reserve(self.changed.len());
            }
            self.changed.entry(map.address()).or_insert_with(|| map.clone());
        }
        map.insert(key, value);
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        break_cycles(mem::take(&mut self.changed).into_values().filter(Map::is_shared));
    }
}
