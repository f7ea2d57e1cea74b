//! Turns the offsets of a usual packet into constants.
//!
//! Code that finds each header at run time takes several times as long as code that was written
//! for one framing. So the hot paths are generic over [`Offsets`], and [`with_const_offsets`] picks
//! the copy that was compiled for a packet. In that copy every offset is a constant, so the steps
//! for absent headers and all but one bounds check fold away.

use core::ops::Deref;

use super::offsets::HeaderOffsets;
use crate::Error;
use crate::header::Framing;

/// A packet's offsets: either a [`Const`], or a reference to ones that are known at run time.
pub(super) trait Offsets: Copy + Deref<Target = HeaderOffsets> {
    /// What work with these offsets fails with.
    type Error: From<Error>;
    /// The framing, if it is a constant.
    const FRAMING: Option<Framing> = None;
}

impl Offsets for &HeaderOffsets {
    type Error = Error;
}

/// A failure without its details, which cost registers and code even where nothing fails.
pub(super) struct Failed;

impl From<Error> for Failed {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn from(_: Error) -> Self {
        Self
    }
}

/// The offsets of `Framing::ALL[FRAMING]` after `NETWORK` bytes of Ethernet header and tags.
#[derive(Clone, Copy)]
pub(super) struct Const<const FRAMING: usize, const NETWORK: usize>;

impl<const FRAMING: usize, const NETWORK: usize> Offsets for Const<FRAMING, NETWORK> {
    type Error = Failed;
    const FRAMING: Option<Framing> = Some(Framing::ALL[FRAMING]);
}

impl<const FRAMING: usize, const NETWORK: usize> Deref for Const<FRAMING, NETWORK> {
    type Target = HeaderOffsets;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn deref(&self) -> &HeaderOffsets {
        const { &HeaderOffsets::framed(Framing::ALL[FRAMING], NETWORK) }
    }
}

/// Evaluates `$work`, a `Result`, with `$offsets` bound to an [`Offsets`].
///
/// A packet with two tags or IPv4 options, or a raw one, gets its offsets at run time. So does any
/// packet for which the work fails: it is done again to get the details of the error. **Work that
/// fails must therefore have changed nothing.**
macro_rules! with_const_offsets {
    ($offsets:expr, |$name:ident| $work:expr) => {
        with_const_offsets!(@choose $offsets, $name, $work, [
            IbLocal: 0;
            IbGlobal: 0;
            RoceV1: link_size(0), link_size(1), 0;
            RoceV2Ipv4: link_size(0), link_size(1), 0;
            RoceV2Ipv6: link_size(0), link_size(1), 0;
        ])
    };
    (@choose $offsets:expr, $name:ident, $work:expr, [$($framing:ident: $($network:expr),*;)*]) => {
        'done: {
            use $crate::header::Framing;
            use $crate::packet::const_offsets::{Const, out_of_line};
            use $crate::packet::offsets::link_size;
            match $offsets.framing() {
                $(Some(Framing::$framing) => {
                    // This expands to one chain of `if … else if`, over the sizes of link header.
                    $(if let $name = Const::<{ Framing::$framing as usize }, { $network }>
                        && $offsets == *$name
                    {
                        if let Ok(done) = $work {
                            break 'done Ok(done);
                        }
                    } else)* {}
                })*
                None => {}
            }
            out_of_line(move || {
                let $name = &{ $offsets };
                $work
            })
        }
    };
}
pub(super) use with_const_offsets;

#[cold]
#[inline(never)]
pub(super) fn out_of_line<T>(work: impl FnOnce() -> T) -> T {
    work()
}
