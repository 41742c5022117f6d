//! Random strings and numbers. All draws go through the run's [`Chance`](crate::Chance).

use base64::Engine;

use super::encoding::BASE64;
use super::strings::count;
use crate::Param::{Int, Str};
use crate::{Function, Result, Run, Value, fail};

/// Each draw is recorded, at this many bytes.
const DRAW_SIZE: usize = 16;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("randAlphaNum", &[Int], |run, a| text(run, &a[0], u8::is_ascii_alphanumeric)),
    Function::new("randAlpha", &[Int], |run, a| text(run, &a[0], u8::is_ascii_alphabetic)),
    Function::new("randNumeric", &[Int], |run, a| text(run, &a[0], u8::is_ascii_digit)),
    Function::new("randAscii", &[Int], |run, a| text(run, &a[0], |_| true)),
    Function::new("randBytes", &[Int], |run, a| {
        run.limits.check_size(count(&a[0])?.saturating_mul(DRAW_SIZE))?;
        Ok(BASE64.encode(run.chance.bytes(count(&a[0])?)?).into())
    }),
    Function::new("randInt", &[Int, Int], |run, a| {
        let (least, end) = (a[0].integer(), a[1].integer());
        if end <= least {
            fail!("the maximum must be greater than the minimum");
        }
        Ok(Value::int(least.wrapping_add_unsigned(run.chance.choose(end.abs_diff(least))?)))
    }),
    Function::new("shuffle", &[Str], |run, a| {
        let mut characters: Vec<char> = a[0].text().chars().collect();
        for last in (1..characters.len()).rev() {
            characters.swap(last, run.chance.choose(last as u64 + 1)? as usize);
        }
        Ok(String::from_iter(characters).into())
    }),
    Function::new("uuidv4", &[], |run, _| {
        let mut bytes = run.chance.bytes(16)?;
        (bytes[6], bytes[8]) = (bytes[6] & 0x0f | 0x40, bytes[8] & 0x3f | 0x80);
        Ok([0..4, 4..6, 6..8, 8..10, 10..16].map(|group| hex::encode(&bytes[group])).join("-").into())
    }),
];

fn text(run: &mut Run, length: &Value, allowed: fn(&u8) -> bool) -> Result<Value> {
    let (alphabet, length) = ((b' '..=b'~').filter(allowed).collect::<Vec<u8>>(), count(length).unwrap_or(0));
    run.limits.check_size(length.saturating_mul(DRAW_SIZE))?;
    // Templates turn digits and very short strings into choices; longer ones are passwords and names.
    let is_choice = length <= 2 || alphabet.len() <= 10;
    let outcomes = alphabet.len() as u64;
    let mut draw = |first| if is_choice && first { run.chance.choose(outcomes) } else { run.chance.draw(outcomes) };
    (0..length).map(|index| Ok(alphabet[draw(index == 0)? as usize])).collect::<Result<Vec<u8>>>().map(Value::from)
}
