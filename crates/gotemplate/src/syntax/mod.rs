//! Template text to a tree.

mod expression;
mod literal;
mod parser;
mod scanner;

use std::sync::Arc;

use crate::function::Function;
use crate::value::Str;
use crate::{Functions, Result};

pub(crate) use literal::{Number, parse_float, parse_integer};

/// The variable `$`.
pub(crate) const ROOT_VARIABLE: u32 = 0;

/// A parsed template, with those that it defines. Cheap to clone, and independent of the name that it runs under.
#[derive(Clone)]
pub struct Template {
    pub(crate) main: Arc<Body>,
    pub(crate) defined: Arc<[(Str, Arc<Body>)]>,
}

impl Template {
    /// `file` is used only in errors.
    pub fn parse(file: &str, text: &[u8], functions: &Functions) -> Result<Self> {
        parser::parse(file, text, functions)
    }
}

pub(crate) struct Body(pub Vec<Node>);

impl Body {
    pub fn is_blank(&self) -> bool {
        self.0.iter().all(|node| matches!(node, Node::Text(text) if text.trim_ascii().is_empty()))
    }
}

pub(crate) enum Node {
    Text(Box<[u8]>),
    Action(Pipeline),
    /// `if` or `with`, and each `else if` or `else with` after it.
    Choice {
        sets_dot: bool,
        branches: Vec<(Pipeline, Vec<Node>)>,
        otherwise: Vec<Node>,
    },
    Range {
        over: Pipeline,
        body: Vec<Node>,
        otherwise: Vec<Node>,
    },
    Template {
        line: u32,
        name: Str,
        data: Option<Pipeline>,
    },
    Break,
    Continue,
}

pub(crate) struct Pipeline {
    pub line: u32,
    /// The variables that receive the result: none, one, or two in a `range`.
    pub targets: Vec<Variable>,
    /// `=` rather than `:=`.
    pub assigns: bool,
    pub commands: Vec<Command>,
}

pub(crate) struct Command {
    pub head: Operand,
    pub arguments: Vec<Operand>,
}

#[derive(Clone)]
pub(crate) struct Variable {
    /// The same for every use of the name in one file.
    pub id: u32,
    pub name: Str,
}

pub(crate) enum Operand {
    Dot,
    Nil,
    Bool(bool),
    Number(Number),
    Str(Str),
    Variable(Variable),
    Function(&'static str, &'static Function),
    /// `and` and `or`, which stop at the first argument of the given truth.
    StopAt(bool),
    Group(Box<Pipeline>),
    Fields(Box<Operand>, Vec<Box<[u8]>>),
}
