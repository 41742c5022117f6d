//! Pipelines, commands and operands: the inside of an action.

use bstr::ByteSlice;

use super::parser::Parser;
use super::{Command, Operand, Pipeline, literal};
use crate::{Result, fail};

impl<'a> Parser<'a> {
    /// A pipeline that ends the action, and may declare up to `most_targets` variables.
    pub(super) fn action(&mut self, most_targets: usize) -> Result<Pipeline> {
        let pipeline = self.pipeline(most_targets)?;
        self.scanner.close().map(|()| pipeline)
    }

    fn pipeline(&mut self, most_targets: usize) -> Result<Pipeline> {
        self.scanner.skip_spaces();
        let line = self.scanner.line();
        let (names, assigns) = self.declaration().unwrap_or_default();
        if names.len() > most_targets {
            fail!("too many variables are declared");
        }
        let targets: Vec<_> = names.into_iter().map(|name| self.variable(name)).collect();
        self.in_scope.extend(targets.iter().map(|variable| variable.id));
        let mut commands = Vec::with_capacity(1);
        loop {
            self.scanner.skip_spaces();
            if self.at_pipeline_end() {
                break;
            }
            let command = self.command()?;
            if !commands.is_empty() && command.head.is_constant() {
                fail!("stage {} of the pipeline is not a function", commands.len() + 1);
            }
            commands.push(command);
            self.scanner.eat("|");
        }
        if commands.is_empty() {
            fail!("the action is missing a value");
        }
        Ok(Pipeline { line, targets, assigns, commands })
    }

    /// The names before `:=` or `=`, and whether it is the latter.
    fn declaration(&mut self) -> Option<(Vec<&'a [u8]>, bool)> {
        self.scanner.attempt(|scanner| {
            let mut names = Vec::new();
            while scanner.eat("$") {
                names.push(Some(scanner.word()).filter(|_| scanner.at_word_end())?);
                scanner.skip_spaces();
                if !scanner.eat(",") {
                    let assigns = scanner.eat("=");
                    return (assigns || scanner.eat(":=")).then_some((names, assigns));
                }
                scanner.skip_spaces();
            }
            None
        })
    }

    fn at_pipeline_end(&self) -> bool {
        self.scanner.at_close() || self.scanner.peek() == Some(b')')
    }

    fn command(&mut self) -> Result<Command> {
        let mut command = Command { head: self.operand()?, arguments: Vec::new() };
        loop {
            let spaced = self.scanner.skip_spaces();
            if self.at_pipeline_end() || self.scanner.peek() == Some(b'|') {
                return Ok(command);
            }
            if !spaced {
                return self.scanner.unexpected();
            }
            command.arguments.push(self.operand()?);
        }
    }

    fn at_field(&self) -> bool {
        matches!(self.scanner.rest(), [b'.', next, ..] if next.is_ascii_alphabetic() || *next == b'_' || !next.is_ascii())
    }

    fn operand(&mut self) -> Result<Operand> {
        let base = if self.at_field() {
            Operand::Dot
        } else {
            match self.term()? {
                constant if constant.is_constant() => return Ok(constant),
                term => term,
            }
        };
        let mut fields = Vec::new();
        while self.at_field() {
            self.scanner.take(1);
            match self.name()? {
                b"" => return self.scanner.unexpected(),
                name => fields.push(name.into()),
            }
        }
        Ok(if fields.is_empty() { base } else { Operand::Fields(Box::new(base), fields) })
    }

    fn name(&mut self) -> Result<&'a [u8]> {
        let name = self.scanner.word();
        if self.scanner.peek() == Some(b'-') {
            fail!("a name cannot contain '-'; for such a key, use the index function");
        }
        if self.scanner.at_word_end() { Ok(name) } else { self.scanner.unexpected() }
    }

    fn term(&mut self) -> Result<Operand> {
        Ok(match self.scanner.rest() {
            [b'"' | b'`', ..] => Operand::Str(literal::string(&mut self.scanner)?),
            [b'\'', ..] => Operand::Number(literal::character(&mut self.scanner)?),
            [b'0'..=b'9' | b'+' | b'-', ..] | [b'.', b'0'..=b'9', ..] => {
                Operand::Number(literal::number(&mut self.scanner)?)
            }
            _ if self.scanner.eat(".") => Operand::Dot,
            _ if self.scanner.eat("$") => {
                let name = self.name()?;
                let variable = self.variable(name);
                if !self.in_scope.iter().rev().any(|id| *id == variable.id) {
                    fail!("undefined variable ${}", variable.name);
                }
                Operand::Variable(variable)
            }
            _ if self.scanner.eat("(") => {
                let inner = self.nested(|parser| parser.pipeline(1))?;
                if !self.scanner.eat(")") {
                    fail!("unclosed parenthesis");
                }
                Operand::Group(Box::new(inner))
            }
            _ => match &*self.name()?.to_str_lossy() {
                "" => return self.scanner.unexpected(),
                "nil" => Operand::Nil,
                "true" => Operand::Bool(true),
                "false" => Operand::Bool(false),
                "and" => Operand::StopAt(false),
                "or" => Operand::StopAt(true),
                name => match self.functions.find(name) {
                    Some((name, function)) => Operand::Function(name, function),
                    None => fail!("function {name:?} not defined"),
                },
            },
        })
    }
}

impl Operand {
    fn is_constant(&self) -> bool {
        matches!(self, Self::Dot | Self::Nil | Self::Bool(_) | Self::Number(_) | Self::Str(_))
    }
}
