//! The arguments of one call to a builtin. They are lazy, and live on the stack.

use super::Builtin;
use crate::runtime::{Array, Fault, Function, Object, Outcome, Site, State, Thunk, Value, Vm};
use crate::text::Text;

const MOST_PARAMETERS: usize = 4;

pub(crate) struct Arguments<'v, 'a> {
    vm: &'v Vm<'a>,
    builtin: &'static Builtin,
    slots: [Thunk<'a>; MOST_PARAMETERS],
    pub site: Site,
}

impl<'v, 'a> Arguments<'v, 'a> {
    #[inline]
    pub fn new(vm: &'v Vm<'a>, builtin: &'static Builtin, site: Site) -> Self {
        Self { vm, builtin, slots: std::array::from_fn(|_| Thunk::new(State::Empty)), site }
    }

    #[inline]
    pub fn slots(&self) -> &[Thunk<'a>] {
        &self.slots[..self.builtin.parameters.len()]
    }

    #[inline]
    pub fn value(&self, position: usize) -> Outcome<Value<'a>> {
        self.vm.force(&self.slots[position])
    }

    /// The argument without evaluating it, in a form that outlives the call.
    pub fn lazy(&self, position: usize) -> &'a Thunk<'a> {
        let thunk = self.vm.thunk(self.slots[position].state());
        self.slots[position].set(thunk.share());
        thunk
    }

    /// An optional argument, read by one of the other methods.
    #[inline]
    pub fn optional<T>(&self, position: usize, read: fn(&Self, usize) -> Outcome<T>) -> Outcome<Option<T>> {
        if self.slots[position].is_empty() { Ok(None) } else { read(self, position).map(Some) }
    }

    #[cold]
    pub fn mismatch(&self, position: usize, wanted: &str) -> Fault {
        let wanted = format!("{wanted} for `{}`", self.builtin.parameters[position]);
        self.value(position).map_or_else(|fault| fault, |value| value.is_not(&wanted))
    }

    #[inline]
    fn typed<T>(&self, position: usize, wanted: &str, check: impl FnOnce(Value<'a>) -> Outcome<T>) -> Outcome<T> {
        check(self.value(position)?).map_err(|_| self.mismatch(position, wanted))
    }

    pub fn boolean(&self, position: usize) -> Outcome<bool> {
        self.typed(position, "a boolean", Value::boolean)
    }

    pub fn number(&self, position: usize) -> Outcome<f64> {
        self.typed(position, "a number", Value::number)
    }

    pub fn integer(&self, position: usize) -> Outcome<i32> {
        Value::Number(self.number(position)?).integer()
    }

    pub fn text(&self, position: usize) -> Outcome<&'a Text<'a>> {
        self.vm.flat(self.typed(position, "a string", Value::string)?)
    }

    pub fn string(&self, position: usize) -> Outcome<&'a str> {
        self.text(position).map(Text::as_str)
    }

    /// Any value, as `std.toString` gives it.
    pub fn display(&self, position: usize) -> Outcome<&'a str> {
        self.vm.display(self.value(position)?)
    }

    pub fn array(&self, position: usize) -> Outcome<&'a Array<'a>> {
        self.typed(position, "an array", Value::array)
    }

    /// An array, or a string as the array of its characters.
    pub fn sequence(&self, position: usize) -> Outcome<&'a Array<'a>> {
        match self.value(position)? {
            Value::Array(array) => Ok(array),
            Value::Str(string) => self.vm.characters(self.vm.flat(string)?.as_str())?.array(),
            _ => Err(self.mismatch(position, "an array or a string")),
        }
    }

    /// As [`Self::sequence`], for the functions that go-jsonnet writes with `std.length` and indexing. Those take
    /// whatever has length 0, such as `{}`, for an empty array.
    pub fn indexable(&self, position: usize) -> Outcome<&'a Array<'a>> {
        match self.value(position)? {
            other @ (Value::Object(_) | Value::Function(_)) if self.vm.length(other)? == 0 => {
                self.vm.array(&[])?.array()
            }
            _ => self.sequence(position),
        }
    }

    pub fn object(&self, position: usize) -> Outcome<&'a Object<'a>> {
        self.typed(position, "an object", Value::object)
    }

    pub fn function(&self, position: usize) -> Outcome<&'a Function<'a>> {
        self.typed(position, "a function", Value::function)
    }
}
