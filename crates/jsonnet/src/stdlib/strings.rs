//! Functions of strings. Positions count code points.

use super::{Arguments, Builtin, builtin};
use crate::output::scalars::{Escapes, write_quoted};
use crate::runtime::{End, Outcome, Value, Vm, fail};

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin("format", &["str", "vals"], |vm, args| vm.format(args.string(0)?, args.value(1)?)),
    builtin("char", &["n"], |vm, args| vm.string(character(args.number(0)?)?.encode_utf8(&mut [0; 4]))),
    builtin("codepoint", &["str"], |_, args| match args.string(0)?.parse::<char>() {
        Ok(only) => Ok(Value::Number(u32::from(only).into())),
        Err(_) => fail(format!("expected one character, found {}", args.text(0)?.chars())),
    }),
    builtin("stringChars", &["str"], |_, args| args.indexable(0).map(Value::Array)),
    builtin("isEmpty", &["str"], |_, args| Ok(Value::Bool(args.string(0)?.is_empty()))),
    builtin("substr", &["str", "from", "len"], substring),
    builtin("findSubstr", &["pat", "str"], find_all),
    builtin("startsWith", &["a", "b"], |vm, args| has_affix(vm, args, End::Left)),
    builtin("endsWith", &["a", "b"], |vm, args| has_affix(vm, args, End::Right)),
    builtin("trim", &["str"], |vm, args| Ok(vm.borrowed(args.string(0)?.trim()))),
    builtin("lstripChars", &["str", "chars"], |vm, args| strip(vm, args, &[End::Left])),
    builtin("rstripChars", &["str", "chars"], |vm, args| strip(vm, args, &[End::Right])),
    builtin("stripChars", &["str", "chars"], |vm, args| strip(vm, args, &[End::Left, End::Right])),
    builtin("split", &["str", "c"], |vm, args| split(vm, args, -1, End::Left)),
    builtin("splitLimit", &["str", "c", "maxsplits"], |vm, args| split(vm, args, args.integer(2)?, End::Left)),
    builtin("splitLimitR", &["str", "c", "maxsplits"], |vm, args| split(vm, args, args.integer(2)?, End::Right)),
    builtin("strReplace", &["str", "from", "to"], |vm, args| match args.string(1)? {
        "" => fail("`from` is empty"),
        from => replace(vm, args.string(0)?, from, args.string(2)?, ""),
    }),
    builtin("asciiUpper", &["str"], |vm, args| recase(vm, args, str::to_ascii_uppercase)),
    builtin("asciiLower", &["str"], |vm, args| recase(vm, args, str::to_ascii_lowercase)),
    builtin("equalsIgnoreCase", &["str1", "str2"], |_, args| {
        Ok(Value::Bool(args.string(0)?.chars().map(fold_case).eq(args.string(1)?.chars().map(fold_case))))
    }),
    builtin("resolvePath", &["f", "r"], |vm, args| {
        let file = args.string(0)?;
        let folder = &file[..file.rfind('/').map_or(0, |slash| slash + 1)];
        match args.value(1)? {
            Value::Null => Ok(vm.borrowed(folder.strip_suffix('/').unwrap_or(folder))),
            _ => vm.string(&[folder, args.string(1)?].concat()),
        }
    }),
    builtin("escapeStringJson", &["str_"], quote),
    builtin("escapeStringPython", &["str"], quote),
    builtin("escapeStringBash", &["str_"], |vm, args| replace(vm, args.display(0)?, "'", "'\"'\"'", "'")),
    builtin("escapeStringDollars", &["str_"], |vm, args| replace(vm, args.display(0)?, "$", "$$", "")),
    builtin("escapeStringXML", &["str_"], |vm, args| {
        let entities = [("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("\"", "&quot;"), ("'", "&apos;")];
        let text = vm.borrowed(args.display(0)?);
        entities.into_iter().try_fold(text, |text, (from, to)| replace(vm, vm.str_of(text)?, from, to, ""))
    }),
];

impl<'a> Vm<'a> {
    pub(super) fn characters(&self, text: &'a str) -> Outcome<Value<'a>> {
        self.array_of(text.split_inclusive(|_| true).map(|character| self.borrowed(character)))
    }
}

/// A surrogate has no character, and becomes U+FFFD.
pub(super) fn character(code: f64) -> Outcome<char> {
    if !(0.0..=f64::from(u32::from(char::MAX))).contains(&code) {
        return fail(format!("{code} is not a Unicode code point"));
    }
    Ok(char::from_u32(code as u32).unwrap_or(char::REPLACEMENT_CHARACTER))
}

/// One character for all that differ only in case. The Turkish dotless i is a letter of its own.
fn fold_case(character: char) -> char {
    let single = |mapped: &mut dyn ExactSizeIterator<Item = char>| (mapped.len() == 1).then(|| mapped.next()).flatten();
    let upper = single(&mut character.to_uppercase()).filter(|_| character != 'ı').unwrap_or(character);
    single(&mut upper.to_lowercase()).unwrap_or(upper)
}

fn recase<'a>(vm: &Vm<'a>, args: &Arguments<'_, 'a>, change: fn(&str) -> String) -> Outcome<Value<'a>> {
    if let Value::Str(_) = args.value(0)? {
        return vm.string(&change(args.string(0)?));
    }
    let characters = args.indexable(0)?.iter().map(|element| match vm.str_of(vm.force(element)?)?.parse::<char>() {
        Ok(only) => Ok(only),
        Err(_) => Err(args.mismatch(0, "a string")),
    });
    vm.string(&change(&characters.collect::<Outcome<String>>()?))
}

fn substring<'a>(vm: &Vm<'a>, args: &Arguments<'_, 'a>) -> Outcome<Value<'a>> {
    let (text, from, length) = (args.text(0)?, args.number(1)?, args.integer(2)?);
    if from < 0.0 || from.fract() != 0.0 || length < 0 {
        return fail(format!("`from` and `len` must be whole and not negative, but are {from} and {length}"));
    }
    Ok(vm.substring(text, from as usize, (from + f64::from(length)) as usize))
}

/// Matches may overlap.
fn find_all<'a>(vm: &Vm<'a>, args: &Arguments<'_, 'a>) -> Outcome<Value<'a>> {
    let (pattern, mut rest) = (args.string(0)?, args.string(1)?);
    let Some(first) = pattern.chars().next() else { return vm.array(&[]) };
    let (finder, mut passed, mut found) = (memchr::memmem::Finder::new(pattern), 0, Vec::new());
    while let Some(offset) = finder.find(rest.as_bytes()) {
        vm.budget.step()?;
        passed += rest[..offset].chars().count() + 1;
        rest = &rest[offset + first.len_utf8()..];
        found.push(vm.ready(Value::count(passed - 1)));
    }
    vm.array(&found)
}

fn has_affix<'a>(vm: &Vm<'a>, args: &Arguments<'_, 'a>, end: End) -> Outcome<Value<'a>> {
    Ok(Value::Bool(match (args.value(0)?, args.value(1)?) {
        (Value::Str(whole), Value::Str(part)) => {
            let (edge, part) = (vm.flat(whole.edge(end, part.bytes()))?.as_str(), vm.flat(part)?.as_str());
            if end == End::Left { edge.starts_with(part) } else { edge.ends_with(part) }
        }
        // go-jsonnet compares lengths first, and looks at the first argument's type only if it is long enough.
        (whole, part) => vm.length(whole)? >= vm.length(part)? && args.string(0).map(|_| false)?,
    }))
}

fn strip<'a>(vm: &Vm<'a>, args: &Arguments<'_, 'a>, ends: &[End]) -> Outcome<Value<'a>> {
    let (mut text, unwanted) = (args.string(0)?, args.value(1)?);
    for &end in ends {
        while let Some(last) = if end == End::Left { text.chars().next() } else { text.chars().next_back() } {
            let cut = if end == End::Left { last.len_utf8() } else { text.len() - last.len_utf8() };
            let (head, tail) = text.split_at(cut);
            let (edge, rest) = if end == End::Left { (head, tail) } else { (tail, head) };
            vm.budget.step()?;
            if !vm.is_member(unwanted, vm.borrowed(edge))? {
                break;
            }
            text = rest;
        }
    }
    Ok(vm.borrowed(text))
}

fn split<'a>(vm: &Vm<'a>, args: &Arguments<'_, 'a>, most_cuts: i32, from: End) -> Outcome<Value<'a>> {
    let (text, separator) = (args.string(0)?, args.string(1)?);
    let most_parts = match most_cuts {
        _ if separator.is_empty() => return fail("the separator is empty"),
        ..-1 => return fail(format!("`maxsplits` must be -1 or more, not {most_cuts}")),
        -1 => usize::MAX,
        cuts => cuts as usize + 1,
    };
    if from == End::Left {
        return vm.array_of(text.splitn(most_parts, separator).map(|part| vm.borrowed(part)));
    }
    let backwards = vm.array_of(text.rsplitn(most_parts, separator).map(|part| vm.borrowed(part)))?;
    vm.array_from(backwards.array()?.iter().rev())
}

fn replace<'a>(vm: &Vm<'a>, text: &str, from: &str, to: &str, quote: &str) -> Outcome<Value<'a>> {
    let (mut out, mut copied) = (vm.buffer(), 0);
    out.push_str(quote);
    for start in memchr::memmem::find_iter(text.as_bytes(), from) {
        out.append(&text[copied..start])?;
        out.append(to)?;
        copied = start + from.len();
    }
    out.append(&text[copied..])?;
    out.push_str(quote);
    vm.string(&out)
}

fn quote<'a>(vm: &Vm<'a>, args: &Arguments<'_, 'a>) -> Outcome<Value<'a>> {
    vm.written(|out| write_quoted(out, args.display(0)?, Escapes::Jsonnet))
}
