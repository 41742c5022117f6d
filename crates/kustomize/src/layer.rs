//! One kustomization's turn: gather its resources and bases, generate, apply components, transform.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use tiphys_snapshot::File;

use crate::address::{GitAddress, Look, is_http, look_of};
use crate::cache::{Base, Cache, Key, SchemaChoice};
use crate::charts::Charts;
use crate::config::Config;
use crate::error::{Context, Place, Result, refuse};
use crate::folder::{Folder, as_text};
use crate::id::or;
use crate::object::Object;
use crate::objects::Objects;
use crate::options::Options;
use crate::provenance::{ORIGIN, Origin};
use crate::schema::Schema;
use crate::settings::{Kustomization, Role};
use crate::transform::vars::Vars;
use crate::yaml::Located;

/// What all the kustomizations of one build share.
pub(crate) struct Session<'a> {
    pub options: &'a Options,
    pub charts: &'a dyn Charts,
    pub cache: &'a Cache,
    /// `None` until a kustomization has an `openapi`. The first one decides for the rest of the build.
    pub schema: RefCell<Option<Arc<Schema>>>,
    /// An `openapi` file adds to the built-in schema if that has been needed by then, and otherwise replaces it.
    pub built_in_schema_uses: Cell<usize>,
    pub notes_transformations: bool,
}

impl Session<'_> {
    pub fn note_schema_use(&self, is_used: bool) {
        self.built_in_schema_uses.update(|uses| uses + usize::from(is_used));
    }

    fn schema_choice(&self) -> SchemaChoice {
        self.schema.borrow().as_ref().map_or(SchemaChoice::Open, |schema| SchemaChoice::Made(schema.digest()))
    }
}

/// What has been built so far. A component works on its parent's.
#[derive(Default)]
pub(crate) struct Work {
    pub objects: Objects,
    pub config: Config,
    pub vars: Vars,
    folders: Vec<String>,
}

pub(crate) struct Layer<'a> {
    pub session: &'a Session<'a>,
    pub folder: &'a Folder<'a>,
    pub settings: &'a Kustomization,
    pub file: Place,
    pub file_name: &'a str,
    /// Of the folder; tracked only for `buildMetadata`.
    pub origin: Option<Origin>,
    /// The nearest namespace, here or in an overlay, which charts are rendered for.
    pub namespace: &'a str,
}

/// Also says whether the file sets nothing at all.
pub(crate) fn read_kustomization(folder: &Folder<'_>, file: &File) -> Result<(Kustomization, Place, bool)> {
    let (text, place) = as_text(folder.load(file)?)?;
    let (settings, is_empty) = Kustomization::parse(&text).at(&place)?;
    Ok((settings, place, is_empty))
}

pub(crate) const EMPTY: &str = "this kustomization is empty; write resources: [] if that is meant";

impl Layer<'_> {
    pub fn run(&self, work: &mut Work) -> Result<()> {
        let settings = self.settings;
        self.choose_schema().at(&self.file.on(settings.openapi.line))?;
        self.each(&settings.resources, |entry, _| self.add_resource(work, entry))?;
        self.add_configurations(work)?;
        self.generate(work)?;
        self.each(&settings.components, |entry, _| {
            let folder = self.folder.enter(entry)?;
            self.run_child(work, &folder, &folder.kustomization()?, entry, Role::Component)?;
            work.objects.require_unique()
        })?;
        work.objects.schema = self.schema();
        self.transform(work)?;
        self.each(&settings.vars, |var, place| work.vars.declare(&mut work.objects, var, place.clone()))
    }

    /// Takes each entry of a list, and pins a failure to its line.
    pub fn each<T>(&self, entries: &[Located<T>], mut take: impl FnMut(&T, &Place) -> Result<()>) -> Result<()> {
        entries.iter().try_for_each(|entry| {
            let place = self.file.on(entry.line);
            take(&entry.value, &place).at(&place)
        })
    }

    pub fn schema(&self) -> Arc<Schema> {
        self.session.schema.borrow().clone().unwrap_or_default()
    }

    fn choose_schema(&self) -> Result<()> {
        let openapi = &self.settings.openapi.value;
        let file = openapi.get("path").map(|path| self.folder.read_text(path)).transpose()?;
        let mut chosen = self.session.schema.borrow_mut();
        match (file, openapi.get("version").map(String::as_str)) {
            _ if chosen.is_some() => {}
            (Some(_), Some(_)) => refuse!("openapi takes a path or a version, not both"),
            (Some((text, file)), None) => {
                *chosen = Some(Arc::new(Schema::custom(&text, self.session.built_in_schema_uses.get() > 0).at(&file)?));
            }
            (None, None | Some("")) => {}
            (None, Some("v1.21.2")) => *chosen = Some(Arc::default()),
            (None, Some(_)) => refuse!("the only built-in openapi version is v1.21.2"),
        }
        Ok(())
    }

    /// An entry of `resources`: a file or a base, here or elsewhere.
    pub fn add_resource(&self, work: &mut Work, entry: &str) -> Result<()> {
        if !is_http(entry) {
            return match self.folder.file(entry) {
                Ok(Some(file)) => self.add_objects(work, self.read_objects(as_text(self.folder.load(&file)?)?, entry)?),
                Err(error) if GitAddress::parse(entry).is_none() => Err(error),
                _ => self.add_base(work, &self.folder.enter(entry)?, entry),
            };
        } else if look_of(entry) == Look::Repository {
            return self.add_base(work, &self.folder.enter(entry)?, entry);
        }
        match self.folder.read_text(entry).and_then(|text| self.read_objects(text, entry)) {
            Ok(objects) => self.add_objects(work, objects),
            Err(error) if look_of(entry) == Look::File || GitAddress::parse(entry).is_none() => Err(error),
            Err(error) => {
                let folder = self.folder.enter(entry).within(|| format!("as a file: {error}; as a repository"))?;
                self.add_base(work, &folder, entry)
            }
        }
    }

    fn read_objects(&self, (text, file): (String, Place), entry: &str) -> Result<Vec<Object>> {
        let mut objects = Object::read_all(&text, &self.schema(), |line| file.on(line)).at(&file)?;
        self.note_origin(&mut objects, entry)?;
        Ok(objects)
    }

    pub fn note_origin(&self, objects: &mut [Object], entry: &str) -> Result<()> {
        let Some(origin) = self.origin.as_ref().map(|origin| origin.join(entry).of_file()) else { return Ok(()) };
        objects.iter_mut().try_for_each(|object| object.annotate(ORIGIN, &origin).at(&object.place))
    }

    pub fn add_objects(&self, work: &mut Work, objects: Vec<Object>) -> Result<()> {
        self.session.note_schema_use(objects.iter().any(|object| !Schema::is_built_in(&object.id.gvk)));
        objects.into_iter().try_for_each(|object| work.objects.push(object))
    }

    fn add_base(&self, work: &mut Work, folder: &Folder<'_>, entry: &str) -> Result<()> {
        let kustomization = folder.kustomization()?;
        let key = Key {
            tree: folder.tree.clone(),
            root: folder.root.clone(),
            kustomization: kustomization.0.id,
            restrictor: folder.restrictor,
            schema: self.session.schema_choice(),
            origin: self.origin.as_ref().map(|origin| origin.join(entry)),
            notes_transformations: self.session.notes_transformations,
        };
        let base = match self.session.cache.get(&key, &folder.snapshot) {
            Some(base) => base,
            None => self.build_base(folder, &kustomization, entry, key)?,
        };
        base.folders.iter().try_for_each(|root| self.folder.check_cycle(&folder.tree, root))?;
        if folder.tree == self.folder.tree {
            work.folders.extend_from_slice(&base.folders);
        }
        self.session.note_schema_use(base.uses_built_in_schema);
        base.objects.iter().try_for_each(|object| work.objects.push(object.clone()))?;
        work.config.merge(&base.config)?;
        work.vars.merge(&base.vars)
    }

    /// Builds with a record of reads of its own, so that the result can be checked against another tree.
    fn build_base(
        &self,
        folder: &Folder<'_>,
        kustomization: &(File, &str),
        entry: &str,
        key: Key,
    ) -> Result<Arc<Base>> {
        let mut recorded = folder.clone();
        recorded.snapshot = folder.snapshot.unread();
        let (requests, schema_uses) = (folder.outside.requests.get(), self.session.built_in_schema_uses.get());
        let mut work = Work::default();
        let outcome = self.run_child(&mut work, &recorded, kustomization, entry, Role::Kustomization);
        let reads = recorded.snapshot.reads();
        // A failure depends on its files, too.
        folder.snapshot.absorb(&reads);
        outcome?;

        work.folders.sort_unstable();
        work.folders.dedup();
        let objects = work.objects.into_vec();
        let base = Arc::new(Base {
            weight: objects.iter().map(Object::weight).sum::<usize>() + 256 * (reads.len() + work.folders.len()) + 4096,
            objects,
            config: work.config,
            vars: work.vars,
            folders: work.folders,
            uses_built_in_schema: self.session.built_in_schema_uses.get() > schema_uses,
            reads,
        });
        if folder.outside.requests.get() == requests && self.session.schema_choice() == key.schema {
            self.session.cache.put(key, base.clone());
        }
        Ok(base)
    }

    fn run_child(
        &self,
        work: &mut Work,
        folder: &Folder<'_>,
        (file, file_name): &(File, &str),
        entry: &str,
        role: Role,
    ) -> Result<()> {
        let (settings, file, is_empty) = read_kustomization(folder, file)?;
        match (settings.role(), role) {
            _ if is_empty => return Err(EMPTY).at(&file),
            (Role::Component, Role::Kustomization) => refuse!("{file} is a Component; list it under components"),
            (Role::Kustomization, Role::Component) => refuse!("{file} is not a Component; list it under resources"),
            _ => {}
        }
        if folder.tree == self.folder.tree || role == Role::Kustomization {
            work.folders.push(folder.root.clone());
        }
        let origin = self.origin.as_ref().map(|origin| origin.join(entry));
        let namespace = or(&settings.namespace.value, self.namespace);
        Layer { session: self.session, folder, settings: &settings, file, file_name, origin, namespace }.run(work)
    }

    fn add_configurations(&self, work: &mut Work) -> Result<()> {
        let read = |entries, parse: fn(&str) -> Result<Config>| -> Result<Config> {
            let mut all = Config::default();
            self.each(entries, |entry: &String, _| {
                let (text, file) = self.folder.read_text(entry)?;
                parse(&text).and_then(|config| all.merge(&config)).at(&file)
            })?;
            Ok(all)
        };
        let mut config = Config::built_in();
        config.merge(&read(&self.settings.configurations, Config::parse)?).at(&self.file)?;
        work.config.merge(&config).at(&self.file)?;
        work.config.merge(&read(&self.settings.crds, Config::from_crds)?).at(&self.file)
    }
}
