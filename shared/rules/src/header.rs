//! Headings, and the names that they are known by.

use std::collections::{HashMap, HashSet};

const BLANK: &str = "BLANK";

/// `Net (EUR)` becomes `NET_EUR`.
pub fn normalise(heading: &str) -> String {
    let separates = |c: char| c.is_whitespace() || r#"_-:;/\,.()#[]{}$^*><&!"'+=%"#.contains(c) || c == '\u{feff}';
    let mut name = String::with_capacity(heading.len());
    for word in heading.split(separates).filter(|word| !word.is_empty()) {
        if !name.is_empty() {
            name.push('_');
        }
        name.extend(word.chars().flat_map(char::to_uppercase));
    }
    if name.is_empty() { BLANK.into() } else { name }
}

/// What names are compared by: `CustomerID` and `customer_id` have the same key.
pub fn key(heading: &str) -> String {
    without_underscores(&normalise(heading))
}

fn without_underscores(name: &str) -> String {
    name.replace('_', "")
}

/// A dataset's columns, each under a name of its own.
#[derive(Clone, Debug, Default)]
pub struct Header {
    written: Vec<String>,
    names: Vec<String>,
    /// For each column whose heading is shared, the first column that has it.
    first_alike: Vec<Option<usize>>,
    by_key: HashMap<String, Vec<usize>>,
}

impl Header {
    /// Columns past the end of `written`, up to `width`, are named by position.
    pub fn new(written: Vec<String>, width: usize) -> Self {
        let unnamed = (written.len()..width).map(|position| format!("FIELD{}", position + 1));
        let plain: Vec<String> = written.iter().map(|heading| normalise(heading)).chain(unnamed).collect();
        let taken: HashSet<&str> = plain.iter().map(String::as_str).collect();
        let mut names = plain.clone();
        let mut first_alike = vec![None; plain.len()];
        if taken.len() < plain.len() {
            let mut repeats: HashMap<&str, (usize, usize)> = HashMap::new();
            for (position, name) in plain.iter().enumerate() {
                let (first, suffix) = repeats.entry(name).or_insert((position, 1));
                while *first != position && taken.contains(names[position].as_str()) {
                    *suffix += 1;
                    names[position] = format!("{name}_{suffix}");
                    (first_alike[position], first_alike[*first]) = (Some(*first), Some(*first));
                }
            }
        }
        let mut by_key: HashMap<String, Vec<usize>> = HashMap::with_capacity(names.len());
        for (position, name) in names.iter().enumerate() {
            by_key.entry(without_underscores(name)).or_default().push(position);
        }
        Self { written, names, first_alike, by_key }
    }

    /// With further columns that no heading stands for.
    pub fn extended<'a>(mut self, names: impl Iterator<Item = &'a String>) -> Self {
        for name in names.map(|name| normalise(name)) {
            self.by_key.entry(without_underscores(&name)).or_default().push(self.names.len());
            self.names.push(name);
            self.first_alike.push(None);
        }
        self
    }

    pub fn written(&self) -> &[String] {
        &self.written
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// How many columns there are up to the last heading that is not blank.
    pub fn named_width(&self) -> usize {
        self.written.iter().rposition(|heading| !heading.trim().is_empty()).map_or(0, |last| last + 1)
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.by_key.keys().map(String::as_str)
    }

    pub(crate) fn with_key(&self, key: &str) -> &[usize] {
        self.by_key.get(key).map_or(&[], Vec::as_slice)
    }

    /// The other columns whose headings normalise as that at `position` does.
    pub(crate) fn repeats_of(&self, position: usize) -> impl Iterator<Item = usize> {
        let first = self.first_alike[position];
        let searched = if first.is_some() { 0..self.written.len() } else { 0..0 };
        searched.filter(move |&other| other != position && self.first_alike[other] == first)
    }

    pub(crate) fn is_spelt(&self, position: usize, spelling: &str) -> bool {
        let alike = |heading: &String| heading.trim().to_lowercase() == spelling.trim().to_lowercase();
        self.written.get(position).is_some_and(alike)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn punctuation_collapses_and_case_rises() {
        assert_eq!(normalise(" Net (EUR) "), "NET_EUR");
        assert_eq!(normalise("Unit\r\nprice\u{a0}%"), "UNIT_PRICE");
        assert_eq!(normalise("größe__a"), "GRÖSSE_A");
        assert_eq!(normalise("#"), "BLANK");
        assert_eq!(key("CustomerID"), key("customer_id"));
    }

    #[test]
    fn repeats_skip_names_that_are_taken() {
        let written = ["a", "A", "a_2", "", "", "a"].map(String::from).to_vec();
        assert_eq!(Header::new(written, 7).names(), ["A", "A_3", "A_2", "BLANK", "BLANK_2", "A_4", "FIELD7"]);
    }
}
