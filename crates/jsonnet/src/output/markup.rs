//! INI files, Python assignments, XML from JsonML, and nested text.

use super::json::Style;
use crate::runtime::{Buffer, Object, Outcome, Value, Vm};
use crate::text::Text;

impl<'a> Vm<'a> {
    pub fn write_ini(&self, out: &mut Buffer<'_>, ini: &'a Object<'a>) -> Outcome<()> {
        if let Some(main) = self.find_visible(ini, &Text::new("main"))? {
            self.write_ini_section(out, self.value_at(ini, main)?)?;
        }
        self.each_field(self.field(ini, &Text::new("sections"))?.object()?, |name, section| {
            append_all(out, &["[", name, "]\n"])?;
            self.write_ini_section(out, section)
        })
    }

    fn write_ini_section(&self, out: &mut Buffer<'_>, section: Value<'a>) -> Outcome<()> {
        self.each_field(section.object()?, |name, value| {
            let mut line = |value| append_all(out, &[name, " = ", self.display(value)?, "\n"]);
            match value {
                Value::Array(repeated) => self.each_element(repeated, |_, value| line(value)),
                _ => line(value),
            }
        })
    }

    pub fn write_python_variables(&self, out: &mut Buffer<'_>, variables: &'a Object<'a>) -> Outcome<()> {
        self.each_field(variables, |name, value| {
            append_all(out, &[name, " = "])?;
            self.write_json(out, value, &Style::PYTHON)?;
            out.append("\n")
        })
    }

    /// Like go-jsonnet, this escapes nothing: callers apply `std.escapeStringXML` themselves.
    pub fn write_jsonml(&self, out: &mut Buffer<'_>, node: Value<'a>) -> Outcome<()> {
        let Value::Array(parts) = node else { return out.append(self.str_of(node)?) };
        let tag = self.index(node, Value::Number(0.0))?;
        let mut children = parts.between(1, parts.len());
        out.push('<');
        self.write_nested_text(out, tag)?;
        if let Some(Value::Object(attributes)) = children.get(0).map(|first| self.force(first)).transpose()? {
            self.each_field(attributes, |name, value| {
                append_all(out, &[" ", name, "=\"", self.display(value)?, "\""])
            })?;
            children = parts.between(2, parts.len());
        }
        out.push('>');
        self.each_element(&children, |_, child| self.write_jsonml(out, child))?;
        out.push_str("</");
        self.write_nested_text(out, tag)?;
        out.append(">")
    }

    /// As `std.deepJoin`.
    pub fn write_nested_text(&self, out: &mut Buffer<'_>, value: Value<'a>) -> Outcome<()> {
        match value {
            Value::Array(parts) => self.each_element(parts, |_, part| self.write_nested_text(out, part)),
            Value::Str(string) => out.append(self.flat(string)?.as_str()),
            _ => Err(value.is_not("a string or an array")),
        }
    }
}

fn append_all(out: &mut Buffer<'_>, parts: &[&str]) -> Outcome<()> {
    parts.iter().try_for_each(|part| out.append(part))
}
