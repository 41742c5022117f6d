//! Actions and the blocks that they open.

use std::mem;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::scanner::Scanner;
use super::{Body, Node, ROOT_VARIABLE, Template, Variable};
use crate::value::Str;
use crate::walk::with_stack;
use crate::{Functions, Result, fail};

const MOST_NESTING: usize = 1000;

pub(super) struct Parser<'a> {
    pub scanner: Scanner<'a>,
    pub functions: &'a Functions,
    variables: FxHashMap<&'a [u8], Variable>,
    /// The ids of the variables declared in the enclosing blocks.
    pub in_scope: Vec<u32>,
    defined: FxHashMap<Str, Arc<Body>>,
    in_range: bool,
    depth: usize,
}

/// What ended a run of nodes. After `else`, the action is still open.
#[derive(PartialEq)]
enum Ending {
    End,
    Else,
    Input,
}

pub(super) fn parse(file: &str, text: &[u8], functions: &Functions) -> Result<Template> {
    let mut parser = Parser {
        scanner: Scanner::new(text),
        functions,
        variables: FxHashMap::default(),
        in_scope: vec![ROOT_VARIABLE],
        defined: FxHashMap::default(),
        in_range: false,
        depth: 0,
    };
    parser.variable(b"");
    let main = parser.whole_input().map_err(|error| error.at(file, parser.scanner.line()))?;
    Ok(Template { main: Arc::new(Body(main)), defined: parser.defined.into_iter().collect() })
}

impl<'a> Parser<'a> {
    pub fn variable(&mut self, name: &'a [u8]) -> Variable {
        let id = self.variables.len() as u32;
        self.variables.entry(name).or_insert_with(|| Variable { id, name: name.into() }).clone()
    }

    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= MOST_NESTING {
            fail!("blocks or parentheses are nested past the limit of {MOST_NESTING} levels");
        }
        self.depth += 1;
        let parsed = with_stack(|| parse(self));
        self.depth -= 1;
        parsed
    }

    fn whole_input(&mut self) -> Result<Vec<Node>> {
        match self.nodes()? {
            (nodes, Ending::Input) => Ok(nodes),
            (_, Ending::End) => fail!("unexpected {{{{end}}}}"),
            (_, Ending::Else) => fail!("unexpected {{{{else}}}}"),
        }
    }

    fn nodes(&mut self) -> Result<(Vec<Node>, Ending)> {
        let mut nodes = Vec::new();
        loop {
            let (text, action_follows) = self.scanner.text();
            if !text.is_empty() {
                nodes.push(Node::Text(text.into()));
            }
            if !action_follows {
                return Ok((nodes, Ending::Input));
            }
            if self.scanner.comment()? {
                continue;
            }
            self.scanner.skip_spaces();
            let keyword = self.scanner.attempt(|scanner| {
                let word = str::from_utf8(scanner.word()).ok().filter(|_| scanner.at_word_end())?;
                let known = ["if", "end", "else", "with", "range", "define", "template", "block", "break", "continue"];
                known.contains(&word).then_some(word)
            });
            match keyword {
                Some("end") => return self.scanner.close().map(|()| (nodes, Ending::End)),
                Some("else") => return Ok((nodes, Ending::Else)),
                Some("define") if self.depth > 0 => fail!("{{{{define}}}} cannot be inside another block"),
                Some("define") => {
                    let name = self.template_name()?;
                    self.scanner.close()?;
                    self.definition(name)?;
                }
                Some(keyword) => nodes.push(self.control(keyword)?),
                None => nodes.push(Node::Action(self.action(1)?)),
            }
        }
    }

    fn control(&mut self, keyword: &str) -> Result<Node> {
        let (line, scope) = (self.scanner.line(), self.in_scope.len());
        let node = match keyword {
            "if" | "with" => self.choice(keyword, line)?,
            "range" => {
                let over = self.action(2)?;
                let outer = mem::replace(&mut self.in_range, true);
                let (body, ending) = self.block(keyword, line)?;
                self.in_range = outer;
                Node::Range { over, body, otherwise: self.otherwise(ending, keyword, line)? }
            }
            "break" | "continue" if !self.in_range => fail!("{{{{{keyword}}}}} outside {{{{range}}}}"),
            "break" => self.scanner.close().map(|()| Node::Break)?,
            "continue" => self.scanner.close().map(|()| Node::Continue)?,
            _ => return self.template_call(keyword == "block", line),
        };
        self.in_scope.truncate(scope);
        Ok(node)
    }

    fn choice(&mut self, keyword: &str, line: u32) -> Result<Node> {
        let mut branches = Vec::new();
        loop {
            let condition = self.action(1)?;
            let (body, ending) = self.block(keyword, line)?;
            branches.push((condition, body));
            if ending == Ending::Else {
                self.scanner.skip_spaces();
            }
            if ending != Ending::Else || !self.scanner.keyword(keyword) {
                let otherwise = self.otherwise(ending, keyword, line)?;
                return Ok(Node::Choice { sets_dot: keyword == "with", branches, otherwise });
            }
        }
    }

    fn block(&mut self, keyword: &str, line: u32) -> Result<(Vec<Node>, Ending)> {
        match self.nested(Self::nodes)? {
            (_, Ending::Input) => fail!("the {{{{{keyword}}}}} of line {line} has no {{{{end}}}}"),
            block => Ok(block),
        }
    }

    fn last_block(&mut self, keyword: &str, line: u32) -> Result<Vec<Node>> {
        match self.block(keyword, line)? {
            (nodes, Ending::End) => Ok(nodes),
            _ => fail!("unexpected {{{{else}}}} in the {{{{{keyword}}}}} of line {line}"),
        }
    }

    fn otherwise(&mut self, ending: Ending, keyword: &str, line: u32) -> Result<Vec<Node>> {
        if ending != Ending::Else {
            return Ok(Vec::new());
        }
        self.scanner.close()?;
        self.last_block(keyword, line)
    }

    fn template_call(&mut self, defines_it: bool, line: u32) -> Result<Node> {
        let name = self.template_name()?;
        self.scanner.skip_spaces();
        let bare = self.scanner.at_close() && !defines_it;
        let data = if bare { self.scanner.close().map(|()| None)? } else { Some(self.action(1)?) };
        if defines_it {
            self.definition(name.clone())?;
        }
        Ok(Node::Template { line, name, data })
    }

    fn template_name(&mut self) -> Result<Str> {
        self.scanner.skip_spaces();
        match self.scanner.peek() {
            Some(b'"' | b'`') => super::literal::string(&mut self.scanner),
            _ => fail!("a template's name must be a quoted string"),
        }
    }

    fn definition(&mut self, name: Str) -> Result<()> {
        let line = self.scanner.line();
        let outer = (mem::replace(&mut self.in_scope, vec![ROOT_VARIABLE]), mem::take(&mut self.in_range));
        let body = Body(self.last_block("define", line)?);
        (self.in_scope, self.in_range) = outer;
        if self.defined.get(&name).is_none_or(|earlier| earlier.is_blank()) {
            self.defined.insert(name, Arc::new(body));
        } else if !body.is_blank() {
            fail!("the template \"{name}\" is defined twice");
        }
        Ok(())
    }
}
