//! One pixel's context tree.

use serde::{Deserialize, Serialize};

use super::patterns::DEPTH;
use crate::coarse::SYMBOLS;

/// The places in a tree of a context's nodes, from the root to a leaf.
pub type Path = [u16; DEPTH + 1];

/// What has followed one context. The root's is empty, and each level down adds a neighbour.
#[derive(Clone, Serialize, Deserialize)]
#[repr(align(64))]
pub struct Node {
    pub counts: [u32; SYMBOLS],
    pub total: u32,
    /// The share of its own estimate in its prediction. The rest is its child's.
    pub weight: f64,
    /// Their places in the tree; 0 for one not yet made.
    children: [u16; SYMBOLS],
}

/// One pixel's model. The root comes first.
#[derive(Clone, Serialize, Deserialize)]
pub struct Tree(pub Vec<Node>);

impl Node {
    pub const NEW: Node = Node { counts: [0; SYMBOLS], total: 0, weight: 0.5, children: [0; SYMBOLS] };
}

impl Tree {
    /// Whether it has the nodes of a path, and every child of its own nodes.
    pub fn holds(&self, path: &Path) -> bool {
        self.0.iter().flat_map(|node| &node.children).chain(path).all(|&place| usize::from(place) < self.0.len())
    }

    /// The place of a node's child, which is made if need be.
    #[inline(always)]
    pub fn child(&mut self, parent: u16, branch: usize) -> u16 {
        let (Tree(nodes), parent) = (self, usize::from(parent));
        if nodes[parent].children[branch] == 0 {
            nodes[parent].children[branch] = nodes.len() as u16;
            nodes.push(Node::NEW);
        }
        nodes[parent].children[branch]
    }
}
