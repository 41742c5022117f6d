//! The functions that Argo CD adds to Sprig's.

use std::sync::LazyLock;

use serde_json::Value as Json;
use tiphys_gotemplate::Param::{Any, Str};
use tiphys_gotemplate::{Error, Function, Functions, Result, Value, fail, json};

use crate::params::value_of;

const LONGEST_NAME: usize = 253;
const LONGEST_SLUG: usize = 50;

pub(crate) static ALL: LazyLock<Functions> = LazyLock::new(|| Functions::sprig().clone().with(FUNCTIONS));

const FUNCTIONS: &[Function] = &[
    Function::new("normalize", &[Str], |_, a| Ok(normalize(&a[0].text()).into())),
    Function::variadic("slugify", &[], Any, |_, a| slugify(a)),
    Function::new("toYaml", &[Any], |run, a| {
        let text = tiphys_yaml::to_string(&json::to_data(&a[0], &mut run.walk())?);
        Ok(text.strip_suffix('\n').unwrap_or(&text).into())
    }),
    Function::new("fromYaml", &[Str], |_, a| from_yaml(&a[0], Json::Object(Default::default()), "a mapping")),
    Function::new("fromYamlArray", &[Str], |_, a| from_yaml(&a[0], Json::Array(Vec::new()), "a list")),
];

fn from_yaml(text: &Value, empty: Json, wanted: &str) -> Result<Value> {
    match tiphys_yaml::parse(&text.text()).map_err(Error::new)? {
        Json::Null => Ok(value_of(&empty)),
        parsed if std::mem::discriminant(&parsed) == std::mem::discriminant(&empty) => Ok(value_of(&parsed)),
        _ => fail!("the text is not {wanted}"),
    }
}

/// A name that Kubernetes accepts.
pub(crate) fn normalize(name: &str) -> String {
    let lower = name.chars().map(|letter| letter.to_lowercase().next().unwrap_or(letter));
    let kept = lower.map(|letter| if letter.is_ascii_alphanumeric() || letter == '.' { letter } else { '-' });
    kept.take(LONGEST_NAME).collect::<String>().trim_matches(['-', '.']).into()
}

fn slugify(arguments: &[Value]) -> Result<Value> {
    let (longest, whole_words, name) = match arguments {
        [Value::Str(name)] => (LONGEST_SLUG as i64, true, name),
        [Value::Int(longest, _), Value::Str(name)] => (*longest, true, name),
        [Value::Int(longest, _), Value::Bool(whole_words), Value::Str(name)] => (*longest, *whole_words, name),
        _ => fail!("the arguments are an optional length, an optional true or false, and the text"),
    };
    let (name, longest) =
        (normalize(&name.text()), usize::try_from(longest).map_err(|_| Error::new("the length is negative"))?);
    Ok(if whole_words { slug(&name, longest) } else { slug(&name[..longest.min(name.len())], 0) }.into())
}

/// A branch's name as one DNS label, with room for a prefix.
pub(crate) fn branch_slug(branch: &str) -> String {
    let spelled = branch.replace('&', "and").replace('@', "at").replace(['"', '\'', '’'], "");
    slug(&deunicode::deunicode_with_tofu(&spelled, "").to_ascii_lowercase(), LONGEST_SLUG)
}

/// The words of lower-case ASCII `text` joined by dashes: as many as fit in `longest`, unless that is zero.
fn slug(text: &str, longest: usize) -> String {
    let words = text.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut slug = words.collect::<Vec<_>>().join("-");
    if longest > 0 && slug.len() > longest {
        slug.truncate(slug[..=longest].rfind('-').unwrap_or(longest));
    }
    slug
}
