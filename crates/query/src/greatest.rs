//! Picks what is most worth sending, where a reply has no room for all.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use itertools::Itertools;

/// Keeps the items with the greatest keys.
pub struct Greatest<K, T> {
    limit: usize,
    /// Each item's key and place, with the least key on top.
    keys: BinaryHeap<Reverse<(K, usize)>>,
    pub items: Vec<T>,
}

impl<K: Ord, T> Greatest<K, T> {
    pub fn new(limit: usize) -> Self {
        Self { limit, keys: BinaryHeap::new(), items: Vec::new() }
    }

    pub fn offer(&mut self, key: K, item: T) {
        if self.items.len() < self.limit {
            self.keys.push(Reverse((key, self.items.len())));
            self.items.push(item);
        } else if let Some(mut top) = self.keys.peek_mut()
            && let Reverse((least, place)) = &*top
            && *least < key
        {
            self.items[*place] = item;
            *top = Reverse((key, *place));
        }
    }
}

/// Takes a tree's nodes, each after its parent, as the parent's place, a weight and an item. Leaves
/// the root and the heaviest few.
pub fn prune<T>(mut nodes: Vec<(usize, u64, T)>, few: usize) -> Vec<(usize, u64, T)> {
    let too_little = nodes.iter().map(|node| node.1).k_largest(few + 1).nth(few).unwrap_or(0);
    let (mut places, mut kept) = (Vec::new(), 0);
    nodes.retain_mut(|(parent, weight, _)| {
        places.push(kept);
        *parent = places[*parent];
        let stays = *weight > too_little || kept == 0;
        kept += usize::from(stays);
        stays
    });
    nodes
}
