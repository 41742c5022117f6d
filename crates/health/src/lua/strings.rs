//! `string.find`, `match`, `gmatch` and `gsub`, on our own matcher.

use mlua::{Error, FromLua, IntoLua, Lua, LuaString, MultiValue, Result, Table, Value};

use super::pattern::{self, Capture, Match, Pattern};
use super::sandbox::{Deadline, MOST_MEMORY};

const SPECIAL: &[u8] = b"^$*+?.([%-";

pub(super) fn replace_matching(lua: &Lua, deadline: Deadline) -> Result<()> {
    let library: Table = lua.globals().get("string")?;
    library.set("find", lua.create_function(move |lua, arguments| find(lua, deadline, arguments))?)?;
    library.set("match", lua.create_function(move |lua, arguments| first_match(lua, deadline, arguments))?)?;
    library.set("gmatch", lua.create_function(move |lua, arguments| each_match(lua, deadline, arguments))?)?;
    library.set("gsub", lua.create_function(move |lua, arguments| substitute(lua, deadline, arguments))?)
}

fn parse(source: &[u8]) -> Result<Pattern> {
    Pattern::parse(source).map_err(Error::runtime)
}

fn search(pattern: &Pattern, subject: &[u8], from: usize, deadline: Deadline) -> Result<Option<Match>> {
    let found = pattern.search(subject, from, &|| deadline.has_passed());
    deadline.check()?;
    found.map_err(|error: pattern::Error| Error::runtime(error))
}

/// Lua counts from 1, and from the end if negative.
fn offset(position: Option<i64>, length: usize) -> usize {
    let position = position.unwrap_or(1);
    let distance = usize::try_from(position.unsigned_abs()).unwrap_or(usize::MAX);
    if position < 0 { length.saturating_sub(distance) } else { distance.saturating_sub(1).min(length) }
}

fn value_of(lua: &Lua, subject: &[u8], capture: &Capture) -> Result<Value> {
    if capture.is_position {
        return (capture.span.start + 1).into_lua(lua);
    }
    lua.create_string(&subject[capture.span.clone()]).map(Value::String)
}

/// The captures, or the whole match if the pattern has none.
fn values_of(lua: &Lua, subject: &[u8], found: &Match) -> Result<MultiValue> {
    let whole = [Capture { span: found.span.clone(), is_position: false }];
    let captures = if found.captures.is_empty() { &whole[..] } else { &found.captures };
    captures.iter().map(|capture| value_of(lua, subject, capture)).collect()
}

fn nothing() -> MultiValue {
    MultiValue::from_iter([Value::Nil])
}

fn find(lua: &Lua, deadline: Deadline, arguments: (LuaString, LuaString, Option<i64>, bool)) -> Result<MultiValue> {
    let (subject, source, position, is_plain) = arguments;
    let (subject, source) = (subject.as_bytes(), source.as_bytes());
    let from = offset(position, subject.len());
    let found = if is_plain || !source.iter().any(|byte| SPECIAL.contains(byte)) {
        let start = memchr::memmem::find(&subject[from..], &source).map(|start| from + start);
        start.map(|start| Match { span: start..start + source.len(), captures: Vec::new() })
    } else {
        search(&parse(&source)?, &subject, from, deadline)?
    };
    let Some(Match { span, captures }) = found else { return Ok(nothing()) };
    let bounds = [(span.start + 1).into_lua(lua), span.end.into_lua(lua)];
    bounds.into_iter().chain(captures.iter().map(|capture| value_of(lua, &subject, capture))).collect()
}

fn first_match(lua: &Lua, deadline: Deadline, arguments: (LuaString, LuaString, Option<i64>)) -> Result<MultiValue> {
    let (subject, source, position) = arguments;
    let subject = subject.as_bytes();
    let found = search(&parse(&source.as_bytes())?, &subject, offset(position, subject.len()), deadline)?;
    found.map_or_else(|| Ok(nothing()), |found| values_of(lua, &subject, &found))
}

fn each_match(lua: &Lua, deadline: Deadline, (subject, source): (LuaString, LuaString)) -> Result<mlua::Function> {
    let mut from = 0;
    // The pattern is parsed at each step, so that the iterator holds nothing that the memory cap does not see.
    let step = lua.create_function_mut(move |lua, (subject, source): (LuaString, LuaString)| {
        let (subject, source) = (subject.as_bytes(), source.as_bytes());
        // Here a leading `^` is an ordinary character.
        let escape = if source.starts_with(b"^") { &b"%"[..] } else { b"" };
        let Some(found) = search(&parse(&[escape, &source].concat())?, &subject, from, deadline)? else {
            return Ok(MultiValue::new());
        };
        from = found.span.end + usize::from(found.span.is_empty());
        values_of(lua, &subject, &found)
    })?;
    step.bind((subject, source))
}

fn substitute(
    lua: &Lua,
    deadline: Deadline,
    (subject, source, replacement, most): (LuaString, LuaString, Value, Option<i64>),
) -> Result<(LuaString, i64)> {
    let (subject, pattern) = (subject.as_bytes(), parse(&source.as_bytes())?);
    let most = most.unwrap_or(i64::MAX).min(if pattern.is_anchored { 1 } else { i64::MAX });
    let (mut output, mut count, mut copied, mut from) = (Output::default(), 0, 0, 0);
    while count < most
        && let Some(found) = search(&pattern, &subject, from, deadline)?
    {
        output.push(&subject[copied..found.span.start])?;
        output.push_replacement(lua, &subject, &found, &replacement)?;
        (count, copied, from) = (count + 1, found.span.end, found.span.end + usize::from(found.span.is_empty()));
    }
    output.push(&subject[copied..])?;
    Ok((lua.create_string(output.0)?, count))
}

/// Text built outside the interpreter, under the same memory cap.
#[derive(Default)]
struct Output(Vec<u8>);

impl Output {
    fn push(&mut self, bytes: &[u8]) -> Result<()> {
        if self.0.len() + bytes.len() > MOST_MEMORY {
            return Err(Error::MemoryError(String::new()));
        }
        self.0.extend_from_slice(bytes);
        Ok(())
    }

    fn push_value(&mut self, lua: &Lua, value: Value) -> Result<()> {
        self.push(&LuaString::from_lua(value, lua)?.as_bytes())
    }

    fn push_replacement(&mut self, lua: &Lua, subject: &[u8], found: &Match, replacement: &Value) -> Result<()> {
        let (whole, mut values) = (&subject[found.span.clone()], values_of(lua, subject, found)?);
        let value = match replacement {
            Value::Function(function) => function.call(values)?,
            Value::Table(table) => table.get(values.pop_front())?,
            template => {
                let template = LuaString::from_lua(template.clone(), lua)?;
                return self.push_template(lua, &template.as_bytes(), whole, &values);
            }
        };
        match value {
            Value::Nil | Value::Boolean(false) => self.push(whole),
            value => self.push_value(lua, value),
        }
    }

    fn push_template(&mut self, lua: &Lua, mut template: &[u8], whole: &[u8], values: &MultiValue) -> Result<()> {
        loop {
            template = match template {
                [] => return Ok(()),
                [b'%', b'0', rest @ ..] => self.push(whole).map(|()| rest)?,
                [b'%', digit @ b'1'..=b'9', rest @ ..] => {
                    let value = values.get(usize::from(digit - b'1')).cloned();
                    let value = value.ok_or_else(|| Error::runtime("the replacement refers to a missing capture"))?;
                    self.push_value(lua, value).map(|()| rest)?
                }
                [b'%', byte, rest @ ..] | [byte, rest @ ..] => self.push(&[*byte]).map(|()| rest)?,
            };
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::super::sandbox::{Libraries, Sandbox};
    use super::*;

    /// Everything that the four functions say about a subject and a pattern, as one string.
    const REPORT: &str = r#"
        local subject, pattern, from = ...
        local parts = {}
        local function note(...)
          for index = 1, select('#', ...) do parts[#parts + 1] = tostring((select(index, ...))) end
          parts[#parts + 1] = '|'
        end
        note(subject:find(pattern, from))
        note(subject:find(pattern, from, true))
        note(subject:match(pattern, from))
        for first, second in subject:gmatch(pattern) do note(first, second) end
        note(subject:gsub(pattern, '<%0%%%1>'))
        note(subject:gsub(pattern, { a = 'A', b = false, [2] = 7 }, 2))
        note(subject:gsub(pattern, function(first, second) return second end))
        return table.concat(parts, ',')
    "#;

    fn patterns() -> impl Strategy<Value = String> {
        let class = r"([ab1 .]|%[adsWp.(]|\[\^?\]?(a|a-b|%d|1| ){1,3}-?\])[*+?-]?|%b\(\)|%baa|%f\[%a\]|\(\)";
        let pattern = format!(r"\^?(({class})|\(({class}){{1,2}}\)(%1)?){{0,4}}\$?");
        proptest::string::string_regex(&pattern).unwrap()
    }

    proptest! {
        #![proptest_config(Config { cases: 1000, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

        #[test]
        fn matching_agrees_with_lua(subject in r"[ab1 ()^\]-]{0,10}", pattern in patterns(), from in -4..6) {
            let report = |lua: &Lua| lua.load(REPORT).call::<String>((subject.as_str(), pattern.as_str(), from)).unwrap();
            prop_assert_eq!(report(&Sandbox::new(Libraries::Open).unwrap().lua), report(&Lua::new()));
        }
    }

    #[test]
    fn malformed_patterns_are_refused() {
        for source in ["(", ")", "%", "[a", "[]", "[%", "%b(", "%fa", "%1", "(%1)", "%0", &"()".repeat(33)] {
            assert!(Pattern::parse(source.as_bytes()).is_err(), "{source}");
        }
    }
}
