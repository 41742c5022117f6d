//! Strings with placeholders, in either template form, and JSON that holds such strings.

use serde_json::Value as Json;
use tiphys_gotemplate::{Map, MissingKey, Run, Template, Value};

use crate::functions;
use crate::params::LIMITS;

/// Part of the name of each function that changes a map or a list in place.
const CHANGING: [&str; 3] = ["set", "erge", "sortAlpha"];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Form {
    /// `{{ path.basename }}`: flat parameters, and unknown ones left as they stand.
    Tags,
    Go(MissingKey),
}

impl Form {
    pub fn new(go_template: bool, options: &[String]) -> Result<Self, String> {
        let read = |_, option: &String| match option.as_str() {
            "missingkey=default" | "missingkey=invalid" => Ok(MissingKey::Invalid),
            "missingkey=zero" => Ok(MissingKey::Zero),
            "missingkey=error" => Ok(MissingKey::Error),
            _ => Err(format!(
                "spec.goTemplateOptions: {option:?} is not missingkey=error, missingkey=zero or missingkey=default"
            )),
        };
        if go_template { options.iter().try_fold(MissingKey::Invalid, read).map(Self::Go) } else { Ok(Self::Tags) }
    }
}

/// One element's parameters, ready for its templates.
pub(crate) struct Filler {
    run: Run,
    data: Value,
}

impl Filler {
    /// `changes` says that a template may change the parameters, which other elements must not see.
    pub fn new(form: Form, params: &Map, changes: bool) -> Result<Self, String> {
        let mut run = Run::new(&functions::ALL);
        run.limits = LIMITS;
        if let Form::Go(missing_key) = form {
            run.missing_key = missing_key;
        }
        let params = if changes {
            params.deep_copy(&mut run.walk()).map_err(|error| error.to_string())?
        } else {
            params.clone()
        };
        Ok(Self { run, data: params.into() })
    }

    pub fn fill(&mut self, text: &Text) -> Result<String, String> {
        match &text.code {
            Code::Plain => Ok(text.source.to_string()),
            Code::Tags => self.fill_tags(text),
            Code::Go(Err(fault)) => Err(fault.clone()),
            Code::Go(Ok(template)) => {
                let output = self.run.execute("", template, &self.data).map_err(|error| text.fault(&error))?;
                Ok(String::from_utf8_lossy(&output).into_owned())
            }
        }
    }

    /// `None` unless the parameters hold everything that a Go template names.
    pub fn fill_if_known(&mut self, text: &Text) -> Option<String> {
        let usual = std::mem::replace(&mut self.run.missing_key, MissingKey::Error);
        let filled = self.fill(text).ok();
        self.run.missing_key = usual;
        filled
    }

    fn fill_tags(&self, text: &Text) -> Result<String, String> {
        let (mut output, mut rest) = (String::new(), &*text.source);
        while let Some((before, (tag, after))) =
            rest.split_once("{{").and_then(|(before, open)| Some((before, open.split_once("}}")?)))
        {
            output.push_str(before);
            match self.data.map().ok().and_then(|params| params.get(tag.trim())) {
                Some(value) => output.push_str(&value.text()),
                None => output.extend(["{{", tag, "}}"]),
            }
            LIMITS.check_size(output.len()).map_err(|error| text.fault(&error))?;
            rest = after;
        }
        Ok(output + rest)
    }
}

pub(crate) struct Text {
    pub source: Box<str>,
    /// Its place in the set.
    pub field: Box<str>,
    code: Code,
}

enum Code {
    Plain,
    Tags,
    /// A fault counts only if the text is used as a template, which a first generator's never is.
    Go(Result<Template, String>),
}

impl Text {
    pub fn new(form: Form, field: &str, source: &str) -> Self {
        let mut text = Self { source: source.into(), field: field.into(), code: Code::Plain };
        text.code = match form {
            _ if !source.contains("{{") => Code::Plain,
            Form::Tags => Code::Tags,
            Form::Go(_) => {
                Code::Go(Template::parse("", source.as_bytes(), &functions::ALL).map_err(|error| text.fault(&error)))
            }
        };
        text
    }

    pub fn is_plain(&self) -> bool {
        matches!(self.code, Code::Plain)
    }

    pub fn may_change_params(&self) -> bool {
        matches!(self.code, Code::Go(_)) && CHANGING.iter().any(|name| self.source.contains(name))
    }

    /// Whether it quotes a placeholder, so as to leave it for a later pass.
    pub fn defers(&self) -> bool {
        matches!(self.code, Code::Go(_)) && ["`{{", "\"{{"].iter().any(|quoted| self.source.contains(quoted))
    }

    fn fault(&self, error: &tiphys_gotemplate::Error) -> String {
        match error.frames().first().filter(|_| self.source.trim_end().contains('\n')) {
            Some((_, line)) => format!("{}, line {line}: {}", self.field, error.cause()),
            None => format!("{}: {}", self.field, error.cause()),
        }
    }
}

/// JSON whose strings and keys are templates.
pub(crate) enum Tree {
    Fixed(Json),
    Text(Text),
    List(Vec<Tree>),
    Map(Vec<(Text, Tree)>),
}

impl Tree {
    pub fn new(form: Form, field: &str, json: &Json) -> Self {
        let tree = match json {
            Json::String(source) => Self::Text(Text::new(form, field, source)),
            Json::Array(items) => Self::List(
                items.iter().enumerate().map(|(at, item)| Self::new(form, &format!("{field}[{at}]"), item)).collect(),
            ),
            Json::Object(fields) => {
                let member = |(key, value): (&String, _)| {
                    let field = format!("{field}.{key}");
                    (Text::new(form, &field, key), Self::new(form, &field, value))
                };
                Self::Map(fields.iter().map(member).collect())
            }
            _ => return Self::Fixed(json.clone()),
        };
        if tree.any(&|text| !text.is_plain()) { tree } else { Self::Fixed(json.clone()) }
    }

    pub fn any(&self, test: &impl Fn(&Text) -> bool) -> bool {
        match self {
            Self::Fixed(_) => false,
            Self::Text(text) => test(text),
            Self::List(items) => items.iter().any(|item| item.any(test)),
            Self::Map(members) => members.iter().any(|(key, value)| test(key) || value.any(test)),
        }
    }

    pub fn fill(&self, fill: &mut impl FnMut(&Text) -> Result<String, String>) -> Result<Json, String> {
        match self {
            Self::Fixed(json) => Ok(json.clone()),
            Self::Text(text) => fill(text).map(Json::String),
            Self::List(items) => items.iter().map(|item| item.fill(fill)).collect(),
            Self::Map(members) => members.iter().map(|(key, value)| Ok((fill(key)?, value.fill(fill)?))).collect(),
        }
    }
}
