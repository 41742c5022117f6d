//! The way in: settings, a program, and the form in which to hand over its result.

use std::collections::BTreeMap;

use bumpalo::Bump;
use typed_arena::Arena;

use crate::output::json::Style;
use crate::runtime::{Outcome, Value, Vm, on_own_stack};
use crate::{Error, Importer, Limits, Natives, ParseCache};

/// The value of an external variable or a top-level argument.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Argument {
    Text(String),
    /// Evaluated only if the program uses it.
    Code(String),
}

#[derive(Clone, Copy, Debug)]
pub enum Program<'p> {
    /// Found through the importer.
    File(&'p str),
    /// Its imports are looked for as if it were the file `name`.
    Code { name: &'p str, code: &'p str },
}

/// How a value becomes text. Either way a line break follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Json,
    /// The value must be a string, and is written as it is.
    Raw,
}

/// Settings for any number of evaluations.
#[derive(Clone, Default)]
pub struct Evaluator<'h> {
    /// Without one, every import fails.
    pub importer: Option<&'h dyn Importer>,
    pub natives: Option<&'h dyn Natives>,
    pub cache: Option<&'h ParseCache>,
    /// Receives each line that `std.trace` writes.
    pub tracer: Option<&'h dyn Fn(&str)>,
    pub ext_vars: BTreeMap<String, Argument>,
    /// Passed by name if the program is a function.
    pub top_level_arguments: BTreeMap<String, Argument>,
    pub limits: Limits,
}

impl Evaluator<'_> {
    /// The result as data. Whole numbers become integers.
    pub fn value(&self, program: Program<'_>) -> Result<serde_json::Value, Error> {
        self.run(program, |vm, result| vm.export(result))
    }

    /// The result as the `jsonnet` command prints it.
    pub fn text(&self, program: Program<'_>, format: Format) -> Result<String, Error> {
        self.run(program, |vm, result| document(vm, result, format))
    }

    /// For a result that is an object: each field's name and text, in the order of the names.
    pub fn files(&self, program: Program<'_>, format: Format) -> Result<Vec<(String, String)>, Error> {
        self.run(program, |vm, result| {
            let object = result.object().map_err(|fault| fault.about("output to several files"))?;
            vm.check_asserts(object)?;
            let mut files = Vec::new();
            vm.each_field(object, |name, value| {
                files.push((name.into(), document(vm, value, format)?));
                Ok(())
            })?;
            Ok(files)
        })
    }

    /// For a result that is an array: each element as JSON.
    pub fn documents(&self, program: Program<'_>) -> Result<Vec<String>, Error> {
        self.run(program, |vm, result| {
            let array = result.array().map_err(|fault| fault.about("output as a stream"))?;
            let mut documents = Vec::new();
            vm.each_element(array, |_, value| document(vm, value, Format::Json).map(|text| documents.push(text)))?;
            Ok(documents)
        })
    }

    fn run<T>(
        &self,
        program: Program<'_>,
        hand_over: impl for<'a> FnOnce(&Vm<'a>, Value<'a>) -> Outcome<T>,
    ) -> Result<T, Error> {
        on_own_stack(&self.limits, |stack| {
            let (arena, parsed) = (Bump::with_capacity(1 << 16), Arena::new());
            let vm = Vm::new(self, &arena, &parsed, stack);
            vm.run(program).and_then(|result| hand_over(&vm, result)).map_err(|fault| vm.explain(fault))
        })
    }
}

fn document<'a>(vm: &Vm<'a>, value: Value<'a>, format: Format) -> Outcome<String> {
    let mut out = vm.buffer();
    match format {
        Format::Json => vm.write_json(&mut out, value, &Style::OUTPUT)?,
        Format::Raw => {
            out.push_str(vm.flat(value.string().map_err(|fault| fault.about("output as a string"))?)?.as_str())
        }
    }
    out.push('\n');
    out.hand_over()
}
