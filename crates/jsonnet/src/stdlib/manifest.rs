//! Functions that write a value in some format.

use super::{Arguments, Builtin, builtin};
use crate::output::{json, yaml};
use crate::runtime::{Outcome, Value, Vm};

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin("manifestJson", &["value"], |vm, args| json(vm, args, &json::Style::library("    ", "\n", ": "))),
    builtin("manifestJsonMinified", &["value"], |vm, args| json(vm, args, &json::Style::library("", "", ":"))),
    builtin("manifestJsonEx", &["value", "indent", "newline", "key_val_sep"], |vm, args| {
        let (newline, colon) = (args.optional(2, Arguments::string)?, args.optional(3, Arguments::string)?);
        json(vm, args, &json::Style::library(args.string(1)?, newline.unwrap_or("\n"), colon.unwrap_or(": ")))
    })
    .optional(2),
    builtin("manifestPython", &["v"], |vm, args| json(vm, args, &json::Style::PYTHON)),
    builtin("manifestPythonVars", &["conf"], |vm, args| {
        vm.written(|out| vm.write_python_variables(out, args.object(0)?))
    }),
    builtin("manifestYamlDoc", &["value", "indent_array_in_object", "quote_keys"], |vm, args| {
        vm.written(|out| vm.write_yaml(out, args.value(0)?, yaml_style(args, 2)?, 0))
    })
    .optional(2),
    builtin("manifestYamlStream", &["value", "indent_array_in_object", "c_document_end", "quote_keys"], yaml_stream)
        .optional(3),
    builtin("manifestToml", &["value"], |vm, args| vm.written(|out| vm.write_toml(out, args.object(0)?, "  "))),
    builtin("manifestTomlEx", &["value", "indent"], |vm, args| {
        vm.written(|out| vm.write_toml(out, args.object(0)?, args.string(1)?))
    }),
    builtin("manifestIni", &["ini"], |vm, args| vm.written(|out| vm.write_ini(out, args.object(0)?))),
    builtin("manifestXmlJsonml", &["value"], |vm, args| {
        vm.written(|out| vm.write_jsonml(out, Value::Array(args.array(0)?)))
    }),
    builtin("deepJoin", &["arr"], |vm, args| vm.written(|out| vm.write_nested_text(out, args.value(0)?))),
];

fn json<'a>(vm: &Vm<'a>, args: &Arguments<'_, 'a>, style: &json::Style<'_>) -> Outcome<Value<'a>> {
    vm.written(|out| vm.write_json(out, args.value(0)?, style))
}

fn yaml_style(args: &Arguments<'_, '_>, quote_keys: usize) -> Outcome<yaml::Style> {
    Ok(yaml::Style {
        indent_arrays_in_objects: args.optional(1, Arguments::boolean)?.unwrap_or(false),
        quote_keys: args.optional(quote_keys, Arguments::boolean)?.unwrap_or(true),
    })
}

fn yaml_stream<'a>(vm: &Vm<'a>, args: &Arguments<'_, 'a>) -> Outcome<Value<'a>> {
    vm.written(|out| {
        out.push_str("---\n");
        vm.each_element(args.array(0)?, |position, document| {
            out.push_str(if position > 0 { "\n---\n" } else { "" });
            vm.write_yaml(out, document, yaml_style(args, 3)?, 0)
        })?;
        out.append(if args.optional(2, Arguments::boolean)?.unwrap_or(true) { "\n...\n" } else { "\n" })
    })
}
