//! Which of a document's elements are records, and which are their columns.

use std::{collections::HashSet, sync::Arc};

use trommel_rules::ReadSettings;

use super::shape::Shape;

/// Other readings than the likeliest that are offered to the rules.
const ALTERNATIVES: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// Nothing in it is wanted.
    Outside,
    /// It has no column, though something in it may.
    Holder,
    Column(usize),
}

#[derive(Debug)]
pub(crate) struct View {
    pub(super) shape: Arc<Shape>,
    pub(super) record: usize,
    /// The record around each of these, whose plain fields they carry.
    pub(super) enclosing: Option<usize>,
    /// For each node from the outermost record on, as far as any is wanted. A document may have thousands of views.
    roles: Vec<Role>,
    /// The nodes above that one.
    holders: Vec<usize>,
    pub own_width: usize,
    /// Whether the one record is the document around the main records. It has no text of its own, and no size limit.
    pub(super) is_wrapper: bool,
    pub names: Vec<String>,
}

impl View {
    /// The views that `records` could mean or, without it, that the document could be read by. The likeliest is first.
    pub fn candidates(shape: &Shape, records: Option<&str>) -> Vec<(usize, Option<usize>)> {
        let enclosing = |node: usize| shape.ancestors(node).find(|node| shape.nodes[*node].repeats);
        let mut views = Vec::new();
        match records.map(|path| find(shape, path)) {
            Some(None) => {}
            Some(Some(node)) => {
                views.push((node, enclosing(node)));
                // On a night with one order, nothing shows that the order is a record too.
                let nearer = shape.ancestors(node).take_while(|ancestor| Some(*ancestor) != enclosing(node));
                views.extend(nearer.map(|ancestor| (node, Some(ancestor))));
            }
            None => {
                let Some(main) = shape.main else { return views };
                let is_object = |node: &usize| !shape.nodes[*node].children.is_empty();
                let others = (1..shape.nodes.len()).filter(|node| is_object(node) && enclosing(*node).is_none());
                let singles = others.clone().filter(|node| !shape.nodes[*node].repeats);
                let lists = others.filter(|node| shape.nodes[*node].repeats);
                for node in std::iter::once(main)
                    .chain(shape.ancestors(main))
                    .chain(lists)
                    .chain(singles)
                    .take(4 * ALTERNATIVES)
                {
                    views.extend(Some((node, None)).filter(|view| !views.contains(view)));
                }
            }
        }
        views.truncate(ALTERNATIVES);
        views
    }

    pub fn new(shape: Arc<Shape>, record: usize, enclosing: Option<usize>, records: Option<&str>) -> Self {
        let mut view = Self {
            roles: Vec::new(),
            holders: Vec::new(),
            is_wrapper: records == Some(ReadSettings::WRAPPER) && shape.main != Some(record),
            shape,
            record,
            enclosing,
            own_width: 0,
            names: Vec::new(),
        };
        view.shape.clone().ancestors(record).for_each(|node| view.cast(node, Role::Holder));
        view.add_columns(record, "");
        view.own_width = view.names.len();
        enclosing.into_iter().for_each(|enclosing| view.add_columns(enclosing, "PARENT_"));
        view
    }

    pub(super) fn outermost(&self) -> usize {
        self.enclosing.unwrap_or(self.record)
    }

    #[inline]
    pub(super) fn role(&self, node: usize) -> Role {
        match self.roles.get(node.wrapping_sub(self.outermost())) {
            Some(role) => *role,
            None if self.holders.contains(&node) => Role::Holder,
            None => Role::Outside,
        }
    }

    fn cast(&mut self, node: usize, role: Role) {
        let Some(place) = node.checked_sub(self.outermost()) else { return self.holders.push(node) };
        self.roles.resize(self.roles.len().max(place + 1), Role::Outside);
        self.roles[place] = role;
    }

    /// A column for each value under `top` that no list stands over.
    fn add_columns(&mut self, top: usize, prefix: &str) {
        let (shape, record) = (self.shape.clone(), self.record);
        for position in shape.descend(top, |node| !shape.nodes[node].repeats && node != record) {
            let node = &shape.nodes[position];
            self.cast(position, Role::Holder);
            if node.has_value || node.children.is_empty() && position != top {
                let own_name = if node.name.is_empty() { "value" } else { &node.name };
                let name = if position == top { own_name.to_owned() } else { shape.names(top, position).join("_") };
                self.cast(position, Role::Column(self.names.len()));
                self.names.push(format!("{prefix}{name}"));
            }
        }
    }

    /// How much of the source holds all that the survey saw of it, unless that is not even one record.
    pub(super) fn end(&self) -> Option<u64> {
        let nodes = &self.shape.nodes[self.outermost()..];
        let columns = nodes.iter().zip(&self.roles).filter(|(_, role)| matches!(role, Role::Column(_)));
        if self.is_wrapper { columns.map(|(node, _)| node.end).max() } else { Some(nodes[0].end) }
            .filter(|end| *end > 0)
    }

    pub fn is_main(&self) -> bool {
        self.shape.main == Some(self.record)
    }

    pub fn is_enclosed(&self) -> bool {
        self.enclosing.is_some()
    }

    /// The value of `records` that selects it.
    pub fn path(&self) -> String {
        if self.is_wrapper { ReadSettings::WRAPPER.into() } else { self.shape.path(self.record) }
    }

    /// See [`Head::left_out`](crate::Head::left_out).
    pub fn left_out(&self, others: &HashSet<String>, answers_for_all: bool) -> Vec<String> {
        let shape = &*self.shape;
        let top = match answers_for_all {
            true => 0,
            false if self.is_wrapper => return Vec::new(),
            false => self.record,
        };
        let is_in_list = |node: usize| shape.ancestors(node).chain([node]).any(|node| shape.nodes[node].repeats);
        let is_lost = |node: &usize| {
            *node != top
                && self.role(*node) == Role::Outside
                && !others.contains(&shape.path(*node))
                && (is_in_list(*node) || !others.contains(ReadSettings::WRAPPER))
        };
        let name = |node: usize| {
            let is_inside = shape.ancestors(node).any(|above| above == self.record);
            shape.names(if is_inside { self.record } else { shape.nodes[node].parent }, node).join("_")
        };
        let is_beside =
            |node: usize| shape.nodes[node].parent == 0 || self.role(shape.nodes[node].parent) != Role::Outside;
        shape.descend(top, is_beside).into_iter().filter(is_lost).map(name).collect()
    }
}

/// The paths of every list but the main one and, if it has values that none of those hold, of the document itself.
pub(super) fn further(shape: &Shape) -> Vec<String> {
    let (nodes, main) = (&shape.nodes, shape.main);
    let is_record = |node: usize| nodes[node].repeats || Some(node) == main;
    let is_loose = |node: usize| nodes[node].has_value && !is_record(node) && !shape.ancestors(node).any(is_record);
    let lists = (1..nodes.len()).filter(|node| nodes[*node].repeats && Some(*node) != main);
    lists
        .map(|node| shape.path(node))
        .chain((1..nodes.len()).any(is_loose).then(|| ReadSettings::WRAPPER.into()))
        .collect()
}

/// The node whose path is, or ends in, `path`: `orders/item`, `$.orders[*].item` or just `item`.
fn find(shape: &Shape, path: &str) -> Option<usize> {
    if let Some(node) = shape.exactly_at(path).filter(|_| path != ReadSettings::WRAPPER) {
        return Some(node);
    }
    let steps = |separators: &[char]| -> Vec<&str> {
        let steps = path.split(separators).map(|step| step.trim_end_matches("[*]").trim_end_matches("[]"));
        steps.filter(|step| !matches!(*step, "" | "$" | "." | "*")).collect()
    };
    let without_prefixes = steps(&['/']).into_iter().map(|step| step.rsplit(':').next().unwrap_or(step)).collect();
    [steps(&['/']), steps(&['/', '.']), without_prefixes].iter().find_map(|steps| {
        let is_same = |(name, step): (&&str, &&str)| name.eq_ignore_ascii_case(step);
        let ends_so = |node: &usize| {
            let names = shape.names(0, *node);
            !shape.nodes[*node].is_attribute
                && names.len() >= steps.len()
                && names.iter().rev().zip(steps.iter().rev()).all(is_same)
        };
        let rank = |node: &usize| {
            (
                shape.names(0, *node).len() > steps.len() && !steps.is_empty(),
                !shape.nodes[*node].repeats && !steps.is_empty(),
                shape.ancestors(*node).count(),
            )
        };
        (1..shape.nodes.len()).filter(ends_so).min_by_key(rank)
    })
}
