//! The small language in which the table of operators' kinds is written.

use serde_json::Value;
use tiphys_model::{Health, HealthStatus};

use crate::object::Fields;

/// How one operator reports on some of its kinds. The first rule that applies decides, and if none does the object is
/// still `Progressing`.
pub(crate) struct Convention {
    /// A leading `*` stands for any prefix.
    pub group: &'static str,
    /// Empty for every kind in the group.
    pub kinds: &'static [&'static str],
    /// The API version that the rules describe, or empty for all.
    pub version: &'static str,
    pub rules: &'static [Rule],
    pub conditions: Conditions,
    /// Fields that explain the status, where no condition does. The first that is set wins.
    pub explanations: &'static [&'static str],
}

/// Which of an object's conditions count.
pub(crate) enum Conditions {
    Own,
    /// Its own, and those of each entry in this list under `status`.
    AlsoIn(&'static str),
    /// The operator appends to the list as a history.
    Last,
}

pub(crate) enum Rule {
    When(Sign, HealthStatus),
    /// For what takes arithmetic.
    Custom(fn(&Value) -> Option<Health>),
}

pub(crate) enum Sign {
    /// A condition, by type and status.
    Is(&'static str, &'static str),
    /// A condition, by type and reason.
    Because(&'static str, &'static str),
    /// A condition that is `False`, by type and Cluster API's severity.
    Severity(&'static str, &'static str),
    /// A text field with one of these values. An absent one counts as empty.
    Field(&'static str, &'static [&'static str]),
    /// A field that holds `true`, or anything else but a boolean.
    Set(&'static str),
    Annotation(&'static str, &'static str),
    /// `status.observedGeneration` is behind the spec.
    Unobserved,
    /// All of these. The first gives the message.
    All(&'static [Sign]),
    Always,
}

impl Convention {
    pub fn covers(&self, group: &str, kind: &str) -> bool {
        let in_group = self.group.strip_prefix('*').map_or(self.group == group, |suffix| group.ends_with(suffix));
        in_group && (self.kinds.is_empty() || self.kinds.contains(&kind))
    }

    pub fn describes(&self, version: &str) -> bool {
        self.version.is_empty() || self.version == version
    }

    pub fn judge(&self, object: &Value) -> Health {
        let reading = Reading {
            object,
            conditions: self.current_conditions(object),
            explanation: self.explanations.iter().map(|path| object.text(path)).find(|text| !text.is_empty()),
        };
        let verdict = self.rules.iter().find_map(|rule| match rule {
            Rule::When(sign, status) => Some(Health::new(*status, reading.evidence(sign)?)),
            Rule::Custom(judge) => judge(object),
        });
        verdict.unwrap_or_else(|| Health::new(HealthStatus::Progressing, reading.waiting_for()))
    }

    /// A condition about an older spec says nothing about this one, and must not release the next wave.
    fn current_conditions<'a>(&self, object: &'a Value) -> Vec<&'a Value> {
        let own = object.list("status.conditions");
        let (own, entries) = match self.conditions {
            Conditions::Own => (own, &[][..]),
            Conditions::AlsoIn(list) => (own, object["status"].list(list)),
            Conditions::Last => (&own[own.len().saturating_sub(1)..], &[][..]),
        };
        let all = own.iter().chain(entries.iter().flat_map(|entry| entry.list("conditions")));
        all.filter(|condition| !is_behind(condition, object)).collect()
    }
}

fn is_behind(report: &Value, object: &Value) -> bool {
    // Zero is what a Go program writes when it does not fill the field in.
    report.number("observedGeneration").is_some_and(|observed| observed != 0 && observed < object.generation())
}

struct Reading<'a> {
    object: &'a Value,
    conditions: Vec<&'a Value>,
    explanation: Option<&'a str>,
}

impl Reading<'_> {
    /// A message if the object shows the sign: the operator's own words, where it has any.
    fn evidence(&self, sign: &Sign) -> Option<String> {
        let explained = |summary: String| self.explanation.map_or(summary, str::to_owned);
        match *sign {
            Sign::Is(kind, status) => self.condition(kind, |it| status_of(it) == status),
            Sign::Because(kind, reason) => self.condition(kind, |it| it["reason"] == reason),
            Sign::Severity(kind, level) => {
                self.condition(kind, |it| status_of(it) == "False" && it["severity"] == level)
            }
            Sign::Field(path, values) => {
                let value = self.object.text(path);
                let shown = if value.is_empty() { "not set" } else { value };
                values.contains(&value).then(|| explained(format!("{path} is {shown}")))
            }
            Sign::Set(path) => match self.object.at(path) {
                Value::Null | Value::Bool(false) => None,
                Value::Bool(true) => Some(format!("{path} is true")),
                _ => Some(explained(format!("{path} is set"))),
            },
            Sign::Annotation(name, value) => {
                (self.object.annotation(name) == Some(value)).then(|| format!("The annotation {name} is {value}"))
            }
            Sign::Unobserved => is_behind(&self.object["status"], self.object)
                .then(|| "Waiting for the operator to see the latest spec".to_owned()),
            Sign::All(signs) => {
                signs.iter().map(|sign| self.evidence(sign)).collect::<Option<Vec<_>>>()?.into_iter().next()
            }
            Sign::Always => Some(explained(String::new())),
        }
    }

    fn condition(&self, kind: &str, test: impl Fn(&Value) -> bool) -> Option<String> {
        self.conditions.iter().find(|condition| condition["type"] == kind && test(condition)).map(|it| describe(it))
    }

    fn waiting_for(&self) -> String {
        let unready = self.conditions.iter().find(|it| it["type"] == "Ready" && status_of(it) != "True");
        let message = self.explanation.map(str::to_owned).or_else(|| unready.map(|it| describe(it)));
        message.unwrap_or_else(|| format!("Waiting for the {} to be ready", self.object.text("kind")))
    }
}

/// Some operators write a boolean where Kubernetes has `"True"` and `"False"`.
fn status_of(condition: &Value) -> &str {
    match &condition["status"] {
        Value::Bool(true) => "True",
        Value::Bool(false) => "False",
        other => other.as_str().unwrap_or_default(),
    }
}

fn describe(condition: &Value) -> String {
    let (kind, status) = (condition.text("type"), status_of(condition));
    match (condition.text("message"), condition.text("reason")) {
        ("", "") => format!("{kind} is {status}"),
        ("", reason) => format!("{kind} is {status}: {reason}"),
        (message, _) => message.to_owned(),
    }
}
