//! The tree that the parser builds and the evaluator walks. Every `at` is a byte offset in the source.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::shape::Shape;
use crate::stdlib::BuiltinId;
use crate::text::Text;

pub(crate) type Name<'c> = &'c Text<'c>;

#[derive(Clone, Copy)]
pub(crate) enum Expr<'c> {
    Null,
    Bool(bool),
    Number(f64),
    Str(&'c Text<'c>),
    Variable(&'c Binding),
    /// `self` or `$`.
    This(&'c Binding),
    Array(&'c [Expr<'c>]),
    ArrayFor(&'c ArrayFor<'c>),
    Object(&'c Shape<'c>),
    ComputedObject(&'c ComputedObject<'c>),
    ObjectFor(&'c ObjectFor<'c>),
    Function(&'c Lambda<'c>),
    Local(&'c Local<'c>),
    If {
        at: u32,
        branches: &'c If<'c>,
    },
    Assert(&'c Assert<'c>, &'c Expr<'c>),
    Error {
        at: u32,
        message: &'c Expr<'c>,
    },
    Import {
        at: u32,
        kind: ImportKind,
        path: &'c str,
    },
    Field {
        at: u32,
        target: &'c Expr<'c>,
        name: Name<'c>,
    },
    /// `std.name`: the builtin itself, unless the program binds `std` to something else.
    Std {
        builtin: BuiltinId,
        std: &'c Binding,
        otherwise: &'c Expr<'c>,
    },
    Index {
        at: u32,
        operands: &'c [Expr<'c>; 2],
    },
    /// The target, start, end and step.
    Slice {
        at: u32,
        operands: &'c [Expr<'c>; 4],
    },
    Super {
        at: u32,
        object: &'c Binding,
        name: &'c Expr<'c>,
    },
    InSuper {
        at: u32,
        object: &'c Binding,
        name: &'c Expr<'c>,
    },
    Call {
        at: u32,
        call: &'c Call<'c>,
    },
    Unary {
        at: u32,
        op: UnaryOp,
        operand: &'c Expr<'c>,
    },
    Binary {
        at: u32,
        op: BinaryOp,
        operands: &'c [Expr<'c>; 2],
    },
}

/// Where a variable lives: so many frames up, in this slot. Written once, when the parser leaves the binding scope.
#[derive(Default)]
pub(crate) struct Binding {
    depth: AtomicU32,
    slot: AtomicU32,
}

impl Binding {
    /// The slot of the one global variable, `std`.
    pub const GLOBAL: u32 = u32::MAX;

    pub fn set(&self, depth: u32, slot: u32) {
        self.depth.store(depth, Relaxed);
        self.slot.store(slot, Relaxed);
    }

    #[inline]
    pub fn depth(&self) -> u32 {
        self.depth.load(Relaxed)
    }

    #[inline]
    pub fn slot(&self) -> u32 {
        self.slot.load(Relaxed)
    }
}

/// Consecutive `local` statements, which share one frame.
pub(crate) struct Local<'c> {
    pub values: &'c [Expr<'c>],
    pub body: Expr<'c>,
}

pub(crate) struct If<'c> {
    pub condition: Expr<'c>,
    pub then: Expr<'c>,
    pub otherwise: Expr<'c>,
}

#[derive(Clone, Copy)]
pub(crate) struct Assert<'c> {
    pub at: u32,
    pub condition: Expr<'c>,
    pub message: Option<Expr<'c>>,
}

pub(crate) struct Lambda<'c> {
    pub parameters: &'c [Parameter<'c>],
    pub body: Expr<'c>,
}

#[derive(Clone, Copy)]
pub(crate) struct Parameter<'c> {
    pub name: Name<'c>,
    pub default: Option<&'c Expr<'c>>,
}

pub(crate) struct Call<'c> {
    pub callee: Expr<'c>,
    pub arguments: &'c [Expr<'c>],
    /// The names of the last arguments.
    pub names: &'c [Name<'c>],
    pub tailstrict: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Clause<'c> {
    /// Opens a frame with one slot.
    For {
        at: u32,
        array: Expr<'c>,
    },
    If {
        at: u32,
        condition: Expr<'c>,
    },
}

pub(crate) struct ArrayFor<'c> {
    pub clauses: &'c [Clause<'c>],
    pub element: Expr<'c>,
}

/// An object literal in which some names are expressions. `names` runs parallel to the shape's fields.
pub(crate) struct ComputedObject<'c> {
    pub shape: Shape<'c>,
    pub names: &'c [Option<Expr<'c>>],
}

/// The shape has one field, which is repeated under each name.
pub(crate) struct ObjectFor<'c> {
    pub clauses: &'c [Clause<'c>],
    pub shape: Shape<'c>,
    pub name: Expr<'c>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ImportKind {
    Code,
    Text,
    Bytes,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum UnaryOp {
    Not,
    Complement,
    Plus,
    Minus,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum BinaryOp {
    Multiply,
    Divide,
    Percent,
    Add,
    Subtract,
    ShiftLeft,
    ShiftRight,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    Equal,
    NotEqual,
    BitAnd,
    BitXor,
    BitOr,
    And,
    Or,
}

impl BinaryOp {
    /// Higher binds tighter.
    pub fn precedence(self) -> u8 {
        match self {
            Self::Multiply | Self::Divide | Self::Percent => 10,
            Self::Add | Self::Subtract => 9,
            Self::ShiftLeft | Self::ShiftRight => 8,
            Self::Less | Self::LessOrEqual | Self::Greater | Self::GreaterOrEqual | Self::In => 7,
            Self::Equal | Self::NotEqual => 6,
            Self::BitAnd => 5,
            Self::BitXor => 4,
            Self::BitOr => 3,
            Self::And => 2,
            Self::Or => 1,
        }
    }
}
