//! Grows a forest: one bootstrap sample per tree, one draw of candidates per node.

use rand::{Rng, RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;

use super::bit_search::{BitSearch, TwoWayBits};
use super::candidates::{Candidates, Lottery};
use super::matrix::Matrix;
use super::popcount::{CLASS_MASKS, QUANTITY_MASKS, top_level};
use super::sorted_search::SortedSearch;
use super::split::{Contest, Member, Search, Split, Tally, set_levels};
use super::trees::{LEAF, Tree, Trees};
use crate::{Job, Result, refuse};

/// Trees that each thread grows between two merges. It bounds the memory held by unmerged trees.
const TREES_PER_BATCH: usize = 32;

/// The samples of a matrix to learn from, each listed once, and their labels.
pub struct Training<'a> {
    pub matrix: &'a Matrix<'a>,
    pub samples: &'a [u32],
    /// 0 and 1 for two classes, or a quantity scaled to lie from 0 to 1.
    pub labels: &'a [f32],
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
    /// Per feature, the gains of its splits: twice the fall in the sum of squares.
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
    if !labels.iter().all(|label| (0.0..=1.0).contains(label)) {
        refuse!("A forest's labels must lie from 0 to 1.");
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
    let two_classes = labels.iter().all(|&label| label == 0.0 || label == 1.0);
    let masks = if two_classes {
        CLASS_MASKS
    } else {
        QUANTITY_MASKS
    };
    let grower = Grower {
        training,
        by_content: by_content(training),
        // The levels of all draws must add up within a tally.
        top_level: top_level(masks).min(u32::MAX / samples.len() as u32),
        sample_set,
        lottery,
        settings,
        job,
    };
    match matrix {
        Matrix::Bits(bits) => {
            let bits = TwoWayBits::new(*bits);
            if two_classes {
                grower.forest(|| BitSearch::<CLASS_MASKS>::new(&bits))
            } else {
                grower.forest(|| BitSearch::<QUANTITY_MASKS>::new(&bits))
            }
        }
        Matrix::Dense(dense) => grower.forest(|| SortedSearch::new(dense)),
        Matrix::Sparse(sparse) => grower.forest(|| SortedSearch::new(sparse)),
    }
}

/// The samples and their labels, sorted by their features, so that their given order is no matter.
fn by_content(training: &Training) -> Vec<(u32, f32)> {
    let labels = training.labels.iter().copied();
    let mut pairs: Vec<_> = training.samples.iter().copied().zip(labels).collect();
    pairs.sort_by(|a, b| a.1.total_cmp(&b.1));
    let mut tied = vec![&mut pairs[..]];
    for feature in 0..training.matrix.features() {
        // Adding zero turns −0 into 0.
        let value = |pair: &(u32, f32)| training.matrix.value(feature, pair.0 as usize) + 0.0;
        for group in std::mem::take(&mut tied) {
            group.sort_by(|a, b| value(a).total_cmp(&value(b)));
            let parts = group.chunk_by_mut(|a, b| value(a) == value(b));
            tied.extend(parts.filter(|part| part.len() > 1));
        }
    }
    pairs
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
    by_content: Vec<(u32, f32)>,
    top_level: u32,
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
        let samples = &self.by_content;
        let mut draws = vec![0; samples.len()];
        for _ in samples {
            draws[rng.random_range(0..samples.len() as u32) as usize] += 1;
        }
        let mut members: Vec<Member> = (0..samples.len())
            .filter(|&i| draws[i] > 0)
            .map(|i| Member {
                sample: samples[i].0,
                label: samples[i].1,
                tally: Tally::new(draws[i], 0),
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
            let draws: u32 = members.iter().map(|member| member.tally.draws()).sum();
            let mut best = None;
            if draws > self.settings.node_size
                && let Some(step) = set_levels(members, self.top_level)
            {
                let mut contest = Contest {
                    node: members.iter().map(|member| member.tally).sum(),
                    best: None,
                };
                search.search(members, candidates.draw(&mut rng), &mut contest);
                best = contest.best.map(|split| Split {
                    gain: split.gain * step * step,
                    ..split
                });
            }
            match best {
                Some(split) => {
                    let child = sapling.branch(node, split);
                    let (left, right) = partition(matrix, split, members, &mut spare);
                    waiting.extend([(child, left), (child + 1, right)]);
                }
                None => {
                    let weigh = |m: &Member| f64::from(m.label) * f64::from(m.tally.draws());
                    let total: f64 = members.iter().map(weigh).sum();
                    sapling.value[node] = (total / f64::from(draws)) as f32;
                }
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
