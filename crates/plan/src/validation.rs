//! Which steps are dry-run before anything is written, and which failures may still come right.

use crate::{Action, Method, Plan, Results, Step};

/// What the API server said against a dry run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Objection {
    /// The object itself is wrong, or cannot be changed that way.
    Invalid,
    /// Its namespace, or something that it refers to, does not exist.
    Missing,
    /// Something that the server has to ask did not answer.
    Unavailable,
    Other,
}

pub enum Check {
    DryRun,
    /// It needs something that an earlier step brings.
    Later,
    Fail(String),
}

/// The steps that an attempt has still to carry out.
pub struct Ahead<'a>(Vec<&'a Step>);

impl<'a> Ahead<'a> {
    pub fn new(plan: &'a Plan, results: &Results) -> Self {
        Self(plan.steps.iter().filter(|step| step.changes_something() && results.get(step).is_none()).collect())
    }

    /// The writes to check. Hooks and recreations are exempt, since what they replace would refuse them.
    pub fn checks(&self) -> impl Iterator<Item = (&'a Step, Check)> {
        let providers: Vec<&Step> = self.0.iter().copied().filter(|s| s.key.is_crd() || s.key.is_namespace()).collect();
        let checked =
            self.0.iter().filter(|s| !s.is_hook && matches!(s.action, Action::Write(Method::Apply | Method::Replace)));
        checked.filter_map(move |&step| {
            let provided = providers.iter().any(|provider| provides(provider, step));
            let check = match step.kind_missing {
                _ if provided => Check::Later,
                true if step.options.tolerate_missing_kind() => Check::Later,
                true => Check::Fail(kind_missing(step)),
                false if step.options.validate() => Check::DryRun,
                false => return None,
            };
            Some((step, check))
        })
    }

    /// Whether a step that runs before `step` may remove the objection.
    pub fn may_cure(&self, step: &Step, objection: Objection, message: &str) -> bool {
        let position = |step: &Step| (step.stage, step.wave, step.tier);
        self.0.iter().take_while(|earlier| position(earlier) < position(step)).any(|earlier| match objection {
            Objection::Invalid => earlier.wanted.is_none() && message.contains("already allocated"),
            Objection::Missing if earlier.is_hook => true,
            // Such as an admission webhook that an earlier wave starts or mends.
            Objection::Unavailable if (earlier.stage, earlier.wave) != (step.stage, step.wave) => true,
            _ => mentions(message, earlier.key.name()),
        })
    }
}

fn provides(provider: &Step, step: &Step) -> bool {
    let Some(wanted) = &provider.wanted else { return false };
    match &wanted.defines {
        Some((group, kind)) => step.key.is(group, kind),
        None => provider.live.is_none() && provider.key.name() == step.key.namespace(),
    }
}

fn mentions(message: &str, name: &str) -> bool {
    message.split(|c: char| !c.is_alphanumeric() && c != '-').any(|word| word == name)
        || (name.contains(['.', ':']) && message.contains(name))
}

pub fn kind_missing(step: &Step) -> String {
    format!("the cluster does not serve {}; install its CRD, or use a version that the cluster has", step.kind)
}
