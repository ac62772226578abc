//! Finds the header when no rules say what it holds.

use crate::is_space;

/// The commonest number and its count. The larger number wins a tie.
pub(crate) fn commonest(numbers: impl Iterator<Item = usize>) -> Option<(usize, usize)> {
    let mut numbers: Vec<usize> = numbers.collect();
    numbers.sort_unstable();
    numbers.chunk_by(|a, b| a == b).map(|run| (run[0], run.len())).max_by_key(|(_, count)| *count)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Look {
    Blank,
    /// A number, date, time or truth value.
    Value,
    Words,
}

impl Look {
    fn of(cell: &str) -> Self {
        let cell = cell.trim_matches(is_space);
        let digits = cell.chars().filter(char::is_ascii_digit).count();
        let letters = cell.chars().filter(|c| c.is_alphabetic()).count();
        let is_truth = ["true", "false"].iter().any(|word| cell.eq_ignore_ascii_case(word));
        let starts_as_value = !cell.starts_with(char::is_alphabetic);
        match () {
            () if cell.is_empty() => Self::Blank,
            () if is_truth || digits > 0 && starts_as_value && letters <= digits / 3 || digits >= 6 && letters <= 3 => {
                Self::Value
            }
            () => Self::Words,
        }
    }
}

struct Row<'a> {
    position: usize,
    cells: &'a [String],
    looks: Vec<Look>,
    filled: usize,
    /// The number of cells up to the last filled one.
    extent: usize,
}

/// The position of the most header-like row, or none if the rows are data alone.
pub(crate) fn find(rows: &[Vec<String>]) -> Option<usize> {
    let rows: Vec<Row<'_>> = rows.iter().enumerate().map(Row::new).filter(|row| row.filled > 0).collect();
    let table = Table::new(&rows)?;
    let start = rows.iter().position(|row| table.is_part(row))?;
    if table.is_data(&rows[start], &rows[start + 1..]) {
        // A header may be narrower than its data, or name only some columns.
        let above = &rows[start.checked_sub(1)?];
        let is_header = (above.filled > 1 || above.extent >= table.extent) && !table.is_data(above, &rows[start..]);
        return is_header.then_some(above.position);
    }
    if !table.has_values.contains(&true) {
        let reaches_across = |row: &&Row<'_>| row.extent >= table.extent || row.filled >= table.filled;
        return Some(rows[start..].iter().find(reaches_across).unwrap_or(&rows[start]).position);
    }
    // Of the rows of words above the data, the fullest names the most columns.
    let labels =
        (start..rows.len()).take_while(|&row| !table.is_data(&rows[row], &rows[row + 1..])).map(|row| &rows[row]);
    labels.min_by_key(|row| (std::cmp::Reverse(row.filled), row.position)).map(|row| row.position)
}

impl<'a> Row<'a> {
    fn new((position, cells): (usize, &'a Vec<String>)) -> Self {
        let looks: Vec<Look> = cells.iter().map(|cell| Look::of(cell)).collect();
        let filled = looks.iter().filter(|look| **look != Look::Blank).count();
        let extent = looks.iter().rposition(|look| *look != Look::Blank).map_or(0, |last| last + 1);
        Self { position, cells, looks, filled, extent }
    }

    /// Whether its numbers are a run of years, or any other even steps of three or more.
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

    /// Whether the row has values where the table has them, rather than words.
    fn is_data(&self, row: &Row<'_>, below: &[Row<'_>]) -> bool {
        let count = |wanted: Look| {
            row.looks.iter().zip(&self.has_values).filter(|(look, has)| **has && **look == wanted).count()
        };
        let (values, words) = (count(Look::Value), count(Look::Words));
        if values == 0 || words > values {
            return false;
        }
        if row.counts_up() && !below.first().is_some_and(Row::counts_up) {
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
