//! A cursor over template text that knows the delimiters and counts lines.

use bstr::ByteSlice;

use crate::{Result, fail};

pub(super) struct Scanner<'a> {
    text: &'a [u8],
    position: usize,
    /// The line at `counted`, which trails `position`.
    line: u32,
    counted: usize,
}

fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n')
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, position: 0, line: 1, counted: 0 }
    }

    pub fn line(&mut self) -> u32 {
        if self.counted < self.position {
            self.line += self.text[self.counted..self.position].iter().filter(|byte| **byte == b'\n').count() as u32;
            self.counted = self.position;
        }
        self.line
    }

    pub fn rest(&self) -> &'a [u8] {
        &self.text[self.position..]
    }

    pub fn peek(&self) -> Option<u8> {
        self.text.get(self.position).copied()
    }

    pub fn take(&mut self, length: usize) -> &'a [u8] {
        let taken = &self.rest()[..length];
        self.position += length;
        taken
    }

    pub fn eat(&mut self, expected: &str) -> bool {
        let found = self.rest().starts_with(expected.as_bytes());
        self.position += if found { expected.len() } else { 0 };
        found
    }

    /// Runs `attempt`, and goes back if it finds nothing. It must not ask for the line.
    pub fn attempt<T>(&mut self, attempt: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let start = self.position;
        let found = attempt(self);
        if found.is_none() {
            self.position = start;
        }
        found
    }

    /// The text up to the next action, and whether one follows. If so, the cursor is left inside it.
    pub fn text(&mut self) -> (&'a [u8], bool) {
        let rest = self.rest();
        let Some(start) = memchr::memchr_iter(b'{', rest).find(|at| rest.get(at + 1) == Some(&b'{')) else {
            return (self.take(rest.len()), false);
        };
        let mut text = self.take(start);
        self.position += 2;
        if matches!(self.rest(), [b'-', space, ..] if is_space(*space)) {
            self.position += 2;
            text = &text[..text.iter().rposition(|byte| !is_space(*byte)).map_or(0, |last| last + 1)];
        }
        (text, true)
    }

    /// Skips the action if it is a comment.
    pub fn comment(&mut self) -> Result<bool> {
        if !self.eat("/*") {
            return Ok(false);
        }
        let Some(end) = self.rest().find("*/") else { fail!("unclosed comment") };
        self.position += end + 2;
        if !self.at_close() {
            fail!("comment ends before the closing delimiter; write */}}}} or */ -}}}}");
        }
        self.close().map(|()| true)
    }

    pub fn at_close(&self) -> bool {
        match self.rest() {
            [b'}', b'}', ..] => true,
            [space, b'-', b'}', b'}', ..] => is_space(*space),
            _ => false,
        }
    }

    /// Leaves the action.
    pub fn close(&mut self) -> Result<()> {
        self.skip_spaces();
        if !self.at_close() {
            return self.unexpected();
        }
        if !self.eat("}}") {
            self.position += 4;
            self.position += self.rest().iter().take_while(|byte| is_space(**byte)).count();
        }
        Ok(())
    }

    /// Returns whether there were any. The space that belongs to ` -}}` stays.
    pub fn skip_spaces(&mut self) -> bool {
        let start = self.position;
        while self.peek().is_some_and(is_space) && !self.at_close() {
            self.position += 1;
        }
        self.position > start
    }

    /// Letters, digits and underscores; possibly none.
    pub fn word(&mut self) -> &'a [u8] {
        let rest = self.rest();
        let mut length = rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count();
        if rest.get(length).is_some_and(|byte| !byte.is_ascii()) {
            let end = rest.char_indices().find(|(_, _, c)| !c.is_alphanumeric() && *c != '_');
            length = end.map_or(rest.len(), |(start, ..)| start);
        }
        self.take(length)
    }

    pub fn at_word_end(&self) -> bool {
        self.peek().is_none_or(|byte| is_space(byte) || b".,|:()".contains(&byte)) || self.at_close()
    }

    pub fn keyword(&mut self, keyword: &str) -> bool {
        self.attempt(|scanner| (scanner.eat(keyword) && scanner.at_word_end()).then_some(())).is_some()
    }

    pub fn unexpected<T>(&self) -> Result<T> {
        match self.rest().chars().next() {
            None => fail!("unclosed action"),
            Some(_) if self.at_close() => fail!("unexpected end of the action"),
            Some(found) => fail!("unexpected {found:?} in the action"),
        }
    }
}
