//! Arrow's nested values, told to a visitor as their JSON would be. A map stays in its cell, since no schema names its keys.

use std::ops::Range;

use arrow_array::{Array, RecordBatch, UnionArray, cast::AsArray};
use arrow_schema::{DataType, Field, Fields};
use trommel_rules::ReadSettings;

use super::text::Column;
use crate::{
    Error, Kind,
    nested::{Scalar, Stance, Visitor},
};

pub(super) fn describe(fields: &Fields, read: &ReadSettings, visitor: &mut impl Visitor) -> Result<(), Error> {
    fn element(
        name: &str,
        stance: Stance,
        kind: &DataType,
        depth: usize,
        read: &ReadSettings,
        visitor: &mut impl Visitor,
    ) -> Result<(), Error> {
        match kind {
            _ if depth > read.depth_limit() => Err(Error::too_deep(read)),
            DataType::List(item) if matches!(item.data_type(), DataType::Struct(_)) => {
                element(name, Stance::Item, item.data_type(), depth + 1, read, visitor)
            }
            DataType::Union(choices, _) => {
                let mut filled = choices.iter().filter(|(_, choice)| !choice.data_type().is_null());
                filled.try_for_each(|(_, choice)| element(name, stance, choice.data_type(), depth, read, visitor))
            }
            DataType::Struct(fields) => {
                visitor.enter(name, stance, 0)?;
                fields.iter().try_for_each(|field| {
                    element(field.name(), Stance::Member, field.data_type(), depth + 1, read, visitor)
                })?;
                visitor.leave()
            }
            _ => leaf(name, stance, 0, Scalar::Text("", Kind::Text), visitor),
        }
    }
    element("", Stance::Item, &DataType::Struct(fields.clone()), 0, read, visitor)
}

fn leaf(name: &str, stance: Stance, line: u64, value: Scalar<'_>, visitor: &mut impl Visitor) -> Result<(), Error> {
    visitor.enter(name, stance, line)?;
    visitor.value(value)?;
    visitor.leave()
}

pub(super) fn records(records: &RecordBatch, first_line: u64, visitor: &mut impl Visitor) -> Result<(), Error> {
    let records = arrow_array::StructArray::from(records.clone());
    let root = Node::new(&Field::new("", records.data_type().clone(), false), &records)?;
    (0..records.len()).try_for_each(|row| root.tell("", Stance::Item, row, first_line + row as u64, visitor))
}

/// An array, with what it takes to read each of its levels.
enum Node<'a> {
    Plain(Column<'a>),
    Struct(&'a dyn Array, Vec<(&'a str, Node<'a>)>),
    List(&'a dyn Array, &'a [i32], Box<Node<'a>>),
    Map(&'a dyn Array, &'a [i32], Box<[Node<'a>; 2]>),
    Union(&'a UnionArray, Vec<(i8, Node<'a>)>),
}

fn span(offsets: &[i32], row: usize) -> Range<usize> {
    offsets[row] as usize..offsets[row + 1] as usize
}

impl<'a> Node<'a> {
    fn new(field: &Field, array: &'a dyn Array) -> Result<Self, Error> {
        Ok(match array.data_type() {
            DataType::Struct(fields) => {
                let members = fields.iter().zip(array.as_struct().columns());
                Self::Struct(
                    array,
                    members
                        .map(|(field, member)| Ok((field.name().as_str(), Self::new(field, member)?)))
                        .collect::<Result<_, Error>>()?,
                )
            }
            DataType::List(item) => Self::List(
                array,
                array.as_list().value_offsets(),
                Box::new(Self::new(item, array.as_list::<i32>().values())?),
            ),
            DataType::Map(..) => {
                let (map, (key, value)) = (array.as_map(), array.as_map().entries_fields());
                Self::Map(
                    array,
                    map.value_offsets(),
                    Box::new([Self::new(key, map.keys())?, Self::new(value, map.values())?]),
                )
            }
            DataType::Union(choices, _) => {
                let choices =
                    choices.iter().map(|(id, choice)| Ok((id, Self::new(choice, array.as_union().child(id))?)));
                Self::Union(array.as_union(), choices.collect::<Result<_, Error>>()?)
            }
            _ => Self::Plain(Column::new(field, array)?),
        })
    }

    /// The node and row that hold the value, unless it is null.
    fn resolve(&self, row: usize) -> Option<(&Self, usize)> {
        match self {
            Self::Plain(column) => (!column.is_null(row)).then_some((self, row)),
            Self::Struct(array, _) | Self::List(array, ..) | Self::Map(array, ..) => {
                array.is_valid(row).then_some((self, row))
            }
            Self::Union(array, choices) => {
                choices.iter().find(|(id, _)| *id == array.type_id(row))?.1.resolve(array.value_offset(row))
            }
        }
    }

    fn tell(&self, name: &str, stance: Stance, row: usize, line: u64, visitor: &mut impl Visitor) -> Result<(), Error> {
        match self.resolve(row) {
            None => Ok(()),
            Some((Self::Plain(column), row)) => {
                column.with_text(row, |text, kind| leaf(name, stance, line, Scalar::Text(text, kind), visitor))
            }
            Some((Self::Struct(_, members), row)) => {
                visitor.enter(name, stance, line)?;
                members.iter().try_for_each(|(name, member)| member.tell(name, Stance::Member, row, line, visitor))?;
                visitor.leave()
            }
            Some((Self::List(_, offsets, items), row)) if matches!(**items, Self::Struct(..)) => {
                span(offsets, row).try_for_each(|item| items.tell(name, Stance::Item, item, line, visitor))
            }
            Some((node, row)) => {
                let mut json = String::new();
                node.write_json(row, &mut json);
                leaf(name, stance, line, Scalar::Text(&json, Kind::Text), visitor)
            }
        }
    }

    fn write_json(&self, row: usize, json: &mut String) {
        let quoted = |text: &str| serde_json::Value::from(text).to_string();
        let Some((node, row)) = self.resolve(row) else {
            return json.push_str("null");
        };
        let (brackets, members): (_, Vec<(Option<String>, &Self, usize)>) = match node {
            Self::Plain(column) => {
                let is_bare = |text: &str| column.is_bare_in_json() && !matches!(text, "NaN" | "inf" | "-inf");
                return column
                    .with_text(row, |text, _| *json += &if is_bare(text) { text.into() } else { quoted(text) });
            }
            Self::Struct(_, members) => {
                (['{', '}'], members.iter().map(|(name, member)| (Some(quoted(name)), member, row)).collect())
            }
            Self::List(_, offsets, items) => {
                (['[', ']'], span(offsets, row).map(|item| (None, &**items, item)).collect())
            }
            Self::Map(_, offsets, sides) => {
                let entry = |entry| {
                    let mut key = String::new();
                    sides[0].write_json(entry, &mut key);
                    (Some(if key.starts_with('"') { key } else { quoted(&key) }), &sides[1], entry)
                };
                (['{', '}'], span(offsets, row).map(entry).collect())
            }
            Self::Union(..) => unreachable!("a union resolves to one of its choices"),
        };
        json.push(brackets[0]);
        for (position, (key, member, row)) in members.into_iter().enumerate() {
            json.extend((position > 0).then_some(','));
            json.extend(key.map(|key| key + ":"));
            member.write_json(row, json);
        }
        json.push(brackets[1]);
    }
}
