//! Each step of reading a dataset, with what it rests on.

use trommel_engine::Unruled;
use trommel_report::count;
use trommel_rules::{Format, ReadSettings};

pub struct Decision {
    /// The `read` key that overrides it.
    pub key: &'static str,
    pub value: String,
    pub evidence: String,
}

/// `by_rules` says that the header is the row that satisfied a rule set.
pub fn decisions(
    Unruled { head, choice, header, layout, .. }: &Unruled,
    read: &ReadSettings,
    by_rules: bool,
) -> Vec<Decision> {
    let (report, mut all) = (head.report(*choice), Vec::new());
    let mut add = |key, value: String, is_declared: bool, evidence: String| {
        all.push(Decision { key, value, evidence: if is_declared { "declared".into() } else { evidence } });
    };
    let Some(format) = report.format else { return all };
    let by_content = match format {
        Format::Csv => "text that is neither JSON nor XML",
        Format::Jsonl => "its first lines are JSON objects",
        Format::Json => "it starts as JSON does",
        Format::Xml => "it starts with a tag",
        _ => "by its signature",
    };
    add("format", format.to_string(), read.format.is_some() || read.widths.is_some(), by_content.into());
    if let Some(encoding) = report.encoding {
        let is_declared = read.encoding.is_some_and(|declared| declared.to_string() == encoding);
        let evidence =
            if encoding == "utf-8" { "the default; nothing is detected" } else { "by its BOM or declaration" };
        add("encoding", encoding, is_declared, evidence.into());
    }
    if format == Format::Csv {
        let widths: Vec<usize> = head.rows().iter().map(Vec::len).collect();
        let (steady, rows) =
            (widths.iter().filter(|width| **width == layout.width).count(), count(widths.len() as u64, "row"));
        let shown = |text: Option<String>| {
            text.map_or(
                "none".into(),
                |text| if text.contains('"') { format!("'{text}'") } else { format!("{text:?}") },
            )
        };
        let evidence = match report.delimiter {
            Some(_) => format!("the steadiest: {} in {steady} of the first {rows}", count(layout.width as u64, "cell")),
            None => format!("none cuts the first {rows} steadily"),
        };
        add(
            "delimiter",
            shown(report.delimiter.map(|delimiter| delimiter + if report.padded { " " } else { "" })),
            read.delimiter.is_some(),
            evidence,
        );
        let evidence = if report.quote == Some('"') {
            "the usual one; ' does no better"
        } else {
            "it wraps cells, and \" does not"
        };
        add("quote", shown(report.quote.map(String::from)), read.quote.is_some(), evidence.into());
        let evidence =
            if report.escape.is_some() { "fewer rows break with it" } else { "doubled quotes explain the rows" };
        add("escape", shown(report.escape.map(String::from)), read.escape.is_some(), evidence.into());
        add(
            "line_end",
            report.line_end.unwrap_or_else(|| "none".into()),
            read.line_end.is_some(),
            "on its first row; any ends a record".into(),
        );
    }
    if matches!(format, Format::Json | Format::Jsonl | Format::Xml | Format::Avro | Format::Parquet) {
        let evidence = if head.is_further() {
            "a list beside or inside the main records"
        } else {
            "the largest list that is in no other, or the one record"
        };
        add(
            "records",
            report.records.unwrap_or_else(|| "the top level".into()),
            read.records.is_some(),
            evidence.into(),
        );
        return all;
    }
    let titles = match layout.preamble.titles.len() {
        0 => String::new(),
        titles => format!(", under {}", count(titles as u64, "title row")),
    };
    let (value, evidence) = match report.header_row {
        Some(line) if let Some(height) = report.header_height => {
            (line.to_string(), format!("{height} rows of labels that only together tell the columns apart{titles}"))
        }
        Some(line) if by_rules => (line.to_string(), format!("the first row that satisfies a rule set{titles}")),
        Some(line) => (line.to_string(), format!("the fullest row of words above the data{titles}")),
        None => ("false".into(), format!("the first row looks like the rest{titles}")),
    };
    add("header", value, read.header.is_some(), evidence);
    if choice.is_some() && layout.width > header.written().len() {
        add("width", layout.width.to_string(), false, "the data is steadily wider than the header".into());
    }
    all
}
