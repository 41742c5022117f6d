//! Errors as users see them.

use std::fmt;

/// A longer source line is cut to the part around the fault.
const WIDEST_LINE: usize = 160;

/// Why an evaluation failed, and where.
#[derive(Clone, Debug)]
pub struct Error {
    pub message: String,
    /// Innermost first. Empty if the fault is in no file, such as a missing top-level argument.
    pub trace: Vec<Location>,
    /// The part of the result that was being written, such as `.spec.ports[0]`, or nothing.
    pub output_path: String,
}

/// A place in a file. Lines and columns count from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    pub file: String,
    pub line: usize,
    pub column: usize,
    /// The source line, or a part of a long one.
    pub excerpt: String,
    /// How many characters of the excerpt come before the place.
    pub excerpt_offset: usize,
}

impl Location {
    pub(crate) fn new(file: &str, source: &str, at: usize) -> Self {
        let (before, after) = source.split_at(source.floor_char_boundary(at));
        let head = before.rsplit('\n').next().unwrap_or_default();
        let tail = after.lines().next().unwrap_or_default();
        let shown = head[head.ceil_char_boundary(head.len().saturating_sub(WIDEST_LINE / 2))..].trim_start();
        let rest = &tail[..tail.floor_char_boundary(WIDEST_LINE - shown.len())];
        Self {
            file: file.into(),
            line: 1 + memchr::memchr_iter(b'\n', before.as_bytes()).count(),
            column: 1 + head.chars().count(),
            excerpt: format!("{shown}{rest}").trim_end().replace(char::is_control, " "),
            excerpt_offset: shown.chars().count(),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}:{}", self.file, self.line, self.column)
    }
}

impl Error {
    /// How many frames an error prints unless told otherwise.
    pub const USUAL_FRAMES: usize = 20;

    /// The message, the source line and at most `most_frames` of the trace: its two ends, if it is longer.
    pub fn report(&self, most_frames: usize) -> String {
        let mut lines = Vec::new();
        match self.trace.first() {
            Some(place) => {
                lines.push(format!("{place}: {}", self.message));
                lines.push(format!("    {}", place.excerpt));
                lines.push(format!("    {}^", " ".repeat(place.excerpt_offset)));
            }
            None => lines.push(self.message.clone()),
        }
        let callers = self.trace.get(1..).unwrap_or_default();
        let left_out = (callers.len() + 1).saturating_sub(most_frames.max(1));
        let (inner, outer) = callers.split_at((callers.len() - left_out) / 2);
        let line = |place: &Location| format!("  from {place}: {}", place.excerpt);
        lines.extend(inner.iter().map(line));
        lines.extend((left_out > 0).then(|| format!("  ... {left_out} more")));
        lines.extend(outer[left_out..].iter().map(line));
        lines.extend((!self.output_path.is_empty()).then(|| format!("  while writing {}", self.output_path)));
        lines.join("\n")
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.report(Self::USUAL_FRAMES))
    }
}

impl std::error::Error for Error {}

/// The end of a message about an unknown name: the nearest known name, if one is near.
pub(crate) fn suggestion<'n>(wrong: &str, known: impl IntoIterator<Item = &'n str>) -> String {
    let tolerance = wrong.len().div_ceil(4).min(3);
    let comparable = |name: &&str| *name != wrong && name.len().abs_diff(wrong.len()) <= tolerance && name.len() < 100;
    let distance = |name: &str| strsim::osa_distance(&wrong.to_lowercase(), &name.to_lowercase());
    match known.into_iter().filter(comparable).map(|name| (distance(name), name)).min() {
        Some((distance, name)) if distance <= tolerance && distance < wrong.len() => {
            format!("; did you mean `{name}`?")
        }
        _ => String::new(),
    }
}
