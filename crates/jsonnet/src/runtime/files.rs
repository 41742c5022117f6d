//! Imports, and what each file has of its own: a name, a value and a `std`.

use std::cell::Cell;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::thunk::Env;
use super::{Fault, Outcome, Site, State, Thunk, Value, Vm, fail};
use crate::syntax::Parsed;
use crate::syntax::ast::ImportKind;
use crate::syntax::shape::Visibility;
use crate::{Found, Importer, Location};

#[derive(Default)]
pub(super) struct Files<'a> {
    /// Parsed code, by the number that frames carry.
    sources: Vec<&'a Source<'a>>,
    /// By the importing file's number and the path as written.
    requests: FxHashMap<(u32, &'a str), &'a Imported<'a>>,
    /// By the path at which the file was found.
    found: FxHashMap<&'a str, &'a Imported<'a>>,
}

struct Source<'a> {
    /// For errors.
    name: &'a str,
    /// For imports: empty for code that is in no file.
    path: &'a str,
    text: &'a str,
    std: Cell<Option<Value<'a>>>,
}

struct Imported<'a> {
    path: &'a str,
    id: tiphys_snapshot::ContentId,
    /// By [`ImportKind`].
    values: [Thunk<'a>; 3],
}

/// Refuses other encodings, whose accents would otherwise turn into replacement characters unnoticed.
fn utf8(path: &str, bytes: Vec<u8>) -> Outcome<String> {
    String::from_utf8(bytes).map_err(|error| {
        let place = Location::new(path, &String::from_utf8_lossy(error.as_bytes()), error.utf8_error().valid_up_to());
        Fault::in_source("not UTF-8 text; save the file as UTF-8".into(), place)
    })
}

impl<'a> Vm<'a> {
    pub(super) fn run_file(&self, path: &str) -> Outcome<Value<'a>> {
        let file = self.look_up("", path).map_err(|fault| fault.about(&format!("cannot read {path}")))?;
        self.imported_value(file, ImportKind::Code)
    }

    pub(super) fn run_code(&self, name: &str, path: &str, code: &str) -> Outcome<Value<'a>> {
        let parsed = self.parse(name, code.into())?;
        let state = self.admit(self.arena.alloc_str(name), self.arena.alloc_str(path), parsed)?;
        self.force(&Thunk::new(state))
    }

    #[inline(never)]
    pub(super) fn import(&self, kind: ImportKind, path: &'a str, from: u32) -> Outcome<Value<'a>> {
        let known = self.files.borrow().requests.get(&(from, path)).copied();
        let file = match known {
            Some(file) => file,
            None => {
                let file = self.look_up(self.source(from).path, path);
                let file = file.map_err(|fault| fault.about(&format!("cannot import `{path}`")))?;
                self.files.borrow_mut().requests.insert((from, path), file);
                file
            }
        };
        self.imported_value(file, kind)
    }

    fn importer(&self) -> Outcome<&'a dyn Importer> {
        self.settings.importer.map_or_else(|| fail("no files can be read here"), Ok)
    }

    fn look_up(&self, from: &str, path: &str) -> Outcome<&'a Imported<'a>> {
        let Found { path, id } = self.importer()?.find(from, path).map_err(Fault::new)?;
        let mut files = self.files.borrow_mut();
        if let Some(file) = files.found.get(path.as_str()) {
            return Ok(file);
        }
        let (path, values) = (&*self.arena.alloc_str(&path), [State::Empty; 3].map(Thunk::new));
        let file = self.arena.alloc(Imported { path, id, values });
        files.found.insert(path, file);
        Ok(file)
    }

    fn imported_value(&self, file: &'a Imported<'a>, kind: ImportKind) -> Outcome<Value<'a>> {
        let thunk = &file.values[kind as usize];
        if thunk.is_empty() {
            thunk.set(match kind {
                ImportKind::Code => self.admit(file.path, file.path, self.parsed_file(file)?)?,
                ImportKind::Text => State::Done(self.string(&utf8(file.path, self.load(file)?)?)?),
                ImportKind::Bytes => State::Done(self.byte_array(&self.load(file)?)?),
            });
        }
        self.force(thunk)
    }

    fn load(&self, file: &Imported<'a>) -> Outcome<Vec<u8>> {
        self.importer()?.load(&Found { path: file.path.into(), id: file.id }).map_err(Fault::new)
    }

    fn parsed_file(&self, file: &Imported<'a>) -> Outcome<Arc<Parsed>> {
        if let Some(parsed) = self.settings.cache.and_then(|cache| cache.get(file.id)) {
            return Ok(parsed);
        }
        let parsed = self.parse(file.path, utf8(file.path, self.load(file)?)?)?;
        self.settings.cache.inspect(|cache| cache.keep(file.id, parsed.clone()));
        Ok(parsed)
    }

    fn parse(&self, name: &str, source: String) -> Outcome<Arc<Parsed>> {
        self.budget.claim(source.len())?;
        let source = Arc::new(source);
        let parsed = Parsed::new(source.clone(), self.settings.limits.memory).map(Arc::new);
        parsed.map_err(|error| Fault::in_source(error.message, Location::new(name, &source, error.at as usize)))
    }

    /// Numbers a parsed file, and returns its value, not yet evaluated.
    fn admit(&self, name: &'a str, path: &'a str, parsed: Arc<Parsed>) -> Outcome<State<'a>> {
        self.budget.hold(parsed.bytes())?;
        let parsed: &'a Parsed = self.parsed.alloc(parsed);
        let sources = &mut self.files.borrow_mut().sources;
        let env =
            Env { parent: None.into(), slots: &[], object: None, layer: 0, file: Cell::new(sources.len() as u32) };
        sources.push(self.arena.alloc(Source { name, path, text: parsed.source(), std: Cell::new(None) }));
        Ok(State::Pending(parsed.root(), self.arena.alloc(env)))
    }

    fn source(&self, file: u32) -> &'a Source<'a> {
        self.files.borrow().sources[file as usize]
    }

    pub(super) fn locate(&self, file: u32, at: u32) -> Location {
        let source = self.source(file);
        Location::new(source.name, source.text, at as usize)
    }

    /// Hands a `std.trace` message to whoever listens.
    pub fn trace(&self, site: Site, message: &str) {
        let Some(tracer) = self.settings.tracer else { return };
        match site.map(|(file, at)| self.locate(file, at)) {
            Some(Location { file, line, .. }) => tracer(&format!("TRACE: {file}:{line} {message}")),
            None => tracer(&format!("TRACE: {message}")),
        }
    }

    /// `std` as an object, which a program needs only for `std.thisFile` or to pass it around.
    #[cold]
    pub(super) fn std_of(&self, file: u32) -> Outcome<Value<'a>> {
        let source = self.source(file);
        if let Some(std) = source.std.get() {
            return Ok(std);
        }
        let library = match self.library.get() {
            Some(library) => library,
            None => {
                let library = self.library_object()?;
                self.library.get_or_init(|| library)
            }
        };
        let this_file = [(self.text("thisFile"), State::Done(self.borrowed(source.name)))];
        let std = Value::Object(self.extend(library, self.data_object(&this_file, Visibility::Hidden)?)?);
        source.std.set(Some(std));
        Ok(std)
    }
}
