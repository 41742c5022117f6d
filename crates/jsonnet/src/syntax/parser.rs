//! Expressions, by recursive descent and precedence climbing.

use bumpalo::Bump;
use hashbrown::HashTable;

use super::ast::{
    ArrayFor, Assert, BinaryOp, Binding, Call, Clause, Expr, If, ImportKind, Lambda, Local, Name, Parameter, UnaryOp,
};
use super::lexer::{Lexer, Token};
use super::scopes::{Names, Stretch, Uses, Wanted};
use super::shape::Field;
use super::{Parse, fail};
use crate::limits::MOST_NESTING;
use crate::stdlib::BuiltinId;
use crate::text::{Text, hash_of};

pub(super) struct Parser<'c> {
    pub lexer: Lexer<'c>,
    pub arena: &'c Bump,
    pub uses: Uses<'c>,
    /// How many object bodies enclose the current token.
    pub object_level: u32,
    nesting: usize,
    most_bytes: usize,
    interned: HashTable<Name<'c>>,
    declared: Vec<Name<'c>>,
    // Lists under construction share these stacks, then move to the arena at their final size.
    exprs: Vec<Expr<'c>>,
    parameters: Vec<Parameter<'c>>,
    pub fields: Vec<Field<'c>>,
    pub stretches: Vec<Stretch>,
}

pub(super) fn parse<'c>(source: &'c str, arena: &'c Bump, most_bytes: usize) -> Parse<Expr<'c>> {
    let mut parser = Parser {
        lexer: Lexer::new(source, arena)?,
        arena,
        uses: Uses::default(),
        object_level: 0,
        nesting: 0,
        most_bytes,
        interned: HashTable::with_capacity((source.len() / 64).min(400)),
        declared: Vec::new(),
        exprs: Vec::with_capacity(32),
        parameters: Vec::new(),
        fields: Vec::with_capacity(64),
        stretches: Vec::with_capacity(32),
    };
    let root = parser.expr()?;
    if parser.lexer.token != Token::End {
        return parser.unexpected("an operator or the end of the file");
    }
    parser.uses.finish(parser.declared.iter().map(|name| name.as_str()))?;
    Ok(root)
}

/// Moves the top of a stack, from `mark` on, to the arena.
fn take<'c, T: Copy>(arena: &'c Bump, stack: &mut Vec<T>, mark: usize) -> &'c [T] {
    let taken = arena.alloc_slice_copy(&stack[mark..]);
    stack.truncate(mark);
    taken
}

/// Spreads a 32-bit hash over the 64 bits that the table reads.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl<'c> Parser<'c> {
    #[cold]
    pub fn unexpected<T>(&self, wanted: &str) -> Parse<T> {
        fail(self.lexer.at(), format!("expected {wanted}, found {}", self.lexer.describe()))
    }

    #[inline]
    pub fn eat(&mut self, token: Token) -> Parse<bool> {
        let found = self.lexer.token == token;
        if found {
            self.lexer.advance()?;
        }
        Ok(found)
    }

    #[inline]
    pub fn expect(&mut self, token: Token, wanted: &str) -> Parse<()> {
        if self.eat(token)? { Ok(()) } else { self.unexpected(wanted) }
    }

    /// Takes the current identifier or string as a name.
    pub fn name(&mut self) -> Parse<Name<'c>> {
        let (text, arena) = (self.lexer.text, self.arena);
        let hash = hash_of(text);
        let entry = self.interned.entry(widen(hash), |known| known.as_str() == text, |known| widen(known.hash()));
        let name = *entry.or_insert_with(|| arena.alloc(Text::with_hash(text, hash))).get();
        self.lexer.advance()?;
        Ok(name)
    }

    fn identifier(&mut self) -> Parse<Name<'c>> {
        if self.lexer.token == Token::Identifier { self.name() } else { self.unexpected("a name") }
    }

    fn declare(&mut self, names: &mut Names<'c>, group: u32) -> Parse<Name<'c>> {
        let at = self.lexer.at();
        let name = self.identifier()?;
        names.declare(name, at, group)?;
        self.declared.push(name);
        Ok(name)
    }

    /// Takes the current token as a use of `wanted`.
    fn reference(&mut self, wanted: Wanted<'c>) -> Parse<&'c Binding> {
        let binding = self.uses.add(self.arena, wanted, self.lexer.at());
        self.lexer.advance()?;
        Ok(binding)
    }

    #[inline]
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parse<T>) -> Parse<T> {
        if self.nesting > MOST_NESTING {
            return fail(self.lexer.at(), format!("expressions are nested deeper than the limit of {MOST_NESTING}"));
        }
        self.nesting += 1;
        let parsed = parse(self);
        self.nesting -= 1;
        parsed
    }

    pub fn expr(&mut self) -> Parse<Expr<'c>> {
        self.nested(|parser| parser.binary(0))
    }

    fn boxed_expr(&mut self) -> Parse<&'c Expr<'c>> {
        Ok(self.arena.alloc(self.expr()?))
    }

    /// An expression whose operators all bind tighter than `floor`.
    fn binary(&mut self, floor: u8) -> Parse<Expr<'c>> {
        let mut left = self.operand()?;
        while let Token::Operator(op) = self.lexer.token
            && op.precedence() > floor
        {
            let at = self.lexer.at();
            self.lexer.advance()?;
            left = if op == BinaryOp::In && self.lexer.token == Token::Super && !self.lexer.index_follows() {
                Expr::InSuper { at, object: self.reference(Wanted::NearestObject)?, name: self.arena.alloc(left) }
            } else {
                Expr::Binary { at, op, operands: self.arena.alloc([left, self.binary(op.precedence())?]) }
            };
        }
        Ok(left)
    }

    fn operand(&mut self) -> Parse<Expr<'c>> {
        let at = self.lexer.at();
        if self.arena.allocated_bytes() + size_of_val(&self.exprs[..]) + size_of_val(&self.fields[..]) > self.most_bytes
        {
            return fail(at, format!("parsing needs more memory than the limit of {} MiB", self.most_bytes >> 20));
        }
        let mut target = match self.lexer.token {
            Token::Identifier => {
                let name = self.name()?;
                let binding = self.uses.add(self.arena, Wanted::Variable(name), at);
                if self.lexer.token == Token::Dot && name.as_str() == "std" {
                    self.std_field(binding)?
                } else {
                    Expr::Variable(binding)
                }
            }
            Token::Str | Token::TextBlock => self.literal(Expr::Str(self.arena.alloc(Text::new(self.lexer.text))))?,
            Token::Number if self.lexer.number.is_finite() => self.literal(Expr::Number(self.lexer.number))?,
            Token::Number => {
                static MESSAGE: Text<'static> = Text::new("this number is too large");
                self.literal(Expr::Error { at, message: self.arena.alloc(Expr::Str(&MESSAGE)) })?
            }
            Token::Null => self.literal(Expr::Null)?,
            Token::True => self.literal(Expr::Bool(true))?,
            Token::False => self.literal(Expr::Bool(false))?,
            Token::SelfObject => Expr::This(self.reference(Wanted::NearestObject)?),
            Token::Dollar => Expr::This(self.reference(Wanted::OutermostObject)?),
            Token::Super => self.super_field()?,
            Token::OpenBrace => self.object()?,
            Token::OpenBracket => self.array()?,
            Token::OpenParen => {
                self.lexer.advance()?;
                let inner = self.expr()?;
                self.expect(Token::CloseParen, "`)`")?;
                inner
            }
            _ => return self.prefixed(),
        };
        while matches!(self.lexer.token, Token::Dot | Token::OpenBracket | Token::OpenParen | Token::OpenBrace) {
            target = self.suffix(target, at)?;
        }
        Ok(target)
    }

    fn literal(&mut self, literal: Expr<'c>) -> Parse<Expr<'c>> {
        self.lexer.advance()?;
        Ok(literal)
    }

    /// The forms that start with a keyword or a sign, and take no suffix.
    fn prefixed(&mut self) -> Parse<Expr<'c>> {
        let at = self.lexer.at();
        match self.lexer.token {
            Token::Bang => self.unary(UnaryOp::Not),
            Token::Tilde => self.unary(UnaryOp::Complement),
            Token::Operator(BinaryOp::Add) => self.unary(UnaryOp::Plus),
            Token::Operator(BinaryOp::Subtract) => self.unary(UnaryOp::Minus),
            Token::Local => self.local(),
            Token::If => self.conditional(),
            Token::Import(kind) => self.import(kind),
            Token::Function => {
                self.lexer.advance()?;
                self.function(|_| Ok(()))
            }
            Token::Error => {
                self.lexer.advance()?;
                Ok(Expr::Error { at, message: self.boxed_expr()? })
            }
            Token::Assert => self.assertions(),
            _ => self.unexpected("a value"),
        }
    }

    fn unary(&mut self, op: UnaryOp) -> Parse<Expr<'c>> {
        let at = self.lexer.at();
        self.lexer.advance()?;
        Ok(match (op, self.nested(Self::operand)?) {
            (UnaryOp::Minus, Expr::Number(number)) => Expr::Number(-number),
            (_, operand) => Expr::Unary { at, op, operand: self.arena.alloc(operand) },
        })
    }

    fn suffix(&mut self, target: Expr<'c>, start: u32) -> Parse<Expr<'c>> {
        let at = self.lexer.at();
        if self.lexer.token == Token::OpenBrace {
            Ok(Expr::Binary { at, op: BinaryOp::Add, operands: self.arena.alloc([target, self.object()?]) })
        } else if self.eat(Token::Dot)? {
            Ok(Expr::Field { at: self.lexer.at(), target: self.arena.alloc(target), name: self.identifier()? })
        } else if self.eat(Token::OpenBracket)? {
            self.index(target, at)
        } else {
            self.call(target, start)
        }
    }

    fn std_field(&mut self, std: &'c Binding) -> Parse<Expr<'c>> {
        let field = self.suffix(Expr::Variable(std), 0)?;
        Ok(match field {
            Expr::Field { name, .. } if let Some(builtin) = BuiltinId::named(name.as_str()) => {
                Expr::Std { builtin, std, otherwise: self.arena.alloc(field) }
            }
            _ => field,
        })
    }

    fn super_field(&mut self) -> Parse<Expr<'c>> {
        let at = self.lexer.at();
        let object = self.reference(Wanted::NearestObject)?;
        let name = if self.eat(Token::Dot)? {
            Expr::Str(self.identifier()?)
        } else {
            self.expect(Token::OpenBracket, "`.` or `[` after `super`")?;
            let name = self.expr()?;
            self.expect(Token::CloseBracket, "`]`")?;
            name
        };
        Ok(Expr::Super { at, object, name: self.arena.alloc(name) })
    }

    fn index(&mut self, target: Expr<'c>, at: u32) -> Parse<Expr<'c>> {
        let mut operands = [target, Expr::Null, Expr::Null, Expr::Null];
        if self.lexer.token != Token::Colon {
            operands[1] = self.expr()?;
            if self.eat(Token::CloseBracket)? {
                return Ok(Expr::Index { at, operands: self.arena.alloc([target, operands[1]]) });
            }
        }
        for bound in &mut operands[2..] {
            if self.eat(Token::Colon)? && !matches!(self.lexer.token, Token::Colon | Token::CloseBracket) {
                *bound = self.expr()?;
            }
        }
        self.expect(Token::CloseBracket, "`]`")?;
        Ok(Expr::Slice { at, operands: self.arena.alloc(operands) })
    }

    /// Items with commas between them, and perhaps one after, up to `)`.
    fn parenthesized(&mut self, mut item: impl FnMut(&mut Self) -> Parse<()>) -> Parse<()> {
        self.expect(Token::OpenParen, "`(`")?;
        while self.lexer.token != Token::CloseParen {
            item(self)?;
            if !self.eat(Token::Comma)? {
                break;
            }
        }
        self.expect(Token::CloseParen, "`,` or `)`")
    }

    fn call(&mut self, callee: Expr<'c>, at: u32) -> Parse<Expr<'c>> {
        let mark = self.exprs.len();
        let mut names = Vec::new();
        self.parenthesized(|parser| {
            if parser.lexer.token == Token::Identifier && parser.lexer.assignment_follows() {
                names.push(parser.name()?);
                parser.lexer.advance()?;
            } else if !names.is_empty() {
                return fail(parser.lexer.at(), "a positional argument cannot follow a named one");
            }
            let argument = parser.expr()?;
            parser.exprs.push(argument);
            Ok(())
        })?;
        let arguments = take(self.arena, &mut self.exprs, mark);
        let (names, tailstrict) = (self.arena.alloc_slice_copy(&names), self.eat(Token::Tailstrict)?);
        Ok(Expr::Call { at, call: self.arena.alloc(Call { callee, arguments, names, tailstrict }) })
    }

    /// Parameters, whatever `separator` reads, then the body.
    pub fn function(&mut self, separator: impl FnOnce(&mut Self) -> Parse<()>) -> Parse<Expr<'c>> {
        let (uses, mark) = (self.uses.mark(), self.parameters.len());
        let mut names = Names::default();
        self.parenthesized(|parser| {
            let name = parser.declare(&mut names, 0)?;
            let default = if parser.eat(Token::Assign)? { Some(parser.boxed_expr()?) } else { None };
            parser.parameters.push(Parameter { name, default });
            Ok(())
        })?;
        let parameters = take(self.arena, &mut self.parameters, mark);
        separator(self)?;
        let body = self.expr()?;
        self.uses.close(uses, &names);
        Ok(Expr::Function(self.arena.alloc(Lambda { parameters, body })))
    }

    /// `name = value` or `name(parameters) = body`.
    pub fn bind(&mut self, names: &mut Names<'c>, group: u32) -> Parse<Expr<'c>> {
        let assign = |parser: &mut Self| parser.expect(Token::Assign, "`=`");
        self.declare(names, group)?;
        if self.lexer.token == Token::OpenParen {
            return self.function(assign);
        }
        assign(self)?;
        self.expr()
    }

    fn local(&mut self) -> Parse<Expr<'c>> {
        let mark = self.exprs.len();
        let mut names = Names::default();
        while self.eat(Token::Local)? {
            // A statement sees its own names and earlier ones, so it is resolved before the next adds more.
            let (uses, group) = (self.uses.mark(), names.len());
            loop {
                let value = self.bind(&mut names, group)?;
                self.exprs.push(value);
                if !self.eat(Token::Comma)? {
                    break;
                }
            }
            self.expect(Token::Semicolon, "`,` or `;`")?;
            self.uses.close(uses, &names);
        }
        let (values, uses) = (take(self.arena, &mut self.exprs, mark), self.uses.mark());
        let body = self.expr()?;
        self.uses.close(uses, &names);
        Ok(Expr::Local(self.arena.alloc(Local { values, body })))
    }

    /// Reads a chain of `else if` in a loop, since a long one is not deep nesting.
    fn conditional(&mut self) -> Parse<Expr<'c>> {
        let mut cases = Vec::new();
        let last = loop {
            self.lexer.advance()?;
            let (at, condition) = (self.lexer.at(), self.expr()?);
            self.expect(Token::Then, "`then`")?;
            cases.push((at, condition, self.expr()?));
            if !self.eat(Token::Else)? {
                break Expr::Null;
            }
            if self.lexer.token != Token::If {
                break self.expr()?;
            }
        };
        Ok(cases.into_iter().rfold(last, |otherwise, (at, condition, then)| Expr::If {
            at,
            branches: self.arena.alloc(If { condition, then, otherwise }),
        }))
    }

    pub fn assertion(&mut self) -> Parse<Assert<'c>> {
        let at = self.lexer.at();
        self.lexer.advance()?;
        let condition = self.expr()?;
        let message = if self.eat(Token::Colon)? { Some(self.expr()?) } else { None };
        Ok(Assert { at, condition, message })
    }

    fn assertions(&mut self) -> Parse<Expr<'c>> {
        let mut asserts = Vec::new();
        while self.lexer.token == Token::Assert {
            asserts.push(&*self.arena.alloc(self.assertion()?));
            self.expect(Token::Semicolon, "`;`")?;
        }
        let body = self.expr()?;
        Ok(asserts.into_iter().rfold(body, |rest, assert| Expr::Assert(assert, self.arena.alloc(rest))))
    }

    fn import(&mut self, kind: ImportKind) -> Parse<Expr<'c>> {
        let at = self.lexer.at();
        self.lexer.advance()?;
        match (self.lexer.token, self.expr()?) {
            (Token::Str, Expr::Str(path)) => Ok(Expr::Import { at, kind, path: path.as_str() }),
            _ => fail(at, "an import takes one quoted path; to go on from its value, write `(import 'path')`"),
        }
    }

    fn array(&mut self) -> Parse<Expr<'c>> {
        let (uses, mark) = (self.uses.mark(), self.exprs.len());
        self.lexer.advance()?;
        while self.lexer.token != Token::CloseBracket {
            let element = self.expr()?;
            let more = self.eat(Token::Comma)?;
            if self.lexer.token == Token::For && self.exprs.len() == mark {
                let clauses = self.clauses(uses)?;
                self.expect(Token::CloseBracket, "`for`, `if` or `]`")?;
                return Ok(Expr::ArrayFor(self.arena.alloc(ArrayFor { clauses, element })));
            }
            self.exprs.push(element);
            if !more {
                break;
            }
        }
        self.expect(Token::CloseBracket, "`,` or `]`")?;
        Ok(Expr::Array(take(self.arena, &mut self.exprs, mark)))
    }

    /// The `for` and `if` clauses of a comprehension, whose body made the uses since `body`.
    pub fn clauses(&mut self, body: usize) -> Parse<&'c [Clause<'c>]> {
        let body_end = self.uses.mark();
        let (mut clauses, mut frames) = (Vec::new(), Vec::new());
        loop {
            if self.eat(Token::For)? {
                let mut names = Names::default();
                self.declare(&mut names, 0)?;
                self.expect(Token::Operator(BinaryOp::In), "`in`")?;
                clauses.push(Clause::For { at: self.lexer.at(), array: self.expr()? });
                frames.push((self.uses.mark() - (body_end - body), names));
            } else if self.eat(Token::If)? {
                clauses.push(Clause::If { at: self.lexer.at(), condition: self.expr()? });
            } else {
                break;
            }
            if clauses.len() > MOST_NESTING {
                return fail(self.lexer.at(), format!("a comprehension can have at most {MOST_NESTING} clauses"));
            }
        }
        self.uses.move_to_end(body, body_end);
        frames.iter().rev().for_each(|(mark, names)| self.uses.close(*mark, names));
        Ok(self.arena.alloc_slice_copy(&clauses))
    }
}
