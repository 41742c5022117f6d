//! Tokens, read one at a time.

use bumpalo::Bump;
use memchr::{memchr, memmem};

use super::ast::{BinaryOp, ImportKind};
use super::{Parse, fail, literals};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Token {
    Identifier,
    Number,
    Str,
    TextBlock,
    Operator(BinaryOp),
    Import(ImportKind),
    OpenBrace,
    CloseBrace,
    OpenBracket,
    CloseBracket,
    OpenParen,
    CloseParen,
    Comma,
    Dot,
    Colon,
    Semicolon,
    Assign,
    Dollar,
    Bang,
    Tilde,
    Assert,
    Else,
    Error,
    False,
    For,
    Function,
    If,
    Local,
    Null,
    SelfObject,
    Super,
    Tailstrict,
    Then,
    True,
    End,
}

pub(super) struct Lexer<'c> {
    source: &'c str,
    arena: &'c Bump,
    pub token: Token,
    start: usize,
    end: usize,
    /// The current identifier, or the current string's content.
    pub text: &'c str,
    pub number: f64,
}

const IN_WORD: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 256 {
        table[byte] = (byte as u8).is_ascii_alphanumeric() || byte as u8 == b'_';
        byte += 1;
    }
    table
};

impl<'c> Lexer<'c> {
    pub fn new(source: &'c str, arena: &'c Bump) -> Parse<Self> {
        let end = source.len() - source.trim_start_matches('\u{feff}').len();
        let mut lexer = Self { source, arena, token: Token::End, start: 0, end, text: "", number: 0.0 };
        lexer.advance()?;
        Ok(lexer)
    }

    pub fn at(&self) -> u32 {
        self.start as u32
    }

    /// The byte that directly follows the current token.
    pub fn next_byte(&self) -> u8 {
        self.byte(self.end)
    }

    /// Whether the next token is a lone `=`.
    pub fn assignment_follows(&self) -> bool {
        self.skip_blanks(self.end).is_ok_and(|next| self.byte(next) == b'=' && self.byte(next + 1) != b'=')
    }

    /// Whether the next token is `.` or `[`.
    pub fn index_follows(&self) -> bool {
        self.skip_blanks(self.end).is_ok_and(|next| matches!(self.byte(next), b'.' | b'['))
    }

    /// The current token, as an error message names it.
    pub fn describe(&self) -> String {
        match self.token {
            Token::End => "the end of the file".into(),
            Token::Str | Token::TextBlock => "a string".into(),
            _ => format!("`{}`", &self.source[self.start..self.end]),
        }
    }

    #[inline]
    fn byte(&self, offset: usize) -> u8 {
        self.source.as_bytes().get(offset).copied().unwrap_or(0)
    }

    #[inline]
    fn skip_blanks(&self, mut offset: usize) -> Parse<usize> {
        let bytes = self.source.as_bytes();
        loop {
            match self.byte(offset) {
                b' ' | b'\t' | b'\r' => offset += 1,
                b'\n' => offset += 1 + leading_spaces(&bytes[offset + 1..]),
                b'#' | b'/' => match self.comment_end(offset)? {
                    Some(end) => offset = end,
                    None => return Ok(offset),
                },
                _ => return Ok(offset),
            }
        }
    }

    fn comment_end(&self, start: usize) -> Parse<Option<usize>> {
        let rest = &self.source.as_bytes()[start..];
        match rest {
            [b'#', ..] | [b'/', b'/', ..] => Ok(Some(start + memchr(b'\n', rest).unwrap_or(rest.len()))),
            [b'/', b'*', inside @ ..] => match memmem::find(inside, b"*/") {
                Some(length) => Ok(Some(start + length + 4)),
                None => fail(start as u32, "this comment has no closing `*/`"),
            },
            _ => Ok(None),
        }
    }

    pub fn advance(&mut self) -> Parse<()> {
        use BinaryOp::*;
        let start = self.skip_blanks(self.end)?;
        self.start = start;
        let second = || self.byte(start + 1);
        let (token, length) = match self.byte(start) {
            b'a'..=b'z' | b'A'..=b'Z' | b'_' => self.word(),
            b'{' => (Token::OpenBrace, 1),
            b'}' => (Token::CloseBrace, 1),
            b'[' => (Token::OpenBracket, 1),
            b']' => (Token::CloseBracket, 1),
            b'(' => (Token::OpenParen, 1),
            b')' => (Token::CloseParen, 1),
            b',' => (Token::Comma, 1),
            b'.' => (Token::Dot, 1),
            b':' => (Token::Colon, 1),
            b';' => (Token::Semicolon, 1),
            b'$' => (Token::Dollar, 1),
            b'~' => (Token::Tilde, 1),
            b'\'' | b'"' => self.string(Token::Str, literals::quoted)?,
            b'@' => self.string(Token::Str, literals::verbatim)?,
            b'0'..=b'9' => {
                let (number, length) = literals::number(&self.source[start..], self.at())?;
                self.number = number;
                (Token::Number, length)
            }
            b'+' => (Token::Operator(Add), 1),
            b'-' => (Token::Operator(Subtract), 1),
            b'*' => (Token::Operator(Multiply), 1),
            b'/' => (Token::Operator(Divide), 1),
            b'%' => (Token::Operator(Percent), 1),
            b'^' => (Token::Operator(BitXor), 1),
            b'=' if second() == b'=' => (Token::Operator(Equal), 2),
            b'=' => (Token::Assign, 1),
            b'!' if second() == b'=' => (Token::Operator(NotEqual), 2),
            b'!' => (Token::Bang, 1),
            b'<' if second() == b'=' => (Token::Operator(LessOrEqual), 2),
            b'<' if second() == b'<' => (Token::Operator(ShiftLeft), 2),
            b'<' => (Token::Operator(Less), 1),
            b'>' if second() == b'=' => (Token::Operator(GreaterOrEqual), 2),
            b'>' if second() == b'>' => (Token::Operator(ShiftRight), 2),
            b'>' => (Token::Operator(Greater), 1),
            b'&' if second() == b'&' => (Token::Operator(And), 2),
            b'&' => (Token::Operator(BitAnd), 1),
            b'|' if self.source[start..].starts_with("|||") => self.string(Token::TextBlock, literals::block)?,
            b'|' if second() == b'|' => (Token::Operator(Or), 2),
            b'|' => (Token::Operator(BitOr), 1),
            _ => match self.source[start..].chars().next() {
                None => (Token::End, 0),
                Some(stray) => return fail(self.at(), format!("unexpected character {stray:?}")),
            },
        };
        self.token = token;
        self.end = start + length;
        Ok(())
    }

    #[inline]
    fn string(&mut self, token: Token, read: literals::Reader<'c>) -> Parse<(Token, usize)> {
        let (text, length) = read(&self.source[self.start..], self.at(), self.arena)?;
        self.text = text;
        Ok((token, length))
    }

    #[inline]
    fn word(&mut self) -> (Token, usize) {
        let rest = &self.source[self.start..];
        let length = rest.bytes().position(|byte| !IN_WORD[usize::from(byte)]).unwrap_or(rest.len());
        self.text = &rest[..length];
        let token = match self.text.as_bytes() {
            b"assert" => Token::Assert,
            b"else" => Token::Else,
            b"error" => Token::Error,
            b"false" => Token::False,
            b"for" => Token::For,
            b"function" => Token::Function,
            b"if" => Token::If,
            b"import" => Token::Import(ImportKind::Code),
            b"importbin" => Token::Import(ImportKind::Bytes),
            b"importstr" => Token::Import(ImportKind::Text),
            b"in" => Token::Operator(BinaryOp::In),
            b"local" => Token::Local,
            b"null" => Token::Null,
            b"self" => Token::SelfObject,
            b"super" => Token::Super,
            b"tailstrict" => Token::Tailstrict,
            b"then" => Token::Then,
            b"true" => Token::True,
            _ => Token::Identifier,
        };
        (token, length)
    }
}

/// Indentation is much of a generated file, so it is counted eight bytes at a time. May fall short at the very end.
#[inline]
fn leading_spaces(bytes: &[u8]) -> usize {
    let mut count = 0;
    for chunk in bytes.as_chunks::<8>().0 {
        let others = u64::from_le_bytes(*chunk) ^ u64::from_le_bytes([b' '; 8]);
        count += others.trailing_zeros() as usize / 8;
        if others != 0 {
            break;
        }
    }
    count
}
