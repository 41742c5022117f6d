//! Executes the tree of one template.

use smallvec::SmallVec;

use crate::function::{Function, Param};
use crate::structure::Text;
use crate::syntax::{Body, Command, Node, Number, Operand, Pipeline, ROOT_VARIABLE, Variable};
use crate::value::{IntType, Value};
use crate::walk::with_stack;
use crate::{Error, MissingKey, Result, Run, fail, format, functions};

/// One template in the middle of executing.
pub(crate) struct Frame<'a> {
    run: &'a mut Run,
    /// Where this template's variables start. Those of its callers lie below, out of sight.
    base: usize,
    line: u32,
}

#[derive(PartialEq)]
enum Flow {
    Next,
    Break,
    Continue,
}

/// What a command is applied to: the operands after it, then the result of the stage before it.
#[derive(Default)]
struct Arguments<'a> {
    written: &'a [Operand],
    piped: Option<Value>,
}

impl Arguments<'_> {
    fn len(&self) -> usize {
        self.written.len() + usize::from(self.piped.is_some())
    }
}

impl<'a> Frame<'a> {
    pub fn run(run: &'a mut Run, file: &str, body: &Body, data: &Value) -> Result<()> {
        let base = run.variables.len();
        let dot = unboxed(data.clone());
        run.variables.push((ROOT_VARIABLE, dot.clone()));
        let mut frame = Self { run, base, line: 1 };
        let result = frame.nodes(&body.0, &dot);
        frame.run.variables.truncate(base);
        result.map(drop).map_err(|error| error.at(file, frame.line))
    }

    fn nodes(&mut self, nodes: &[Node], dot: &Value) -> Result<Flow> {
        for node in nodes {
            match node {
                Node::Text(text) => self.run.output.extend_from_slice(text),
                Node::Action(pipeline) => {
                    let value = self.pipeline(pipeline, dot)?;
                    if pipeline.targets.is_empty() {
                        self.print(&value)?;
                    }
                }
                Node::Template { line, name, data } => {
                    let data = data.as_ref().map_or(Ok(Value::Missing), |data| self.pipeline(data, dot))?;
                    self.line = *line;
                    self.run.write_template(name, &data)?;
                }
                Node::Choice { sets_dot, branches, otherwise } => {
                    match self.scoped(|frame| frame.choose(*sets_dot, branches, otherwise, dot))? {
                        Flow::Next => {}
                        jump => return Ok(jump),
                    }
                }
                Node::Range { over, body, otherwise } => {
                    // In Go, a `break` in the `else` part ends this range, and a `continue` goes to the one around it.
                    if self.scoped(|frame| frame.range(over, body, otherwise, dot))? == Flow::Continue {
                        return Ok(Flow::Continue);
                    }
                }
                Node::Break => return Ok(Flow::Break),
                Node::Continue => return Ok(Flow::Continue),
            }
            self.run.limits.check_size(self.run.output.len())?;
        }
        Ok(Flow::Next)
    }

    fn scoped(&mut self, block: impl FnOnce(&mut Self) -> Result<Flow>) -> Result<Flow> {
        let mark = self.run.variables.len();
        let flow = with_stack(|| block(self));
        self.run.variables.truncate(mark);
        flow
    }

    fn print(&mut self, value: &Value) -> Result<()> {
        match value {
            Value::Str(text) => self.run.output.extend_from_slice(text),
            Value::Missing => self.run.output.extend_from_slice(b"<no value>"),
            Value::Struct(structure) if let Text::OnlyInActions(text) = structure.ty.text => {
                self.run.output.extend(text(structure).bytes());
            }
            _ => format::write(value, &mut self.run.walk(), &mut self.run.output)?,
        }
        Ok(())
    }

    fn choose(
        &mut self,
        sets_dot: bool,
        branches: &[(Pipeline, Vec<Node>)],
        otherwise: &[Node],
        dot: &Value,
    ) -> Result<Flow> {
        for (condition, body) in branches {
            let value = self.pipeline(condition, dot)?;
            if value.is_true() {
                return self.nodes(body, if sets_dot { &value } else { dot });
            }
        }
        self.nodes(otherwise, dot)
    }

    fn range(&mut self, over: &Pipeline, body: &[Node], otherwise: &[Node], dot: &Value) -> Result<Flow> {
        let value = self.pipeline(over, dot)?;
        let rounds = match &value {
            Value::Missing => 0,
            Value::Map(map) => {
                self.rounds(over, body, map.pairs().into_iter().map(|(key, item)| (key.into(), item)))?
            }
            Value::Int(..) if over.targets.len() > 1 => fail!("a range over a number sets one variable, not two"),
            Value::Int(count, ty) => self.rounds(over, body, (0..*count).map(|n| (Value::Nil, Value::Int(n, *ty))))?,
            Value::List(_) | Value::Bytes(_) => {
                self.rounds(over, body, (0..).map(Value::int).zip(value.items()?.iter().cloned()))?
            }
            _ => fail!("range can't iterate over a value of type {}", value.type_name()),
        };
        if rounds == 0 { self.nodes(otherwise, dot) } else { Ok(Flow::Next) }
    }

    /// Returns how many rounds ran.
    fn rounds(&mut self, over: &Pipeline, body: &[Node], pairs: impl Iterator<Item = (Value, Value)>) -> Result<usize> {
        let (mark, mut rounds) = (self.run.variables.len(), 0);
        for (key, item) in pairs {
            self.run.step()?;
            rounds += 1;
            if let [key_target, _] = &over.targets[..] {
                *self.variable(key_target)? = key;
            }
            if let Some(target) = over.targets.last() {
                *self.variable(target)? = item.clone();
            }
            let flow = self.nodes(body, &item)?;
            self.run.variables.truncate(mark);
            if flow == Flow::Break {
                break;
            }
        }
        Ok(rounds)
    }

    fn variable(&mut self, variable: &Variable) -> Result<&mut Value> {
        match self.run.variables[self.base..].iter_mut().rev().find(|(id, _)| *id == variable.id) {
            Some((_, value)) => Ok(value),
            None => fail!("undefined variable ${}", variable.name),
        }
    }

    fn pipeline(&mut self, pipeline: &Pipeline, dot: &Value) -> Result<Value> {
        let mut piped = None;
        for Command { head, arguments } in &pipeline.commands {
            self.line = pipeline.line;
            if matches!(head, Operand::Nil) {
                fail!("nil is not a command");
            }
            piped = Some(unboxed(self.apply(head, Arguments { written: arguments, piped }, dot)?));
        }
        let value = piped.unwrap_or(Value::Missing);
        for target in &pipeline.targets {
            if pipeline.assigns {
                *self.variable(target)? = value.clone();
            } else {
                self.run.variables.push((target.id, value.clone()));
            }
        }
        Ok(value)
    }

    fn value(&mut self, operand: &Operand, dot: &Value) -> Result<Value> {
        self.apply(operand, Arguments::default(), dot)
    }

    fn apply(&mut self, head: &Operand, arguments: Arguments, dot: &Value) -> Result<Value> {
        Ok(match head {
            Operand::Function(name, function) => return self.call(name, function, None, arguments, dot),
            Operand::StopAt(truth) => return self.first_that_is(*truth, arguments, dot),
            Operand::Fields(base, names) => return self.fields(base, names, arguments, dot),
            _ if arguments.len() > 0 => fail!("can't give an argument to something that is not a function"),
            Operand::Dot => dot.clone(),
            Operand::Nil => Value::Missing,
            Operand::Bool(truth) => Value::Bool(*truth),
            Operand::Str(text) => Value::Str(text.clone()),
            Operand::Number(number) => constant(*number, Param::Any)?,
            Operand::Variable(variable) => self.variable(variable)?.clone(),
            Operand::Group(inner) => with_stack(|| self.pipeline(inner, dot))?,
        })
    }

    fn first_that_is(&mut self, truth: bool, arguments: Arguments, dot: &Value) -> Result<Value> {
        let mut last = None;
        for operand in arguments.written {
            let value = self.value(operand, dot)?;
            if value.is_true() == truth {
                return Ok(value);
            }
            last = Some(value);
        }
        arguments.piped.or(last).ok_or_else(|| Error::new("`and` and `or` need at least one argument"))
    }

    fn fields(&mut self, base: &Operand, names: &[Box<[u8]>], mut arguments: Arguments, dot: &Value) -> Result<Value> {
        let mut receiver = self.value(base, dot)?;
        for (index, name) in names.iter().enumerate() {
            let given = if index + 1 == names.len() { std::mem::take(&mut arguments) } else { Arguments::default() };
            receiver = match Function::among(functions::methods_of(&receiver), name) {
                Some((name, method)) => self.call(name, method, Some(receiver), given, dot)?,
                None => field(&receiver, name, given.len() > 0, self.run.missing_key).map_err(|error| {
                    let start =
                        if let Operand::Variable(variable) = base { format!("${}", variable.name) } else { "".into() };
                    Error::new(format!("{start}.{}: {error}", String::from_utf8_lossy(&names.join(&b'.'))))
                })?,
            };
        }
        Ok(receiver)
    }

    fn call(
        &mut self,
        name: &str,
        function: &Function,
        receiver: Option<Value>,
        arguments: Arguments,
        dot: &Value,
    ) -> Result<Value> {
        let (wanted, given) = (function.params.len(), arguments.len());
        if given < wanted || given > wanted && function.rest.is_none() {
            let least = if function.rest.is_some() { "at least " } else { "" };
            fail!("wrong number of arguments for {name}: want {least}{wanted}, got {given}");
        }
        let param = |index: usize| function.params.get(index).copied().or(function.rest).unwrap_or(Param::Any);
        let refusal = |index: usize, error: Error| error.in_function(&format!("argument {} of {name}", index + 1));
        let mut values: SmallVec<[Value; 4]> = SmallVec::new();
        if let Some(receiver) = receiver {
            values.push(receiver);
        }
        for (index, operand) in arguments.written.iter().enumerate() {
            let accepted = match operand {
                Operand::Number(number) => constant(*number, param(index)),
                _ => param(index).accept(self.value(operand, dot)?),
            };
            values.push(accepted.map_err(|error| refusal(index, error))?);
        }
        if let Some(piped) = arguments.piped {
            values.push(param(given - 1).accept(piped).map_err(|error| refusal(given - 1, error))?);
        }
        let result = (function.body)(self.run, &values).map_err(|error| error.in_function(name))?;
        let size = if let Value::List(list) = &result { size_of_val(&list[..]) } else { result.bytes().len() };
        self.run.limits.check_size(size).map_err(|error| error.in_function(name))?;
        Ok(result)
    }
}

/// A nil that leaves its container is no value at all, which is why `(.a).b` passes where `.a.b` fails.
fn unboxed(value: Value) -> Value {
    if matches!(value, Value::Nil) { Value::Missing } else { value }
}

fn field(receiver: &Value, name: &[u8], has_arguments: bool, missing_key: MissingKey) -> Result<Value> {
    let shown = || String::from_utf8_lossy(name);
    match receiver {
        Value::Missing if missing_key != MissingKey::Error => Ok(Value::Missing),
        Value::Missing | Value::Nil => fail!("nil pointer evaluating .{}: what comes before it is not set", shown()),
        Value::Map(_) | Value::Struct(_) if has_arguments => fail!("{} is not a method but has arguments", shown()),
        Value::Map(map) => match (map.get(name), missing_key) {
            (Some(value), _) => Ok(value),
            (None, MissingKey::Invalid) => Ok(Value::Missing),
            (None, MissingKey::Zero) => Ok((map.ty.zero)()),
            (None, MissingKey::Error) => fail!("map has no entry for key {:?}", shown()),
        },
        Value::Struct(structure) if let Some(value) = structure.field(name) => Ok(value.clone()),
        _ => fail!("can't evaluate field {} in type {}", shown(), receiver.type_name()),
    }
}

fn constant(number: Number, param: Param) -> Result<Value> {
    let whole = match number {
        Number::Integer(integer) => i64::try_from(integer).ok(),
        Number::Float(float) => Some(float as i64).filter(|whole| *whole as f64 == float),
        Number::Complex(..) => None,
    };
    Ok(match (param, number, whole) {
        (Param::Any, Number::Integer(_), Some(whole)) | (Param::Int | Param::IntNamed(_), _, Some(whole)) => {
            Value::Int(whole, IntType::Int)
        }
        (Param::Any, Number::Integer(integer), None) => fail!("{integer} overflows int"),
        (Param::Any | Param::Float, Number::Float(float), _) => Value::Float(float),
        (Param::Float, Number::Integer(integer), _) => Value::Float(integer as f64),
        (Param::Any, Number::Complex(real, imaginary), _) => Value::Complex(real, imaginary),
        _ => fail!("expected {}; got a number that is not one", param.type_name()),
    })
}
