//! Repositories on this machine, read in place.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use gix::ObjectId;

use super::objects::Objects;
use super::refs::{Refs, Scope, commit_prefix};
use super::trees::Surveys;
use crate::error::{Cause, Result};
use crate::options::LocalPaths;
use crate::sources::Context;

#[derive(Clone)]
pub(super) struct Local {
    path: PathBuf,
    context: Arc<Context>,
    surveys: Arc<Surveys>,
}

impl Local {
    pub fn new(path: PathBuf, context: Arc<Context>) -> Self {
        Self { path, context, surveys: Arc::default() }
    }

    pub fn list(&self, scope: &Scope) -> Result<Refs> {
        let (repository, mut refs) = (self.open()?, Refs::default());
        let all = repository.references()?;
        for reference in all.all()?.chain([repository.find_reference("HEAD")]).flatten() {
            let (name, mut reference) = (reference.name().as_bstr().to_string(), reference);
            // One that cannot be followed, such as the HEAD of a new repository, names nothing.
            if scope.covers(&name)
                && let Ok(commit) = reference.peel_to_id()
            {
                refs.add(&name, commit.detach());
            }
        }
        Ok(refs)
    }

    pub fn find(&self, revision: &str, listed: Option<ObjectId>) -> Result<Option<(Arc<Objects>, ObjectId)>> {
        let objects = Objects::of_local(self.open()?.objects, self.surveys.clone());
        let commit = match (listed, commit_prefix(revision)) {
            (None, Some(prefix)) => objects.commit_starting(prefix)?,
            _ => listed,
        };
        Ok(commit.map(|commit| (Arc::new(objects), commit)))
    }

    fn open(&self) -> Result<gix::Repository> {
        self.check_allowed(&self.path)?;
        let repository = gix::open_opts(&self.path, gix::open::Options::isolated());
        let mut repository = repository.map_err(|error| Cause::NotFound(crate::error::chain(&error)))?;
        // A clone would not bring replacements along, and they would give one id two contents.
        repository.objects.ignore_replacements = true;
        // A `.git` file, a link or a list of alternates can lead elsewhere.
        let database = repository.objects.store_ref();
        let own = [repository.git_dir(), repository.common_dir(), database.path()].map(PathBuf::from);
        own.iter().chain(&database.alternate_db_paths()?).try_for_each(|path| self.check_allowed(path))?;
        Ok(repository)
    }

    /// The refusal is the same whether or not the path exists.
    fn check_allowed(&self, path: &Path) -> Result<()> {
        let LocalPaths::Under(roots) = &self.context.options.local_paths else { return Ok(()) };
        let real = path.ancestors().find_map(|existing| existing.canonicalize().ok());
        let mut roots = roots.iter().filter_map(|root| root.canonicalize().ok());
        match real.is_some_and(|real| roots.any(|root| real.starts_with(root))) {
            true => Ok(()),
            false => Err(Cause::Denied(
                "local repositories are read only from the folders that the operator lists with --allow-local-repo"
                    .into(),
            )),
        }
    }
}
