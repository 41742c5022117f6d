//! JSON, and Python's near relative of it.

use super::function_in_output;
use super::scalars::{Escapes, write_precise, write_quoted, write_shortest};
use crate::runtime::{Buffer, Outcome, Value, Vm};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Dialect {
    /// The result of a program, and `std.toString`.
    Output,
    /// `std.manifestJsonEx`.
    Library,
    Python,
}

pub(crate) struct Style<'s> {
    dialect: Dialect,
    indent: &'s str,
    newline: &'s str,
    comma: &'s str,
    colon: &'s str,
}

impl<'s> Style<'s> {
    pub const OUTPUT: Self = Self { dialect: Dialect::Output, indent: "   ", newline: "\n", comma: ",", colon: ": " };
    pub const ONE_LINE: Self = Self { indent: "", newline: "", comma: ", ", ..Self::OUTPUT };
    pub const PYTHON: Self = Self { dialect: Dialect::Python, ..Self::ONE_LINE };

    pub fn library(indent: &'s str, newline: &'s str, colon: &'s str) -> Self {
        Self { dialect: Dialect::Library, indent, newline, comma: ",", colon }
    }
}

struct Writer<'w, 'b, 'a> {
    vm: &'w Vm<'a>,
    out: &'w mut Buffer<'b>,
    style: &'w Style<'w>,
    /// A comma, a line break and the current indentation, so that one copy starts each item.
    separator: String,
}

impl<'a> Vm<'a> {
    pub fn write_json(&self, out: &mut Buffer<'_>, value: Value<'a>, style: &Style<'_>) -> Outcome<()> {
        let nests = matches!(value, Value::Array(_) | Value::Object(_));
        let separator = if nests { [style.comma, style.newline].concat() } else { String::new() };
        Writer { vm: self, out, style, separator }.value(value)
    }
}

impl<'a> Writer<'_, '_, 'a> {
    fn value(&mut self, value: Value<'a>) -> Outcome<()> {
        let (vm, dialect) = (self.vm, self.style.dialect);
        let word = |json, python| if dialect == Dialect::Python { python } else { json };
        match value {
            Value::Null => self.out.push_str(word("null", "None")),
            Value::Bool(true) => self.out.push_str(word("true", "True")),
            Value::Bool(false) => self.out.push_str(word("false", "False")),
            Value::Number(number) if dialect == Dialect::Library => write_shortest(self.out, number),
            Value::Number(number) => write_precise(self.out, number),
            Value::Str(string) => self.string(vm.flat(string)?.as_str())?,
            Value::Function(_) => return function_in_output(),
            Value::Array(array) => {
                self.open('[')?;
                vm.each_element(array, |position, element| {
                    self.start_item(position == 0)?;
                    self.value(element)
                })?;
                self.close(']', array.is_empty())?;
            }
            Value::Object(object) => {
                if dialect == Dialect::Output {
                    vm.check_asserts(object)?;
                }
                let mut first = true;
                self.open('{')?;
                vm.each_field(object, |name, value| {
                    self.start_item(std::mem::take(&mut first))?;
                    self.string(name)?;
                    self.out.push_str(self.style.colon);
                    self.value(value)
                })?;
                self.close('}', first)?;
            }
        }
        Ok(())
    }

    #[inline]
    fn string(&mut self, text: &str) -> Outcome<()> {
        write_quoted(
            self.out,
            text,
            if self.style.dialect == Dialect::Library { Escapes::Go } else { Escapes::Jsonnet },
        )
    }

    #[inline]
    fn open(&mut self, bracket: char) -> Outcome<()> {
        self.out.push(bracket);
        self.vm.budget.could_hold(self.separator.len() + self.style.indent.len())?;
        self.separator.push_str(self.style.indent);
        Ok(())
    }

    #[inline]
    fn start_item(&mut self, first: bool) -> Outcome<()> {
        self.vm.budget.step()?;
        self.out.append(&self.separator[if first { self.style.comma.len() } else { 0 }..])
    }

    #[inline]
    fn close(&mut self, bracket: char, empty: bool) -> Outcome<()> {
        self.separator.truncate(self.separator.len() - self.style.indent.len());
        if empty && self.style.dialect == Dialect::Output {
            self.out.push(' ');
        } else {
            self.out.push_str(if empty { self.style.newline } else { "" });
            self.start_item(true)?;
        }
        self.out.push(bracket);
        Ok(())
    }
}
