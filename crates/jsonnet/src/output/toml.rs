//! TOML as `std.manifestTomlEx` writes it.

use super::function_in_output;
use super::scalars::{Escapes, write_precise, write_quoted};
use crate::runtime::{Buffer, Object, Outcome, Value, Vm, fail};

struct Writer<'w, 'b, 'a> {
    vm: &'w Vm<'a>,
    out: &'w mut Buffer<'b>,
    indent: &'a str,
    /// The keys that lead to the current table. Their number is its indentation.
    path: Vec<&'a str>,
}

impl<'a> Vm<'a> {
    pub fn write_toml(&self, out: &mut Buffer<'_>, table: &'a Object<'a>, indent: &'a str) -> Outcome<()> {
        Writer { vm: self, out, indent, path: Vec::new() }.table(table)
    }
}

impl<'a> Writer<'_, '_, 'a> {
    /// An object, or an array of nothing but objects, gets a heading of its own.
    fn is_section(&self, value: Value<'a>) -> Outcome<bool> {
        let Value::Array(array) = value else { return Ok(matches!(value, Value::Object(_))) };
        for element in array.iter() {
            if !matches!(self.vm.force(element)?, Value::Object(_)) {
                return Ok(false);
            }
        }
        Ok(!array.is_empty())
    }

    fn table(&mut self, table: &'a Object<'a>) -> Outcome<()> {
        let (vm, mut first) = (self.vm, true);
        vm.each_field(table, |name, value| {
            if self.is_section(value)? {
                return Ok(());
            }
            self.out.push_str(if std::mem::take(&mut first) { "" } else { "\n" });
            self.out.repeat(self.indent, self.path.len())?;
            self.pair(name, value, true)
        })?;
        vm.each_field(table, |name, value| {
            if !self.is_section(value)? {
                return Ok(());
            }
            self.path.push(name);
            match value {
                Value::Array(tables) => {
                    vm.each_element(tables, |_, table| self.section(table.object()?, "[[", "]]"))?
                }
                _ => self.section(value.object()?, "[", "]")?,
            }
            self.path.pop();
            Ok(())
        })
    }

    fn section(&mut self, table: &'a Object<'a>, open: &str, close: &str) -> Outcome<()> {
        self.out.push_str("\n\n");
        self.out.repeat(self.indent, self.path.len() - 1)?;
        for position in 0..self.path.len() {
            self.out.push_str(if position == 0 { open } else { "." });
            self.key(self.path[position])?;
        }
        self.out.push_str(close);
        self.out.push_str(if self.vm.members(table)?.is_empty() { "" } else { "\n" });
        self.table(table)
    }

    fn key(&mut self, key: &str) -> Outcome<()> {
        match key {
            "" => self.out.append("''"),
            _ if key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)) => self.out.append(key),
            _ => write_quoted(self.out, key, Escapes::Jsonnet),
        }
    }

    fn pair(&mut self, key: &str, value: Value<'a>, may_break: bool) -> Outcome<()> {
        self.key(key)?;
        self.out.push_str(" = ");
        self.value(value, may_break)
    }

    fn gap(&mut self, breaks: bool, deeper: usize) -> Outcome<()> {
        self.out.push(if breaks { '\n' } else { ' ' });
        self.out.repeat(self.indent, if breaks { self.path.len() + deeper } else { 0 })
    }

    fn value(&mut self, value: Value<'a>, may_break: bool) -> Outcome<()> {
        let vm = self.vm;
        match value {
            Value::Null => fail("TOML has no null"),
            Value::Function(_) => function_in_output(),
            Value::Bool(boolean) => self.out.append(if boolean { "true" } else { "false" }),
            Value::Number(number) => {
                write_precise(self.out, number);
                Ok(())
            }
            Value::Str(string) => write_quoted(self.out, vm.flat(string)?.as_str(), Escapes::Jsonnet),
            Value::Array(array) if array.is_empty() => self.out.append("[]"),
            Value::Array(array) => {
                vm.each_element(array, |position, element| {
                    self.out.push(if position == 0 { '[' } else { ',' });
                    self.gap(may_break, 1)?;
                    self.value(element, false)
                })?;
                self.gap(may_break, 0)?;
                self.out.append("]")
            }
            Value::Object(object) => {
                let mut first = true;
                self.out.push_str("{ ");
                vm.each_field(object, |name, value| {
                    self.out.push_str(if std::mem::take(&mut first) { "" } else { ", " });
                    self.pair(name, value, false)
                })?;
                self.out.append(" }")
            }
        }
    }
}
