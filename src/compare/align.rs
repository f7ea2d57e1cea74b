//! Pairs the items of two sequences by their keys. It knows nothing of packets.

use std::ops::Range;

use imara_diff::{Algorithm, Diff, Hunk, InternedInput};

/// What an item shares with its counterpart, from the surest sign to the weakest.
pub(super) type Keys = [u64; 3];

/// The last key has few values, so its work grows faster than the items do. Past this many it is left out.
const MOST_BY_LAST_KEY: usize = 4096;

/// This many pairs in a row that share one of the surer keys show that the two sides are in step.
const ANCHOR: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct Pair {
    /// The item's index on each side that has it.
    pub(super) places: [Option<usize>; 2],
    is_sure: bool,
}

/// Pairs the items that share a key, and those between them by the next key. What no key pairs is paired
/// in order.
pub(super) fn align(keys: [&[Keys]; 2]) -> Vec<Pair> {
    let mut pairs = Vec::new();
    align_by(0, keys, keys.map(|side| 0..side.len()), &mut pairs);
    pairs
}

fn align_by(
    level: usize,
    keys: [&[Keys]; 2],
    [old, new]: [Range<usize>; 2],
    pairs: &mut Vec<Pair>,
) {
    const LAST: usize = 2;
    let fewest = old.len().min(new.len());
    if level > LAST || fewest == 0 || (level == LAST && fewest > MOST_BY_LAST_KEY) {
        return in_order([old, new], false, pairs);
    }
    let mut input = InternedInput::default();
    input.update_before(keys[0][old.clone()].iter().map(|keys| keys[level]));
    input.update_after(keys[1][new.clone()].iter().map(|keys| keys[level]));
    let within = |side: &Range<usize>, hunk: Range<u32>| {
        side.start + hunk.start as usize..side.start + hunk.end as usize
    };
    let mut done = [old.start, new.start];
    for hunk in hunks(&input) {
        let before = within(&old, hunk.before);
        let after = within(&new, hunk.after);
        in_order([done[0]..before.start, done[1]..after.start], level < LAST, pairs);
        done = [before.end, after.end];
        align_by(level + 1, keys, [before, after], pairs);
    }
    in_order([done[0]..old.end, done[1]..new.end], level < LAST, pairs);
}

/// The places where the keys differ. Of two alignments that pair as many, it prefers to move nothing, so that
/// answers which are all off by one show as changed.
fn hunks(input: &InternedInput<u64>) -> Vec<Hunk> {
    // This variant gives up on the shortest alignment where finding it would take long.
    let diff = Diff::compute(Algorithm::Myers, input);
    let differing =
        (0..).zip(input.before.iter().zip(&input.after)).filter(|(_, (old, new))| old != new);
    let differing = Vec::from_iter(differing.map(|(at, _)| at));
    if input.before.len() != input.after.len() || differing.len() > diff.count_removals() as usize {
        return diff.hunks().collect();
    }
    let runs = differing.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[0] + run.len() as u32);
    runs.map(|run| Hunk { before: run.clone(), after: run }).collect()
}

fn in_order([mut old, mut new]: [Range<usize>; 2], is_sure: bool, pairs: &mut Vec<Pair>) {
    let count = old.len().max(new.len());
    pairs.extend((0..count).map(|_| Pair { places: [old.next(), new.next()], is_sure }));
}

/// How many of the pairs no later item is likely to change: those up to the last place where the two
/// sides are in step.
pub(super) fn settled(pairs: &[Pair]) -> usize {
    let last = pairs.windows(ANCHOR).rposition(|run| run.iter().all(|pair| pair.is_sure));
    last.map_or(0, |start| start + ANCHOR)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_pairs_by_a_surer_key_settle() {
        let side = |level: usize, mark: u64, before: u64, after: u64| {
            let keys =
                |at: u64, level| std::array::from_fn(|it| if it < level { mark + at } else { at });
            let ends = |count| (0..count).map(move |at| keys(100 + at, 3));
            Vec::from_iter(ends(before).chain((0..8).map(|at| keys(at, level))).chain(ends(after)))
        };
        for (before, after) in [(0, 0), (1, 0), (0, 1)] {
            let counts = [0, 1, 2].map(|level| {
                settled(&align([
                    &side(level, 1000, before, after),
                    &side(level, 2000, before, after),
                ]))
            });
            assert_eq!(counts, [8 + before as usize, 8 + before as usize, 0]);
        }
    }
}
