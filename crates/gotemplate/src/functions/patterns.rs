//! Regular expressions.

use std::cell::RefCell;
use std::rc::Rc;

use regex::bytes::{Captures, Regex};
use rustc_hash::FxHashMap;

use super::re2;
use crate::Param::{Int, Str};
use crate::{Error, Function, List, ListType, Result, Run, Value};

const MOST_CACHED: usize = 512;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("regexMatch", &[Str, Str], |_, a| {
        Ok(compile(&a[0]).is_ok_and(|regex| regex.is_match(a[1].bytes())).into())
    }),
    Function::new("mustRegexMatch", &[Str, Str], |_, a| Ok(compile(&a[0])?.is_match(a[1].bytes()).into())),
    Function::new("regexFind mustRegexFind", &[Str, Str], |_, a| {
        Ok(compile(&a[0])?.find(a[1].bytes()).map_or(&b""[..], |found| found.as_bytes()).into())
    }),
    Function::new("regexFindAll mustRegexFindAll", &[Str, Str, Int], |_, a| {
        let regex = compile(&a[0])?;
        let found: Vec<_> = matches(&regex, a[1].bytes()).take(most(&a[2])).map(|m| m.get_match().as_bytes()).collect();
        Ok(List::new(if found.is_empty() { ListType::NIL_STRINGS } else { ListType::STRINGS }, found).into())
    }),
    Function::new("regexReplaceAll mustRegexReplaceAll", &[Str, Str, Str], |run, a| {
        replace(run, a, |found, out| found.expand(a[2].bytes(), out))
    }),
    Function::new("regexReplaceAllLiteral mustRegexReplaceAllLiteral", &[Str, Str, Str], |run, a| {
        replace(run, a, |_, out| out.extend(a[2].bytes()))
    }),
    Function::new("regexSplit mustRegexSplit", &[Str, Str, Int], |_, a| split(&a[0], a[1].bytes(), most(&a[2]))),
    Function::new("regexQuoteMeta", &[Str], |_, a| {
        let escape = |byte: &u8| br"\.+*?()|[]{}^$".contains(byte).then_some(b'\\').into_iter().chain([*byte]);
        Ok(a[0].bytes().iter().flat_map(escape).collect::<Vec<u8>>().into())
    }),
];

fn compile(pattern: &Value) -> Result<Rc<Regex>> {
    thread_local!(static COMPILED: RefCell<FxHashMap<Box<[u8]>, Rc<Regex>>> = RefCell::default());
    COMPILED.with_borrow_mut(|compiled| {
        if let Some(regex) = compiled.get(pattern.bytes()) {
            return Ok(regex.clone());
        }
        let regex = re2::translate(&pattern.text()).and_then(|translated| Regex::new(&translated).ok());
        let regex =
            Rc::new(regex.ok_or_else(|| Error::new(format!("invalid regular expression {:?}", pattern.text())))?);
        if compiled.len() == MOST_CACHED {
            compiled.clear();
        }
        compiled.insert(pattern.bytes().into(), regex.clone());
        Ok(regex)
    })
}

/// A negative count means all.
fn most(count: &Value) -> usize {
    count.integer().try_into().unwrap_or(usize::MAX)
}

/// Leaves out the empty matches inside a character, which a search over bytes finds.
fn matches<'a>(regex: &Regex, text: &'a [u8]) -> impl Iterator<Item = Captures<'a>> {
    let inside_character = |at: usize| text.get(at).is_some_and(|byte| byte & 0xc0 == 0x80);
    regex.captures_iter(text).filter(move |found| !found[0].is_empty() || !inside_character(found.get_match().start()))
}

fn replace(run: &Run, arguments: &[Value], write: impl Fn(&Captures, &mut Vec<u8>)) -> Result<Value> {
    let (regex, text) = (compile(&arguments[0])?, arguments[1].bytes());
    let (mut out, mut copied) = (Vec::new(), 0);
    for found in matches(&regex, text) {
        out.extend(&text[copied..found.get_match().start()]);
        write(&found, &mut out);
        run.limits.check_size(out.len())?;
        copied = found.get_match().end();
    }
    out.extend(&text[copied..]);
    Ok(out.into())
}

/// An empty match at either end of the text makes no empty piece.
fn split(pattern: &Value, text: &[u8], most: usize) -> Result<Value> {
    let regex = compile(pattern)?;
    if most == 0 || text.is_empty() {
        let ty = if most == 0 { ListType::NIL_STRINGS } else { ListType::STRINGS };
        return Ok(List::new(ty, (most > 0 && pattern.is_true()).then_some("")).into());
    }
    let separators = matches(&regex, text).map(|found| found.get_match());
    let (mut pieces, mut start) = (Vec::new(), 0);
    for separator in separators.filter(|found| found.end() > 0 && found.start() < text.len()).take(most - 1) {
        pieces.push(&text[start..separator.start()]);
        start = separator.end();
    }
    pieces.push(&text[start..]);
    Ok(Value::strings(pieces))
}
