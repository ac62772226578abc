//! Finds the rule sets that a dataset satisfies, and the headers by which it does.
//!
//! Exactly one must match each part of it. Most datasets have one part, the whole.

use std::{collections::BTreeMap, sync::Arc};

use trommel_formats::{Dataset, Error, Head, HeaderRows, Part};
use trommel_report::{Code, Problem, ReadReport};
use trommel_rules::{Candidates, Header, Mismatch, ReadSettings, Rules};

use crate::{matched::Match, miss::Miss};

/// A part that yields no rows: why, unless it is simply empty, and how it was read.
pub(crate) struct Unmatched(pub Option<Problem>, pub ReadReport);

/// Each part of the dataset, by its name. The whole has none.
pub(crate) type Outcomes = Vec<(String, Result<Match, Unmatched>)>;

/// What rule sets compete for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Selection {
    Whole,
    Lines(String),
    /// The path of a nested document's records, which `records` has named.
    Records(String),
}

pub(crate) fn match_dataset(rules: &Rules, paths: &[&str], dataset: &Dataset) -> Outcomes {
    let mut search = Search {
        rules,
        dataset,
        matches: Vec::new(),
        claims: BTreeMap::new(),
        nearest: None,
        error: None,
        empty: None,
    };
    search.read_for_all(&rules.declared_for(paths), false);
    // A rule set that names a list inside the records leaves the records around it to the tables.
    let is_taken = |selection: &Selection| !matches!(selection, Selection::Records(_));
    if !search.matches.iter().map(|(selection, _)| selection).chain(search.claims.keys()).any(is_taken) {
        search.read_for_all(&rules.plain(), true);
    }
    search.conclude()
}

struct Search<'a> {
    rules: &'a Rules,
    dataset: &'a Dataset,
    matches: Vec<(Selection, Match)>,
    /// The parts that meet some rule set's `match` and miss the rest. They must not load without its settings.
    claims: BTreeMap<Selection, Miss>,
    nearest: Option<Miss>,
    error: Option<Error>,
    /// How it was read, if it is a list with nothing in it.
    empty: Option<ReadReport>,
}

/// One way to read a dataset, and the rule sets to try on it.
struct Attempt<'a> {
    read: &'a ReadSettings,
    is_plain: bool,
    sets: &'a dyn Fn(&Header) -> Vec<usize>,
    all_sets: &'a dyn Fn() -> Vec<usize>,
    part: Option<Part>,
    /// The names and places of the fields that a `parent` gives.
    parent: Vec<(String, usize)>,
}

impl Search<'_> {
    fn read_for_all(&mut self, groups: &[Candidates<'_>], is_plain: bool) {
        let (parts, wholes): (Vec<_>, Vec<_>) = groups.iter().partition(|group| group.read.selects_lines());
        for group in wholes {
            let (sets, all_sets) = (|header: &Header| group.for_header(header), || group.all().collect());
            self.attempt(&Attempt {
                read: group.read,
                is_plain,
                sets: &sets,
                all_sets: &all_sets,
                part: None,
                parent: Vec::new(),
            });
        }
        let mut parts: Vec<usize> = parts.into_iter().flat_map(Candidates::all).collect();
        let generation =
            |set: &usize| std::iter::successors(Some(*set), |set| self.rules.rule_sets[*set].parent).take(8).count();
        parts.sort_by_key(generation);
        for set in parts {
            let read = &self.rules.rule_sets[set].read;
            match Part::new(self.dataset, read) {
                Ok(part) => {
                    let parent = self.parent_fields(set);
                    self.attempt(&Attempt {
                        read,
                        is_plain,
                        sets: &|_| vec![set],
                        all_sets: &|| vec![set],
                        part: Some(part),
                        parent,
                    });
                }
                Err(error) => self.fail(error),
            }
        }
    }

    /// Each field of the parent's records, under its own name and under that of the column it fills.
    fn parent_fields(&self, set: usize) -> Vec<(String, usize)> {
        let is_parent = |found: &&Match| Some(found.rule_set) == self.rules.rule_sets[set].parent;
        let Some(parent) = self.matches.iter().map(|(_, found)| found).find(is_parent) else { return Vec::new() };
        let own_width = parent.header.names().len() - parent.parent_fields.len();
        let mut fields: Vec<(&str, usize)> =
            parent.header.names()[..own_width].iter().map(String::as_str).zip(0..).collect();
        let columns = &self.rules.tables[self.rules.rule_sets[parent.rule_set].table].columns;
        for (column, read) in columns.iter().zip(&parent.binding.columns) {
            let is_new = fields.iter().all(|(name, _)| trommel_rules::key(name) != trommel_rules::key(&column.name));
            if let [field] = read[..]
                && is_new
                && field < own_width
            {
                fields.push((&column.name, field));
            }
        }
        fields.into_iter().map(|(name, field)| (format!("PARENT_{name}"), field)).collect()
    }

    fn fail(&mut self, error: Error) {
        self.error.get_or_insert(error);
    }

    fn attempt(&mut self, attempt: &Attempt<'_>) {
        let heads = match attempt.part.as_ref().map_or_else(|| self.dataset.heads(attempt.read), Part::heads) {
            Ok(heads) => heads.map(Arc::new),
            Err(error) => return self.fail(error),
        };
        let mut likeliest = None;
        for head in heads {
            if head.is_empty() && likeliest.is_none() {
                // With lists named, the tables may still want the records around them.
                if attempt.is_plain && !self.matches.is_empty() {
                    continue;
                }
                return self.note_empty(attempt, head);
            }
            if head
                .choices()
                .into_iter()
                .any(|choice| self.try_header(attempt, &head, choice, attempt.sets, choice.is_some()))
            {
                return;
            }
            // No row names what the rules want, which leaves columns that go by position.
            if likeliest.is_none() {
                let choice = head.likeliest();
                if self.try_header(attempt, &head, choice, attempt.sets, false) {
                    return;
                }
                likeliest = Some((head, choice));
            }
        }
        if let Some((head, choice)) = likeliest {
            self.try_header(attempt, &head, choice, &|_| (attempt.all_sets)(), false);
        }
    }

    /// Once `records` has named lists, a table's plain rule set gets only the records around one of them, or else the
    /// main records, if no named list feeds that table: naming one of two like lists must not load the other.
    fn is_left_for(&self, head: &Head, rule_set: usize) -> bool {
        let matched = self.matches.iter().map(|(selection, found)| (selection, found.rule_set));
        let claimed = self.claims.iter().map(|(selection, miss)| (selection, miss.rule_set));
        let table = |set: usize| self.rules.rule_sets[set].table;
        let named: Vec<(&str, usize)> = matched
            .chain(claimed)
            .filter_map(|(selection, set)| match selection {
                Selection::Records(path) => Some((path.as_str(), table(set))),
                _ => None,
            })
            .collect();
        if named.is_empty() {
            return true;
        }
        let own = head.report(None).records.unwrap_or_default();
        let is_apart = |&(path, fed): &(&str, usize)| path != own && !encloses(path, &own) && fed != table(rule_set);
        named.iter().any(|(path, _)| encloses(&own, path)) || !head.is_further() && named.iter().all(is_apart)
    }

    /// An empty part or list matches a rule set that selects it, and has no rows.
    fn note_empty(&mut self, attempt: &Attempt<'_>, head: Arc<Head>) {
        match (selection(attempt.read, &head), head.emptiness(), &(attempt.all_sets)()[..]) {
            (Selection::Whole, Some(error), _) => self.fail(error),
            (selection @ (Selection::Lines(_) | Selection::Records(_)), _, &[rule_set]) => {
                let (binding, header) = (self.rules.rule_sets[rule_set].bind_nothing(), head.header(None));
                let found = Match {
                    rule_set,
                    head,
                    choice: None,
                    header,
                    binding,
                    part: attempt.part.clone(),
                    parent_fields: Vec::new(),
                };
                self.matches.push((selection, found));
            }
            _ => self.empty = Some(head.report(None)),
        }
    }

    /// Says whether the search in this reading is over. `by_name` wants a column to match a heading that is written.
    fn try_header(
        &mut self,
        attempt: &Attempt<'_>,
        head: &Arc<Head>,
        choice: Option<HeaderRows>,
        sets: &dyn Fn(&Header) -> Vec<usize>,
        by_name: bool,
    ) -> bool {
        let header = head.header(choice).extended(attempt.parent.iter().map(|(name, _)| name));
        let mut is_over = false;
        for rule_set in sets(&header) {
            if !self.rules.rule_sets[rule_set].recognises(&header)
                || attempt.is_plain && !self.is_left_for(head, rule_set)
            {
                continue;
            }
            match self.rules.rule_sets[rule_set].bind(&header) {
                Ok(binding) if by_name && binding.fields().all(|field| field >= header.named_width()) => {}
                Ok(binding) => {
                    let (part, parent_fields) =
                        (attempt.part.clone(), attempt.parent.iter().map(|(_, field)| *field).collect());
                    let found = Match {
                        rule_set,
                        head: head.clone(),
                        choice,
                        header: header.clone(),
                        binding,
                        part,
                        parent_fields,
                    };
                    self.matches.push((selection(attempt.read, head), found));
                    is_over = true;
                }
                Err(mismatch) => {
                    is_over |= matches!(mismatch, Mismatch::Twice { .. });
                    let miss = Miss {
                        rule_set,
                        mismatch,
                        head: head.clone(),
                        choice,
                        header: header.clone(),
                        is_guess: by_name,
                    };
                    self.note_miss(selection(attempt.read, head), miss);
                }
            }
        }
        is_over
    }

    fn note_miss(&mut self, selection: Selection, miss: Miss) {
        if !self.rules.rule_sets[miss.rule_set].is_conditional() {
            self.nearest = Some(miss.or_nearer(self.nearest.take()));
        } else {
            let nearest = miss.or_nearer(self.claims.remove(&selection));
            self.claims.insert(selection, nearest);
        }
    }

    fn conclude(mut self) -> Outcomes {
        let rules = self.rules;
        // Finding no lines says nothing for a rule set that has no other reason to think the file its own.
        let has_records = self.matches.iter().any(|(_, found)| !found.head.is_empty());
        self.matches.retain(|(selection, _)| has_records || matches!(selection, Selection::Records(_)));
        self.matches.sort_by_key(|(_, found)| found.rule_set);
        // The records that one rule set names may be those that another finds by itself.
        let found_by_itself = self
            .matches
            .iter()
            .find(|(selection, _)| *selection == Selection::Whole)
            .map(|(_, found)| found.head.report(None).records);
        let competes = |a: &Selection, b: &Selection| match (a.min(b), a.max(b)) {
            (Selection::Whole, Selection::Lines(_)) => true,
            (Selection::Whole, Selection::Records(path)) => found_by_itself == Some(Some(path.clone())),
            _ => a == b,
        };
        let mut counts = BTreeMap::<&Selection, usize>::new();
        self.matches.iter().for_each(|(selection, _)| *counts.entry(selection).or_default() += 1);
        let has_rival = |own: &Selection| match own {
            _ if counts[own] > 1 => true,
            Selection::Whole => counts.keys().any(|other| *other != own && competes(own, other)),
            _ => counts.contains_key(&Selection::Whole) && competes(own, &Selection::Whole),
        };
        let rivals = self.matches.iter().filter(|(selection, _)| has_rival(selection));
        if let rivals @ [(_, first), ..] = &rivals.collect::<Vec<_>>()[..] {
            let names: Vec<String> = rivals.iter().take(10).map(|(_, found)| rules.describe(found.rule_set)).collect();
            let message = format!("it matches {}; give each a `match` that tells them apart", names.join(" and "));
            return vec![(
                String::new(),
                Err(Unmatched(Some(Problem::new(Code::SeveralMatches, message)), first.head.report(first.choice))),
            )];
        }
        self.claims.retain(|claimed, _| !self.matches.iter().any(|(matched, _)| competes(claimed, matched)));

        let name = |selection: Selection, rule_set: usize, head: &Head| match selection {
            Selection::Whole => String::new(),
            Selection::Records(_) if !head.is_further() && found_by_itself.is_none() => String::new(),
            Selection::Lines(_) => rules.rule_sets[rule_set].name.clone().unwrap_or_default(),
            Selection::Records(path) => path,
        };
        let missed = |miss: &Miss| Unmatched(Some(miss.explain(rules)), miss.head.report(miss.choice));
        self.matches.sort_by_key(|(selection, _)| *selection != Selection::Whole);
        let mut outcomes: Outcomes = self
            .matches
            .into_iter()
            .map(|(selection, found)| (name(selection, found.rule_set, &found.head), Ok(found)))
            .collect();
        outcomes.extend(
            self.claims
                .into_iter()
                .map(|(selection, miss)| (name(selection, miss.rule_set, &miss.head), Err(missed(&miss)))),
        );
        if outcomes.is_empty() {
            // With no rule set to try, it has not been read at all, and may be empty or unreadable.
            match self.dataset.heads(&rules.read).map(|mut heads| heads.next()) {
                Ok(Some(head)) if !head.is_empty() => {
                    self.error = self.error.or_else(|| head.check_encoding(head.likeliest()).err());
                }
                Ok(Some(head)) if let Some(error) = head.emptiness() => self.error = self.error.or(Some(error)),
                Ok(Some(head)) => self.empty = Some(head.report(None)),
                Ok(None) => {}
                Err(error) => self.error = self.error.or(Some(error)),
            }
            let nothing =
                || Problem::new(Code::NoMatch, "no rule set matches it, or finds the `records` or lines that it names");
            let unmatched = match (self.empty, self.nearest) {
                (Some(read), _) => Unmatched(None, read),
                // A header past the limit is refused whatever it lacks.
                (_, Some(miss)) => match miss.head.layout(miss.choice, &miss.header, |_| false) {
                    Ok(_) => missed(&miss),
                    Err(error) => Unmatched(Some(error.into()), miss.head.report(miss.choice)),
                },
                (None, None) => Unmatched(Some(self.error.map_or_else(nothing, Problem::from)), ReadReport::default()),
            };
            outcomes.push((String::new(), Err(unmatched)));
        }
        outcomes
    }
}

/// Whether the records at one path of a nested document stand around those at another. The root's path is empty.
fn encloses(outer: &str, inner: &str) -> bool {
    inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with('/') || outer.is_empty() && !rest.is_empty())
}

fn selection(read: &ReadSettings, head: &Head) -> Selection {
    match &read.records {
        _ if read.selects_lines() => Selection::Lines(format!("{:?}", (read.lines, &read.starts_with))),
        Some(_) if let Some(path) = head.report(None).records => Selection::Records(path),
        _ => Selection::Whole,
    }
}
