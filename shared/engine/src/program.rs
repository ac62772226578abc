//! Rules, compiled once for a load.

use trommel_rules::{ColumnType, Lineage, RuleSet, Rules, RulesError, Table, Want};

use crate::{
    coercer::Coercer,
    filter::RowFilter,
    steps::Steps,
    write::{Field, OutputFormat, Schema},
};

pub struct Program {
    pub rules: Rules,
    /// For each table, how it is written.
    pub schemas: Vec<Schema>,
    /// For each table.
    pub(crate) coercers: Vec<Vec<Coercer>>,
    /// For each rule set.
    pub(crate) recipes: Vec<Recipe>,
}

/// What a rule set does besides finding columns.
pub(crate) struct Recipe {
    pub columns: Vec<Preparation>,
    pub filters: Vec<RowFilter>,
}

pub(crate) enum Preparation {
    None,
    /// Canonical text.
    Constant(String),
    Steps(Box<Steps>),
}

/// Where one of the output's columns comes from, in one dataset.
pub(crate) enum Source<'a> {
    Field(usize),
    Steps(&'a Steps, Vec<usize>),
    /// Canonical text for every row. If empty, it is coerced as a null.
    Fixed(String),
    Line,
}

impl Program {
    pub fn new(rules: Rules, format: OutputFormat) -> Result<Self, RulesError> {
        let compile = |table: &Table| -> Result<Vec<_>, _> {
            let coercers = table.columns.iter().map(|column| {
                Coercer::new(column, format.resolution())
                    .map_err(|cause| column.error(format!("column {}: {cause}", column.name)))
            });
            coercers.collect()
        };
        let coercers = rules.tables.iter().map(compile).collect::<Result<Vec<Vec<Coercer>>, _>>()?;
        let recipes =
            rules.rule_sets.iter().map(|set| Recipe::new(set, &coercers[set.table])).collect::<Result<_, _>>()?;
        let schemas = rules.tables.iter().map(|table| schema(table, format)).collect();
        Ok(Self { rules, schemas, coercers, recipes })
    }
}

impl Recipe {
    fn new(set: &RuleSet, coercers: &[Coercer]) -> Result<Self, RulesError> {
        let prepare = |(want, coercer): (&Want, &Coercer)| {
            let name = &coercer.column.name;
            match (&want.constant, &want.steps) {
                (Some(value), _) => coercer
                    .literal(value)
                    .map(Preparation::Constant)
                    .map_err(|cause| value.error(format!("column {name}: `value`: {cause}"))),
                (_, Some(steps)) => Steps::new(steps)
                    .map(|steps| Preparation::Steps(steps.into()))
                    .map_err(|cause| steps.error(format!("column {name}: {cause}"))),
                (None, None) => Ok(Preparation::None),
            }
        };
        let filters =
            set.filters.iter().map(|filter| RowFilter::new(filter, coercers).map_err(|cause| filter.error(cause)));
        Ok(Self {
            columns: set.wants.iter().zip(coercers).map(prepare).collect::<Result<_, _>>()?,
            filters: filters.collect::<Result<_, _>>()?,
        })
    }
}

fn schema(table: &Table, format: OutputFormat) -> Schema {
    let lineage = table.lineage.iter().map(|lineage| {
        let kind = if *lineage == Lineage::SourceLine { ColumnType::Int } else { ColumnType::String };
        Field::new(&lineage.to_string(), kind)
    });
    Schema::new(format, table.columns.iter().map(|column| Field::of(column)).chain(lineage).collect())
}
