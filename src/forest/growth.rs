//! Grows a forest: one bootstrap sample per tree, one draw of candidates per node.

use rand::{Rng, RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;

use super::bit_search::{BitSearch, TwoWayBits};
use super::candidates::{Candidates, Lottery};
use super::matrix::Matrix;
use super::sorted_search::SortedSearch;
use super::split::{Contest, Member, Search, Split, Tally};
use super::trees::{LEAF, Tree, Trees};
use crate::{Job, Result, refuse};

/// Trees that each thread grows between two merges. It bounds the memory held by unmerged trees.
const TREES_PER_BATCH: usize = 32;

/// The samples of a matrix to learn from, each listed once, and their classes.
pub struct Training<'a> {
    pub matrix: &'a Matrix<'a>,
    pub samples: &'a [u32],
    pub labels: &'a [bool],
}

pub struct Settings {
    pub trees: usize,
    /// Features tried at each node: "mtry".
    pub candidates: usize,
    /// A node with this many bootstrap draws or fewer is a leaf.
    pub node_size: u32,
    pub seed: u64,
}

#[derive(Debug)]
pub struct Forest {
    pub trees: Trees<'static>,
    /// Per feature, the fall in Gini impurity times draws, summed over its splits.
    pub gains: Vec<f64>,
    /// Per training sample, the mean prediction of the trees that did not draw it, or NaN if none.
    pub out_of_bag: Vec<f64>,
}

/// Grows trees whose candidates are drawn in proportion to `weights`, one per feature.
///
/// `job` advances by one for each tree.
pub fn grow(
    training: &Training,
    weights: &[f64],
    settings: &Settings,
    job: &Job,
) -> Result<Forest> {
    let Training {
        matrix,
        samples,
        labels,
    } = *training;
    if samples.is_empty() || samples.len() != labels.len() {
        refuse!(
            "A forest cannot learn from {} samples and {} labels.",
            samples.len(),
            labels.len()
        );
    }
    if weights.len() != matrix.features() {
        refuse!(
            "There are {} weights for {} features.",
            weights.len(),
            matrix.features()
        );
    }
    if settings.trees == 0 || settings.candidates == 0 {
        refuse!("A forest needs at least one tree, and one candidate feature at each node.");
    }
    let sample_set = matrix.sample_set(samples)?;
    if sample_set
        .iter()
        .map(|word| word.count_ones() as usize)
        .sum::<usize>()
        != samples.len()
    {
        refuse!("A training sample is listed twice. List each once.");
    }
    let lottery = Lottery::new(weights)?;
    let grower = Grower {
        training,
        sample_set,
        lottery,
        settings,
        job,
    };
    match matrix {
        Matrix::Bits(bits) => {
            let bits = TwoWayBits::new(*bits);
            grower.forest(|| BitSearch::new(&bits))
        }
        Matrix::Dense(dense) => grower.forest(|| SortedSearch::new(dense)),
        Matrix::Sparse(sparse) => grower.forest(|| SortedSearch::new(sparse)),
    }
}

/// One tree, before it joins the forest.
#[derive(Default)]
struct Sapling {
    feature: Vec<i32>,
    value: Vec<f32>,
    left: Vec<u32>,
    splits: Vec<Split>,
    out_of_bag: Vec<(u32, f32)>,
}

impl Sapling {
    /// Appends `count` leaves and returns the place of the first.
    fn sprout(&mut self, count: usize) -> usize {
        let first = self.feature.len();
        self.feature.resize(first + count, LEAF);
        self.value.resize(first + count, 0.0);
        self.left.resize(first + count, 0);
        first
    }

    /// Turns a leaf into a split and returns the place of its left child.
    fn branch(&mut self, node: usize, split: Split) -> usize {
        let left = self.sprout(2);
        self.feature[node] = split.feature as i32;
        self.value[node] = split.threshold;
        self.left[node] = left as u32;
        self.splits.push(split);
        left
    }
}

/// What all trees share.
struct Grower<'a> {
    training: &'a Training<'a>,
    sample_set: Vec<u64>,
    lottery: Lottery<'a>,
    settings: &'a Settings,
    job: &'a Job,
}

impl Grower<'_> {
    /// Each tree has its own seed and sums run in tree order, so threads change nothing.
    fn forest<S: Search>(&self, new_search: impl Fn() -> S + Sync) -> Result<Forest> {
        let matrix = self.training.matrix;
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(self.settings.seed);
        let seeds: Vec<u64> = (0..self.settings.trees).map(|_| rng.next_u64()).collect();

        let (mut starts, mut feature, mut value, mut left) = (vec![0], vec![], vec![], vec![]);
        let mut gains = vec![0.0; matrix.features()];
        let mut votes = vec![(0.0, 0.0); matrix.samples()];
        for batch in seeds.chunks(TREES_PER_BATCH * rayon::current_num_threads()) {
            let saplings = batch.par_iter().map(|&seed| self.tree(seed, new_search()));
            for sapling in saplings.collect::<Result<Vec<_>>>()? {
                feature.extend(sapling.feature);
                value.extend(sapling.value);
                left.extend(sapling.left);
                starts.push(feature.len() as i64);
                for split in sapling.splits {
                    gains[split.feature as usize] += split.gain;
                }
                for (sample, share) in sapling.out_of_bag {
                    let (sum, trees) = &mut votes[sample as usize];
                    *sum += f64::from(share);
                    *trees += 1.0;
                }
            }
        }
        let mean_vote = |&sample: &u32| votes[sample as usize].0 / votes[sample as usize].1;
        Ok(Forest {
            trees: Trees {
                starts: starts.into(),
                feature: feature.into(),
                value: value.into(),
                left: left.into(),
            },
            gains,
            out_of_bag: self.training.samples.iter().map(mean_vote).collect(),
        })
    }

    /// Draws as many samples as there are, with replacement.
    fn bootstrap(&self, rng: &mut impl Rng) -> Vec<Member> {
        let Training {
            samples, labels, ..
        } = *self.training;
        let mut draws = vec![0; samples.len()];
        for _ in samples {
            draws[rng.random_range(0..samples.len() as u32) as usize] += 1;
        }
        let mut members: Vec<Member> = (0..samples.len())
            .filter(|&i| draws[i] > 0)
            .map(|i| Member {
                sample: samples[i],
                tally: Tally::new(draws[i], labels[i]),
            })
            .collect();
        members.sort_unstable_by_key(|member| member.sample);
        members
    }

    fn tree(&self, seed: u64, mut search: impl Search) -> Result<Sapling> {
        let matrix = self.training.matrix;
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut bag = self.bootstrap(&mut rng);
        let mut candidates = Candidates::new(&self.lottery, self.settings.candidates);
        let mut spare = Vec::new();

        let mut sapling = Sapling::default();
        let mut waiting = vec![(sapling.sprout(1), &mut bag[..])];
        while let Some((node, members)) = waiting.pop() {
            self.job.check()?;
            let tally: Tally = members.iter().map(|member| member.tally).sum();
            let mut contest = Contest {
                node: tally,
                best: None,
            };
            if tally.draws() > self.settings.node_size && !tally.is_pure() {
                search.search(members, candidates.draw(&mut rng), &mut contest);
            }
            match contest.best {
                Some(split) => {
                    let child = sapling.branch(node, split);
                    let (left, right) = partition(matrix, split, members, &mut spare);
                    waiting.extend([(child, left), (child + 1, right)]);
                }
                None => sapling.value[node] = tally.positives() as f32 / tally.draws() as f32,
            }
        }

        let mut left_out = self.sample_set.clone();
        for member in &bag {
            left_out[member.sample as usize / 64] ^= 1 << (member.sample % 64);
        }
        let Sapling {
            feature,
            value,
            left,
            out_of_bag,
            ..
        } = &mut sapling;
        Tree {
            feature,
            value,
            left,
        }
        .route(matrix, 0, &left_out, |sample, share| {
            out_of_bag.push((sample as u32, share))
        });
        self.job.advance(1);
        Ok(sapling)
    }
}

/// Parts `members` into those that go left and right, each in their old order.
fn partition<'m>(
    matrix: &Matrix,
    split: Split,
    members: &'m mut [Member],
    spare: &mut Vec<Member>,
) -> (&'m mut [Member], &'m mut [Member]) {
    spare.clear();
    for position in 0..members.len() {
        let member = members[position];
        if matrix.value(split.feature as usize, member.sample as usize) > split.threshold {
            spare.push(member);
        } else {
            members[position - spare.len()] = member;
        }
    }
    let (left, right) = members.split_at_mut(members.len() - spare.len());
    right.copy_from_slice(spare);
    (left, right)
}
