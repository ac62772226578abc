//! The job of `csv_log_cleaner`: the same columns and rows out as in, with illegal values replaced and counted.

use serde::{Deserialize, Serialize};
use trommel_formats::{Batch, Cell, Fate};
use trommel_report::{ColumnTally, Fault, Reason};
use trommel_rules::{Column, ColumnType};

use crate::{
    Consumer, Grid,
    coercer::{Coercer, Finding, NULL_WORDS, Pass},
    votes::Ballot,
    write::Csv,
};

#[derive(Debug, Deserialize)]
pub struct Schema {
    columns: Vec<SchemaColumn>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct SchemaColumn {
    name: String,
    column_type: SchemaType,
    nullable: Option<bool>,
    format: Option<String>,
    legal_vals: Option<Vec<String>>,
    illegal_val_replacement: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
enum SchemaType {
    String,
    Int,
    Float,
    Date,
    Enum,
    Bool,
}

pub struct Tidier {
    /// In the header's order.
    columns: Vec<TidyColumn>,
    pub csv: Csv,
}

struct TidyColumn {
    coercer: Coercer,
    kind: SchemaType,
    replacement: String,
}

/// What some records came to.
#[derive(Default)]
pub struct Tidied {
    pub bytes: Vec<u8>,
    pub malformed: Vec<Malformed>,
    pub rows: u64,
    pub columns: Vec<ColumnTally>,
}

#[derive(Serialize)]
pub struct Malformed {
    line: u64,
    reason: Reason,
    text: String,
}

/// One column in the log.
#[derive(Serialize)]
pub struct ColumnLog<'a> {
    column_name: &'a str,
    invalid_row_count: u64,
    invalid_row_proportion: f64,
    null_row_count: u64,
    max_illegal_val: &'a str,
    min_illegal_val: &'a str,
}

impl Tidier {
    pub fn new(schema: &Schema, header: &[String], separator: u8) -> Result<Self, String> {
        let declared = |heading: &String| {
            schema.columns.iter().find(|column| column.name == *heading || column.name == heading.trim())
        };
        if let Some(absent) =
            schema.columns.iter().find(|column| header.iter().all(|heading| heading.trim() != column.name.trim()))
        {
            return Err(format!("the header has no column {:?}, which the schema has; is `--sep` right?", absent.name));
        }
        let column = |heading| {
            let column = declared(heading)
                .ok_or_else(|| format!("the schema has no column {heading:?}, which the header has"))?;
            TidyColumn::new(column).map_err(|cause| format!("column {:?} of the schema: {cause}", column.name))
        };
        let columns = header.iter().map(column).collect::<Result<Vec<_>, _>>()?;
        let is_plain = |column: &TidyColumn| {
            matches!(column.kind, SchemaType::Int | SchemaType::Float)
                && column.replacement.is_empty()
                && !b"0123456789+-.e".contains(&separator)
        };
        Ok(Self { csv: Csv::new(separator, columns.iter().map(|column| !is_plain(column))), columns })
    }

    pub fn log<'a>(&'a self, sum: &'a Tidied) -> Vec<ColumnLog<'a>> {
        static NOTHING: std::sync::LazyLock<ColumnTally> = std::sync::LazyLock::new(ColumnTally::default);
        let entry = |(position, column): (usize, &'a TidyColumn)| {
            let tally = sum.columns.get(position).unwrap_or(&NOTHING);
            ColumnLog {
                column_name: &column.coercer.column.name,
                invalid_row_count: tally.invalid(),
                invalid_row_proportion: tally.invalid() as f64 / sum.rows.max(1) as f64,
                null_row_count: tally.nulls,
                max_illegal_val: tally.max_illegal.as_deref().unwrap_or_default(),
                min_illegal_val: tally.min_illegal.as_deref().unwrap_or_default(),
            }
        };
        self.columns.iter().enumerate().map(entry).collect()
    }
}

impl Tidied {
    pub fn add_counts(&mut self, later: &Self) {
        self.rows += later.rows;
        self.columns.resize_with(later.columns.len().max(self.columns.len()), ColumnTally::default);
        self.columns.iter_mut().zip(&later.columns).for_each(|(sum, later)| sum.merge(later, 0));
    }
}

impl TidyColumn {
    fn new(declared: &SchemaColumn) -> Result<Self, String> {
        let kind = match declared.column_type {
            SchemaType::String => ColumnType::String,
            SchemaType::Int => ColumnType::Int,
            SchemaType::Float => ColumnType::Float,
            SchemaType::Date => ColumnType::Date,
            SchemaType::Enum => ColumnType::Enum,
            SchemaType::Bool => ColumnType::Bool,
        };
        let mut column = Column::new(&declared.name, kind);
        column.nullable = declared.nullable.unwrap_or(true);
        column.trim = kind != ColumnType::String;
        match kind {
            ColumnType::String => column.nulls = Some(NULL_WORDS.map(String::from).to_vec()),
            ColumnType::Enum => column.values = Some(declared.legal_vals.clone().ok_or("an Enum needs `legal_vals`")?),
            ColumnType::Date => {
                let format = declared.format.clone().unwrap_or_else(|| "%Y-%m-%d".into());
                // A date is only checked, so it may have a time and an offset, and any century will do.
                if ["%H", "%I", "%T", "%R", "%X", "%+", "%c", "%r", "%k", "%l", "%-H", "%-I"]
                    .iter()
                    .any(|hour| format.contains(hour))
                {
                    (column.kind, column.timezone) = (ColumnType::Timestamp, Some("UTC".into()));
                }
                (column.formats, column.years_from) = (vec![format], Some(1970));
            }
            _ => {}
        }
        let replacement = declared.illegal_val_replacement.clone().unwrap_or_default();
        Ok(Self { coercer: Coercer::new(&column, 1)?, kind: declared.column_type, replacement })
    }
}

impl Consumer for Tidier {
    type Part<'a> = (&'a Self, Tidied);
    type Made = Tidied;

    fn begin(&self, bytes: usize) -> Self::Part<'_> {
        let columns = vec![ColumnTally::default(); self.columns.len()];
        (self, Tidied { bytes: Vec::with_capacity(bytes + bytes / 4), columns, ..Tidied::default() })
    }

    fn take((tidier, tidied): &mut Self::Part<'_>, batch: &mut Batch) {
        let mut grid = Grid::default();
        grid.copy(batch, 0..batch.rows.len());
        let (mut findings, mut scratch) = (Vec::new(), String::new());
        for (position, (column, tally)) in tidier.columns.iter().zip(&mut tidied.columns).enumerate() {
            findings.clear();
            // A stream has no whole column to settle anything by: the decimal mark is the point, and units are illegal.
            let mut ballot =
                if column.coercer.column.kind.is_number() { Ballot::for_typed() } else { Ballot::default() };
            (ballot.reading.mixed_currencies, ballot.reading.mixed_percentages) = (true, true);
            let mut pass = Pass {
                text: &mut batch.text,
                column: position,
                ballot,
                nulls: 0,
                findings: &mut findings,
                scratch: &mut scratch,
            };
            column.coercer.coerce(grid.column_mut(position), &mut pass);
            tally.nulls += pass.nulls;
            if matches!(column.kind, SchemaType::Date | SchemaType::Bool | SchemaType::Enum) {
                restore_spelling(column.kind, position, &mut grid, batch, &mut findings);
            }
            for Finding { row, invalid, .. } in &findings {
                let written = batch.row(*row)[position];
                // In the log an empty value means that there is none, so it cannot stand for the least.
                let least = tally.min_illegal.take_if(|_| written.is_empty());
                tally.add_invalid(invalid.map_or(Fault::NotInValues, |(fault, _)| fault), 0, &batch.text.str(written));
                if written.is_empty() {
                    tally.min_illegal = least;
                }
                grid.cells[row * grid.width + position] = batch.text.push(column.replacement.as_bytes());
            }
        }
        for aside in &batch.asides {
            if let Fate::Rejected(reason) = aside.fate {
                tidied.malformed.push(Malformed {
                    line: aside.row.line,
                    reason,
                    text: batch.text.str(aside.row.raw).into(),
                });
            }
        }
        tidied.rows += batch.rows.len() as u64;
        tidier.csv.write(&mut batch.text, &mut grid, &mut tidied.bytes);
    }

    fn end(&self, (_, tidied): Self::Part<'_>) -> Tidied {
        tidied
    }
}

/// Puts back what coercion respelt. An enum's value is legal only as it is listed.
fn restore_spelling(kind: SchemaType, column: usize, grid: &mut Grid, batch: &mut Batch, findings: &mut Vec<Finding>) {
    for (row, cell) in grid.column_mut(column).enumerate() {
        let written: Cell = batch.cells[row * batch.width + column];
        if cell.is_empty() || (written.start()..written.end()).contains(&cell.start()) {
            continue;
        }
        let trimmed = batch.text.trimmed(written);
        if kind == SchemaType::Enum && batch.text.str(trimmed) != batch.text.str(*cell) {
            findings.push(Finding { row, column, invalid: None, rejects_row: false });
        }
        *cell = trimmed;
    }
}
