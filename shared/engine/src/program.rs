//! Rules, compiled once for a load.

use trommel_rules::{ColumnType, Lineage, Rules, RulesError, Table};

use crate::{
    coercer::Coercer,
    write::{Field, OutputFormat, Schema},
};

pub struct Program {
    pub rules: Rules,
    /// For each table, how it is written.
    pub schemas: Vec<Schema>,
    pub(crate) coercers: Vec<Vec<Coercer>>,
    /// For each rule set and column, the canonical text of its `value`.
    pub(crate) constants: Vec<Vec<Option<String>>>,
}

impl Program {
    pub fn new(rules: Rules, format: OutputFormat) -> Result<Self, RulesError> {
        let compile = |table: &Table| -> Result<Vec<_>, _> {
            let coercers = table.columns.iter().map(|column| {
                let error = |cause| column.error(&table.file, format!("column {}: {cause}", column.name));
                Coercer::new(column, format.resolution()).map_err(error)
            });
            coercers.collect()
        };
        let coercers = rules.tables.iter().map(compile).collect::<Result<Vec<Vec<Coercer>>, _>>()?;
        let constants = rules.rule_sets.iter().map(|set| {
            let constant = |(column, coercer): (usize, &Coercer)| {
                let Some(value) = set.constant(column) else { return Ok(None) };
                let error =
                    |cause| value.error(&rules.file, format!("column {}: `value`: {cause}", coercer.column.name));
                coercer.literal(value).map(Some).map_err(error)
            };
            coercers[set.table].iter().enumerate().map(constant).collect()
        });
        let constants = constants.collect::<Result<_, _>>()?;
        let schemas = rules.tables.iter().map(|table| schema(table, format)).collect();
        Ok(Self { rules, schemas, coercers, constants })
    }
}

fn schema(table: &Table, format: OutputFormat) -> Schema {
    let lineage = table.lineage.iter().map(|lineage| {
        let kind = if *lineage == Lineage::SourceLine { ColumnType::Int } else { ColumnType::String };
        Field::new(&lineage.to_string(), kind)
    });
    Schema::new(format, table.columns.iter().map(|column| Field::of(column)).chain(lineage).collect())
}
