//! Lua's patterns, matched under a deadline.
//!
//! Lua's own matcher cannot be interrupted, and overflows the native stack on a long pattern.

use std::ops::Range;

const MOST_CAPTURES: usize = 32;
const LONGEST_PATTERN: usize = 64 << 10;
const STEPS_BETWEEN_CHECKS: usize = 1 << 14;

#[derive(Debug, PartialEq, thiserror::Error)]
pub(super) enum Error {
    #[error("malformed pattern: {0}")]
    Malformed(&'static str),
    #[error("the match was stopped")]
    Stopped,
}

#[derive(Clone, Copy, Default)]
struct ByteSet([u128; 2]);

impl ByteSet {
    fn of(test: impl Fn(u8) -> bool) -> Self {
        (0..=u8::MAX).filter(|byte| test(*byte)).fold(Self::default(), |set, byte| set.union(Self::single(byte)))
    }

    fn single(byte: u8) -> Self {
        let mut halves = [0; 2];
        halves[usize::from(byte >> 7)] = 1 << (byte & 127);
        Self(halves)
    }

    fn union(self, other: Self) -> Self {
        Self([self.0[0] | other.0[0], self.0[1] | other.0[1]])
    }

    fn inverted_if(self, invert: bool) -> Self {
        if invert { Self(self.0.map(|half| !half)) } else { self }
    }

    fn contains(&self, byte: u8) -> bool {
        self.0[usize::from(byte >> 7)] >> (byte & 127) & 1 == 1
    }

    /// What `%` followed by `letter` stands for.
    fn escaped(letter: u8) -> Self {
        let test: fn(&u8) -> bool = match letter.to_ascii_lowercase() {
            b'a' => u8::is_ascii_alphabetic,
            b'c' => u8::is_ascii_control,
            b'd' => u8::is_ascii_digit,
            b'l' => u8::is_ascii_lowercase,
            b'p' => u8::is_ascii_punctuation,
            b's' => |byte| matches!(byte, b' ' | b'\t'..=b'\r'),
            b'u' => u8::is_ascii_uppercase,
            b'w' => u8::is_ascii_alphanumeric,
            b'x' => u8::is_ascii_hexdigit,
            b'z' => |byte| *byte == 0,
            _ => return Self::single(letter),
        };
        Self::of(|byte| test(&byte)).inverted_if(letter.is_ascii_uppercase())
    }
}

enum Item {
    /// From `least` to `most` bytes of the set.
    Run {
        set: ByteSet,
        least: usize,
        most: usize,
        greedy: bool,
    },
    Balanced {
        open: u8,
        close: u8,
    },
    Frontier(ByteSet),
    SameAs(usize),
    CaptureStart(usize),
    CaptureEnd(usize),
    SubjectEnd,
}

#[derive(Clone)]
pub(super) struct Capture {
    pub span: Range<usize>,
    /// `()` captures where it stands, not text.
    pub is_position: bool,
}

pub(super) struct Match {
    pub span: Range<usize>,
    pub captures: Vec<Capture>,
}

pub(super) struct Pattern {
    items: Vec<Item>,
    captures: Vec<Capture>,
    pub is_anchored: bool,
}

/// The other ends that a run could have had.
struct Choice {
    item: usize,
    ends: Range<usize>,
}

impl Pattern {
    pub fn parse(source: &[u8]) -> Result<Self, Error> {
        if source.len() > LONGEST_PATTERN {
            return Err(Error::Malformed("it is longer than the limit of 64 KiB"));
        }
        let mut rest = source.strip_prefix(b"^").unwrap_or(source);
        let mut pattern = Self { items: Vec::new(), captures: Vec::new(), is_anchored: rest.len() < source.len() };
        let mut unclosed = Vec::new();
        while !rest.is_empty() {
            let item;
            (item, rest) = match rest {
                [b'(', ..] if pattern.captures.len() == MOST_CAPTURES => {
                    return Err(Error::Malformed("too many captures"));
                }
                [b'(', after @ ..] => {
                    unclosed.push(pattern.captures.len());
                    pattern.captures.push(Capture { span: 0..0, is_position: after.starts_with(b")") });
                    (Item::CaptureStart(pattern.captures.len() - 1), after)
                }
                [b')', after @ ..] => {
                    (Item::CaptureEnd(unclosed.pop().ok_or(Error::Malformed("')' without '('"))?), after)
                }
                [b'$'] => (Item::SubjectEnd, &[][..]),
                [b'%', b'b', open, close, after @ ..] => (Item::Balanced { open: *open, close: *close }, after),
                [b'%', b'b', ..] => return Err(Error::Malformed("%b needs two characters")),
                [b'%', b'f', b'[', after @ ..] => bracketed(after).map(|(set, after)| (Item::Frontier(set), after))?,
                [b'%', b'f', ..] => return Err(Error::Malformed("%f needs a set in brackets")),
                [b'%', digit @ b'0'..=b'9', after @ ..] => {
                    let index = usize::from(digit - b'0').wrapping_sub(1);
                    if index >= pattern.captures.len() || unclosed.contains(&index) {
                        return Err(Error::Malformed("it refers to a capture that is not complete"));
                    }
                    (Item::SameAs(index), after)
                }
                _ => run(rest)?,
            };
            pattern.items.push(item);
        }
        if unclosed.is_empty() { Ok(pattern) } else { Err(Error::Malformed("'(' without ')'")) }
    }

    /// The first match at or after `from`. Gives up soon after `should_stop` says so.
    pub fn search(&self, subject: &[u8], from: usize, should_stop: &dyn Fn() -> bool) -> Result<Option<Match>, Error> {
        let mut search = Search { subject, captures: self.captures.clone(), choices: Vec::new(), steps: 0 };
        let last_start = if self.is_anchored { from.min(subject.len()) } else { subject.len() };
        for start in from..=last_start {
            if let Some(end) = search.match_at(&self.items, start, should_stop)? {
                return Ok(Some(Match { span: start..end, captures: search.captures }));
            }
        }
        Ok(None)
    }
}

/// One class of bytes and its repetition, and the rest of the pattern.
fn run(source: &[u8]) -> Result<(Item, &[u8]), Error> {
    let (set, rest) = match source {
        [b'.', rest @ ..] => (ByteSet::default().inverted_if(true), rest),
        [b'[', rest @ ..] => bracketed(rest)?,
        [b'%', letter, rest @ ..] => (ByteSet::escaped(*letter), rest),
        [] | [b'%'] => return Err(Error::Malformed("it ends with '%'")),
        [byte, rest @ ..] => (ByteSet::single(*byte), rest),
    };
    let (least, most, greedy, rest) = match rest {
        [b'*', rest @ ..] => (0, usize::MAX, true, rest),
        [b'+', rest @ ..] => (1, usize::MAX, true, rest),
        [b'-', rest @ ..] => (0, usize::MAX, false, rest),
        [b'?', rest @ ..] => (0, 1, true, rest),
        _ => (1, 1, true, rest),
    };
    Ok((Item::Run { set, least, most, greedy }, rest))
}

/// The set that follows `[`, and the rest of the pattern.
fn bracketed(source: &[u8]) -> Result<(ByteSet, &[u8]), Error> {
    let members = source.strip_prefix(b"^").unwrap_or(source);
    let (mut set, mut rest) = (ByteSet::default(), members);
    loop {
        let more;
        (more, rest) = match rest {
            // A `]` in first place is a member.
            [b']', after @ ..] if rest.len() < members.len() => {
                return Ok((set.inverted_if(members.len() < source.len()), after));
            }
            [b'%', letter, after @ ..] => (ByteSet::escaped(*letter), after),
            [low, b'-', high, after @ ..] if *high != b']' => {
                (ByteSet::of(|byte| (*low..=*high).contains(&byte)), after)
            }
            [byte, after @ ..] => (ByteSet::single(*byte), after),
            [] => return Err(Error::Malformed("'[' without ']'")),
        };
        set = set.union(more);
    }
}

/// Backtracking needs no undoing of captures: a pattern has no alternatives, so every item after a choice runs again.
struct Search<'a> {
    subject: &'a [u8],
    captures: Vec<Capture>,
    choices: Vec<Choice>,
    steps: usize,
}

impl Search<'_> {
    fn match_at(
        &mut self,
        items: &[Item],
        start: usize,
        should_stop: &dyn Fn() -> bool,
    ) -> Result<Option<usize>, Error> {
        let (mut index, mut position) = (0, start);
        while let Some(item) = items.get(index) {
            self.steps += 1;
            if self.steps > STEPS_BETWEEN_CHECKS {
                self.steps = 0;
                if should_stop() {
                    return Err(Error::Stopped);
                }
            }
            let advanced = self.advance(item, index, position).map(|end| (index, end));
            let Some((done, end)) = advanced.or_else(|| self.next_choice(items)) else { return Ok(None) };
            (index, position) = (done + 1, end);
        }
        Ok(Some(position))
    }

    /// Where the item ends if it starts at `position`, at the first try.
    fn advance(&mut self, item: &Item, index: usize, position: usize) -> Option<usize> {
        let rest = &self.subject[position..];
        match *item {
            Item::Run { greedy: false, .. } => {
                self.choices.push(Choice { item: index, ends: position + 1..self.subject.len() + 1 });
                Some(position)
            }
            Item::Run { ref set, least, most, .. } => {
                let length = rest.iter().take(most).take_while(|byte| set.contains(**byte)).count();
                self.steps += length;
                if length > least {
                    self.choices.push(Choice { item: index, ends: position + least..position + length });
                }
                (length >= least).then_some(position + length)
            }
            Item::Balanced { open, close } => {
                let mut depth = 1_usize;
                let closing = rest.strip_prefix(&[open])?.iter().position(|byte| {
                    self.steps += 1;
                    depth = if *byte == close { depth - 1 } else { depth + usize::from(*byte == open) };
                    depth == 0
                });
                closing.map(|offset| position + offset + 2)
            }
            Item::Frontier(ref set) => {
                let before = self.subject[..position].last().copied().unwrap_or(0);
                (!set.contains(before) && set.contains(rest.first().copied().unwrap_or(0))).then_some(position)
            }
            Item::SameAs(number) => {
                let Capture { span, is_position } = self.captures[number].clone();
                self.steps += span.len();
                (!is_position && rest.starts_with(&self.subject[span.clone()])).then_some(position + span.len())
            }
            Item::CaptureStart(number) => {
                self.captures[number].span.start = position;
                Some(position)
            }
            Item::CaptureEnd(number) => {
                self.captures[number].span.end = position;
                Some(position)
            }
            Item::SubjectEnd => rest.is_empty().then_some(position),
        }
    }

    /// The latest run that could end elsewhere, and where: a greedy one gives a byte back, a lazy one takes one more.
    fn next_choice(&mut self, items: &[Item]) -> Option<(usize, usize)> {
        loop {
            let choice = self.choices.last_mut()?;
            let end = match &items[choice.item] {
                Item::Run { set, greedy: false, .. } => {
                    choice.ends.next().filter(|end| set.contains(self.subject[end - 1]))
                }
                _ => choice.ends.next_back(),
            };
            if let Some(end) = end {
                return Some((choice.item, end));
            }
            self.choices.pop();
        }
    }
}
