//! Fitted trees as flat arrays, and prediction from them.

use std::borrow::Cow;

use rayon::prelude::*;

use super::matrix::{Matrix, ones};
use crate::{Job, Result, refuse};

/// The `feature` of a node that does not split.
pub(super) const LEAF: i32 = -1;
/// The most words of samples that go through one tree before the next tree is read.
const WORDS_PER_TASK: usize = 16;

/// The nodes of all trees, one tree after another, each starting with its root.
#[derive(Debug, PartialEq)]
pub struct Trees<'a> {
    /// Tree `t` has the nodes `starts[t]..starts[t + 1]`.
    pub starts: Cow<'a, [i64]>,
    /// The feature that a node splits on, or −1 for a leaf.
    pub feature: Cow<'a, [i32]>,
    /// A split's threshold, or a leaf's mean label, from 0 to 1.
    pub value: Cow<'a, [f32]>,
    /// A split's left child, counted from its tree's root. The right child follows the left.
    pub left: Cow<'a, [u32]>,
}

/// One tree's stretch of the arrays.
#[derive(Clone, Copy)]
pub(super) struct Tree<'a> {
    pub feature: &'a [i32],
    pub value: &'a [f32],
    pub left: &'a [u32],
}

impl Tree<'_> {
    /// Whether every path ends, inside the arrays, at a probability. Children follow their parents.
    fn is_sound(&self, features: usize) -> bool {
        let nodes = self.feature.len();
        (0..nodes).all(|node| match self.feature[node] {
            LEAF => (0.0..=1.0).contains(&self.value[node]),
            feature => {
                usize::try_from(feature).is_ok_and(|feature| feature < features)
                    && self.value[node].is_finite()
                    && (node + 1..nodes - 1).contains(&(self.left[node] as usize))
            }
        })
    }

    /// Calls `visit` with each sample in a set and the value of its leaf.
    ///
    /// The set is `words`, which start at the matrix's word `first`; samples count from there too.
    /// The samples of a word walk together as far as their paths agree.
    pub fn route(
        &self,
        matrix: &Matrix,
        first: usize,
        words: &[u64],
        mut visit: impl FnMut(usize, f32),
    ) {
        let mut waiting = Vec::new();
        for (word, &set) in words.iter().enumerate().filter(|&(_, &set)| set != 0) {
            waiting.push((0, set));
            while let Some((mut node, mut set)) = waiting.pop() {
                while self.feature[node] != LEAF {
                    let feature = self.feature[node] as usize;
                    let right = matrix.above(feature, self.value[node], first + word, set);
                    node = self.left[node] as usize;
                    if right == set {
                        node += 1;
                    } else if right != 0 {
                        waiting.push((node + 1, right));
                        set ^= right;
                    }
                }
                ones(set).for_each(|bit| visit(64 * word + bit, self.value[node]));
            }
        }
    }
}

impl Trees<'_> {
    fn iter(&self) -> impl Iterator<Item = Tree<'_>> {
        self.starts.windows(2).map(|ends| {
            let nodes = ends[0] as usize..ends[1] as usize;
            Tree {
                feature: &self.feature[nodes.clone()],
                value: &self.value[nodes.clone()],
                left: &self.left[nodes],
            }
        })
    }

    /// Fails unless the arrays describe trees on so many features. They may come from a file.
    pub fn check(&self, features: usize) -> Result<()> {
        let nodes = self.feature.len();
        let is_sound = matches!(self.starts[..], [0, .., end] if end == nodes as i64)
            && self.starts.is_sorted_by(|a, b| a < b)
            && self.value.len() == nodes
            && self.left.len() == nodes
            && self.iter().all(|tree| tree.is_sound(features));
        if !is_sound {
            refuse!("The forest's trees are damaged. Train the model again.");
        }
        Ok(())
    }

    /// For each of `samples`, the mean of its leaves. Of two classes, it is the probability of 1.
    pub fn predict(&self, matrix: &Matrix, samples: &[u32], job: &Job) -> Result<Vec<f64>> {
        self.check(matrix.features())?;
        let set = matrix.sample_set(samples)?;
        let mut sums = vec![0.0; 64 * set.len()];
        let words = set
            .len()
            .div_ceil(rayon::current_num_threads())
            .clamp(1, WORDS_PER_TASK);
        let tasks = set.par_chunks(words).zip(sums.par_chunks_mut(64 * words));
        tasks.enumerate().try_for_each(|(task, (set, sums))| {
            self.iter().try_for_each(|tree| {
                tree.route(matrix, task * words, set, |i, share| {
                    sums[i] += f64::from(share)
                });
                job.check()
            })
        })?;
        let trees = (self.starts.len() - 1) as f64;
        Ok(samples
            .iter()
            .map(|&sample| sums[sample as usize] / trees)
            .collect())
    }
}
