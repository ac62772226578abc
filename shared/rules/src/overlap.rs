//! Finds rule sets that can match the same dataset, before any dataset does.

use std::collections::BTreeSet;

use crate::{Header, RuleSet, Rules};

impl Rules {
    /// The pairs of rule sets such that a file with just what one needs can satisfy the other too; up to `most`.
    pub fn overlaps(&self, most: usize) -> Vec<[usize; 2]> {
        let mut pairs = BTreeSet::new();
        for (position, set) in self.rule_sets.iter().enumerate() {
            if pairs.len() >= most {
                break;
            }
            let header = set.least_header();
            let path_start = set.path.as_ref().map_or("", |path| path.literal_start());
            // The tables never get a dataset that a rule set claims.
            let claims = |other: usize| {
                let other = &self.rule_sets[other];
                other.path.is_none() && other.is_conditional() && other.recognises(&header)
            };
            if set.name.is_none() && self.declared.near(&header, "").any(claims) {
                continue;
            }
            let index = if set.name.is_some() { &self.declared } else { &self.plain };
            for other in index.near(&header, path_start).filter(|other| *other != position) {
                let rival = &self.rule_sets[other];
                let paths_meet = set.path.as_ref().zip(rival.path.as_ref()).is_none_or(|(a, b)| a.may_overlap(b));
                if paths_meet && set.reads_same_part(rival) && rival.recognises(&header) && rival.bind(&header).is_ok()
                {
                    pairs.insert([position.min(other), position.max(other)]);
                }
            }
        }
        pairs.into_iter().take(most).collect()
    }
}

impl RuleSet {
    fn least_header(&self) -> Header {
        let mut keys: BTreeSet<String> = self.header_keys.iter().cloned().collect();
        for heading in self.required() {
            if heading.spellings.iter().all(|spelling| !keys.contains(&spelling.key)) {
                keys.insert(heading.spellings[0].key.clone());
            }
        }
        let width = keys.len();
        Header::new(keys.into_iter().collect(), width)
    }

    fn reads_same_part(&self, other: &Self) -> bool {
        let (a, b) = (&self.read, &other.read);
        let is_same_lines =
            a.selects_lines() != b.selects_lines() || (a.lines, &a.starts_with) == (b.lines, &b.starts_with);
        is_same_lines && a.records == b.records
    }
}
