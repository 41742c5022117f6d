//! All that a renderer can see and do. Whatever it asks for here becomes an input of the render.

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use tiphys_snapshot::{Fetched, Remote, RemoteError, Remotes, Snapshot, path};

use crate::facts::{Fact, is_visible_setting};
use crate::objects::{Checks, Object, Sink, unpack};
use crate::trace::{Recorder, Tree};
use crate::variables::{Variable, substitute};
use crate::{Error, Job, Limits};

thread_local! {
    static CACHES: RefCell<FxHashMap<TypeId, Rc<dyn Any>>> = RefCell::default();
}

pub(crate) struct Context<'a> {
    /// The whole repository or chart; for a local render, the disk.
    pub files: Snapshot,
    /// The source's folder within `files`. Empty for the root.
    pub folder: String,
    pub limits: &'a Limits,
    job: &'a Job,
    remotes: &'a dyn Remotes,
    recorder: &'a Recorder,
    sink: RefCell<Sink<'a>>,
    warnings: RefCell<Vec<String>>,
}

impl<'a> Context<'a> {
    pub fn new(
        job: &'a Job,
        remotes: &'a dyn Remotes,
        limits: &'a Limits,
        recorder: &'a Recorder,
        sink: Sink<'a>,
    ) -> Self {
        let files = recorder.watch(Tree::Own, &job.fetched.snapshot);
        // A chart's archive is the chart, whatever `path` says.
        let folder = if job.source.chart.is_empty() { path::clean(&job.source.path) } else { String::new() };
        Self { files, folder, limits, job, remotes, recorder, sink: sink.into(), warnings: RefCell::default() }
    }

    /// Whether a user is rendering their own disk, where paths and output follow the reference tools and not Argo CD.
    pub fn is_local(&self) -> bool {
        self.files.store().is_none()
    }

    /// A path from the Application's spec: relative to the source's folder, or with a leading `/` to the repository.
    pub fn resolve(&self, given: &str) -> String {
        match given.strip_prefix('/') {
            Some(from_root) if !self.is_local() => path::clean(from_root.trim_start_matches('/')),
            _ => path::join(&self.folder, given),
        }
    }

    /// The files of the source with `ref: name`.
    pub fn reference(&self, name: &str) -> Option<Snapshot> {
        self.job.refs.get(name).map(|fetched| self.recorder.watch(Tree::Reference(name.into()), &fetched.snapshot))
    }

    /// `text` with its build variables filled in.
    pub fn substitute(&self, text: &str) -> String {
        substitute(text, |variable| self.variable(variable))
    }

    pub fn variable(&self, variable: Variable) -> &'a str {
        self.recorder.note(Fact::Variable(variable));
        variable.value(self.job)
    }

    /// The destination's version; empty without a cluster.
    pub fn kube_version(&self) -> &'a str {
        self.recorder.note(Fact::KubeVersion);
        &self.job.cluster.kube_version
    }

    /// These change whenever a CRD is installed, so ask only once a template looks at them.
    pub fn api_versions(&self) -> Vec<String> {
        self.recorder.note(Fact::ApiVersions);
        self.job.cluster.api_versions.to_vec()
    }

    /// A `helm.`, `kustomize.` or `jsonnet.` key of `argocd-cm`.
    pub fn setting(&self, key: &str) -> Option<&'a str> {
        self.recorder.note(Fact::Setting(key.into()));
        self.job.settings.get(key).map(String::as_str).filter(|_| is_visible_setting(key))
    }

    /// A setting such as `helm.enable`, which is on unless it says otherwise.
    pub fn is_switched_on(&self, key: &str) -> bool {
        matches!(self.setting(key), None | Some("" | "true"))
    }

    /// Says that randomness or the time was used, so that no other Application gets this result.
    pub fn mark_unrepeatable(&self) {
        for variable in [Variable::Name, Variable::Namespace, Variable::Project] {
            self.variable(variable);
        }
    }

    /// The one `T` of this worker, which outlives the render and serves every tenant: key its content by `ContentId`.
    /// A worker that has grown large is replaced, which bounds it.
    pub fn cache<T: Default + 'static>(&self) -> Rc<T> {
        let known = CACHES.with_borrow(|caches| caches.get(&TypeId::of::<T>()).cloned());
        known.and_then(|cache| cache.downcast().ok()).unwrap_or_else(|| {
            let cache = Rc::new(T::default());
            CACHES.with_borrow_mut(|caches| caches.insert(TypeId::of::<T>(), cache.clone()));
            cache
        })
    }

    pub fn warn(&self, warning: impl Into<String>) {
        let (warning, mut warnings) = (warning.into(), self.warnings.borrow_mut());
        if !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }

    /// Checks an object and adds it to the output. A List adds its items, and null adds nothing.
    pub fn emit(&self, object: Object) -> Result<(), Error> {
        self.emit_checked(object, if self.is_local() { Checks::Kind } else { Checks::KindAndMetadata })
    }

    pub fn emit_checked(&self, object: Object, checks: Checks) -> Result<(), Error> {
        unpack(object, checks, self.limits, *self.sink.borrow_mut())
    }

    pub fn into_warnings(self) -> Vec<String> {
        self.warnings.into_inner()
    }
}

impl Remotes for Context<'_> {
    fn fetch(&self, remote: &Remote) -> Result<Fetched, RemoteError> {
        let fetched = self.remotes.fetch(remote).inspect_err(|_| self.recorder.note_failed_fetch())?;
        let tree = Tree::Remote { remote: remote.clone(), revision: fetched.revision.clone() };
        Ok(Fetched { snapshot: self.recorder.watch(tree, &fetched.snapshot), ..fetched })
    }
}
