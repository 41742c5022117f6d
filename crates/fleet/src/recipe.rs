//! A set's spec, checked and compiled, and its expansion into Applications.

use std::time::Duration;

use serde_json::{Value as Json, json};
use tiphys_model::names::{GROUP, finalizer};
use tiphys_model::{IgnoreDifferences, PreservedFields, SetSpec, Strings, unmodelled_fields};
use tiphys_plan::IgnoreRules;

use crate::evaluate::{Evaluation, Halt};
use crate::generator::{Generator, read};
use crate::params::Element;
use crate::rollout::Strategy;
use crate::template::Template;
use crate::text::Form;
use crate::{Child, Inputs, Need, Needs, annotation};

pub struct Limits<'a> {
    /// Also the most elements that any one generator may yield.
    pub applications: usize,
    /// Of all the Applications together.
    pub bytes: usize,
    /// Asked between elements. Returns the time limit once it has passed.
    pub overdue: &'a dyn Fn() -> Option<Duration>,
}

impl Default for Limits<'_> {
    fn default() -> Self {
        Self { applications: 100_000, bytes: 256 << 20, overdue: &|| None }
    }
}

impl Limits<'_> {
    pub(crate) fn check_count(&self, path: &str, count: usize) -> Result<(), String> {
        let limit = self.applications;
        if count > limit {
            Err(format!("{path} yields more than the limit of {limit} Applications for a set"))
        } else {
            Ok(())
        }
    }

    pub(crate) fn check_time(&self, path: &str) -> Result<(), String> {
        (self.overdue)()
            .map_or(Ok(()), |limit| Err(format!("{path}: expanding the set takes longer than the limit of {limit:?}")))
    }
}

/// `syncPolicy.applicationsSync`. A set may always create.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Policy {
    pub updates: bool,
    pub deletes: bool,
}

impl Policy {
    pub fn new(written: &str) -> Result<Self, String> {
        let (updates, deletes) = match written {
            "" | "sync" => (true, true),
            "create-only" => (false, false),
            "create-update" => (true, false),
            "create-delete" => (false, true),
            _ => {
                return Err(format!(
                    "spec.syncPolicy.applicationsSync: {written:?} is not sync, create-only, create-update or create-delete"
                ));
            }
        };
        Ok(Self { updates, deletes })
    }
}

pub struct Recipe {
    form: Form,
    parts: Vec<(Generator, Template)>,
    project: String,
    pub policy: Policy,
    /// `None` unless the set has a RollingSync with steps.
    pub strategy: Option<Strategy>,
    /// `preserveResourcesOnDeletion`, unless a template gives the finalizer itself.
    pub(crate) preserves_workloads: bool,
    pub(crate) preserved: PreservedFields,
    pub(crate) ignored: Option<IgnoreRules>,
}

pub enum Step {
    /// Get these, and expand again: their answers may lead to more.
    Needs(Needs),
    Done(Expansion),
}

#[derive(Default)]
pub struct Expansion {
    /// By name. With any gap, these are not all.
    pub children: Vec<Child>,
    pub refusals: Vec<Refusal>,
    pub gaps: Vec<Gap>,
    /// The inputs that this rests on.
    pub used: Needs,
}

/// An Application that was generated, and cannot be used.
#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    pub name: String,
    pub message: String,
    pub labels: Strings,
}

impl Refusal {
    pub(crate) fn new(child: &Child, cause: &str) -> Self {
        Self {
            name: child.name().into(),
            labels: child.wanted.metadata.labels.clone(),
            message: format!("Application {:?} ({}): {cause}", child.name(), child.origin),
        }
    }
}

/// Some Applications, of unknown names, could not be generated.
#[derive(Clone, Debug, PartialEq)]
pub struct Gap {
    pub kind: GapKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GapKind {
    Generator,
    Template,
    /// An input was [`crate::Answer::Unknown`].
    Unknown,
}

impl Recipe {
    /// `written` is the set's `spec`.
    pub fn new(written: &Json) -> Result<Self, String> {
        let spec: SetSpec = read("spec", written)?;
        if let unknown @ [_, ..] = &unmodelled_fields("spec", written, &json!(spec))[..] {
            return Err(format!("{} is not supported", unknown.join(", ")));
        }
        let form = Form::new(spec.go_template, &spec.go_template_options)?;
        let with_template = |generator| {
            Template::new(form, &spec, &written["template"], &generator).map(|template| (generator, template))
        };
        let ignored = spec.ignore_application_differences.iter().cloned().map(|rule| IgnoreDifferences {
            group: GROUP.into(),
            kind: "Application".into(),
            name: rule.name,
            json_pointers: rule.json_pointers,
            jq_path_expressions: rule.jq_path_expressions,
            ..IgnoreDifferences::default()
        });
        let ignored: Vec<_> = ignored.collect();
        let rules =
            IgnoreRules::new(&ignored).map_err(|cause| format!("spec.ignoreApplicationDifferences: {cause}"))?;
        Ok(Self {
            form,
            parts: Generator::all(form, &written["generators"])?
                .into_iter()
                .map(with_template)
                .collect::<Result<_, _>>()?,
            project: Some(spec.template.spec.project_name())
                .filter(|name| !name.contains("{{"))
                .unwrap_or_default()
                .into(),
            policy: Policy::new(&spec.sync_policy.applications_sync)?,
            strategy: Strategy::new(spec.strategy.as_ref())?,
            preserves_workloads: spec.sync_policy.preserve_resources_on_deletion
                && !written.to_string().contains(finalizer::CASCADE),
            preserved: spec.preserved_fields,
            ignored: (!ignored.is_empty()).then_some(rules),
        })
    }

    /// Whose credentials its Git generators use. Empty, and so no project's own, if the template leaves it open.
    pub fn project(&self) -> &str {
        &self.project
    }

    /// Whether all its Applications are previews of pull requests.
    pub(crate) fn is_for_previews(&self) -> bool {
        !self.parts.is_empty() && self.parts.iter().all(|(generator, _)| generator.follows_pull_requests())
    }

    pub fn expand(&self, inputs: &Inputs, limits: &Limits) -> Step {
        let mut evaluation = Evaluation::new(self.form, inputs, limits);
        let generated: Vec<_> = self.parts.iter().map(|(generator, _)| evaluation.elements(generator)).collect();
        let mut used = shortest_periods(evaluation.asked);
        if generated.iter().any(|outcome| matches!(outcome, Err(Halt::Waiting))) {
            used.retain(|need, _| !inputs.contains_key(need));
            return Step::Needs(used);
        }
        let (mut expansion, mut bytes) = (Expansion { used, ..Expansion::default() }, 0);
        for (part, outcome) in self.parts.iter().zip(generated) {
            match outcome {
                Ok(elements) => {
                    let past_limit = self.fill(part, elements, limits, &mut bytes, &mut expansion).err();
                    expansion.gaps.extend(past_limit.map(|message| Gap { kind: GapKind::Generator, message }));
                }
                Err(Halt::Gap(gap)) => expansion.gaps.push(gap),
                Err(Halt::Waiting) => {}
            }
        }
        expansion.set_aside_the_invalid();
        Step::Done(expansion)
    }

    fn fill(
        &self,
        (generator, template): &(Generator, Template),
        elements: Vec<Element>,
        limits: &Limits,
        bytes: &mut usize,
        expansion: &mut Expansion,
    ) -> Result<(), String> {
        limits.check_count("spec.generators", expansion.children.len() + elements.len())?;
        let is_marked = generator.follows_pull_requests() && !self.is_for_previews();
        expansion.children.reserve(elements.len());
        for element in elements {
            limits.check_time(&generator.path)?;
            let origin = [&generator.path, ", ", &element.origin].concat();
            match template.fill(&element.params) {
                Ok((mut wanted, size)) => {
                    wanted
                        .metadata
                        .annotations
                        .extend(is_marked.then(|| (annotation::PULL_REQUEST.into(), "true".into())));
                    expansion.children.push(Child::new(wanted, origin, self.strategy.is_some()));
                    *bytes += size;
                }
                Err(cause) => {
                    expansion.gaps.push(Gap { kind: GapKind::Template, message: format!("{origin}: {cause}") })
                }
            }
            if *bytes > limits.bytes {
                return Err(format!(
                    "{}: the Applications are larger than the limit of {} bytes",
                    generator.path, limits.bytes
                ));
            }
        }
        Ok(())
    }
}

fn shortest_periods(asked: Vec<(Need, Option<Duration>)>) -> Needs {
    let mut needs = Needs::default();
    for (need, period) in asked {
        let shortest = needs.entry(need).or_default();
        *shortest = shortest.iter().copied().chain(period).min();
    }
    needs
}

impl Expansion {
    fn set_aside_the_invalid(&mut self) {
        self.children.sort_by_cached_key(|child| child.name().to_owned());
        for namesakes in self.children.chunk_by(|a, b| a.name() == b.name()) {
            let verdict = match namesakes {
                [first, second, ..] => {
                    first.check().and(Err(format!("a duplicate name, also given by {}", second.origin)))
                }
                _ => namesakes[0].check(),
            };
            self.refusals.extend(verdict.err().map(|cause| Refusal::new(&namesakes[0], &cause)));
        }
        self.children
            .retain(|child| self.refusals.binary_search_by(|refusal| refusal.name.as_str().cmp(child.name())).is_err());
    }

    /// Whether the set has an Application of this name, usable or not.
    pub fn names(&self, name: &str) -> bool {
        self.children.binary_search_by(|child| child.name().cmp(name)).is_ok()
            || self.refusals.binary_search_by(|refusal| refusal.name.as_str().cmp(name)).is_ok()
    }
}
