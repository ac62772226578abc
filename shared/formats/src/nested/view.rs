//! Which of a document's elements are records, and which are their columns.

use std::sync::Arc;

use trommel_rules::ReadSettings;

use super::shape::Shape;
use crate::head::{Keys, LeftOut};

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
    /// For each node.
    pub(super) roles: Vec<Role>,
    pub(super) own_width: usize,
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
                let Some(main) = main(shape) else { return views };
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
            roles: vec![Role::Outside; shape.nodes.len()],
            is_wrapper: records == Some(ReadSettings::WRAPPER) && main(&shape) != Some(record),
            shape,
            record,
            enclosing,
            own_width: 0,
            names: Vec::new(),
        };
        view.shape.clone().ancestors(record).chain([record]).for_each(|node| view.roles[node] = Role::Holder);
        view.add_columns(record, "");
        view.own_width = view.names.len();
        enclosing.into_iter().for_each(|enclosing| view.add_columns(enclosing, "PARENT_"));
        view
    }

    /// A column for each value under `top` that no list stands over.
    fn add_columns(&mut self, top: usize, prefix: &str) {
        let shape = self.shape.clone();
        let mut is_within = vec![false; shape.nodes.len()];
        for (position, node) in shape.nodes.iter().enumerate().skip(top) {
            is_within[position] = position == top || is_within[node.parent] && !node.repeats && position != self.record;
            if !is_within[position] {
                continue;
            }
            self.roles[position] = Role::Holder;
            if node.has_value || node.children.is_empty() && position != top {
                let own_name = if node.name.is_empty() { "value" } else { &node.name };
                let name = if position == top { own_name.to_owned() } else { shape.names(top, position).join("_") };
                self.roles[position] = Role::Column(self.names.len());
                self.names.push(format!("{prefix}{name}"));
            }
        }
    }

    /// How much of the source holds all that the survey saw of it, unless that is not even one record.
    pub(super) fn end(&self) -> Option<u64> {
        let nodes = &self.shape.nodes;
        let columns = nodes.iter().zip(&self.roles).filter(|(_, role)| matches!(role, Role::Column(_)));
        match self.is_wrapper {
            true => columns.map(|(node, _)| node.end).max(),
            false => Some(nodes[self.enclosing.unwrap_or(self.record)].end),
        }
        .filter(|end| *end > 0)
    }

    pub fn keys(&self) -> Keys {
        let (shape, top) = (&*self.shape, self.enclosing.unwrap_or(self.record));
        let is_main = main(shape) == Some(self.record);
        // What is left out of a further dataset is the main one's business.
        let is_left_out = |node: &usize| {
            let parent = shape.nodes[*node].parent;
            let is_beside = parent == 0 || self.roles[parent] != Role::Outside;
            self.roles[*node] == Role::Outside
                && is_beside
                && (self.enclosing.is_none() || shape.ancestors(*node).any(|above| above == self.record))
        };
        let name = |node: usize| {
            shape
                .names(
                    if shape.ancestors(node).any(|above| above == top) {
                        self.record
                    } else {
                        shape.nodes[node].parent
                    },
                    node,
                )
                .join("_")
        };
        let is_list = |node: usize| shape.ancestors(node).chain([node]).any(|node| shape.nodes[node].repeats);
        let left_out = |node: usize| LeftOut { name: name(node), path: shape.path(node), is_list: is_list(node) };
        let left_out = (1..shape.nodes.len()).filter(is_left_out).map(left_out).collect();
        Keys {
            names: self.names.clone(),
            of_parent: self.names.len() - self.own_width,
            left_out,
            is_main,
            path: if self.is_wrapper { ReadSettings::WRAPPER.into() } else { shape.path(self.record) },
            ..Keys::default()
        }
    }
}

/// The records of the main dataset: the largest list that is in no other, or else the one record there is.
pub(super) fn main(shape: &Shape) -> Option<usize> {
    let nodes = &shape.nodes;
    let is_outermost = |node: &usize| nodes[*node].repeats && shape.ancestors(*node).all(|above| !nodes[above].repeats);
    let largest = (1..nodes.len()).filter(is_outermost).min_by_key(|node| std::cmp::Reverse(nodes[*node].weight));
    // A list of bare values beside other fields is more likely part of a record than the table itself.
    let is_table = |list: &usize| !nodes[*list].children.is_empty() || nodes[nodes[*list].parent].children.len() == 1;
    largest.filter(is_table).or_else(|| {
        let only_element = |node: &usize| match nodes[*node]
            .children
            .iter()
            .filter(|child| !nodes[**child].is_attribute)
            .collect::<Vec<_>>()[..]
        {
            [&only] if !nodes[only].children.is_empty() || *node == 0 || nodes[only].has_empty_list => Some(only),
            _ => None,
        };
        std::iter::successors(Some(0), only_element).skip(1).last()
    })
}

/// The paths of every list but the main one and, if it has values that none of those hold, of the document itself.
pub(super) fn further(shape: &Shape) -> Vec<String> {
    let (nodes, main) = (&shape.nodes, main(shape));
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
