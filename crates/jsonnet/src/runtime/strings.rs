//! String values. A long sum is a rope, which is flattened when its text is first needed.

use std::cell::Cell;

use super::{Buffer, Outcome, Value, Vm};
use crate::output::json::Style;
use crate::text::Text;

/// Shorter sums are copied at once.
const ROPE_FROM: usize = 96;

/// A shorter string is copied into one that is being composed.
const SHARED_FROM: usize = 1024;

#[derive(Clone, Copy)]
pub(crate) enum Str<'a> {
    Flat(&'a Text<'a>),
    Rope(&'a Rope<'a>),
}

pub(crate) struct Rope<'a> {
    bytes: usize,
    chars: usize,
    parts: Cell<Parts<'a>>,
}

#[derive(Clone, Copy)]
enum Parts<'a> {
    Two(Str<'a>, Str<'a>),
    Joined(&'a Text<'a>),
}

/// The last place that was looked up in a text that is not ASCII, so that a walk along it is not quadratic.
#[derive(Clone, Copy, Default)]
pub(super) struct Cursor<'a> {
    text: &'a str,
    chars: usize,
    bytes: usize,
}

/// Builds a string from parts, and shares the long ones, so that a fold which wraps its sum in more text is linear.
pub(crate) struct Composer<'v, 'a> {
    vm: &'v Vm<'a>,
    head: Option<Str<'a>>,
    pub tail: Buffer<'v>,
}

impl<'a> Composer<'_, 'a> {
    #[inline]
    pub fn push(&mut self, part: Str<'a>) -> Outcome<()> {
        if part.bytes() < SHARED_FROM {
            return self.tail.append(self.vm.flat(part)?.as_str());
        }
        self.head = Some(self.vm.concat(self.so_far()?, part)?);
        self.tail.clear();
        Ok(())
    }

    fn so_far(&self) -> Outcome<Str<'a>> {
        let tail = Str::Flat(self.vm.copy_text(&self.tail)?);
        self.head.map_or(Ok(tail), |head| self.vm.concat(head, tail))
    }

    pub fn finish(self) -> Outcome<Value<'a>> {
        self.so_far().map(Value::Str)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum End {
    Left,
    Right,
}

impl Str<'_> {
    /// The shortest part at one end that has at least so many bytes, so that a look there need not flatten it all.
    pub fn edge(mut self, end: End, bytes: usize) -> Self {
        while let Self::Rope(rope) = self
            && let Parts::Two(left, right) = rope.parts.get()
            && let part = if end == End::Left { left } else { right }
            && part.bytes() >= bytes
        {
            self = part;
        }
        self
    }

    #[inline]
    pub fn bytes(self) -> usize {
        match self {
            Self::Flat(text) => text.as_str().len(),
            Self::Rope(rope) => rope.bytes,
        }
    }

    #[inline]
    pub fn chars(self) -> usize {
        match self {
            Self::Flat(text) => text.chars(),
            Self::Rope(rope) => rope.chars,
        }
    }
}

impl<'a> From<&'a Text<'a>> for Value<'a> {
    #[inline]
    fn from(text: &'a Text<'a>) -> Self {
        Self::Str(Str::Flat(text))
    }
}

impl<'a> Vm<'a> {
    #[inline]
    pub fn text(&self, text: &'a str) -> &'a Text<'a> {
        self.arena.alloc(Text::new(text))
    }

    /// A string that points to text which outlives the evaluation.
    #[inline]
    pub fn borrowed(&self, text: &'a str) -> Value<'a> {
        self.text(text).into()
    }

    #[inline]
    pub fn copy_text(&self, text: &str) -> Outcome<&'a Text<'a>> {
        self.budget.claim(text.len())?;
        Ok(self.text(self.arena.alloc_str(text)))
    }

    #[inline]
    pub fn string(&self, text: &str) -> Outcome<Value<'a>> {
        self.copy_text(text).map(Value::from)
    }

    pub fn composer(&self) -> Composer<'_, 'a> {
        Composer { vm: self, head: None, tail: self.buffer() }
    }

    /// The code points from `start` up to `end`, or as many of them as there are.
    pub fn substring(&self, whole: &Text<'a>, start: usize, end: usize) -> Value<'a> {
        let (text, end) = (whole.as_str(), end.min(whole.chars()));
        let offset = |chars| if whole.chars() == text.len() { chars } else { self.byte_offset(text, chars) };
        self.borrowed(if start < end { &text[offset(start)..offset(end)] } else { "" })
    }

    fn byte_offset(&self, text: &'a str, chars: usize) -> usize {
        let last = Some(self.cursor.get()).filter(|last| std::ptr::eq(last.text, text)).unwrap_or_default();
        let (before, after) = text.split_at(last.bytes);
        let bytes = match chars.checked_sub(last.chars) {
            Some(ahead) => last.bytes + after.chars().take(ahead).map(char::len_utf8).sum::<usize>(),
            None => last.bytes - before.chars().rev().take(last.chars - chars).map(char::len_utf8).sum::<usize>(),
        };
        self.cursor.set(Cursor { text, chars, bytes });
        bytes
    }

    /// A string of what `write` writes.
    pub fn written(&self, write: impl FnOnce(&mut Buffer<'_>) -> Outcome<()>) -> Outcome<Value<'a>> {
        let mut out = self.buffer();
        write(&mut out)?;
        self.string(&out)
    }

    #[inline]
    pub fn flat(&self, string: Str<'a>) -> Outcome<&'a Text<'a>> {
        match string {
            Str::Flat(text) => Ok(text),
            Str::Rope(rope) => self.flatten(rope),
        }
    }

    /// The text of a value that must be a string.
    #[inline]
    pub fn str_of(&self, value: Value<'a>) -> Outcome<&'a str> {
        Ok(self.flat(value.string()?)?.as_str())
    }

    fn flatten(&self, rope: &'a Rope<'a>) -> Outcome<&'a Text<'a>> {
        if let Parts::Joined(text) = rope.parts.get() {
            return Ok(text);
        }
        self.budget.claim(rope.bytes)?;
        let mut joined = bumpalo::collections::String::with_capacity_in(rope.bytes, self.arena);
        let mut later = vec![Str::Rope(rope)];
        while let Some(next) = later.pop() {
            match next {
                Str::Flat(text) => joined.push_str(text.as_str()),
                Str::Rope(rope) => match rope.parts.get() {
                    Parts::Joined(text) => joined.push_str(text.as_str()),
                    Parts::Two(left, right) => later.extend([right, left]),
                },
            }
        }
        let text = self.text(joined.into_bump_str());
        rope.parts.set(Parts::Joined(text));
        Ok(text)
    }

    pub fn concat(&self, left: Str<'a>, right: Str<'a>) -> Outcome<Str<'a>> {
        let bytes = left.bytes() + right.bytes();
        Ok(match (left, right) {
            _ if left.bytes() == 0 => right,
            _ if right.bytes() == 0 => left,
            (Str::Flat(left), Str::Flat(right)) if bytes < ROPE_FROM => {
                let mut joined = bumpalo::collections::String::with_capacity_in(bytes, self.arena);
                joined.push_str(left.as_str());
                joined.push_str(right.as_str());
                Str::Flat(self.text(joined.into_bump_str()))
            }
            _ => {
                self.budget.could_hold(bytes)?;
                let (chars, parts) = (left.chars() + right.chars(), Parts::Two(left, right).into());
                Str::Rope(self.arena.alloc(Rope { bytes, chars, parts }))
            }
        })
    }

    /// As `std.toString`.
    #[inline]
    pub fn to_str(&self, value: Value<'a>) -> Outcome<Str<'a>> {
        if let Value::Str(string) = value {
            return Ok(string);
        }
        let mut out = self.buffer();
        self.write_json(&mut out, value, &Style::ONE_LINE)?;
        self.copy_text(&out).map(Str::Flat)
    }

    /// The text of `std.toString`.
    #[inline]
    pub fn display(&self, value: Value<'a>) -> Outcome<&'a str> {
        Ok(self.flat(self.to_str(value)?)?.as_str())
    }
}
