//! The syntax of `--set`: `a.b[0]=x,list={1,2}`, where a backslash takes the meaning off the next character.

use std::str::Chars;

use tiphys_gotemplate::{Map, Value};

use crate::{Error, Result};

const HIGHEST_INDEX: usize = 65_536;
const MOST_STEPS: usize = 64;

/// How the text after `=` becomes a value.
#[derive(Clone, Copy)]
pub enum Typing<'a> {
    /// `--set`: `true`, `false`, `null` and whole numbers are not strings.
    Inferred,
    /// `--set-string`
    Text,
    /// `--set-file`: only the name is parsed, and this is its value.
    Given(&'a [u8]),
}

enum Step {
    Key(String),
    Index(usize),
}

struct Assignment<'a> {
    /// The name and the value as they were written.
    written: (&'a str, &'a str),
    path: Vec<Step>,
    value: Value,
}

pub(crate) fn assign(values: &Map, assignments: &str, typing: Typing) -> Result<()> {
    parse(assignments, typing)?.into_iter().try_for_each(|Assignment { written, path, value }| {
        place(Some(values.clone().into()), &path, value).map(drop).map_err(|cause| refusal(written.0, cause))
    })
}

/// The names and values in one `--set`, as they were written.
pub fn split_assignments(assignments: &str) -> Result<Vec<(&str, &str)>> {
    Ok(parse(assignments, Typing::Text)?.into_iter().map(|assignment| assignment.written).collect())
}

/// Errors give the name and never the value, which may be a secret.
fn refusal(name: &str, cause: String) -> Error {
    Error::at(format!("parameter {name:?}"), cause)
}

fn parse<'a>(assignments: &'a str, typing: Typing) -> Result<Vec<Assignment<'a>>> {
    let (mut reader, mut parsed) = (Reader(assignments.chars()), Vec::new());
    while !reader.0.as_str().is_empty() {
        let start = reader.0.as_str();
        let path = reader.path().map_err(|cause| match parsed.is_empty() {
            true => refusal(start.split(['=', ',']).next().unwrap_or_default(), cause),
            false => Error::at("a parameter after a comma", format!("{cause}; write \\, for a comma in a value")),
        })?;
        let (name, after) = (&start[..start.len() - reader.0.as_str().len() - 1], reader.0.as_str());
        let value = reader.value(typing).map_err(|cause| refusal(name, cause))?;
        parsed.push(Assignment { written: (name, &after[..after.len() - reader.0.as_str().len()]), path, value });
        reader.eat(',');
    }
    Ok(parsed)
}

/// `holder` with `value` at `path`. Maps are changed in place.
fn place(holder: Option<Value>, path: &[Step], value: Value) -> Result<Value, String> {
    let Some((step, rest)) = path.split_first() else { return Ok(value) };
    match (step, holder) {
        (Step::Key(key), holder @ (None | Some(Value::Map(_)))) => {
            let map = holder.and_then(|holder| holder.map().ok().cloned()).unwrap_or_default();
            if !key.is_empty() {
                map.insert(key, place(map.get(key), rest, value)?);
            }
            Ok(map.into())
        }
        (Step::Index(index), holder @ (None | Some(Value::List(_)))) => {
            let mut items =
                holder.and_then(|holder| holder.items().ok().map(|items| items.to_vec())).unwrap_or_default();
            items.resize(items.len().max(index + 1), Value::Nil);
            // A member gives way to a map, where a key's value would not.
            let gives_way = |item: &Value| item.is_nil() || matches!(rest, [Step::Key(_), ..]) && item.map().is_err();
            items[*index] = place(Some(items[*index].clone()).filter(|item| !gives_way(item)), rest, value)?;
            Ok(Value::list(items))
        }
        (Step::Key(key), _) => Err(format!("what comes before {key:?} is already set, and is not a mapping")),
        (Step::Index(index), _) => Err(format!("what comes before [{index}] is already set, and is not a list")),
    }
}

struct Reader<'a>(Chars<'a>);

impl Reader<'_> {
    /// The text before one of `stops`.
    fn until(&mut self, stops: &[char]) -> String {
        let mut text = String::new();
        while !self.0.as_str().starts_with(stops)
            && let Some(c) = self.0.next()
        {
            text.extend(if c == '\\' { self.0.next() } else { Some(c) });
        }
        text
    }

    fn eat(&mut self, expected: char) -> bool {
        self.0.as_str().starts_with(expected) && self.0.next().is_some()
    }

    /// Everything up to and including the `=`.
    fn path(&mut self) -> Result<Vec<Step>, String> {
        let (mut path, mut stop) = (Vec::new(), Some('.'));
        while path.len() <= MOST_STEPS {
            match stop {
                Some('=') => return Ok(path),
                Some('.') => path.push(Step::Key(self.until(&['=', '[', ',', '.']))),
                Some('[') => {
                    let index = self.until(&[']']).parse().ok().filter(|index| *index <= HIGHEST_INDEX);
                    path.push(Step::Index(
                        index.ok_or(format!("an index must be a number from 0 to {HIGHEST_INDEX}"))?,
                    ));
                    self.eat(']');
                }
                _ => return Err("expected NAME=VALUE".into()),
            }
            stop = self.0.next();
        }
        Err(format!("the name has more than the limit of {MOST_STEPS} parts"))
    }

    fn value(&mut self, typing: Typing) -> Result<Value, String> {
        let typed = |text: String| if matches!(typing, Typing::Inferred) { infer(text) } else { text.into() };
        match typing {
            Typing::Given(content) => return Ok(content.into()),
            _ if !self.eat('{') => return Ok(typed(self.until(&[',']))),
            _ => {}
        }
        let mut items = Vec::new();
        loop {
            items.push(typed(self.until(&[',', '}'])));
            if self.0.next().ok_or("a list must end with }")? == '}' {
                return Ok(Value::list(items));
            }
        }
    }
}

/// A leading zero keeps a number as text, so `0755` and `007` survive.
fn infer(text: String) -> Value {
    match text.to_ascii_lowercase().as_str() {
        "true" => true.into(),
        "false" => false.into(),
        "null" => Value::Nil,
        digits if digits == "0" || !digits.starts_with('0') => {
            digits.parse().map_or_else(|_| text.into(), Value::int64)
        }
        _ => text.into(),
    }
}
