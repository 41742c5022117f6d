//! Operators, indexing and slicing.

use std::cmp::Ordering;

use super::{Array, Object, Outcome, Value, Vm, fail};
use crate::syntax::ast::{BinaryOp, UnaryOp};

/// Beyond this, neighbouring whole numbers are the same `f64`.
const LARGEST_EXACT: f64 = ((1u64 << 53) - 1) as f64;

pub(super) fn unary(op: UnaryOp, operand: Value<'_>) -> Outcome<Value<'_>> {
    Ok(match op {
        UnaryOp::Not => Value::Bool(!operand.boolean()?),
        UnaryOp::Plus => Value::Number(operand.number()?),
        UnaryOp::Minus => Value::Number(-operand.number()?),
        // Go on x86-64 turns a number that is out of range into the least integer.
        UnaryOp::Complement => match operand.number()? {
            large if large >= i64::MAX as f64 => Value::Number(!i64::MIN as f64),
            number => Value::Number(!(number as i64) as f64),
        },
    })
}

fn bits(value: Value<'_>) -> Outcome<i64> {
    match value.number()? {
        number if number.abs() <= LARGEST_EXACT => Ok(number as i64),
        number => fail(format!("{number} is too large for a bitwise operator; the limit is {LARGEST_EXACT}")),
    }
}

fn shift(value: Value<'_>) -> Outcome<u32> {
    if value.number()? < 0.0 { fail("cannot shift by a negative amount") } else { Ok((bits(value)? % 64) as u32) }
}

fn divisor(value: Value<'_>) -> Outcome<f64> {
    value.number().and_then(|number| if number == 0.0 { fail("division by zero") } else { Ok(number) })
}

impl<'a> Vm<'a> {
    /// `&&` and `||` are strict here; the evaluator itself gives them their short cut.
    pub fn binary(&self, op: BinaryOp, left: Value<'a>, right: Value<'a>) -> Outcome<Value<'a>> {
        let whole = |bits: i64| Ok(Value::Number(bits as f64));
        let ordered = |holds: fn(Ordering) -> bool| self.compare(left, right).map(|order| Value::Bool(holds(order)));
        match op {
            BinaryOp::Add => self.add(left, right),
            BinaryOp::Subtract => Value::finite(left.number()? - right.number()?),
            BinaryOp::Multiply => Value::finite(left.number()? * right.number()?),
            BinaryOp::Divide => Value::finite(left.number()? / divisor(right)?),
            BinaryOp::Percent => match left {
                Value::Number(number) => Value::finite(number % divisor(right)?),
                Value::Str(template) => self.format(self.flat(template)?.as_str(), right),
                _ => Err(left.is_not("a number or a string before `%`")),
            },
            BinaryOp::ShiftLeft => whole(bits(left)? << shift(right)?),
            BinaryOp::ShiftRight => whole(bits(left)? >> shift(right)?),
            BinaryOp::BitAnd => whole(bits(left)? & bits(right)?),
            BinaryOp::BitXor => whole(bits(left)? ^ bits(right)?),
            BinaryOp::BitOr => whole(bits(left)? | bits(right)?),
            BinaryOp::Less => ordered(Ordering::is_lt),
            BinaryOp::LessOrEqual => ordered(Ordering::is_le),
            BinaryOp::Greater => ordered(Ordering::is_gt),
            BinaryOp::GreaterOrEqual => ordered(Ordering::is_ge),
            BinaryOp::Equal => self.equal(left, right).map(Value::Bool),
            BinaryOp::NotEqual => self.equal(left, right).map(|equal| Value::Bool(!equal)),
            BinaryOp::In => Ok(Value::Bool(self.find(right.object()?, self.flat(left.string()?)?)?.is_some())),
            BinaryOp::And => Ok(Value::Bool(left.boolean()? && right.boolean()?)),
            BinaryOp::Or => Ok(Value::Bool(left.boolean()? || right.boolean()?)),
        }
    }

    pub fn add(&self, left: Value<'a>, right: Value<'a>) -> Outcome<Value<'a>> {
        match (left, right) {
            (Value::Object(left), Value::Object(right)) => Ok(Value::Object(self.extend(left, right)?)),
            (Value::Number(left), Value::Number(right)) => Value::finite(left + right),
            (Value::Array(left), Value::Array(right)) => Ok(self.array_value(left.concat(self, right)?)),
            (Value::Str(_), _) | (_, Value::Str(_)) => {
                self.concat(self.to_str(left)?, self.to_str(right)?).map(Value::Str)
            }
            _ => fail(format!("cannot add {} and {}", left.kind(), right.kind())),
        }
    }

    #[inline]
    pub fn equal(&self, left: Value<'a>, right: Value<'a>) -> Outcome<bool> {
        match (left, right) {
            (Value::Null, Value::Null) => Ok(true),
            (Value::Bool(left), Value::Bool(right)) => Ok(left == right),
            (Value::Number(left), Value::Number(right)) => Ok(left == right),
            (Value::Str(left), Value::Str(right)) => {
                Ok(left.bytes() == right.bytes() && self.flat(left)?.is(self.flat(right)?))
            }
            (Value::Array(left), Value::Array(right)) => self.equal_arrays(left, right),
            (Value::Object(left), Value::Object(right)) => self.equal_objects(left, right),
            (Value::Function(_), Value::Function(_)) => fail("functions cannot be compared"),
            _ => Ok(false),
        }
    }

    fn equal_arrays(&self, left: &Array<'a>, right: &Array<'a>) -> Outcome<bool> {
        if left.len() != right.len() {
            return Ok(false);
        }
        self.budget.check_stack()?;
        for (left, right) in left.iter().zip(right.iter()) {
            self.budget.step()?;
            if !self.equal(self.force(left)?, self.force(right)?)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn equal_objects(&self, left: &'a Object<'a>, right: &'a Object<'a>) -> Outcome<bool> {
        let (ours, theirs) = (self.members(left)?, self.members(right)?);
        if ours.len() != theirs.len() || ours.iter().zip(theirs).any(|(ours, theirs)| !ours.name.is(theirs.name)) {
            return Ok(false);
        }
        self.budget.check_stack()?;
        for (ours, theirs) in ours.iter().zip(theirs) {
            self.budget.step()?;
            if !self.equal(self.value_at(left, ours.place)?, self.value_at(right, theirs.place)?)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn compare(&self, left: Value<'a>, right: Value<'a>) -> Outcome<Ordering> {
        match (left, right) {
            (Value::Number(left), Value::Number(right)) => Ok(left.partial_cmp(&right).unwrap_or(Ordering::Equal)),
            (Value::Str(left), Value::Str(right)) => Ok(self.flat(left)?.as_str().cmp(self.flat(right)?.as_str())),
            (Value::Array(left), Value::Array(right)) => {
                self.budget.check_stack()?;
                for (left, right) in left.iter().zip(right.iter()) {
                    self.budget.step()?;
                    let order = self.compare(self.force(left)?, self.force(right)?)?;
                    if order.is_ne() {
                        return Ok(order);
                    }
                }
                Ok(left.len().cmp(&right.len()))
            }
            _ => fail(format!("cannot order {} and {}", left.kind(), right.kind())),
        }
    }

    /// `target[index]`. A fraction in a position is dropped.
    pub fn index(&self, target: Value<'a>, index: Value<'a>) -> Outcome<Value<'a>> {
        let position = |length: usize, number: f64| match number.trunc() {
            whole if (0.0..length as f64).contains(&whole) => Ok(whole as usize),
            _ => fail(format!("index {number} is out of range for {} of length {length}", target.kind())),
        };
        match (target, index) {
            (Value::Object(object), Value::Str(name)) => self.field(object, self.flat(name)?),
            (Value::Array(array), Value::Number(number)) => self.force(array.at(position(array.len(), number)?)),
            (Value::Str(string), Value::Number(number)) => {
                let position = position(string.chars(), number)?;
                Ok(self.substring(self.flat(string)?, position, position + 1))
            }
            (_, Value::Str(name)) => {
                fail(format!("cannot read the field `{}` of {}", self.flat(name)?.as_str(), target.kind()))
            }
            _ => fail(format!("cannot index {} with {}", target.kind(), index.kind())),
        }
    }

    /// `target[start:end:step]`, where null is a bound that was left out.
    pub fn slice(&self, target: Value<'a>, start: Value<'a>, end: Value<'a>, step: Value<'a>) -> Outcome<Value<'a>> {
        let length = match target {
            Value::Str(string) => string.chars(),
            Value::Array(array) => array.len(),
            _ => return Err(target.is_not("a string or an array to slice")),
        } as f64;
        let given = |value: Value<'a>, default: f64| if let Value::Null = value { Ok(default) } else { value.number() };
        let from_either_end = |bound: f64| if bound < 0.0 { (length + bound).max(0.0) } else { bound.min(length) };
        let (start, end) = (from_either_end(given(start, 0.0)?), from_either_end(given(end, length)?));
        let step = given(step, 1.0)?;
        if step <= 0.0 {
            return fail(format!("the step of a slice must be above 0, not {step}"));
        }
        let count = ((end - start) / step).ceil() as usize;
        let (first, contiguous) = (start as usize, step == 1.0);
        self.budget.claim(if contiguous { 0 } else { count.saturating_mul(size_of::<usize>()) })?;
        let positions = std::iter::successors(Some(start), |at| Some(at + step)).take_while(|at| *at < end);
        let positions = positions.take(count + 1).map(|at| at as usize);
        match target {
            Value::Array(array) if contiguous => Ok(self.array_value(array.between(first, first + count))),
            Value::Array(array) => self.array(&positions.map(|position| array.at(position)).collect::<Vec<_>>()),
            _ if contiguous => Ok(self.substring(self.flat(target.string()?)?, first, first + count)),
            _ => {
                let chars: Vec<_> = self.str_of(target)?.chars().collect();
                self.string(&positions.map(|position| chars[position]).collect::<String>())
            }
        }
    }
}
