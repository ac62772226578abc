//! Finds the one rule set that a dataset satisfies, and the header by which it does.

use std::sync::Arc;

use trommel_formats::{Content, Error, Head};
use trommel_report::{Code, DatasetReport, Problem, ReadReport};
use trommel_rules::{Binding, Candidates, Header, Mismatch, Rules};

/// A dataset read as one rule set says, with the header that satisfies it.
pub struct Match {
    pub rule_set: usize,
    pub head: Arc<Head>,
    /// The header's row in `head`, if there is one.
    pub choice: Option<usize>,
    pub header: Header,
    pub binding: Binding,
}

/// On failure, gives the report of the held dataset.
pub fn match_dataset(
    rules: &Rules,
    source: &str,
    dataset: &str,
    content: &Arc<dyn Content>,
) -> Result<Match, Box<DatasetReport>> {
    let path = if dataset.is_empty() { source.to_owned() } else { format!("{source}/{dataset}") };
    let mut search = Search { rules, content, matches: Vec::new(), nearest: None, is_claimed: false, error: None };
    rules.declared_for(&[source, &path]).iter().for_each(|candidates| search.read_for(candidates));
    if search.matches.is_empty() && !search.is_claimed {
        rules.plain().iter().for_each(|candidates| search.read_for(candidates));
    }
    search
        .conclude()
        .map_err(|(problem, read)| Box::new(DatasetReport { read, ..DatasetReport::unread(source, dataset, problem) }))
}

struct Search<'a> {
    rules: &'a Rules,
    content: &'a Arc<dyn Content>,
    matches: Vec<Match>,
    nearest: Option<Miss>,
    /// Whether the dataset meets some rule set's `match`. It must not then load without that rule set's settings.
    is_claimed: bool,
    error: Option<Error>,
}

struct Miss {
    rule_set: usize,
    mismatch: Mismatch,
    head: Arc<Head>,
    choice: Option<usize>,
    header: Header,
}

impl Miss {
    /// Higher is nearer.
    fn nearness(&self, rules: &Rules) -> (bool, usize, isize) {
        let claims = rules.rule_sets[self.rule_set].is_conditional();
        match &self.mismatch {
            Mismatch::Twice { .. } => (claims, usize::MAX, 0),
            Mismatch::Lacks { headings, found } => (claims, *found, -headings.len().cast_signed()),
        }
    }
}

impl Search<'_> {
    fn read_for(&mut self, candidates: &Candidates<'_>) {
        let heads = match Head::read(self.content.clone(), candidates.read) {
            Ok(heads) => heads.map(Arc::new),
            Err(error) => return self.fail(error),
        };
        let mut likeliest = None;
        for head in heads {
            if head.is_empty() {
                return self.fail(head.emptiness());
            }
            if head
                .choices()
                .into_iter()
                .any(|choice| self.try_header(&head, choice, |header| candidates.for_header(header), true))
            {
                return;
            }
            // No row names what the rules want, which leaves columns that go by position.
            let choice = head.likeliest();
            if likeliest.is_none() && self.try_header(&head, choice, |header| candidates.for_header(header), false) {
                return;
            }
            likeliest.get_or_insert((head, choice));
        }
        if let Some((head, choice)) = likeliest {
            self.try_header(&head, choice, |_| candidates.all().collect(), false);
        }
    }

    fn fail(&mut self, error: Error) {
        self.error.get_or_insert(error);
    }

    /// Says whether the search in this reading is over.
    fn try_header(
        &mut self,
        head: &Arc<Head>,
        choice: Option<usize>,
        sets: impl Fn(&Header) -> Vec<usize>,
        by_name: bool,
    ) -> bool {
        let header = head.header(choice);
        let mut is_over = false;
        for rule_set in sets(&header).into_iter().filter(|&set| self.rules.rule_sets[set].recognises(&header)) {
            self.is_claimed |= self.rules.rule_sets[rule_set].is_conditional();
            match self.rules.rule_sets[rule_set].bind(&header) {
                Ok(binding) if by_name && binding.fields().all(|field| field >= header.named_width()) => {}
                Ok(binding) => {
                    self.matches.push(Match { rule_set, head: head.clone(), choice, header: header.clone(), binding });
                    is_over = true;
                }
                Err(mismatch) => {
                    is_over |= matches!(mismatch, Mismatch::Twice { .. });
                    let says_something = !by_name || !matches!(mismatch, Mismatch::Lacks { found: 0, .. });
                    let miss = Miss { rule_set, mismatch, head: head.clone(), choice, header: header.clone() };
                    if says_something
                        && self
                            .nearest
                            .as_ref()
                            .is_none_or(|nearest| miss.nearness(self.rules) > nearest.nearness(self.rules))
                    {
                        self.nearest = Some(miss);
                    }
                }
            }
        }
        is_over
    }

    fn conclude(mut self) -> Result<Match, (Problem, ReadReport)> {
        self.matches.sort_by_key(|found| found.rule_set);
        if let [first, _, ..] = &self.matches[..] {
            let names: Vec<String> = self.matches.iter().map(|found| self.rules.describe(found.rule_set)).collect();
            let message = format!("it matches {}; give each a `match` that tells them apart", names.join(" and "));
            return Err((Problem::new(Code::SeveralMatches, message), first.head.report(first.choice)));
        }
        if let Some(found) = self.matches.pop() {
            return Ok(found);
        }
        match (self.nearest, self.error) {
            (Some(miss), _) => Err((explain(self.rules, &miss), miss.head.report(miss.choice))),
            (None, Some(error)) => Err((error.into(), ReadReport::default())),
            (None, None) => Err((Problem::new(Code::NoMatch, "no rule set matches it"), ReadReport::default())),
        }
    }
}

fn explain(rules: &Rules, miss: &Miss) -> Problem {
    const SHOWN: usize = 12;
    if let Err(error) = miss.head.check_encoding(miss.choice) {
        return error.into();
    }
    let nearest = rules.describe(miss.rule_set);
    let listed = |names: &[String]| {
        let shown: Vec<String> = names.iter().take(SHOWN).map(|name| name.chars().take(40).collect()).collect();
        shown.join(", ") + if names.len() > SHOWN { ", …" } else { "" }
    };
    match &miss.mismatch {
        Mismatch::Twice { column, fields } => {
            let column = &rules.tables[rules.rule_sets[miss.rule_set].table].columns[*column].name;
            let [first, second] = fields.map(|field| &miss.header.names()[field]);
            let message = format!(
                "both {first} and {second} match column {column} of {nearest}; choose one with `from` in a rule set's `map`"
            );
            Problem::new(Code::DuplicateColumn, message)
        }
        Mismatch::Lacks { headings, .. } => {
            let header = match miss.head.report(miss.choice).header_row {
                Some(line) => format!("The header at line {line} has {}", listed(miss.header.names())),
                None => "No header was found".into(),
            };
            let message = format!(
                "no rule set matches; the nearest is {nearest}, for which it lacks {}. {header}. \
                 Add to the column's `aliases`, make it `optional`, or set `header` or `delimiter`",
                listed(headings)
            );
            Problem::new(Code::NoMatch, message)
        }
    }
}
