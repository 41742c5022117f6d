//! The parser, set up to accept what Go's readers accept.

use std::borrow::Cow;
use std::ops::ControlFlow;

use granit_parser::{ErrorKind, Event, Marker, Parser, ScanError, Span, StructureStyle};

use crate::repair::repair;

/// Lines and columns count from 1.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}, column {column}: {cause}")]
pub struct Error {
    pub line: usize,
    pub column: usize,
    pub cause: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Levels of mappings and lists, aliases expanded.
    pub nesting: usize,
    /// The memory that aliases may add to a stream, beyond four times what its text spells out.
    pub alias_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { nesting: 1000, alias_bytes: 64 << 20 }
    }
}

impl Limits {
    /// The cause given for input past [`Self::nesting`].
    pub fn too_deep(&self) -> String {
        format!("nested more deeply than the limit of {} levels", self.nesting)
    }
}

/// Hands over each event with its line. A cause that `receive` returns becomes an error at that event.
pub(crate) fn read_events(
    text: &str,
    limits: Limits,
    mut receive: impl FnMut(Event<'_>, usize) -> Result<ControlFlow<()>, String>,
) -> Result<(), Error> {
    let mut text = Cow::Borrowed(text);
    let (mut delivered, mut repairs, mut brackets) = (0, 0, Brackets::default());
    loop {
        let mut events = parser(&text, limits).skip(delivered);
        let error = loop {
            let (event, span) = match events.next() {
                Some(Ok(step)) => step,
                Some(Err(error)) => break error,
                None => return Ok(()),
            };
            delivered += 1;
            brackets.follow(&event, &span);
            if receive(event, span.start.line()).map_err(|cause| error_at(&span.start, cause))?.is_break() {
                return Ok(());
            }
        };
        drop(events);
        repairs += 1;
        let affordable = repairs <= REPAIRS_ALWAYS_MADE || repairs * text.len() <= MOST_BYTES_READ_AGAIN;
        match repair(&text, &error, brackets.outermost_column()) {
            Some(repair) if affordable => text.to_mut().replace_range(repair.range, &repair.text),
            _ => return Err(describe(&error, limits)),
        }
    }
}

// Each repair reads the text again, so their number is bounded.
const REPAIRS_ALWAYS_MADE: usize = 8;
const MOST_BYTES_READ_AGAIN: usize = 32 << 20;

/// The flow collections that are open.
#[derive(Default)]
struct Brackets {
    depth: usize,
    column: usize,
}

impl Brackets {
    fn follow(&mut self, event: &Event<'_>, span: &Span) {
        match event {
            Event::SequenceStart { style, .. } | Event::MappingStart { style, .. } => {
                if self.depth == 0 {
                    self.column = span.start.col();
                }
                self.depth += usize::from(self.depth > 0 || *style == StructureStyle::Flow);
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
    }

    fn outermost_column(&self) -> Option<usize> {
        (self.depth > 0).then_some(self.column)
    }
}

fn parser(text: &str, limits: Limits) -> impl Iterator<Item = Result<(Event<'_>, Span), ScanError>> {
    let options = granit_parser::options! {
        emit_comments: false,
        bom_inside_document_as_content: true,
        block_scalar_eof_without_line_feed: true,
        block_scalar_indent_at_least_one: true,
        flow_nesting_limit: limits.nesting,
        block_nesting_limit: limits.nesting,
    };
    Parser::new_from_str_with_options(text, options)
}

fn describe(error: &ScanError, limits: Limits) -> Error {
    let cause = match error.kind() {
        ErrorKind::RecursionLimitExceeded => limits.too_deep(),
        _ => error.info(),
    };
    error_at(error.marker(), cause)
}

fn error_at(marker: &Marker, cause: String) -> Error {
    Error { line: marker.line(), column: marker.col() + 1, cause }
}
