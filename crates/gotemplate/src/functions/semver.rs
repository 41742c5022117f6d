//! Semantic versions.

use tiphys_versions::{Constraint, Part, Version};

use crate::Param::{self, Str};
use crate::{Error, Function, IntType, Result, Struct, StructType, Text, Value};

const OTHER: Param = Param::Struct("*semver.Version");

/// Holds the version's original text.
static VERSION: StructType = StructType {
    name: "*semver.Version",
    fields: &[],
    methods: METHODS,
    text: Text::Method { string: normalized, json: normalized },
};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("semver", &[Str], |_, a| Ok(wrap(&parse(&a[0])?))),
    Function::new("semverCompare", &[Str, Str], |_, a| {
        Ok(Constraint::parse(&a[0].text()).map_err(Error::new)?.allows(&parse(&a[1])?).into())
    }),
];

const METHODS: &[Function] = &[
    Function::new("Major", &[], |_, a| Ok(Value::Int(held(&a[0])?.major() as i64, IntType::Uint64))),
    Function::new("Minor", &[], |_, a| Ok(Value::Int(held(&a[0])?.minor() as i64, IntType::Uint64))),
    Function::new("Patch", &[], |_, a| Ok(Value::Int(held(&a[0])?.patch() as i64, IntType::Uint64))),
    Function::new("Prerelease", &[], |_, a| Ok(held(&a[0])?.prerelease().into())),
    Function::new("Metadata", &[], |_, a| Ok(held(&a[0])?.metadata().into())),
    Function::new("Original", &[], |_, a| Ok(a[0].part(0))),
    Function::new("String", &[], |_, a| Ok(held(&a[0])?.to_string().into())),
    Function::new("IncMajor", &[], |_, a| Ok(wrap(&held(&a[0])?.next(Part::Major)))),
    Function::new("IncMinor", &[], |_, a| Ok(wrap(&held(&a[0])?.next(Part::Minor)))),
    Function::new("IncPatch", &[], |_, a| Ok(wrap(&held(&a[0])?.next(Part::Patch)))),
    Function::new("SetPrerelease", &[Str], |_, a| with_labels(&a[0], &a[1].text(), held(&a[0])?.metadata())),
    Function::new("SetMetadata", &[Str], |_, a| with_labels(&a[0], held(&a[0])?.prerelease(), &a[1].text())),
    Function::new("Compare", &[OTHER], |_, a| Ok(Value::int(compare(a)? as i64))),
    Function::new("Equal", &[OTHER], |_, a| Ok(compare(a)?.is_eq().into())),
    Function::new("LessThan", &[OTHER], |_, a| Ok(compare(a)?.is_lt().into())),
    Function::new("LessThanEqual", &[OTHER], |_, a| Ok(compare(a)?.is_le().into())),
    Function::new("GreaterThan", &[OTHER], |_, a| Ok(compare(a)?.is_gt().into())),
    Function::new("GreaterThanEqual", &[OTHER], |_, a| Ok(compare(a)?.is_ge().into())),
];

fn parse(text: &Value) -> Result<Version> {
    Version::parse(&text.text()).map_err(Error::new)
}

fn held(receiver: &Value) -> Result<Version> {
    parse(&receiver.part(0))
}

fn wrap(version: &Version) -> Value {
    VERSION.of(vec![version.original().into()])
}

fn normalized(version: &Struct) -> String {
    version.values().iter().flat_map(parse).map(|version| version.to_string()).collect()
}

fn compare(pair: &[Value]) -> Result<std::cmp::Ordering> {
    Ok(held(&pair[0])?.cmp(&held(&pair[1])?))
}

fn with_labels(receiver: &Value, prerelease: &str, metadata: &str) -> Result<Value> {
    let version = held(receiver)?;
    let prefix = if version.original().starts_with('v') { "v" } else { "" };
    let mut text = format!("{prefix}{}.{}.{}", version.major(), version.minor(), version.patch());
    for (mark, label) in [('-', prerelease), ('+', metadata)].into_iter().filter(|(_, label)| !label.is_empty()) {
        text.extend([mark].into_iter().chain(label.chars()));
    }
    Ok(wrap(&parse(&text.into())?))
}
