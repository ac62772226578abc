//! A draft as a rules file that a person would be glad to edit.

use std::{collections::HashSet, fmt::Write};

use serde_json::Value;
use trommel_report::page::is_unprintable;
use trommel_rules::{HeaderLine, ReadSettings, key};

use super::{
    Draft,
    draft::{DraftTable, Surveyed},
    placement::{Placement, place},
};

/// Whether YAML would refuse the character, or take it for a line's end, or a terminal would obey it.
fn needs_escape(c: char) -> bool {
    is_unprintable(c) || matches!(c, '\u{fffe}' | '\u{ffff}')
}

/// Bare if YAML reads it back as the same text, and otherwise as a JSON string.
fn scalar(text: &str) -> String {
    let is_word =
        text.starts_with(char::is_alphabetic) && text.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-');
    if is_word && !["true", "false", "null", "yes", "no", "y", "n", "on", "off"].contains(&&*text.to_lowercase()) {
        return text.into();
    }
    let escape = |c: char| {
        if needs_escape(c) { format!("\\u{:04x}", c as u32) } else { c.into() }
    };
    Value::from(text).to_string().chars().map(escape).collect()
}

fn comment(text: &str) -> String {
    format!("# {}", text.replace(needs_escape, " "))
}

fn flow(read: &ReadSettings) -> Option<String> {
    let Ok(Value::Object(settings)) = serde_json::to_value(read) else { return None };
    let setting = |(key, value): (&String, &Value)| match value.as_str() {
        Some(line) if key == "header" => format!("{key}: {line}"),
        Some(text) => format!("{key}: {}", scalar(text)),
        None => format!("{key}: {value}"),
    };
    (!settings.is_empty()).then(|| format!("{{{}}}", settings.iter().map(setting).collect::<Vec<_>>().join(", ")))
}

impl Draft {
    /// `read` is what the datasets were read with.
    pub fn to_yaml(&self, read: &ReadSettings) -> String {
        let mut yaml = String::new();
        for (_, warning) in self.warnings() {
            _ = writeln!(yaml, "{}", comment(&warning));
        }
        flow(read).into_iter().for_each(|read| _ = writeln!(yaml, "read: {read}"));
        yaml += if self.tables.is_empty() { "tables: {}\n" } else { "tables:\n" };
        for table in &self.tables {
            _ = writeln!(yaml, "  {}:\n    columns:", scalar(&table.name));
            for (name, verdict) in table.names().iter().zip(table.verdicts()) {
                let note = verdict.note.map(|note| format!("  {}", comment(&note))).unwrap_or_default();
                _ = writeln!(yaml, "      - {{name: {}, type: {}}}{note}", scalar(name), verdict.kind);
            }
        }

        let rule_sets: String =
            self.tables.iter().zip(place(&self.tables)).map(|(table, placement)| rule_sets(table, placement)).collect();
        if !rule_sets.is_empty() {
            _ = write!(yaml, "rule_sets:  # for datasets that their headers alone would not place\n{rule_sets}");
        }
        yaml
    }
}

fn rule_sets(table: &DraftTable, placement: Placement<'_>) -> String {
    let rule_set = |name: &str, keys: &[(&str, Option<String>)]| {
        let lines = keys.iter().filter_map(|(key, value)| Some(format!("    {key}: {}\n", value.as_ref()?)));
        format!("  {}:\n    table: {}\n{}", scalar(name), scalar(&table.name), lines.collect::<String>())
    };
    let read = |header, records: Option<&str>| {
        flow(&ReadSettings { header, records: records.map(String::from), ..ReadSettings::default() })
    };
    match placement {
        Placement::Plain => String::new(),
        Placement::Records(records) => rule_set(&table.name, &[("read", read(None, Some(records)))]),
        Placement::Headers => {
            let names: Vec<String> = table.names().iter().map(|name| scalar(name)).collect();
            rule_set(&table.name, &[("match", Some(format!("{{headers: [{}]}}", names.join(", "))))])
        }
        Placement::Paths => {
            let map = clashing_map(table.names());
            let pinned = |(number, dataset): (usize, &Surveyed)| {
                let name = if number == 1 { table.name.clone() } else { format!("{}.{number}", table.name) };
                let escaped = |c: char| r"*?[]{}\".contains(c).then_some('\\').into_iter().chain([c]);
                let path = format!("{{path: {}}}", scalar(&dataset.path.chars().flat_map(escaped).collect::<String>()));
                // Under `header: false` a title would be a row.
                let header = (dataset.is_headerless && dataset.titles.is_empty()).then_some(HeaderLine::Absent);
                rule_set(
                    &name,
                    &[("match", Some(path)), ("read", read(header, dataset.records.as_deref())), ("map", map.clone())],
                )
            };
            (1..).zip(&table.datasets).map(pinned).collect()
        }
    }
}

/// Tells apart the names that differ only by their underscores.
fn clashing_map(names: &[String]) -> Option<String> {
    let mut keys = HashSet::new();
    let clashing: HashSet<String> =
        names.iter().map(|name| key(name)).filter(|key| !keys.insert(key.clone())).collect();
    let chosen = names.iter().filter(|name| clashing.contains(&key(name)));
    let chosen: Vec<String> = chosen.map(|name| format!("{0}: {{from: {0}}}", scalar(name))).collect();
    (!chosen.is_empty()).then(|| format!("{{{}}}", chosen.join(", ")))
}
