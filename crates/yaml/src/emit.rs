//! Block-style output.

use std::fmt::Write;

use serde_json::{Map, Number, Value};

use crate::compose::Style;
use crate::dialect::Dialect;
use crate::key_order;
use crate::number::float_text;
use crate::quoting::{push_escaped, push_quoted, style_of};

/// A string breaks at its first space past this column.
const WIDTH: usize = 80;
/// Longer keys are written after a `?`.
const LONGEST_SIMPLE_KEY: usize = 128;
/// The width of `- `.
const DASH: usize = 2;

/// What `sigs.k8s.io/yaml` writes, which is Helm's `toYaml` before it trims the last line break.
pub fn to_string(value: &Value) -> String {
    text_in(Dialect::Kubernetes, value)
}

/// What Go's YAML version 3 writes at an indent of two, which is Helm's `toYamlPretty`.
pub fn to_pretty_string(value: &Value) -> String {
    text_in(Dialect::Pretty, value)
}

/// What Go's YAML version 3 writes by default for a value decoded from JSON: an indent of four, and `1e+06`.
pub fn to_v3_string(value: &Value) -> String {
    text_in(Dialect::Version3, value)
}

fn text_in(dialect: Dialect, value: &Value) -> String {
    let mut out = String::new();
    Emitter { out: &mut out, dialect }.document(value);
    out
}

/// Appends `value` to `out`, which is at the start of a line. Unlike [`to_string`] it quotes a key named `<<`, so the
/// text always reads back as `value`.
pub fn write_document(value: &Value, out: &mut String) {
    Emitter { out, dialect: Dialect::Faithful }.document(value);
}

/// As [`write_document`], with every number written as a float, as Tanka does: `1e+06`.
pub fn write_float_document(value: &Value, out: &mut String) {
    Emitter { out, dialect: Dialect::Floats }.document(value);
}

struct Emitter<'a> {
    out: &'a mut String,
    dialect: Dialect,
}

impl Emitter<'_> {
    fn document(&mut self, value: &Value) {
        self.node(value, if value.is_string() { self.dialect.step() } else { 0 });
    }

    /// Writes `value` from the current column to the end of its last line. Further lines start at `indent`.
    fn node(&mut self, value: &Value, indent: usize) {
        match value {
            Value::Object(entries) if !entries.is_empty() => self.mapping(entries, indent),
            Value::Array(items) if !items.is_empty() => self.sequence(items, indent),
            Value::Object(_) => self.out.push_str("{}\n"),
            Value::Array(_) => self.out.push_str("[]\n"),
            Value::Null => self.out.push_str("null\n"),
            Value::Bool(true) => self.out.push_str("true\n"),
            Value::Bool(false) => self.out.push_str("false\n"),
            Value::Number(number) => self.number(number),
            Value::String(text) => self.string(text, indent),
        }
    }

    fn number(&mut self, number: &Number) {
        // Writing to a String cannot fail.
        let _ = match self.dialect.integer_or_float(number) {
            Ok(integer) => writeln!(self.out, "{integer}"),
            Err(float) => writeln!(self.out, "{}", float_text(float)),
        };
    }

    fn sequence(&mut self, items: &[Value], indent: usize) {
        for (index, item) in items.iter().enumerate() {
            self.pad(if index == 0 { 0 } else { indent });
            self.out.push_str("- ");
            self.node(item, indent + DASH);
        }
    }

    fn mapping(&mut self, entries: &Map<String, Value>, indent: usize) {
        let entries = entries.iter().map(|(key, value)| (key.as_str(), value));
        if entries.clone().is_sorted_by(|left, right| key_order::compare(left.0, right.0, self.dialect).is_lt()) {
            return self.entries(entries, indent);
        }
        let mut sorted: Vec<_> = entries.collect();
        key_order::sort(&mut sorted, self.dialect);
        self.entries(sorted.into_iter(), indent);
    }

    fn entries<'v>(&mut self, entries: impl Iterator<Item = (&'v str, &'v Value)>, indent: usize) {
        let deeper = (indent + 1).next_multiple_of(self.dialect.step());
        let list_indent = if self.dialect.is_version_3() { deeper } else { indent };
        for (index, (key, value)) in entries.enumerate() {
            self.pad(if index == 0 { 0 } else { indent });
            let style = style_of(key, self.dialect);
            let breaks = style != Style::Plain && key.contains(['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}']);
            if key.len() > LONGEST_SIMPLE_KEY || breaks {
                self.out.push_str("? ");
                self.string(key, deeper);
                self.pad(indent);
                self.out.push_str(": ");
                self.pad(if has_children(value) { deeper - indent - DASH } else { 0 });
                self.node(value, deeper);
                continue;
            }
            self.quoted(key, style, None);
            let (separator, padding, inner) = match value {
                Value::Object(entries) if !entries.is_empty() => (":\n", deeper, deeper),
                Value::Array(items) if !items.is_empty() => (":\n", list_indent, list_indent),
                _ => (": ", 0, deeper),
            };
            self.out.push_str(separator);
            self.pad(padding);
            self.node(value, inner);
        }
    }

    fn string(&mut self, text: &str, indent: usize) {
        match style_of(text, self.dialect) {
            Style::Literal => self.literal(text, indent),
            style => {
                self.quoted(text, style, (!self.dialect.is_version_3()).then_some(indent));
                self.out.push('\n');
            }
        }
    }

    fn literal(&mut self, text: &str, indent: usize) {
        self.out.push('|');
        if text.starts_with([' ', '\n']) {
            self.out.push_str(&self.dialect.step().to_string());
        }
        self.out.push_str(match text.as_bytes() {
            [b'\n'] | [.., b'\n', b'\n'] => "+\n",
            [.., b'\n'] => "\n",
            _ => "-\n",
        });
        for line in text.split_terminator('\n') {
            self.pad(if line.is_empty() { 0 } else { indent });
            self.out.push_str(line);
            self.out.push('\n');
        }
    }

    /// Writes `text` in a one-line style, folding it to `fold_indent` if that is given.
    fn quoted(&mut self, text: &str, style: Style, fold_indent: Option<usize>) {
        let quote = match style {
            Style::Single => "'",
            Style::Double => "\"",
            _ => "",
        };
        self.out.push_str(quote);
        match fold_indent {
            // Go escapes the whole of a string that starts with a byte order mark.
            _ if text.starts_with('\u{feff}') => text.chars().for_each(|character| push_escaped(character, self.out)),
            Some(indent) if text.contains(' ') => self.folded(text, style, indent),
            _ => self.escaped(text, style),
        }
        self.out.push_str(quote);
    }

    fn folded(&mut self, text: &str, style: Style, indent: usize) {
        // The column is counted up to `counted`, so a long line is not measured again for each word.
        let (mut counted, mut column) = (self.out.rfind('\n').map_or(0, |end| end + 1), 0);
        let mut words = text.split(' ').peekable();
        let mut previous = words.next().unwrap_or_default();
        self.escaped(previous, style);
        while let Some(word) = words.next() {
            column += self.out[counted..].chars().count();
            counted = self.out.len();
            // A line break stands for one space. Only double quotes can protect further ones that follow it.
            let more_spaces = word.is_empty() && words.peek().is_some();
            let breakable = !previous.is_empty() && (!word.is_empty() || (more_spaces && style == Style::Double));
            if column > WIDTH && breakable {
                self.out.push('\n');
                (counted, column) = (self.out.len(), 0);
                self.pad(indent);
                self.out.push_str(if more_spaces { "\\" } else { "" });
            } else {
                self.out.push(' ');
            }
            self.escaped(word, style);
            previous = word;
        }
    }

    fn escaped(&mut self, text: &str, style: Style) {
        match style {
            Style::Double => text.chars().for_each(|character| push_quoted(character, self.out)),
            Style::Single if text.contains('\'') => self.out.push_str(&text.replace('\'', "''")),
            _ => self.out.push_str(text),
        }
    }

    fn pad(&mut self, mut width: usize) {
        const SPACES: &str = "                                                                ";
        while width > 0 {
            let run = width.min(SPACES.len());
            self.out.push_str(&SPACES[..run]);
            width -= run;
        }
    }
}

fn has_children(value: &Value) -> bool {
    value.as_object().is_some_and(|entries| !entries.is_empty()) || value.get(0).is_some()
}
