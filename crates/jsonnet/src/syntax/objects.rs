//! Object literals and comprehensions.

use super::ast::{Assert, BinaryOp, ComputedObject, Expr, ObjectFor};
use super::lexer::Token;
use super::parser::Parser;
use super::scopes::{Frame, Names, Part, Scope, Stretch};
use super::shape::{Field, Shape, Visibility};
use super::{Parse, fail};
use crate::text::Text;

/// Stands in for a computed name until evaluation.
static UNNAMED: Text<'static> = Text::new("");

/// What an object has besides its fields.
#[derive(Default)]
struct Members<'c> {
    names: Names<'c>,
    locals: Vec<Expr<'c>>,
    asserts: Vec<Assert<'c>>,
    /// Each computed name, with its field's position.
    computed: Vec<(usize, Expr<'c>)>,
}

impl<'c> Parser<'c> {
    pub(super) fn object(&mut self) -> Parse<Expr<'c>> {
        let (uses, first_field, first_stretch) = (self.uses.mark(), self.fields.len(), self.stretches.len());
        let frame = if self.object_level == 0 { Frame::OutermostObject } else { Frame::InnerObject };
        let mut members = Members::default();
        self.lexer.advance()?;
        self.object_level += 1;
        while !matches!(self.lexer.token, Token::CloseBrace | Token::For) {
            self.member(&mut members, first_field)?;
            if !self.eat(Token::Comma)? {
                break;
            }
        }
        self.object_level -= 1;

        let fields = self.arena.alloc_slice_copy(&self.fields[first_field..]);
        if self.uses.mark() > uses {
            let (scope, stretches) = (Scope { names: &members.names, frame }, &self.stretches[first_stretch..]);
            self.uses.close_object(uses, stretches, &scope, |field| fields[field].uses_object = true);
        }
        self.fields.truncate(first_field);
        self.stretches.truncate(first_stretch);
        let shape = Shape::template(self.arena, fields, &members.locals, &members.asserts);

        if self.lexer.token == Token::For {
            return self.object_comprehension(shape, &members, uses);
        }
        self.expect(Token::CloseBrace, "`,` or `}`")?;
        if members.computed.is_empty() {
            return match shape.with_fields(self.arena, shape.fields) {
                Ok(shape) => Ok(Expr::Object(self.arena.alloc(shape))),
                Err(field) => fail(field.at, format!("the field `{}` is defined twice", field.name.as_str())),
            };
        }
        let names = self.arena.alloc_slice_fill_copy(shape.fields.len(), None);
        members.computed.iter().for_each(|&(field, name)| names[field] = Some(name));
        Ok(Expr::ComputedObject(self.arena.alloc(ComputedObject { shape, names })))
    }

    fn object_comprehension(&mut self, shape: Shape<'c>, members: &Members<'c>, uses: usize) -> Parse<Expr<'c>> {
        let at = self.lexer.at();
        let ([field], &[(_, name)], []) = (shape.fields, &members.computed[..], shape.asserts()) else {
            return fail(at, "an object comprehension has one field, `[name]: value`, and no assertions");
        };
        if field.visibility != Visibility::Inherited {
            return fail(field.at, "the field of an object comprehension takes a single `:`");
        }
        let clauses = self.clauses(uses)?;
        self.expect(Token::CloseBrace, "`for`, `if` or `}`")?;
        Ok(Expr::ObjectFor(self.arena.alloc(ObjectFor { clauses, shape, name })))
    }

    fn member(&mut self, members: &mut Members<'c>, first_field: usize) -> Parse<()> {
        let (at, position) = (self.lexer.at(), self.fields.len() - first_field);
        let mut uses = self.uses.mark();
        let part = match self.lexer.token {
            Token::Identifier | Token::Str | Token::TextBlock => {
                let field = Field::new(self.name()?, at, Expr::Null);
                self.field(field)?;
                Part::Body(position)
            }
            Token::OpenBracket => {
                self.lexer.advance()?;
                self.object_level -= 1;
                members.computed.push((position, self.expr()?));
                self.object_level += 1;
                self.expect(Token::CloseBracket, "`]`")?;
                uses = self.end_stretch(uses, Part::Outside);
                self.field(Field::new(&UNNAMED, at, Expr::Null))?;
                Part::Body(position)
            }
            Token::Local => {
                self.lexer.advance()?;
                members.locals.push(self.bind(&mut members.names, 0)?);
                Part::Inside
            }
            Token::Assert => {
                members.asserts.push(self.assertion()?);
                Part::Inside
            }
            _ => return self.unexpected("a field or `}`"),
        };
        self.end_stretch(uses, part);
        Ok(())
    }

    /// Notes the uses since `start`, if there are any, as one part of the object. Returns where they end.
    fn end_stretch(&mut self, start: usize, part: Part) -> usize {
        let end = self.uses.mark();
        if end > start {
            self.stretches.push(Stretch { end, part });
        }
        end
    }

    /// Reads what follows a field's name.
    fn field(&mut self, mut field: Field<'c>) -> Parse<()> {
        field.body = if self.lexer.token == Token::OpenParen {
            self.function(|parser| parser.colons().map(|visibility| field.visibility = visibility))?
        } else {
            field.merges = self.lexer.next_byte() == b':' && self.eat(Token::Operator(BinaryOp::Add))?;
            field.visibility = self.colons()?;
            self.expr()?
        };
        self.fields.push(field);
        Ok(())
    }

    #[inline]
    fn colons(&mut self) -> Parse<Visibility> {
        for visibility in [Visibility::Inherited, Visibility::Hidden] {
            let last = self.lexer.next_byte() != b':';
            self.expect(Token::Colon, "`:`")?;
            if last {
                return Ok(visibility);
            }
        }
        self.lexer.advance()?;
        Ok(Visibility::Forced)
    }
}
