//! The parser, set up to accept what Go's readers accept.

use std::borrow::Cow;
use std::ops::ControlFlow;

use granit_parser::{ErrorKind, Event, Marker, Parser, ScanError, Span};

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
    let (mut delivered, mut repairs) = (0, 0);
    loop {
        let mut failure = None;
        for step in parser(&text, limits).skip(delivered) {
            match step {
                Ok((event, span)) => {
                    delivered += 1;
                    if receive(event, span.start.line()).map_err(|cause| error_at(&span.start, cause))?.is_break() {
                        return Ok(());
                    }
                }
                Err(error) => {
                    failure = Some(error);
                    break;
                }
            }
        }
        let Some(error) = failure else { return Ok(()) };
        repairs += 1;
        match touching_comment(&text, &error) {
            Some(at) if repairs <= MOST_REPAIRS => text.to_mut().insert(at, ' '),
            _ => return Err(describe(&error, limits)),
        }
    }
}

/// Each repair reads the text again, so their number is bounded.
const MOST_REPAIRS: usize = 100;

/// Where a comment follows a closing quote or bracket with no space, as trimming in templates often leaves it. Go's
/// reader accepts that; the specification, and our parser, do not.
fn touching_comment(text: &str, error: &ScanError) -> Option<usize> {
    let at = error.marker().byte_offset()?;
    let (before, after) = text.split_at_checked(at)?;
    (after.starts_with('#') && before.ends_with(['"', '\'', ']', '}', '[', '{', ',', '|', '>', '-', '+'])).then_some(at)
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
