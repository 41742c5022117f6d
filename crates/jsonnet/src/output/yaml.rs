//! YAML as `std.manifestYamlDoc` writes it.

use super::scalars::{Escapes, write_quoted, write_shortest};
use crate::runtime::{Buffer, Outcome, Value, Vm};

#[derive(Clone, Copy)]
pub(crate) struct Style {
    pub indent_arrays_in_objects: bool,
    pub quote_keys: bool,
}

fn new_line(out: &mut Buffer<'_>, level: usize) -> Outcome<()> {
    out.push('\n');
    out.repeat("  ", level)
}

impl<'a> Vm<'a> {
    pub fn write_yaml(&self, out: &mut Buffer<'_>, value: Value<'a>, style: Style, level: usize) -> Outcome<()> {
        match value {
            Value::Null => out.append("null"),
            Value::Bool(boolean) => out.append(if boolean { "true" } else { "false" }),
            Value::Number(number) => {
                write_shortest(out, number);
                Ok(())
            }
            // go-jsonnet writes nothing for a function, so its key reads back as null.
            Value::Function(_) => Ok(()),
            Value::Str(string) => {
                let text = self.flat(string)?.as_str();
                let Some(lines) = text.strip_suffix('\n') else { return write_quoted(out, text, Escapes::Jsonnet) };
                out.push('|');
                lines.split('\n').try_for_each(|line| new_line(out, level + 1).and_then(|()| out.append(line)))
            }
            Value::Array(array) if array.is_empty() => out.append("[]"),
            Value::Array(array) => self.each_element(array, |position, element| {
                if position > 0 {
                    new_line(out, level)?;
                }
                out.push('-');
                match element {
                    Value::Array(inner) if !inner.is_empty() => new_line(out, level + 1)?,
                    _ => out.push(' '),
                }
                let nests = matches!(element, Value::Array(_) | Value::Object(_));
                self.write_yaml(out, element, style, level + usize::from(nests))
            }),
            Value::Object(object) if self.members(object)?.is_empty() => out.append("{}"),
            Value::Object(object) => {
                let mut first = true;
                self.each_field(object, |name, value| {
                    if !std::mem::take(&mut first) {
                        new_line(out, level)?;
                    }
                    self.write_yaml_field(out, name, value, style, level)
                })
            }
        }
    }

    fn write_yaml_field(
        &self,
        out: &mut Buffer<'_>,
        name: &str,
        value: Value<'a>,
        style: Style,
        level: usize,
    ) -> Outcome<()> {
        if style.quote_keys || !may_go_bare(name) {
            write_quoted(out, name, Escapes::Jsonnet)?;
        } else {
            out.append(name)?;
        }
        out.push(':');
        let own_line = match value {
            Value::Array(array) if !array.is_empty() => Some(level + usize::from(style.indent_arrays_in_objects)),
            Value::Object(object) if !self.members(object)?.is_empty() => Some(level + 1),
            _ => None,
        };
        match own_line {
            Some(level) => new_line(out, level)?,
            None => out.push(' '),
        }
        self.write_yaml(out, value, style, own_line.unwrap_or(level))
    }
}

/// Whether go-jsonnet leaves a key without quotes: plain characters that it does not take for another type.
fn may_go_bare(key: &str) -> bool {
    const WORDS: [&str; 14] =
        ["true", "false", "yes", "no", "on", "off", "y", "n", "null", ".nan", ".inf", "-.inf", "-", "---"];
    let only = |text: &str, allowed: fn(u8) -> bool| !text.is_empty() && text.bytes().all(allowed);
    let unsigned = key.strip_prefix('-').unwrap_or(key);
    let is_date = || only(key, |byte| byte.is_ascii_digit() || byte == b'-') && key.matches('-').count() == 2;
    let is_binary = || unsigned.strip_prefix("0b").is_some_and(|digits| only(digits, |byte| b"01_".contains(&byte)));
    let starts_with_hex_digit = |rest: &str| rest.starts_with(|digit: char| digit.is_ascii_hexdigit() || digit == '_');
    let holds_hex = || key.split("0x").skip(1).any(starts_with_hex_digit) || key.contains("0x0x");
    // Go refuses a number that overflows, and a sign before `nan`.
    let is_number = || match key.parse::<f64>() {
        Ok(number) if number.is_nan() => key == unsigned,
        Ok(number) => number.is_finite() || unsigned.starts_with(['i', 'I']),
        Err(_) => false,
    };
    only(key, |byte| byte.is_ascii_alphanumeric() || b"_-/.".contains(&byte))
        && !(WORDS.iter().any(|word| word.eq_ignore_ascii_case(key))
            || is_date()
            || is_binary()
            || holds_hex()
            || is_number())
}
