//! Sorting, and sets: sorted arrays without repeats.

use std::cmp::Ordering;

use super::{Arguments, Builtin, builtin};
use crate::runtime::{Array, Outcome, Thunk, Value, Vm, fail};

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin("sort", &["arr", "keyF"], |vm, args| vm.array_from(sorted(vm, args)?.into_iter().map(|(_, item)| item)))
        .optional(1),
    builtin("set", &["arr", "keyF"], |vm, args| distinct(vm, sorted(vm, args)?)).optional(1),
    builtin("uniq", &["arr", "keyF"], |vm, args| match args.sequence(0)? {
        short if short.len() < 2 => Ok(Value::Array(short)),
        array => distinct(vm, keyed(vm, args, array)?),
    })
    .optional(1),
    builtin("setMember", &["x", "arr", "keyF"], set_member).optional(1),
    builtin("setUnion", &["a", "b", "keyF"], |vm, args| merge(vm, args, Keep { left: true, both: true, right: true }))
        .optional(1),
    builtin("setInter", &["a", "b", "keyF"], |vm, args| {
        merge(vm, args, Keep { left: false, both: true, right: false })
    })
    .optional(1),
    builtin("setDiff", &["a", "b", "keyF"], |vm, args| merge(vm, args, Keep { left: true, both: false, right: false }))
        .optional(1),
    builtin("minArray", &["arr", "keyF", "onEmpty"], |vm, args| extreme(vm, args, Ordering::Less)).optional(2),
    builtin("maxArray", &["arr", "keyF", "onEmpty"], |vm, args| extreme(vm, args, Ordering::Greater)).optional(2),
];

/// An element with its key.
type Keyed<'a> = (Value<'a>, &'a Thunk<'a>);

/// An element's key, by the function that is the argument at `position`, if any.
#[inline]
fn key<'a>(vm: &Vm<'a>, args: &Arguments<'_, 'a>, position: usize, element: &'a Thunk<'a>) -> Outcome<Value<'a>> {
    match args.optional(position, Arguments::function)? {
        Some(function) => vm.call(function, [element.share()]),
        None => vm.force(element),
    }
}

fn keyed<'a>(vm: &Vm<'a>, args: &Arguments<'_, 'a>, array: &Array<'a>) -> Outcome<Vec<Keyed<'a>>> {
    args.optional(1, Arguments::function)?;
    vm.budget.claim(array.len() * 2 * size_of::<Keyed<'_>>())?;
    array.iter().map(|element| Ok((key(vm, args, 1, element)?, element))).collect()
}

fn sorted<'a>(vm: &Vm<'a>, args: &Arguments<'_, 'a>) -> Outcome<Vec<Keyed<'a>>> {
    let mut items = keyed(vm, args, args.array(0)?)?;
    merge_sort(vm, &mut items, &mut Vec::new())?;
    Ok(items)
}

/// A stable sort that can stop at a fault, which the standard library's cannot.
fn merge_sort<'a>(vm: &Vm<'a>, items: &mut [Keyed<'a>], left: &mut Vec<Keyed<'a>>) -> Outcome<()> {
    let middle = items.len() / 2;
    if middle == 0 {
        return Ok(());
    }
    merge_sort(vm, &mut items[..middle], left)?;
    merge_sort(vm, &mut items[middle..], left)?;
    vm.budget.step()?;
    left.clear();
    left.extend_from_slice(&items[..middle]);
    let mut right = middle;
    for (taken, item) in left.iter().enumerate() {
        while right < items.len() && vm.compare(items[right].0, item.0)?.is_lt() {
            items[taken + right - middle] = items[right];
            right += 1;
        }
        items[taken + right - middle] = *item;
    }
    Ok(())
}

fn distinct<'a>(vm: &Vm<'a>, items: Vec<Keyed<'a>>) -> Outcome<Value<'a>> {
    let mut kept = Vec::with_capacity(items.len());
    for (position, &(key, element)) in items.iter().enumerate() {
        if position == 0 || !vm.equal(items[position - 1].0, key)? {
            kept.push(element);
        }
    }
    vm.array(&kept)
}

/// Equal keys need no order, so a set may hold one object or one boolean.
fn order<'a>(vm: &Vm<'a>, left: Value<'a>, right: Value<'a>) -> Outcome<Ordering> {
    if vm.equal(left, right)? { Ok(Ordering::Equal) } else { vm.compare(left, right) }
}

/// Goes from the front and not by halves, so that an unsorted array gives go-jsonnet's answer too.
fn set_member<'a>(vm: &Vm<'a>, args: &Arguments<'_, 'a>) -> Outcome<Value<'a>> {
    let set = args.indexable(1)?;
    if !set.is_empty() {
        let wanted = key(vm, args, 2, args.lazy(0))?;
        for element in set.iter() {
            match order(vm, wanted, key(vm, args, 2, element)?)? {
                Ordering::Greater => {}
                reached => return Ok(Value::Bool(reached.is_eq())),
            }
        }
    }
    Ok(Value::Bool(false))
}

/// Which elements a set operation keeps, by where they are.
struct Keep {
    left: bool,
    both: bool,
    right: bool,
}

fn merge<'a>(vm: &Vm<'a>, args: &Arguments<'_, 'a>, keep: Keep) -> Outcome<Value<'a>> {
    let left = args.indexable(0)?;
    if left.is_empty() && !keep.right {
        return Ok(Value::Array(left));
    }
    let right = args.indexable(1)?;
    let (mut kept, mut on_left, mut on_right) = (Vec::new(), 0, 0);
    while let (Some(ours), Some(theirs)) = (left.get(on_left), right.get(on_right)) {
        let order = order(vm, key(vm, args, 2, ours)?, key(vm, args, 2, theirs)?)?;
        kept.extend(match order {
            Ordering::Less => keep.left.then_some(ours),
            Ordering::Equal => keep.both.then_some(ours),
            Ordering::Greater => keep.right.then_some(theirs),
        });
        on_left += usize::from(order.is_le());
        on_right += usize::from(order.is_ge());
    }
    let rest = match (on_left < left.len(), keep) {
        (true, Keep { left: true, .. }) => vm.slice(args.value(0)?, Value::count(on_left), Value::Null, Value::Null)?,
        (false, Keep { right: true, .. }) => {
            vm.slice(args.value(1)?, Value::count(on_right), Value::Null, Value::Null)?
        }
        _ => return vm.array(&kept),
    };
    // The rest of a string is a string, and go-jsonnet adds it as one.
    let Value::Array(rest) = rest else { return vm.add(vm.array(&kept)?, rest) };
    kept.extend(rest.iter());
    vm.array(&kept)
}

fn extreme<'a>(vm: &Vm<'a>, args: &Arguments<'_, 'a>, better: Ordering) -> Outcome<Value<'a>> {
    let on_empty = args.optional(2, Arguments::value)?;
    let mut items = keyed(vm, args, args.array(0)?)?.into_iter();
    let Some(first) = items.next() else { return on_empty.map_or_else(|| fail("the array is empty"), Ok) };
    let best = items.try_fold(first, |best, item| Ok(if vm.compare(item.0, best.0)? == better { item } else { best }));
    best.and_then(|(_, element)| vm.force(element))
}
