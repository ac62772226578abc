//! Every path that occurs in a document.

use foldhash::HashMap;
use trommel_rules::ReadSettings;

use super::{Scalar, Stance, Visitor};
use crate::{Error, Position};

/// Node 0 stands above the document's root. Nodes are numbered as they first appear.
#[derive(Debug)]
pub(crate) struct Shape {
    pub nodes: Vec<Node>,
    /// The records that are read if `records` names none.
    pub main: Option<usize>,
}

#[derive(Debug, Default)]
pub(crate) struct Node {
    pub name: String,
    pub parent: usize,
    pub children: Vec<usize>,
    pub is_attribute: bool,
    pub repeats: bool,
    pub has_value: bool,
    pub has_empty_list: bool,
    /// The number of elements at or under it.
    pub weight: u64,
    /// Where it first stands, if that is in a JSON list.
    pub first_item: Option<Position>,
    /// How much of the source had gone by when it last ended.
    pub end: u64,
    /// The children's places in `children`: elements, then attributes.
    places: [HashMap<String, usize>; 2],
}

/// An element that has been entered.
#[derive(Clone, Copy, Default)]
pub(super) struct Open {
    pub node: usize,
    /// Children mostly come in the order that they did before, so this one is tried first.
    next_place: usize,
}

impl Open {
    pub fn at(node: usize) -> Self {
        Self { node, next_place: 0 }
    }
}

impl Shape {
    #[inline]
    pub(super) fn child(&self, parent: &mut Open, name: &str, stance: Stance) -> Option<usize> {
        let (node, is_attribute) = (&self.nodes[parent.node], stance == Stance::Attribute);
        let is_it =
            |child: &&usize| self.nodes[**child].name == name && self.nodes[**child].is_attribute == is_attribute;
        if node.children.get(parent.next_place).filter(is_it).is_none() {
            parent.next_place = *node.places[usize::from(is_attribute)].get(name)?;
        }
        parent.next_place += 1;
        Some(node.children[parent.next_place - 1])
    }

    /// From the node's parent up to the document's root.
    pub fn ancestors(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(self.nodes[node].parent), |node| Some(self.nodes[*node].parent))
            .take_while(|node| *node != 0)
    }

    /// `top`, and the nodes that can be reached from it through those that `enters` admits, as they first appear.
    pub fn descend(&self, top: usize, enters: impl Fn(usize) -> bool) -> Vec<usize> {
        let (mut found, mut next) = (vec![top], 0);
        while let Some(&node) = found.get(next) {
            found.extend(self.nodes[node].children.iter().filter(|child| enters(**child)));
            next += 1;
        }
        found.sort_unstable();
        found
    }

    /// The largest list that is in no other, or else the one record there is.
    fn find_main(&self) -> Option<usize> {
        let nodes = &self.nodes;
        let is_outermost =
            |node: &usize| nodes[*node].repeats && self.ancestors(*node).all(|above| !nodes[above].repeats);
        let largest = (1..nodes.len()).filter(is_outermost).min_by_key(|node| std::cmp::Reverse(nodes[*node].weight));
        // A list of bare values beside other fields is more likely part of a record than the table itself.
        let is_table =
            |list: &usize| !nodes[*list].children.is_empty() || nodes[nodes[*list].parent].children.len() == 1;
        let only_element = |node: &usize| {
            let mut elements = nodes[*node].children.iter().copied().filter(|child| !nodes[*child].is_attribute);
            let only = elements.next().filter(|_| elements.next().is_none())?;
            (!nodes[only].children.is_empty() || *node == 0 || nodes[only].has_empty_list).then_some(only)
        };
        largest.filter(is_table).or_else(|| std::iter::successors(Some(0), only_element).skip(1).last())
    }

    /// The names from below `from` down to `node`. A JSON document's root has none.
    pub fn names(&self, from: usize, node: usize) -> Vec<&str> {
        let below = std::iter::once(node).chain(self.ancestors(node)).take_while(|node| *node != from);
        let mut names: Vec<&str> = below
            .filter(|node| *node != 1 || !self.nodes[1].name.is_empty())
            .map(|node| &*self.nodes[node].name)
            .collect();
        names.reverse();
        names
    }

    /// The value of `records` that names the node.
    pub fn path(&self, node: usize) -> String {
        self.names(0, node).join("/")
    }

    /// The element with this [`path`](Self::path). A key may itself hold a `/`.
    pub fn exactly_at(&self, path: &str) -> Option<usize> {
        fn below(nodes: &[Node], node: usize, path: &str) -> Option<usize> {
            let child = |name: &str| nodes[node].places[0].get(name).map(|place| nodes[node].children[*place]);
            let deeper = |(at, _): (usize, &str)| below(nodes, child(&path[..at])?, &path[at + 1..]);
            child(path).or_else(|| path.match_indices('/').find_map(deeper))
        }
        below(&self.nodes, usize::from(self.nodes[1].name.is_empty()), path).filter(|_| !path.is_empty())
    }
}

/// Learns a shape.
pub(crate) struct Survey<'a> {
    shape: Shape,
    read: &'a ReadSettings,
    /// Each with its number among all the elements entered.
    stack: Vec<(Open, u64)>,
    entered: u64,
    /// For each node, the number of the element that it last stood in.
    last_seen_in: Vec<u64>,
    /// How much of the source has gone by, and how much may.
    offset: u64,
    budget: u64,
}

impl<'a> Survey<'a> {
    pub fn new(read: &'a ReadSettings, budget: u64) -> Self {
        let shape = Shape { nodes: vec![Node::default()], main: None };
        Self { shape, read, stack: vec![(Open::default(), 1)], entered: 1, last_seen_in: vec![0], offset: 0, budget }
    }

    pub fn finish(mut self) -> Shape {
        let nodes = &mut self.shape.nodes;
        for node in (1..nodes.len()).rev() {
            let (parent, weight) = (nodes[node].parent, nodes[node].weight);
            nodes[parent].weight += weight;
        }
        self.shape.main = self.shape.find_main();
        self.shape
    }

    fn add(&mut self, parent: usize, name: &str, stance: Stance, line: u64) -> Result<usize, Error> {
        let is_attribute = stance == Stance::Attribute;
        let first_item = (stance == Stance::Item).then_some(Position { offset: self.offset, line });
        let nodes = &mut self.shape.nodes;
        // Objects and further datasets take nodes too, so the count of columns itself is checked later.
        if nodes.len() > self.read.column_limit().saturating_mul(4) {
            return Err(Error::too_many_columns(self.read));
        }
        let (node, place) = (nodes.len(), nodes[parent].children.len());
        nodes[parent].children.push(node);
        nodes[parent].places[usize::from(is_attribute)].insert(name.to_owned(), place);
        nodes.push(Node { name: name.to_owned(), parent, is_attribute, first_item, ..Node::default() });
        self.last_seen_in.push(0);
        Ok(node)
    }
}

impl Visitor for Survey<'_> {
    fn enter(&mut self, name: &str, stance: Stance, line: u64) -> Result<(), Error> {
        let top = self.stack.len() - 1;
        let (parent, parent_number) = &mut self.stack[top];
        let (parent_node, parent_number) = (parent.node, *parent_number);
        let node = match self.shape.child(parent, name, stance) {
            Some(node) => node,
            None => self.add(parent_node, name, stance, line)?,
        };
        let is_again = std::mem::replace(&mut self.last_seen_in[node], parent_number) == parent_number;
        self.shape.nodes[node].repeats |= stance == Stance::Item || stance == Stance::Child && is_again;
        self.shape.nodes[node].weight += 1;
        self.entered += 1;
        self.stack.push((Open::at(node), self.entered));
        Ok(())
    }

    fn value(&mut self, value: Scalar<'_>) -> Result<(), Error> {
        let node = &mut self.shape.nodes[self.stack[self.stack.len() - 1].0.node];
        node.has_value |= matches!(value, Scalar::Text(..));
        node.has_empty_list |= matches!(value, Scalar::EmptyList);
        Ok(())
    }

    fn leave(&mut self) -> Result<(), Error> {
        if let Some((open, _)) = self.stack.pop() {
            self.shape.nodes[open.node].end = self.offset;
        }
        Ok(())
    }

    fn source(&mut self, text: &[u8]) -> Result<(), Error> {
        self.offset += text.len() as u64;
        if self.offset > self.budget { Err(Error::enough()) } else { Ok(()) }
    }
}
