//! The lines of a policy, read from CSV.

#[derive(Debug, PartialEq)]
pub(crate) enum Line {
    Rule { subject: String, resource: String, action: String, object: String, denies: bool },
    Member { member: String, role: String },
}

#[derive(Debug, PartialEq)]
pub(crate) enum Flaw {
    /// Argo CD loads the line and never applies it. Leaving it out takes no restriction away.
    Inert(String),
    /// The line may have been meant to forbid something.
    Fatal(String),
}

impl Flaw {
    pub fn of_rule(denies: bool, cause: String) -> Self {
        if denies { Self::Fatal(cause) } else { Self::Inert(cause) }
    }
}

/// Each line that says something, with its number.
pub(crate) fn read(text: &str) -> impl Iterator<Item = (usize, Result<Line, Flaw>)> {
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim).zip(1..);
    lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#')).map(|(line, number)| (number, parse(line)))
}

fn parse(text: &str) -> Result<Line, Flaw> {
    let fatal = |cause: &str| Err(Flaw::Fatal(cause.into()));
    let fields = fields(text).map_err(|cause| Flaw::Fatal(cause.into()))?;
    let line = match fields.as_slice() {
        [kind, member, role] if kind == "g" => Line::Member { member: member.clone(), role: role.clone() },
        [kind, subject, resource, action, object, effect] if kind == "p" => {
            let denies = effect == "deny";
            if !denies && effect != "allow" {
                let cause = format!("the effect is {effect:?}, and must be allow or deny");
                return Err(Flaw::of_rule(!effect.to_lowercase().starts_with("allow"), cause));
            }
            let [subject, resource, action, object] = [subject, resource, action, object].map(String::clone);
            Line::Rule { subject, resource, action, object, denies }
        }
        [kind, ..] if kind == "g" => return fatal("expected the 3 fields `g, member, role`"),
        [kind, ..] if kind == "p" => {
            return fatal("expected the 6 fields `p, subject, resource, action, object, effect`");
        }
        _ => return fatal("a line starts with `p,` or `g,`"),
    };
    match fields.iter().position(|field| field.ends_with(char::is_whitespace)) {
        Some(index) => {
            let cause = format!("field {} ends in a space, so it matches nothing", index + 1);
            Err(Flaw::of_rule(matches!(line, Line::Rule { denies: true, .. }), cause))
        }
        None => Ok(line),
    }
}

/// CSV libraries take a quote after `, ` as text, and that is how every policy is written.
fn fields(line: &str) -> Result<Vec<String>, &'static str> {
    let (mut fields, mut rest) = (Vec::new(), line);
    loop {
        rest = rest.trim_start();
        let field;
        (field, rest) = match rest.strip_prefix('"') {
            Some(inside) => quoted(inside)?,
            None => bare(rest)?,
        };
        fields.push(field);
        match rest.strip_prefix(',') {
            Some(next) => rest = next,
            None if rest.is_empty() => return Ok(fields),
            None => return Err("a comma must follow a closing quote"),
        }
    }
}

fn bare(text: &str) -> Result<(String, &str), &'static str> {
    let (field, rest) = text.split_at(text.find(',').unwrap_or(text.len()));
    if field.contains('"') { Err("a quote may only stand at the start of a field") } else { Ok((field.into(), rest)) }
}

fn quoted(mut text: &str) -> Result<(String, &str), &'static str> {
    let mut field = String::new();
    loop {
        let (part, rest) = text.split_once('"').ok_or("a quote is not closed")?;
        field.push_str(part);
        match rest.strip_prefix('"') {
            Some(rest) => text = rest,
            None => return Ok((field, rest)),
        }
        field.push('"');
    }
}
