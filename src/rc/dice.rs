//! Where random decisions come from: a seed, or a fuzzer's bytes.

#[derive(Clone, Debug)]
pub(crate) enum Dice {
    /// The state of SplitMix64, which is written out so that no update of a crate changes what a seed gives.
    Seeded(u64),
    /// The bytes that are left. When they run out, every throw gives 0.
    Given(std::vec::IntoIter<u8>),
}

impl Dice {
    pub(crate) fn next(&mut self) -> u64 {
        let Self::Seeded(state) = self else { return self.below(u64::MAX) };
        *state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (*state ^ *state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    /// A number below `limit`, or 0 if that is 0.
    pub(crate) fn below(&mut self, limit: u64) -> u64 {
        let Self::Given(bytes) = self else {
            return ((u128::from(self.next()) * u128::from(limit)) >> 64) as u64;
        };
        let needed = (u64::BITS - limit.saturating_sub(1).leading_zeros()).div_ceil(8);
        bytes.take(needed as usize).fold(0, |number, byte| number << 8 | u64::from(byte))
            % limit.max(1)
    }

    pub(crate) fn index(&mut self, len: usize) -> usize {
        self.below(len as u64) as usize
    }

    /// Zeros never make it happen, unless it is certain. What cannot happen spends no throw.
    pub(crate) fn happens(&mut self, probability: f64) -> bool {
        const STEPS: u64 = 1 << 16;
        probability > 0.0 && self.below(STEPS) as f64 >= (1.0 - probability) * STEPS as f64
    }

    /// The length of a message. Ends go wrong most often near a multiple of the MTU.
    pub(crate) fn length(&mut self, longest: usize, mtu: usize) -> usize {
        match self.below(4) {
            0 => {
                (self.index(longest / mtu + 1) * mtu + self.index(3)).saturating_sub(1).min(longest)
            }
            _ => self.index(longest + 1),
        }
    }

    /// A first PSN. Half are so near the wrap that a connection is likely to cross it.
    pub(crate) fn first_psn(&mut self) -> u32 {
        let reach = if self.below(2) == 0 { 16 } else { 1 << 24 };
        crate::header::psn::sub(0, 1 + self.below(reach) as u32)
    }

    /// Bytes that are of no interest in themselves, and so cost one throw.
    pub(crate) fn bytes(&mut self, len: usize) -> Vec<u8> {
        let mut source = Self::Seeded(self.below(1 << 16));
        let mut bytes = Vec::from_iter((0..len.div_ceil(8)).map(|_| source.next().to_le_bytes()))
            .into_flattened();
        bytes.truncate(len);
        bytes
    }

    /// Gives `throw` the fuzzer's bytes, and takes from `u` those that it has used.
    #[cfg(feature = "arbitrary")]
    pub(crate) fn with_bytes_of<T>(
        u: &mut arbitrary::Unstructured<'_>,
        throw: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let mut dice = Self::Given(u.peek_bytes(u.len()).unwrap_or_default().to_vec().into_iter());
        let result = throw(&mut dice);
        if let Self::Given(left) = dice {
            let _ = u.bytes(u.len() - left.len());
        }
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seed_gives_the_published_numbers_of_splitmix64() {
        let mut dice = Dice::Seeded(1_234_567);
        assert_eq!(
            [dice.next(), dice.next()],
            [6_457_827_717_110_365_317, 3_203_168_211_198_807_973]
        );
    }

    #[test]
    fn a_throw_takes_as_many_of_a_fuzzers_bytes_as_its_limit_needs() {
        let mut dice = Dice::Given(vec![0x12, 0x34, 0xff, 7, 1].into_iter());
        let throws = [1 << 16, 1, 256, 5, 1 << 16, 9].map(|limit| dice.below(limit));
        assert_eq!(throws, [0x1234, 0, 0xff, 2, 1, 0]);
    }

    #[cfg(feature = "arbitrary")]
    #[test]
    fn a_fuzzer_keeps_the_bytes_that_no_throw_has_used() {
        let u = &mut arbitrary::Unstructured::new(&[7, 8, 9]);
        assert_eq!(Dice::with_bytes_of(u, |dice| dice.below(256)), 7);
        assert_eq!(u.peek_bytes(u.len()), Some(&[8, 9][..]));
    }

    #[test]
    fn a_first_psn_near_the_wrap_lies_before_it() {
        for (bytes, psn) in [([0, 0], 0xff_ffff), ([0, 15], 0xff_fff0)] {
            assert_eq!(Dice::Given(Vec::from(bytes).into_iter()).first_psn(), psn);
        }
    }
}
