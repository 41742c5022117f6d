//! A project's files, with the packages and charts that it does not commit appearing where they would be vendored.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use tiphys_jsonnet::{Found, Importer};
use tiphys_snapshot::{ContentId, Kind, Remotes, Snapshot, path};

use crate::bundler::{Resolver, Sums, Vendor};
use crate::chartfile::Chartfile;
use crate::layout::{ancestors, below};
use crate::{Error, Layout, Result};

const TK_PATH: &str = "<internal>/tk.libsonnet";
const TK_CODE: &str = "{ env: std.extVar('tanka.dev/environment') }";

/// A path in one tree.
#[derive(Clone)]
pub(crate) struct Place {
    pub files: Snapshot,
    pub path: String,
}

/// Remembers every look-up, so environments that share a library search for its files once.
pub(crate) struct Project<'a> {
    pub files: &'a Snapshot,
    pub remotes: &'a dyn Remotes,
    sums: &'a Sums,
    /// By the folder that holds the `vendor/`. `None` where that is committed, or nothing is to be installed.
    vendors: RefCell<FxHashMap<String, Option<Rc<Vendor>>>>,
    imports: RefCell<FxHashMap<String, Option<(ContentId, Place)>>>,
}

impl<'a> Project<'a> {
    pub fn new(files: &'a Snapshot, remotes: &'a dyn Remotes, sums: &'a Sums) -> Self {
        Self { files, remotes, sums, vendors: RefCell::default(), imports: RefCell::default() }
    }

    /// Where `wanted` is, if it is in a package that is not committed; otherwise in the project's own tree.
    fn locate(&self, layout: &Layout, wanted: &str) -> Result<Place> {
        for folder in [&layout.base, &layout.root] {
            if below(folder, wanted).is_some_and(|rest| rest.starts_with("vendor/"))
                && let Some(vendor) = self.vendor(folder)?
            {
                return Ok(vendor.locate(wanted));
            }
        }
        Ok(Place { files: self.files.clone(), path: wanted.into() })
    }

    fn vendor(&self, folder: &str) -> Result<Option<Rc<Vendor>>> {
        if let Some(known) = self.vendors.borrow().get(folder) {
            return Ok(known.clone());
        }
        let resolver = Resolver { files: self.files, remotes: self.remotes, sums: self.sums };
        let vendor = resolver.unless_committed(folder)?.map(Rc::new);
        self.vendors.borrow_mut().insert(folder.into(), vendor.clone());
        Ok(vendor)
    }

    /// Where `wanted` is, if it is in a chart that a `chartfile.yaml` above it requires and that is not committed.
    fn in_required_chart(&self, layout: &Layout, wanted: &str) -> Result<Option<Place>> {
        for folder in ancestors(path::parent(wanted)).take_while(|folder| below(&layout.root, folder).is_some()) {
            let Place { files, path: place } = self.locate(layout, folder)?;
            let inside = path::join(&place, below(folder, wanted).unwrap_or_default());
            let required = Chartfile::read(&files, &place)?.map(|chartfile| chartfile.chart_holding(&inside));
            if let Some((chart_folder, remote)) = required.transpose()?.flatten()
                && files.kind(&chart_folder)?.is_none()
            {
                let files = self.remotes.fetch(&remote).map_err(Error::new)?.snapshot;
                return Ok(Some(Place { files, path: below(&chart_folder, &inside).unwrap_or_default().into() }));
            }
        }
        Ok(None)
    }

    /// The chart or kustomization at `wanted`, if there is anything there.
    pub fn find(&self, layout: &Layout, wanted: &str) -> Result<Option<Place>> {
        let place = self.locate(layout, wanted)?;
        if place.files.kind(&place.path)?.is_some() { Ok(Some(place)) } else { self.in_required_chart(layout, wanted) }
    }

    fn identify(&self, layout: &Layout, wanted: &str) -> Result<Option<ContentId>> {
        if let Some(known) = self.imports.borrow().get(wanted) {
            return Ok(known.as_ref().map(|(id, _)| *id));
        }
        self.remember(wanted, self.locate(layout, wanted)?)
    }

    fn remember(&self, wanted: &str, place: Place) -> Result<Option<ContentId>> {
        let id = match place.files.file(&place.path) {
            Ok(file) => Some(file.id),
            // `../x` may climb out of the tree from one folder and still be found from a deeper one.
            Err(tiphys_snapshot::Error::Missing(_) | tiphys_snapshot::Error::Outside(_)) => None,
            Err(error) => return Err(error.into()),
        };
        self.imports.borrow_mut().insert(wanted.into(), id.map(|id| (id, place)));
        Ok(id)
    }

    pub fn has_file(&self, wanted: &str) -> Result<bool> {
        Ok(self.files.kind(wanted)? == Some(Kind::File))
    }
}

/// Imports for one environment.
pub(crate) struct Imports<'a> {
    project: &'a Project<'a>,
    layout: &'a Layout,
    /// Searched in this order, after the importing file's own folder.
    libraries: [String; 4],
}

impl<'a> Imports<'a> {
    pub fn new(project: &'a Project<'a>, layout: &'a Layout) -> Self {
        let Layout { root, base, .. } = layout;
        let libraries = [base.clone(), path::join(root, "lib"), path::join(base, "vendor"), path::join(root, "vendor")];
        Self { project, layout, libraries }
    }

    fn search(&self, from: &str, wanted: &str) -> Result<Found> {
        let folders = || std::iter::once(path::parent(from)).chain(self.libraries.iter().map(String::as_str));
        for path in folders().map(|folder| path::join(folder, wanted)) {
            if let Some(id) = self.project.identify(self.layout, &path)? {
                return Ok(Found { path, id });
            }
        }
        // Programs import a chart's CRDs or default values too.
        for path in folders().map(|folder| path::join(folder, wanted)) {
            if let Ok(Some(place)) = self.project.in_required_chart(self.layout, &path)
                && let Some(id) = self.project.remember(&path, place)?
            {
                return Ok(Found { path, id });
            }
        }
        let mut searched: Vec<_> = folders().map(|folder| self.layout.relative(folder)).collect();
        searched.dedup();
        Err(Error::new(format!("no such file in {}", searched.join(", "))))
    }
}

impl Importer for Imports<'_> {
    fn find(&self, from: &str, wanted: &str) -> Result<Found, String> {
        if wanted == "tk" {
            return Ok(Found { path: TK_PATH.into(), id: ContentId::of([TK_PATH, TK_CODE]) });
        }
        self.search(from, wanted).map_err(|error| error.to_string())
    }

    fn load(&self, file: &Found) -> Result<Vec<u8>, String> {
        match self.project.imports.borrow().get(&file.path) {
            Some(Some((_, place))) => place.files.read(&place.path).map(Vec::from).map_err(|error| error.to_string()),
            _ if file.path == TK_PATH => Ok(TK_CODE.into()),
            _ => Err(format!("{}: no such file", file.path)),
        }
    }
}
