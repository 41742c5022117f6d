//! Functions of objects.

use super::{Arguments, Builtin, builtin};
use crate::runtime::{Member, Object, Outcome, Place, State, Thunk, Value, Vm};
use crate::text::Text;

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin("get", &["o", "f", "default", "inc_hidden"], |vm, args| {
        match place(vm, args, args.optional(3, Arguments::boolean)?.unwrap_or(true))? {
            Some(place) => vm.value_at(args.object(0)?, place),
            None => Ok(args.optional(2, Arguments::value)?.unwrap_or(Value::Null)),
        }
    })
    .optional(2),
    builtin("objectHas", &["o", "f"], |vm, args| has(vm, args, false)),
    builtin("objectHasAll", &["o", "f"], |vm, args| has(vm, args, true)),
    builtin("objectHasEx", &["obj", "fname", "hidden"], |vm, args| has(vm, args, args.boolean(2)?)),
    builtin("objectFields", &["o"], |vm, args| list(vm, args, false, name)),
    builtin("objectFieldsAll", &["o"], |vm, args| list(vm, args, true, name)),
    builtin("objectFieldsEx", &["obj", "hidden"], |vm, args| list(vm, args, args.boolean(1)?, name)),
    builtin("objectValues", &["o"], |vm, args| list(vm, args, false, value)),
    builtin("objectValuesAll", &["o"], |vm, args| list(vm, args, true, value)),
    builtin("objectKeysValues", &["o"], |vm, args| list(vm, args, false, pair)),
    builtin("objectKeysValuesAll", &["o"], |vm, args| list(vm, args, true, pair)),
    builtin("objectRemoveKey", &["obj", "key"], |vm, args| {
        vm.without_field(args.object(0)?, args.text(1)?).map(Value::Object)
    }),
    builtin("mapWithKey", &["func", "obj"], map_with_key),
    builtin("mergePatch", &["target", "patch"], |vm, args| match args.value(1)? {
        Value::Object(patch) => merge_patch(vm, args.value(0)?, patch),
        replacement => Ok(replacement),
    }),
    builtin("prune", &["a"], |vm, args| prune(vm, args.value(0)?)),
];

fn place<'a>(vm: &Vm<'a>, args: &Arguments<'_, 'a>, hidden_too: bool) -> Outcome<Option<Place>> {
    let (object, name) = (args.object(0)?, args.text(1)?);
    if hidden_too { vm.find(object, name) } else { vm.find_visible(object, name) }
}

fn has<'a>(vm: &Vm<'a>, args: &Arguments<'_, 'a>, hidden_too: bool) -> Outcome<Value<'a>> {
    Ok(Value::Bool(place(vm, args, hidden_too)?.is_some()))
}

fn list<'a>(
    vm: &Vm<'a>,
    args: &Arguments<'_, 'a>,
    hidden_too: bool,
    element: fn(&Vm<'a>, &'a Object<'a>, Member<'a>) -> &'a Thunk<'a>,
) -> Outcome<Value<'a>> {
    let object = args.object(0)?;
    let members = if hidden_too { vm.all_members(object)? } else { vm.members(object)? };
    vm.array_from(members.iter().map(|member| element(vm, object, *member)))
}

fn name<'a>(vm: &Vm<'a>, _: &'a Object<'a>, member: Member<'a>) -> &'a Thunk<'a> {
    vm.ready(member.name.into())
}

fn value<'a>(vm: &Vm<'a>, object: &'a Object<'a>, Member { place, .. }: Member<'a>) -> &'a Thunk<'a> {
    vm.defer(move |vm| vm.value_at(object, place))
}

fn pair<'a>(vm: &Vm<'a>, object: &'a Object<'a>, member: Member<'a>) -> &'a Thunk<'a> {
    static KEY: Text<'static> = Text::new("key");
    static VALUE: Text<'static> = Text::new("value");
    vm.defer(move |vm| {
        vm.record(&[(&KEY, State::Done(member.name.into())), (&VALUE, value(vm, object, member).state())])
    })
}

fn map_with_key<'a>(vm: &Vm<'a>, args: &Arguments<'_, 'a>) -> Outcome<Value<'a>> {
    let (function, object) = (args.function(0)?, args.object(1)?);
    let entry = |&member: &Member<'a>| {
        let mapped =
            move |vm: &Vm<'a>| vm.call(function, [State::Done(member.name.into()), value(vm, object, member).state()]);
        (member.name, vm.deferred(mapped))
    };
    vm.record(&vm.members(object)?.iter().map(entry).collect::<Vec<_>>())
}

/// RFC 7396. The patch's fields are evaluated, to find the nulls; the target's stay lazy.
fn merge_patch<'a>(vm: &Vm<'a>, target: Value<'a>, patch: &'a Object<'a>) -> Outcome<Value<'a>> {
    let (object, old) = match target {
        Value::Object(object) => (object, vm.members(object)?),
        _ => (patch, &[][..]),
    };
    let unchanged = |member: &Member<'a>| {
        let place = member.place;
        (member.name, vm.deferred(move |vm| vm.value_at(object, place)))
    };
    let (mut entries, mut old) = (Vec::new(), old.iter().peekable());
    for &Member { name, place } in vm.members(patch)? {
        entries
            .extend(std::iter::from_fn(|| old.next_if(|member| member.name.as_str() < name.as_str())).map(unchanged));
        let replaced = old.next_if(|member| member.name.is(name)).map(|member| member.place);
        let patched = match (vm.value_at(patch, place)?, replaced) {
            (Value::Null, _) => continue,
            (Value::Object(inner), None) => vm.deferred(move |vm| merge_patch(vm, Value::Null, inner)),
            (added, None) => State::Done(added),
            // go-jsonnet evaluates the old value even where it is replaced whole.
            (change, Some(old)) => vm.deferred(move |vm| match (vm.value_at(object, old)?, change) {
                (old, Value::Object(inner)) => merge_patch(vm, old, inner),
                _ => Ok(change),
            }),
        };
        entries.push((name, patched));
    }
    entries.extend(old.map(unchanged));
    vm.record(&entries)
}

fn prune<'a>(vm: &Vm<'a>, value: Value<'a>) -> Outcome<Value<'a>> {
    let content = |value| {
        Ok(match prune(vm, value)? {
            Value::Null => None,
            container @ (Value::Array(_) | Value::Object(_)) => (vm.length(container)? > 0).then_some(container),
            other => Some(other),
        })
    };
    match value {
        Value::Array(array) => vm.budget.level(|| {
            let mut kept = Vec::with_capacity(array.len());
            for element in array.iter() {
                kept.extend(content(vm.force(element)?)?.map(|value| vm.ready(value)));
            }
            vm.array(&kept)
        }),
        Value::Object(object) => vm.budget.level(|| {
            let mut kept = Vec::new();
            for member in vm.members(object)? {
                kept.extend(
                    content(vm.value_at(object, member.place)?)?.map(|value| (member.name, State::Done(value))),
                );
            }
            vm.record(&kept)
        }),
        _ => Ok(value),
    }
}
