//! Partition keys.

/// The default partition, for a full member.
pub const DEFAULT: u16 = 0xffff;

/// The bit that marks a full member. The other 15 name the partition.
pub const FULL_MEMBER: u16 = 0x8000;

/// Whether two ports may talk: they share a partition other than 0, and one is a full member.
#[doc(alias = "pkey_match")]
#[inline]
pub const fn matches(a: u16, b: u16) -> bool {
    let partition = a & !FULL_MEMBER;
    partition != 0 && partition == b & !FULL_MEMBER && (a | b) & FULL_MEMBER != 0
}
