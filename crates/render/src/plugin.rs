//! The stage ahead of the built-in renderers: a configured plugin that is named, or whose rule matches, comes first.
//!
//! It runs in the parent, since a worker can neither start a program nor reach a socket.

use std::sync::Arc;

use tiphys_model::{PluginSource, SourceType};
use tiphys_plugins::{Choice, Environment, Request, Roster, git_variables, parameter_variables};
use tiphys_snapshot::{Kind, NoRemotes};

use crate::context::Context;
use crate::documents::{Strangers, emit_yaml};
use crate::outcome::{self, Ending, Outcome, STACK, Stop};
use crate::overrides::overridden;
use crate::select::without_empty_blocks;
use crate::trace::{Recorder, Trace, Tree};
use crate::variables::{Variable, expand};
use crate::{Error, Fetcher, Job, Limits};

/// The source type is `None` if no plugin takes the source.
pub(crate) async fn run(
    roster: &Roster,
    job: Arc<Job>,
    fetcher: &dyn Fetcher,
    limits: Limits,
) -> Result<Outcome, Error> {
    let stage = Stage { job, limits, recorder: Arc::default() };
    // The built-in renderers explain a source that cannot be read.
    let Ok(Some(candidate)) = stage.on_thread(|stage| stage.in_context(candidate)).await? else {
        return stage.finish(|_, _| Ok(SourceType::None)).await;
    };
    let request = stage.request(&candidate);
    let block = candidate.block.clone().unwrap_or_default();
    let mut outcome = match generate(roster, &block.name, &request, &stage.job, fetcher).await {
        Ok(Answer::Streams { name, streams }) => {
            let warnings = request.warnings();
            stage.finish(move |_, context| emit(&name, &streams, warnings, context)).await?
        }
        Ok(Answer::Nobody(_)) if candidate.block.is_none() || candidate.is_for_tanka => {
            stage.finish(|_, _| Ok(SourceType::None)).await?
        }
        Ok(Answer::Nobody(reasons)) => stage.finish(move |_, _| Err(not_found(&block, &reasons))).await?,
        Err(tiphys_plugins::Error::Deadline) => Outcome { ending: Ending::Stopped(Stop::Deadline), trace: None },
        // A plugin's inputs reach beyond the repository, so its failure may pass by itself.
        Err(error) => return Err(Error::new(error).transient()),
    };
    if request.was_handed_over() {
        outcome.trace = Some(Trace::of_everything(&stage.job));
    }
    Ok(outcome)
}

/// `reasons` has an entry for each plugin that there is.
pub(crate) fn not_found(block: &PluginSource, reasons: &[String]) -> Error {
    let wanted = if block.name.is_empty() { String::new() } else { format!(" named {}", block.name) };
    let known = match reasons {
        [] => "none is configured: add a sidecar, or start serve with --plugins".into(),
        _ => format!("there are: {}", reasons.join("; ")),
    };
    Error::new(format!("no plugin{wanted} takes this source; {known}"))
}

#[derive(Clone)]
struct Stage {
    job: Arc<Job>,
    limits: Limits,
    recorder: Arc<Recorder>,
}

/// A source that has no settings for another tool.
struct Candidate {
    folder: String,
    block: Option<PluginSource>,
    is_for_tanka: bool,
}

enum Answer {
    Streams { name: String, streams: Vec<String> },
    Nobody(Vec<String>),
}

impl Stage {
    async fn on_thread<T: Send + 'static>(&self, work: impl FnOnce(&Self) -> T + Send + 'static) -> Result<T, Error> {
        let stage = self.clone();
        let done = tokio::task::spawn_blocking(move || stacker::grow(STACK, || work(&stage))).await;
        done.map_err(crate::renderer::interrupted)
    }

    fn in_context<T>(&self, look: impl FnOnce(&Job, &Context) -> T) -> T {
        look(&self.job, &Context::new(&self.job, &NoRemotes, &self.limits, &self.recorder, &mut |_| Ok(())))
    }

    async fn finish(
        &self,
        render: impl FnOnce(&tiphys_model::Source, &Context) -> Result<SourceType, Error> + Send + 'static,
    ) -> Result<Outcome, Error> {
        self.on_thread(|Self { job, limits, recorder }| outcome::run_with(job, &NoRemotes, limits, recorder, render))
            .await
    }

    fn request(&self, Candidate { folder, block, .. }: &Candidate) -> Request {
        let (job, Limits { deadline, output, memory, .. }) = (&*self.job, self.limits);
        let mut variables: Vec<_> =
            Variable::all().map(|one| (one.name().to_owned(), one.value(job).to_owned())).collect();
        variables.push((KUBE_VERSION.into(), numbers_of(&job.cluster.kube_version)));
        variables.push((KUBE_API_VERSIONS.into(), job.cluster.api_versions.to_vec().join(",")));
        if let Some(block) = block {
            let value_of =
                |name: &str| variables.iter().find(|(known, _)| known == name).map(|(_, value)| value.clone());
            let own = block.env.iter().map(|one| (format!("ARGOCD_ENV_{}", one.name), expand(&one.value, value_of)));
            let own: Vec<_> = own.chain(parameter_variables(&block.parameters)).collect();
            variables.extend(own);
        }
        let files = self.recorder.watch(Tree::Own, &job.fetched.snapshot);
        let limits = tiphys_plugins::Limits { deadline, output, repository: memory };
        Request::new(files, folder.clone(), Environment(variables), limits)
    }
}

fn candidate(job: &Job, context: &Context) -> Result<Option<Candidate>, Error> {
    if context.files.kind(&context.folder)? != Some(Kind::Folder) || context.is_local() {
        return Ok(None);
    }
    let children = context.files.list(&context.folder)?;
    let source = overridden(without_empty_blocks(job.source.clone()), &children, context)?;
    let block = source.plugin.map(|block| *block);
    let is_for_tanka = block.as_ref().is_some_and(|block| crate::tanka::is_meant(block, &children));
    let is_open = source.helm.is_none() && source.kustomize.is_none() && source.directory.is_none();
    Ok(is_open.then(|| Candidate { folder: context.folder.clone(), block, is_for_tanka }))
}

async fn generate(
    roster: &Roster,
    name: &str,
    request: &Request,
    job: &Job,
    fetcher: &dyn Fetcher,
) -> Result<Answer, tiphys_plugins::Error> {
    let plugin = match roster.choose(name, request).await? {
        Choice::Plugin(plugin) => plugin,
        Choice::None(reasons) => return Ok(Answer::Nobody(reasons)),
    };
    let mut credentials = Environment::default();
    if plugin.wants_git_credentials().await? {
        let login = fetcher.git_login(job.source.repo_url.clone()).await;
        let login = login.map_err(|cause| tiphys_plugins::Error::Unavailable(format!("provideGitCreds: {cause}")))?;
        credentials =
            login.map(|(user, password)| git_variables(&job.source.repo_url, &user, &password)).unwrap_or_default();
    }
    Ok(Answer::Streams { name: plugin.name.clone(), streams: plugin.generate(request, credentials).await? })
}

fn emit(name: &str, streams: &[String], warnings: Vec<String>, context: &Context) -> Result<SourceType, Error> {
    warnings.into_iter().for_each(|warning| context.warn(warning));
    let file = format!("the output of the plugin {name}");
    for stream in streams {
        emit_yaml(&file, stream.trim_start_matches('\u{feff}'), Strangers::Refused, context)?;
    }
    Ok(SourceType::Plugin)
}

const KUBE_VERSION: &str = "KUBE_VERSION";
const KUBE_API_VERSIONS: &str = "KUBE_API_VERSIONS";

/// A `plugin.env` value with its variables filled in, for built-in Tanka. Only those that it names become inputs.
pub(crate) fn substitute(text: &str, context: &Context) -> String {
    expand(text, |name| match name {
        KUBE_VERSION => Some(numbers_of(context.kube_version())),
        KUBE_API_VERSIONS => Some(context.api_versions().join(",")),
        _ => Variable::named(name).map(|variable| context.variable(variable).into()),
    })
}

/// `1.34.1` for `v1.34.1-gke.2`.
fn numbers_of(version: &str) -> String {
    version.trim_start_matches('v').chars().take_while(|next| next.is_ascii_digit() || *next == '.').collect()
}
