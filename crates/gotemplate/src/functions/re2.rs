//! Go's regular expressions in the `regex` crate's syntax. The two differ in small ways that change what matches.

use std::iter::Peekable;
use std::str::Chars;

const MOST_REPEATS: u32 = 1000;

/// `None` if Go would refuse the pattern for a reason that the `regex` crate would not.
pub(super) fn translate(pattern: &str) -> Option<String> {
    let mut translator = Translator { rest: pattern.chars().peekable(), out: String::new() };
    let mut repeated = false;
    while let Some(c) = translator.rest.next() {
        let repeats = translator.piece(c)?;
        if repeats && repeated {
            return None;
        }
        if repeats && translator.rest.next_if_eq(&'?').is_some() {
            translator.out.push('?');
        }
        repeated = repeats;
    }
    Some(translator.out)
}

/// `3`, `3,` or `3,5`, with no leading zeros.
fn is_count(text: &str) -> bool {
    let is_number = |digits: &str| digits == "0" || digits.starts_with(|c| ('1'..='9').contains(&c));
    text.matches(',').count() < 2 && !text.is_empty() && text.split_terminator(',').all(is_number)
}

struct Translator<'a> {
    rest: Peekable<Chars<'a>>,
    out: String,
}

/// What an escape, or a member of a class, stands for.
enum Atom {
    Char(char),
    Class(String),
}

impl Translator<'_> {
    fn literal(&mut self, c: char) {
        self.out.push_str(&regex::escape(c.encode_utf8(&mut [0; 4])));
    }

    fn atom(&mut self, atom: &Atom) {
        match atom {
            Atom::Char(c) => self.literal(*c),
            Atom::Class(class) => self.out.push_str(class),
        }
    }

    /// The text before `end`, if it comes and all before it is `allowed`. Only then is anything consumed.
    fn through(&mut self, end: char, allowed: fn(char) -> bool) -> Option<String> {
        let mut ahead = self.rest.clone();
        let text = std::iter::from_fn(|| ahead.next_if(|c| *c != end && allowed(*c))).collect();
        ahead.next_if_eq(&end)?;
        self.rest = ahead;
        Some(text)
    }

    /// Returns whether the piece repeats the one before.
    fn piece(&mut self, c: char) -> Option<bool> {
        match c {
            '\\' => self.escape_outside_class()?,
            '[' => self.class()?,
            '{' => return self.braces(),
            '}' | ']' => self.literal(c),
            '(' if self.rest.next_if_eq(&'?').is_some() => {
                self.out.push_str("(?");
                let mut flags = self.rest.clone().take_while(|c| !":)<P".contains(*c));
                flags.all(|flag| "imsU-".contains(flag)).then_some(())?;
            }
            _ => self.out.push(c),
        }
        Some(matches!(c, '*' | '+' | '?'))
    }

    /// A brace that does not start a count is itself.
    fn braces(&mut self) -> Option<bool> {
        let before = self.rest.clone();
        let counts = self.through('}', |c| c.is_ascii_digit() || c == ',');
        let Some(counts) = counts.filter(|text| is_count(text)) else {
            self.rest = before;
            self.literal('{');
            return Some(false);
        };
        self.out.push_str(&format!("{{{counts}}}"));
        counts
            .split_terminator(',')
            .all(|count| count.parse().is_ok_and(|count: u32| count <= MOST_REPEATS))
            .then_some(true)
    }

    fn escape_outside_class(&mut self) -> Option<()> {
        match self.rest.next_if(|c| "AzbBQ".contains(*c)) {
            Some('Q') => {
                while let Some(c) = self.rest.next() {
                    if c == '\\' && self.rest.next_if_eq(&'E').is_some() {
                        break;
                    }
                    self.literal(c);
                }
            }
            Some(assertion) => self.out.push_str(&format!("(?-u:\\{assertion})")),
            None => self.escape().map(|atom| self.atom(&atom))?,
        }
        Some(())
    }

    fn escape(&mut self) -> Option<Atom> {
        let c = self.rest.next()?;
        let class =
            |members: &str| Some(Atom::Class(format!("[{}{members}]", if c.is_uppercase() { "^" } else { "" })));
        let code = match c {
            'd' | 'D' => return class("0-9"),
            'w' | 'W' => return class("0-9A-Za-z_"),
            's' | 'S' => return class("\\t\\n\\f\\r "),
            'p' | 'P' => {
                let name = self.braced_or(1)?;
                let negation = if name.starts_with('^') { 'P' } else { 'p' };
                return class(&format!("\\{negation}{{{}}}", name.trim_start_matches('^')));
            }
            'x' => u32::from_str_radix(&self.braced_or(2)?, 16).ok()?,
            '0'..='7' => {
                let more: String = std::iter::from_fn(|| self.rest.next_if(|c| c.is_digit(8))).take(2).collect();
                // A lone digit would be a back-reference.
                u32::from_str_radix(&format!("{c}{more}"), 8).ok().filter(|_| c == '0' || !more.is_empty())?
            }
            'a' | 't' | 'n' | 'v' | 'f' | 'r' => 7 + "a.tnvfr".find(c)? as u32,
            _ if c.is_ascii() && !c.is_ascii_alphanumeric() => c.into(),
            _ => return None,
        };
        char::from_u32(code).map(Atom::Char)
    }

    fn braced_or(&mut self, length: usize) -> Option<String> {
        match self.rest.next_if_eq(&'{') {
            Some(_) => self.through('}', |_| true),
            None => (0..length).map(|_| self.rest.next()).collect(),
        }
    }

    /// Go has no nested classes or set operations, so every member is written out as a literal.
    fn class(&mut self) -> Option<()> {
        self.out.push('[');
        self.out.extend(self.rest.next_if_eq(&'^'));
        loop {
            let member = self.member()?;
            self.atom(&member);
            let mut ahead = self.rest.clone();
            if matches!(member, Atom::Char(_)) && ahead.next() == Some('-') && ahead.peek() != Some(&']') {
                self.rest = ahead;
                let Atom::Char(last) = self.member()? else { return None };
                self.out.push('-');
                self.literal(last);
            }
            if self.rest.next_if_eq(&']').is_some() {
                self.out.push(']');
                return Some(());
            }
        }
    }

    fn member(&mut self) -> Option<Atom> {
        match self.rest.next()? {
            '\\' => self.escape(),
            '[' if self.rest.peek() == Some(&':') => {
                let before = self.rest.clone();
                match self.through(']', |c| c.is_ascii_lowercase() || ":^".contains(c)) {
                    Some(name) if name.len() > 2 && name.ends_with(':') => Some(Atom::Class(format!("[{name}]"))),
                    _ => {
                        self.rest = before;
                        Some(Atom::Char('['))
                    }
                }
            }
            c => Some(Atom::Char(c)),
        }
    }
}
