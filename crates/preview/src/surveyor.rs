//! The way in: from a path to a fleet, now or at a Git revision.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tiphys_render::{Job, Rendered, Renderer};
use tiphys_snapshot::Fetched;
use tiphys_source::Sources;
use tokio::sync::Semaphore;

use crate::changes::{self, Report};
use crate::checkout::top_of;
use crate::clusters::Description;
use crate::contents::Contents;
use crate::fleet::{Finding, Fleet, Level, Parent};
use crate::live::Hub;
use crate::network::Network;
use crate::origins::{Folders, Origins};
use crate::{checks, parallel, place, walk};

/// Hears of Applications as they are found and rendered.
pub trait Progress: Send + Sync {
    fn found(&self, count: usize);
    fn rendered(&self);
}

pub struct Options {
    /// The source on the disk that renders the first Applications. Its capabilities stand in for unknown ones.
    pub root: Job,
    /// Otherwise the root's objects say.
    pub control_namespace: Option<String>,
    /// Repositories to read from folders.
    pub repositories: Vec<(String, PathBuf)>,
    pub offline: bool,
    pub clusters: Option<Vec<Description>>,
    /// Takes the place of `clusters`, and adds its projects and settings.
    pub hub: Option<Arc<Hub>>,
    pub sources: Sources,
    pub renderer: Renderer,
    pub most_set_applications: usize,
    pub progress: Arc<dyn Progress>,
}

/// It remembers all that it has worked out, so a second survey costs only what differs.
pub struct Surveyor {
    pub(crate) options: Options,
    pub(crate) contents: Mutex<FxHashMap<u64, Arc<Contents>>>,
    pub(crate) placed: place::Memo,
    turns: Semaphore,
    folders: Folders,
    network: Arc<Network>,
}

impl Surveyor {
    pub fn new(options: Options) -> anyhow::Result<Arc<Self>> {
        let given = Path::new(&options.root.source.path);
        let (path, here) = (
            given.canonicalize().with_context(|| format!("cannot read {}", given.display())),
            std::env::current_dir()?,
        );
        // A pipe has no real path.
        let path = path.or_else(|error| if given.exists() { Ok(here.clone()) } else { Err(error) })?;
        let top = top_of(&path).or_else(|| top_of(&here));
        Ok(Arc::new(Self {
            folders: Folders::open(top, &options.repositories)?,
            network: Arc::new(Network::new(options.sources.clone(), top.unwrap_or(&here).into(), options.offline)),
            // A render that waits for a remote base keeps its turn, so there are more turns than cores.
            turns: Semaphore::new(parallel::cores() * 2),
            contents: Mutex::default(),
            placed: Mutex::default(),
            options,
        }))
    }

    /// The fleet as the working tree has it.
    pub async fn fleet(self: &Arc<Self>) -> anyhow::Result<Fleet> {
        let origins = self.folders.now(&self.network);
        let root = self.render(self.options.root.clone(), &origins).await?;
        let fleet = self.survey(Some(root), &origins, &BTreeSet::new(), true).await?;
        let path = &self.options.root.source.path;
        anyhow::ensure!(
            fleet.has_errors() || !fleet.members.is_empty() || !fleet.sets.is_empty(),
            "{path} has no Application or ApplicationSet; to read its subfolders too, pass --recurse"
        );
        Ok(fleet)
    }

    /// What the working tree changes, against `revision`.
    pub async fn plan(self: &Arc<Self>, revision: &str) -> anyhow::Result<Report> {
        let (this, given) = (self.clone(), revision.to_owned());
        let past = tokio::task::spawn_blocking(move || this.folders.at(&given, &this.network));
        let now = self.folders.now(&self.network);
        let root = self.render(self.options.root.clone(), &now).await?;
        let (then, disk) = past.await??;

        let job = &self.options.root;
        let fetched = Fetched { snapshot: disk.snapshot.unread(), ..job.fetched.clone() };
        let old_root = match disk.snapshot.kind(&job.source.path)? {
            Some(_) => Some(self.render(Job { fetched, ..job.clone() }, &then).await),
            None => None,
        };
        let (old_root, fault) = old_root.transpose().map_or_else(|fault| (None, Some(fault)), |root| (root, None));
        let mut base = self.survey(old_root, &then, &BTreeSet::new(), false).await?;
        if let Some(fault) = fault {
            base.gaps.insert(Parent::Root);
            base.findings.push(Finding::general(Level::Error, fault));
        }
        // A cluster that Git registered goes with its Secret, though the file still lists it.
        let mut head = self.survey(Some(root), &now, &base.declared_servers, true).await?;
        let mut urls = head.members.values().flat_map(|it| it.app().spec.all_sources()).map(|it| &it.repo_url);
        if !head.members.is_empty() && !urls.any(|url| now.is_local(url)) {
            let message =
                "no repoURL is a remote of this checkout, so only the path's own changes show; pass --repo URL=DIR";
            head.findings = Finding::merge([head.findings, vec![Finding::general(Level::Warning, message)]].concat());
        }
        Ok(tokio::task::spawn_blocking(move || changes::compare(&base, &head, disk.revision)).await?)
    }

    async fn survey(
        self: &Arc<Self>,
        root: Option<Arc<Rendered>>,
        origins: &Origins,
        unlisted: &BTreeSet<String>,
        is_checked: bool,
    ) -> anyhow::Result<Fleet> {
        let (mut fleet, knows_clusters) = walk::fleet(self, root, origins, unlisted).await?;
        let this = self.clone();
        let finish = move || {
            let guessed = place::all(&mut fleet, &this.placed);
            if is_checked {
                let has_version = !this.options.root.cluster.kube_version.is_empty();
                let found = checks::all(&fleet, &checks::Knowledge { knows_clusters, has_version, guessed });
                fleet.findings.extend(found);
            }
            fleet.findings = Finding::merge(fleet.findings);
            fleet
        };
        Ok(tokio::task::spawn_blocking(finish).await?)
    }

    pub(crate) async fn render(&self, job: Job, origins: &Origins) -> Result<Arc<Rendered>, tiphys_render::Error> {
        let _turn = self.turns.acquire().await;
        self.options.renderer.render(job, Arc::new(origins.clone())).await
    }
}
