//! Where a conversation's decisions come from: a seed, or a fuzzer's bytes.

pub(super) trait Choices {
    /// A number below `limit`, or 0 if that is 0.
    fn below(&mut self, limit: u64) -> u64;

    fn index(&mut self, len: usize) -> usize {
        self.below(len as u64) as usize
    }

    /// Zeros never make it happen, unless it is certain. What cannot happen spends no choice.
    fn happens(&mut self, probability: f64) -> bool {
        const STEPS: u64 = 1 << 16;
        probability > 0.0 && self.below(STEPS) as f64 >= (1.0 - probability) * STEPS as f64
    }
}

/// SplitMix64. It is written out because a seed has to give the same bytes in every release.
pub(crate) struct Random(pub(crate) u64);

impl Random {
    pub(crate) fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }
}

impl Choices for Random {
    fn below(&mut self, limit: u64) -> u64 {
        ((u128::from(self.next()) * u128::from(limit)) >> 64) as u64
    }
}

#[cfg(feature = "arbitrary")]
impl Choices for arbitrary::Unstructured<'_> {
    fn below(&mut self, limit: u64) -> u64 {
        self.int_in_range(0..=limit.saturating_sub(1)).unwrap_or(0)
    }
}
