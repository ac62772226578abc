//! Finds the header when no rules say what it holds.

use std::{cmp::Reverse, collections::HashSet, ops::Range};

use crate::{HeaderRows, is_space};

/// The commonest number and its count. The larger number wins a tie.
pub(crate) fn commonest(numbers: impl Iterator<Item = usize>) -> Option<(usize, usize)> {
    let mut numbers: Vec<usize> = numbers.collect();
    numbers.sort_unstable();
    numbers.chunk_by(|a, b| a == b).map(|run| (run[0], run.len())).max_by_key(|(_, count)| *count)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Look {
    Blank,
    /// A number, date, time or truth value, or a word for the lack of one.
    Value,
    Words,
}

impl Look {
    fn of(cell: &str) -> Self {
        let cell = cell.trim_matches(is_space);
        let digits = cell.chars().filter(char::is_ascii_digit).count();
        let letters = cell.chars().filter(|c| c.is_alphabetic()).count();
        let is_keyword =
            ["true", "false", "n/a", "#n/a", "null", "nan"].iter().any(|word| cell.eq_ignore_ascii_case(word));
        let starts_as_value = !cell.starts_with(char::is_alphabetic);
        match () {
            () if cell.is_empty() => Self::Blank,
            () if is_keyword
                || digits > 0 && starts_as_value && letters <= digits / 3
                || digits >= 6 && letters <= 3 =>
            {
                Self::Value
            }
            () => Self::Words,
        }
    }
}

fn is_address(cell: &str) -> bool {
    cell.trim()
        .split_once('@')
        .is_some_and(|(user, host)| !user.is_empty() && !host.is_empty() && !cell.trim().contains(' '))
}

pub(crate) fn is_value(cell: &str) -> bool {
    Look::of(cell) == Look::Value
}

/// Whether a value is a day, month or quarter, such as `31/01/24`, `2024-01` or `1Q2009`.
fn is_period(value: &str) -> bool {
    let value = value.trim_matches(is_space);
    let numbers: Vec<&str> =
        value.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty()).take(7).collect();
    let has_year = numbers.iter().any(|digits| digits.len() == 4 && ("1800".."2200").contains(digits));
    let is_day = numbers.len() == 3 && numbers[1].len() <= 2 && numbers[2].len() != 3;
    let has_marks = value.contains(['-', '/', 'Q', 'H', 'W', 'M']);
    value.starts_with(|c: char| c.is_ascii_digit())
        && (is_day && !value.contains(':') || numbers.len() > 1 && has_year && has_marks)
}

struct Row<'a> {
    position: usize,
    /// Where it starts, and where a row right under it would.
    line: u64,
    next_line: u64,
    cells: &'a [String],
    looks: Vec<Look>,
    filled: usize,
    /// The number of cells up to the last filled one.
    extent: usize,
}

/// A header stands no further than this above the data.
const LABEL_ROWS: usize = 8;
/// A summary above a table has no more rows than this.
const SUMMARY_ROWS: usize = 12;

/// The positions of the most header-like row or stack of rows; none, if the rows are data alone.
pub(crate) fn find(rows: &[Vec<String>], lines: impl Iterator<Item = Range<u64>>) -> Option<HeaderRows> {
    let rows: Vec<Row<'_>> = lines.zip(rows).enumerate().map(Row::new).filter(|row| row.filled > 0).collect();
    after_summary(&rows).or_else(|| find_among(&rows).map(|(header, _)| header))
}

/// The header of a table that follows a gap and a short summary, which in a quiet month has more rows than it.
fn after_summary(rows: &[Row<'_>]) -> Option<HeaderRows> {
    let gap =
        (1..rows.len()).rfind(|row| rows[row - 1].next_line < rows[*row].line).filter(|gap| *gap <= SUMMARY_ROWS)?;
    let (above, below) = rows.split_at(gap);
    let is_wider = above.iter().all(|row| row.extent < below[0].extent);
    let is_steady = below.len() > 1 && below.iter().all(|row| row.cells.len() == below[0].cells.len());
    let (header, has_values) = find_among(below).filter(|_| is_wider && is_steady && above.len() >= below.len())?;
    (has_values && header.first == below[0].position).then_some(header)
}

/// Also says whether the table has columns of values.
fn find_among(rows: &[Row<'_>]) -> Option<(HeaderRows, bool)> {
    let table = Table::new(rows)?;
    let single = |row: usize| HeaderRows { first: rows[row].position, last: rows[row].position };
    let start = rows.iter().position(|row| table.is_part(row))?;
    let is_data = |row: usize| table.is_data(&rows[row], &rows[row + 1..]);
    // With one column of values, a word in it is too little to outrank, or join, a row that lacks one heading at most.
    let is_under_header = |row: usize| {
        row == start + 1
            && table.has_values.iter().filter(|has| **has).count() == 1
            && rows[start].extent >= table.extent
            && rows[start].filled + 1 >= table.filled
            && rows[row].filled >= table.filled
            && rows.len() > row + 1
            && is_data(row + 1)
    };
    let data = (start..rows.len()).find(|row| is_data(*row) || is_under_header(*row));
    if data.is_none_or(|data| data == start)
        && let Some(top) = narrow_start(rows, start)
    {
        return Some((single(top), data.is_some()));
    }
    if data == Some(start)
        && let Some(labels) = table.labels_under_remarks(&rows[start..])
    {
        return Some((single(start + labels), true));
    }
    let has_values = data.is_some();
    let (best, data) = match data {
        // A header may be narrower than its data, or name only some columns.
        Some(data) if data == start => {
            let above = start.checked_sub(1).filter(|above| !is_data(*above))?;
            (Some(above).filter(|above| rows[*above].filled > 1 || rows[*above].extent >= table.extent)?, data)
        }
        // Of the rows of words above the data, the fullest names the most columns.
        Some(data) if rows[start..data].iter().filter(|row| table.is_part(row)).count() <= LABEL_ROWS => {
            let rank = |row: &usize| {
                let row = &rows[*row];
                let is_misfit = row.cells.len() != table.width && row.filled != table.filled;
                (is_misfit, Reverse(row.filled), !row.names_dates_of(&rows[data]))
            };
            ((start..data).min_by_key(rank)?, data)
        }
        _ => {
            let reaches_across = |row: &usize| rows[*row].extent >= table.extent || rows[*row].filled >= table.filled;
            let best = (start..rows.len()).take(LABEL_ROWS).find(reaches_across).unwrap_or(start);
            (
                Some(best)
                    .filter(|best| !rows[*best].cells.iter().any(|cell| is_address(cell) && cell.contains('.')))?,
                best + 1,
            )
        }
    };
    let (first, last) = stack(&rows[..data], best);
    Some((HeaderRows { first: rows[first].position, last: rows[last].position }, has_values))
}

/// The header of a table whose first rows are narrower than the one at `start`, if those are no block of remarks.
fn narrow_start(rows: &[Row<'_>], start: usize) -> Option<usize> {
    let is_in_run = |row: &usize| {
        let Row { next_line, cells, filled, .. } = rows[*row];
        next_line == rows[row + 1].line && cells.len() < rows[start].cells.len() && filled > 1
    };
    let top = (0..start).rev().take_while(is_in_run).last()?;
    let is_remark = rows[top].cells[0].starts_with('#') || rows[top].cells[0].trim_end().ends_with(':');
    let has_rows = start - top > 1 || rows[start].is_like(&rows[start + 1..]);
    (has_rows && !is_remark && !rows[top].looks.contains(&Look::Value)).then_some(top)
}

/// Takes in the neighbours of a row of labels that leaves columns unnamed or named alike, if they tell those apart.
fn stack(labels: &[Row<'_>], best: usize) -> (usize, usize) {
    const TALLEST: usize = 5;
    let distinct = |first: usize, last: usize| {
        let names = join(&labels[first..=last].iter().map(|row| row.cells).collect::<Vec<_>>());
        let named: Vec<&String> = names.iter().filter(|name| is_label(name)).collect();
        (named.iter().collect::<HashSet<_>>().len(), named.len())
    };
    let is_close = |upper: usize| labels[upper].position + 1 == labels[upper + 1].position && labels[upper].filled > 1;
    let (mut first, mut last) = (best, best);
    if labels.len() - best <= TALLEST
        && (best..labels.len() - 1).all(is_close)
        && distinct(best, labels.len() - 1).0 > distinct(best, best).0
    {
        last = labels.len() - 1;
    }
    while last - first + 1 < TALLEST && first > 0 && is_close(first - 1) {
        let (names, named) = distinct(first, last);
        if names == named || distinct(first - 1, last).0 <= names {
            break;
        }
        first -= 1;
    }
    (first, last)
}

fn is_label(cell: &str) -> bool {
    cell.chars().any(char::is_alphanumeric)
}

/// The headings of a stack of rows. A label spans the gaps to its right, as a merged cell does, where rows below fill them.
pub(crate) fn join(rows: &[&[String]]) -> Vec<String> {
    let cell = |row: usize, column: usize| {
        rows[row].get(column).map(|cell| cell.trim_matches(is_space)).filter(|cell| is_label(cell))
    };
    let mut spans = vec![None; rows.len()];
    let heading = |column: usize| {
        let filled = || (0..rows.len()).filter(|row| cell(*row, column).is_some());
        let (top, bottom) = (filled().next(), filled().next_back());
        for (row, span) in spans.iter_mut().enumerate().skip(top.unwrap_or(0)) {
            *span = cell(row, column);
        }
        spans[..bottom.map_or(0, |bottom| bottom + 1)].iter().flatten().copied().collect::<Vec<_>>().join(" ")
    };
    (0..rows.iter().map(|row| row.len()).max().unwrap_or(0)).map(heading).collect()
}

impl<'a> Row<'a> {
    fn new((position, (Range { start: line, end: next_line }, cells)): (usize, (Range<u64>, &'a Vec<String>))) -> Self {
        let looks: Vec<Look> = cells.iter().map(|cell| Look::of(cell)).collect();
        let filled = looks.iter().filter(|look| **look != Look::Blank).count();
        let extent = looks.iter().rposition(|look| *look != Look::Blank).map_or(0, |last| last + 1);
        Self { position, line, next_line, cells, looks, filled, extent }
    }

    /// Whether, in a table of words, it has what no heading has: an address, or a cell that its column repeats.
    fn is_like(&self, below: &[Self]) -> bool {
        let others = || below.iter().filter(|row| row.cells != self.cells);
        let recurs = |column: usize| others().any(|row| row.cells.get(column) == Some(&self.cells[column]));
        (0..self.cells.len())
            .filter(|column| self.looks[*column] == Look::Words)
            .any(|column| is_address(&self.cells[column]) || recurs(column))
    }

    /// Whether it calls a column of dates so.
    fn names_dates_of(&self, data: &Self) -> bool {
        let says_date = |cell: &str| ["date", "datum", "time"].iter().any(|word| cell.to_lowercase().contains(word));
        self.cells.iter().zip(data.cells).any(|(label, value)| is_period(value) && says_date(label))
    }

    /// Whether most of its values are periods, each over a column that mostly holds other values.
    fn has_periods_over(&self, below: &[Self]) -> bool {
        let heads = |column: &usize| {
            let values = below.iter().filter(|row| row.looks.get(*column) == Some(&Look::Value));
            let periods = values.clone().filter(|row| is_period(&row.cells[*column])).count();
            is_period(&self.cells[*column]) && 2 * periods < values.count()
        };
        let values = (0..self.cells.len()).filter(|column| self.looks[*column] == Look::Value);
        2 * values.clone().filter(heads).count() > values.count()
    }

    /// Whether its numbers are a run of years.
    fn counts_up(&self) -> bool {
        let values = self.cells.iter().zip(&self.looks).filter(|(_, look)| **look == Look::Value);
        let years: Option<Vec<i32>> =
            values.map(|(cell, _)| cell.trim().parse().ok().filter(|year| (1800..2200).contains(year))).collect();
        years.is_some_and(|years| {
            let mut steps = years.windows(2).map(|pair| pair[1] - pair[0]);
            steps.next().is_some_and(|first| {
                (1..=10).contains(&first.abs()) && steps.all(|step| step.signum() == first.signum())
            })
        })
    }
}

/// What a typical row of the table looks like.
struct Table {
    width: usize,
    filled: usize,
    extent: usize,
    has_values: Vec<bool>,
}

impl Table {
    fn new(rows: &[Row<'_>]) -> Option<Self> {
        let least = if rows.iter().any(|row| row.filled > 1) { 2 } else { 1 };
        let full = || rows.iter().filter(|row| row.filled >= least);
        let (width, _) = commonest(full().map(|row| row.cells.len()))?;
        let body: Vec<&Row<'_>> = full().filter(|row| row.cells.len() == width).collect();
        let median = |measure: fn(&Row<'_>) -> usize| {
            let mut all: Vec<usize> = body.iter().map(|row| measure(row)).collect();
            all.sort_unstable();
            all[all.len() / 2]
        };
        // The later rows say what a column holds; the earlier ones are what is in question.
        let later = &body[(body.len() / 3).max(1).min(body.len() - 1)..];
        let count = |column: usize, look: Look| later.iter().filter(|row| row.looks[column] == look).count();
        let has_values = (0..width).map(|column| count(column, Look::Value) > count(column, Look::Words)).collect();
        Some(Self { width, filled: median(|row| row.filled), extent: median(|row| row.extent), has_values })
    }

    fn is_part(&self, row: &Row<'_>) -> bool {
        row.filled >= self.filled || row.cells.len() == self.width && 2 * row.filled > self.filled && row.filled > 1
    }

    /// A row with words over every column of values, under rows such as `Account,1234` that have them over only some.
    fn labels_under_remarks(&self, rows: &[Row<'_>]) -> Option<usize> {
        let columns = || (0..self.width).filter(|column| self.has_values[*column]);
        let words = |row: &Row<'_>| columns().filter(|column| row.looks.get(*column) == Some(&Look::Words)).count();
        let mut near = rows.iter().take(LABEL_ROWS).take_while(|row| words(row) > 0);
        near.position(|row| words(row) == columns().count()).filter(|labels| *labels > 0 && labels + 1 < rows.len())
    }

    /// Whether the row has values where the table has them, rather than words.
    fn is_data(&self, row: &Row<'_>, below: &[Row<'_>]) -> bool {
        let count = |wanted: Look| {
            row.looks.iter().zip(&self.has_values).filter(|(look, has)| **has && **look == wanted).count()
        };
        let (values, words) = (count(Look::Value), count(Look::Words));
        if values == 0 || words > values {
            return false;
        }
        if row.counts_up() && !below.first().is_some_and(Row::counts_up) || row.has_periods_over(below) {
            return false;
        }
        // Words over a column that has nothing else but values are a heading, whatever stands beside them.
        let heads = |column: usize| {
            row.looks[column] == Look::Words
                && row.cells[column].trim().chars().count() > 3
                && below.iter().take(20).all(|row| row.looks.get(column) != Some(&Look::Words))
        };
        let is_unlike = |column: usize| {
            let shape = |cell: &str| cell.chars().filter(|c| !c.is_ascii_digit() && *c != '-').collect::<String>();
            let own = shape(&row.cells[column]);
            row.looks[column] == Look::Value
                && below.iter().take(20).filter_map(|row| row.cells.get(column)).all(|cell| shape(cell) != own)
        };
        let columns = (0..row.looks.len().min(self.width)).filter(|&column| self.has_values[column]);
        below.len() < 2
            || 2 * columns.filter(|&column| heads(column) || is_unlike(column) && values + words > 2).count()
                <= values + words - usize::from(words == values)
    }
}
