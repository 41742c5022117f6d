//! Source text to a tree whose variables are already resolved, in one pass.

pub(crate) mod ast;
mod lexer;
mod literals;
mod objects;
mod parser;
mod scopes;
pub(crate) mod shape;

use std::sync::Arc;

use bumpalo::Bump;
use self_cell::{MutBorrow, self_cell};

use self::ast::Expr;

pub(crate) struct SyntaxError {
    pub at: u32,
    pub message: String,
}

/// Boxed, so that the results which the parser passes around stay small.
type Parse<T> = Result<T, Box<SyntaxError>>;

#[cold]
fn fail<T>(at: u32, message: impl Into<String>) -> Parse<T> {
    Err(Box::new(SyntaxError { at, message: message.into() }))
}

/// In a file whose lines end in CR alone, the first comment runs to the end.
fn with_line_ending_hint(mut error: Box<SyntaxError>, source: &str) -> Box<SyntaxError> {
    if source.contains('\r') && !source.contains('\n') {
        error.message.push_str("; lines end in CR here, so save the file with LF line endings");
    }
    error
}

struct Storage {
    source: Arc<String>,
    arena: MutBorrow<Bump>,
}

self_cell!(
    struct Tree {
        owner: Storage,
        #[covariant]
        dependent: Expr,
    }
);

/// One parsed file. It knows nothing of its path, so every file with this content can share it, on any thread.
pub(crate) struct Parsed {
    tree: Tree,
    bytes: usize,
}

impl Parsed {
    pub fn new(source: Arc<String>, most_bytes: usize) -> Parse<Self> {
        if u32::try_from(source.len()).is_err() {
            return fail(0, "the file is larger than the limit of 4 GiB");
        }
        let mut bytes = source.len();
        let arena = MutBorrow::new(Bump::with_capacity(source.len()));
        let tree = Tree::try_new(Storage { source, arena }, |storage| {
            let arena = &*storage.arena.borrow_mut();
            let root = parser::parse(&storage.source, arena, most_bytes);
            bytes += arena.allocated_bytes();
            root.map_err(|error| with_line_ending_hint(error, &storage.source))
        })?;
        Ok(Self { tree, bytes })
    }

    pub fn root(&self) -> &Expr<'_> {
        self.tree.borrow_dependent()
    }

    pub fn source(&self) -> &str {
        &self.tree.borrow_owner().source
    }

    /// The memory that the source and the tree take.
    pub fn bytes(&self) -> usize {
        self.bytes
    }
}
