//! The `steps` of a mapping, compiled.

use std::{borrow::Cow, collections::HashMap, mem, sync::LazyLock};

use regex::Regex;
use trommel_formats::{Cell, Kind, Text, is_space};
use trommel_report::Fault;
use trommel_rules::{Case, Step};

use crate::{coercer::Coercer, types::Factor, votes::Ballot};

pub(crate) struct Steps {
    operations: Vec<Operation>,
    factor: Option<Factor>,
}

enum Operation {
    Case(Case),
    Replace(Regex, String),
    Extract(Regex),
    Split(String, i32),
    Join(String),
    First,
    Lookup { values: HashMap<String, String>, is_complete: bool },
}

/// The values that a row's steps work on, and a buffer. They keep their memory from row to row.
#[derive(Default)]
pub(crate) struct Bench {
    values: Vec<String>,
    spare: String,
}

impl Steps {
    pub fn new(steps: &[Step]) -> Result<Self, String> {
        let regex = |pattern: &str| Regex::new(pattern).map_err(|cause| cause.to_string());
        let (mut operations, mut factor) = (Vec::new(), None);
        for step in steps {
            operations.push(match step {
                Step::Case(case) => Operation::Case(*case),
                Step::Replace { pattern, with } => replacement(regex(pattern)?, with)?,
                Step::Extract(pattern) => Operation::Extract(regex(pattern)?),
                Step::Split { on, take } => Operation::Split(on.clone(), *take),
                Step::Join(between) => Operation::Join(between.clone()),
                Step::First => Operation::First,
                Step::Lookup(values) | Step::Translate(values) => Operation::Lookup {
                    values: values.clone().into_iter().collect(),
                    is_complete: matches!(step, Step::Lookup(_)),
                },
                Step::Multiply(number) => {
                    factor = Some(
                        Factor::new(number)
                            .ok_or_else(|| format!("`multiply` needs a number such as 0.01, not {number:?}"))?,
                    );
                    continue;
                }
            });
        }
        Ok(Self { operations, factor })
    }

    /// The cell that the steps make of a row's `inputs`, for `coercer` to give its type.
    pub fn apply(
        &self,
        inputs: impl ExactSizeIterator<Item = Cell>,
        coercer: &Coercer,
        text: &mut Text,
        ballot: &mut Ballot,
        bench: &mut Bench,
    ) -> Result<Cell, Fault> {
        let Bench { values, spare } = bench;
        values.resize_with(values.len().max(inputs.len()), String::new);
        let mut values = &mut values[..inputs.len()];
        // A value that only passes through keeps what the format said of it.
        let mut typed = None;
        for (value, input) in values.iter_mut().zip(inputs) {
            if input.kind() == Kind::Error {
                return Err(Fault::ErrorCell);
            }
            let written = text.str(input);
            (if coercer.column.trim { written.trim_matches(is_space) } else { &written }).clone_into(value);
            typed = typed.or(Some(input).filter(|_| !value.is_empty()));
        }
        for operation in &self.operations {
            values = operation.apply(values, spare)?;
        }
        let value = &values[0];
        let kind = typed
            .filter(|typed| typed.is_typed() && text.bytes(*typed) == value.as_bytes())
            .map_or(Kind::Text, Cell::kind);
        match &self.factor {
            Some(factor) if !coercer.is_null(value.as_bytes()) => {
                spare.clear();
                let mut as_typed = Ballot::for_typed();
                factor.multiply(
                    value,
                    if kind == Kind::Text { ballot } else { &mut as_typed },
                    coercer.column.kind,
                    spare,
                )?;
                Ok(text.push(spare.as_bytes()).of_kind(Kind::Number))
            }
            _ => Ok(text.push(value.as_bytes()).of_kind(kind)),
        }
    }
}

/// A group that the pattern lacks would expand to nothing, and so erase text.
fn replacement(pattern: Regex, with: &str) -> Result<Operation, String> {
    static REFERENCE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$\$|\$\{([^}]*)\}|\$([0-9A-Za-z_]+)").expect("the pattern is valid"));
    let exists = |group: &str| match group.parse::<usize>() {
        Ok(number) => number < pattern.captures_len(),
        Err(_) => pattern.capture_names().any(|name| name == Some(group)),
    };
    let mut groups = REFERENCE.captures_iter(with).filter_map(|reference| reference.get(1).or(reference.get(2)));
    match groups.find(|group| !exists(group.as_str())) {
        Some(group) => Err(format!(
            "the pattern has no group {:?}; write `${{1}}x` for a group before a letter, and `$$` for a dollar",
            group.as_str()
        )),
        None => Ok(Operation::Replace(pattern, with.into())),
    }
}

impl Operation {
    fn apply<'a>(&self, values: &'a mut [String], spare: &mut String) -> Result<&'a mut [String], Fault> {
        match self {
            Self::Join(between) => {
                spare.clear();
                for value in values.iter().filter(|value| !value.is_empty()) {
                    spare.extend([if spare.is_empty() { "" } else { between }, value]);
                }
                mem::swap(&mut values[0], spare);
            }
            Self::First => values.swap(0, values.iter().position(|value| !value.is_empty()).unwrap_or(0)),
            _ => {
                for value in values.iter_mut() {
                    spare.clear();
                    if self.rewrite(value, spare)? {
                        mem::swap(value, spare);
                    }
                }
                return Ok(values);
            }
        }
        Ok(&mut values[..1])
    }

    /// Writes the new value to `out`, unless it says that there is no change. Nothing but a look-up changes a null.
    fn rewrite(&self, value: &str, out: &mut String) -> Result<bool, Fault> {
        match self {
            Self::Lookup { values, is_complete } => match values.get(value) {
                Some(found) => out.push_str(found),
                None if *is_complete && !value.is_empty() => return Err(Fault::StepFailed),
                None => return Ok(false),
            },
            _ if value.is_empty() => return Ok(false),
            Self::Case(case) => change_case(*case, value, out),
            Self::Replace(pattern, with) => match pattern.replace_all(value, with) {
                Cow::Owned(replaced) => *out = replaced,
                Cow::Borrowed(_) => return Ok(false),
            },
            Self::Extract(pattern) if pattern.captures_len() == 1 => {
                out.push_str(pattern.find(value).ok_or(Fault::StepFailed)?.as_str())
            }
            Self::Extract(pattern) => {
                out.extend(pattern.captures(value).ok_or(Fault::StepFailed)?.get(1).map(|group| group.as_str()))
            }
            Self::Split(on, take @ 1..) => out.extend(value.split(&**on).nth(*take as usize - 1)),
            Self::Split(on, take) => out.extend(value.rsplit(&**on).nth(take.unsigned_abs() as usize - 1)),
            Self::Join(_) | Self::First => return Ok(false),
        }
        Ok(true)
    }
}

fn change_case(case: Case, value: &str, out: &mut String) {
    match case {
        Case::Upper | Case::Lower if value.is_ascii() => {
            out.push_str(value);
            if matches!(case, Case::Upper) { out.make_ascii_uppercase() } else { out.make_ascii_lowercase() }
        }
        Case::Upper => *out = value.to_uppercase(),
        Case::Lower => *out = value.to_lowercase(),
        Case::Title => {
            let mut is_in_word = false;
            for c in value.chars() {
                if is_in_word {
                    out.extend(c.to_lowercase())
                } else {
                    out.extend(c.to_uppercase())
                }
                is_in_word = c.is_alphanumeric() || is_in_word && matches!(c, '\'' | '’');
            }
        }
    }
}
