//! jq path expressions, bounded in steps and stack.

use std::cell::Cell;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use jaq_core::data::HasLut;
use jaq_core::load::lex::{StrPart, Tok, Token};
use jaq_core::load::{Arena, File, Lexer, Loader};
use jaq_core::{Compiler, Ctx, DataT, Filter, Lut, Vars};
use jaq_json::Val;
use serde_json::Value;
use tiphys_model::ObjectExt;

use crate::path::{Path, Segment};

const MOST_STEPS: u32 = 2_000_000;
const LONGEST_EXPRESSION: usize = 2048;
const DEEPEST_NESTING: usize = 32;
const STACK_RESERVE: usize = 256 << 10;
/// These reach outside the object, or can build values far larger than it within few steps.
const REFUSED: [&str; 16] = [
    "*",
    "*=",
    "+",
    "+=",
    "def",
    "reduce",
    "foreach",
    "range",
    "env",
    "$ENV",
    "halt",
    "halt_error",
    "debug",
    "stderr",
    "import",
    "include",
];

struct Bounded;

impl DataT for Bounded {
    type V<'a> = Val;
    type Data<'a> = Meter<'a>;
}

#[derive(Clone)]
struct Meter<'a> {
    lut: &'a Lut<Bounded>,
    steps: &'a Cell<u32>,
}

impl<'a> HasLut<'a, Bounded> for Meter<'a> {
    // The interpreter asks for its table at each step, and offers no other place to stop it.
    fn lut(&self) -> &'a Lut<Bounded> {
        self.steps.set(self.steps.get() + 1);
        if self.steps.get() > MOST_STEPS || stacker::remaining_stack().is_some_and(|left| left < STACK_RESERVE) {
            resume_unwind(Box::new(()));
        }
        self.lut
    }
}

#[derive(Clone)]
pub(crate) struct PathExpression {
    text: String,
    filter: Arc<Filter<Bounded>>,
}

impl fmt::Debug for PathExpression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(f)
    }
}

impl PathExpression {
    pub fn new(text: &str) -> Result<Self, String> {
        let invalid = |why: &str| format!("jq path expression {text:?} {why}");
        if text.len() > LONGEST_EXPRESSION || text.matches(['(', '[', '{']).count() > DEEPEST_NESTING * 4 {
            return Err(invalid(&format!(
                "is past the limit of {LONGEST_EXPRESSION} bytes or {} brackets",
                DEEPEST_NESTING * 4
            )));
        }
        let tokens = Lexer::new(text).lex().map_err(|_| invalid("is not valid jq"))?;
        if let Some(word) = refused_word(&tokens) {
            return Err(invalid(&format!("uses {word}, which is not supported")));
        }
        let code = format!("path({text}\n)");
        let definitions = jaq_core::defs().chain(jaq_std::defs()).chain(jaq_json::defs());
        let functions = jaq_core::funs().chain(jaq_std::funs()).chain(jaq_json::funs());
        let arena = Arena::default();
        let modules = Loader::new(definitions).load(&arena, File { code: code.as_str(), path: () });
        let modules = modules.map_err(|_| invalid("is not valid jq"))?;
        let filter = Compiler::default().with_funs(functions).compile(modules);
        Ok(Self { text: text.into(), filter: Arc::new(filter.map_err(|_| invalid("uses an unknown function"))?) })
    }

    /// The places that it selects. One that does not fit the object's shape selects nothing.
    pub fn select(&self, object: &Value) -> Result<Vec<Path>, String> {
        let input = jaq_json::read::parse_single(object.to_string().as_bytes()).map_err(|cause| cause.to_string())?;
        let steps = Cell::new(0);
        let run = || {
            let context = Ctx::<Bounded>::new(Meter { lut: &self.filter.lut, steps: &steps }, Vars::new([]));
            let found = self.filter.id.run((context, input)).filter_map(Result::ok);
            found.filter_map(|path| resolve(object, &serde_json::from_str(&path.to_string()).ok()?)).collect()
        };
        catch_unwind(AssertUnwindSafe(run))
            .map_err(|_| format!("jq path expression {:?} ran past the limit of {MOST_STEPS} steps", self.text))
    }
}

fn refused_word<'a>(tokens: &[Token<&'a str>]) -> Option<&'a str> {
    tokens.iter().find_map(|Token(text, token)| match token {
        Tok::Block(inner) => refused_word(inner),
        Tok::Str(parts) => parts.iter().any(|part| matches!(part, StrPart::Term(_))).then_some("string interpolation"),
        _ => REFUSED.contains(text).then_some(*text),
    })
}

fn resolve(mut here: &Value, path: &Value) -> Option<Path> {
    let segments = path.items().iter().map(|step| {
        let segment = match (step.as_str(), step.as_i64().and_then(|index| isize::try_from(index).ok())) {
            (Some(name), _) => Segment::Field(name.into()),
            (_, Some(index @ ..0)) => Segment::Index(here.items().len().checked_add_signed(index)?),
            (_, index) => Segment::Index(index?.unsigned_abs()),
        };
        here = segment.within(here)?;
        Some(segment)
    });
    segments.collect::<Option<Path>>().filter(|path| !path.is_empty())
}
