//! A draft as a rules file that a person would be glad to edit.

use std::{collections::HashSet, fmt::Write};

use serde_json::Value;
use trommel_rules::{HeaderLine, ReadSettings, key};

use super::Draft;

/// Whether YAML would refuse the character, or take it for a line's end.
fn needs_escape(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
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

        let needs = self.needs_rule_sets();
        yaml += if needs.contains(&true) {
            "rule_sets:  # for datasets that their headers alone would not place\n"
        } else {
            ""
        };
        for (table, _) in self.tables.iter().zip(needs).filter(|(_, needs)| *needs) {
            let mut keys = HashSet::new();
            let clashing: HashSet<String> =
                table.names().iter().map(|name| key(name)).filter(|key| !keys.insert(key.clone())).collect();
            let chosen = table
                .names()
                .iter()
                .filter(|name| clashing.contains(&key(name)))
                .map(|name| format!("{0}: {{from: {0}}}", scalar(name)));
            let chosen = chosen.collect::<Vec<_>>().join(", ");
            for (number, dataset) in (1..).zip(&table.datasets) {
                let name = if number == 1 { table.name.clone() } else { format!("{}.{number}", table.name) };
                let glob: String = dataset
                    .path
                    .chars()
                    .flat_map(|c| r"*?[]{}\".contains(c).then_some('\\').into_iter().chain([c]))
                    .collect();
                _ = writeln!(
                    yaml,
                    "  {}:\n    table: {}\n    match: {{path: {}}}",
                    scalar(&name),
                    scalar(&table.name),
                    scalar(&glob)
                );
                // Under `header: false` a title would be a row.
                let header = (dataset.is_headerless && dataset.titles.is_empty()).then_some(HeaderLine::Absent);
                flow(&ReadSettings { header, records: dataset.records.clone(), ..ReadSettings::default() })
                    .into_iter()
                    .for_each(|read| _ = writeln!(yaml, "    read: {read}"));
                if !chosen.is_empty() {
                    _ = writeln!(yaml, "    map: {{{chosen}}}");
                }
            }
        }
        yaml
    }
}
