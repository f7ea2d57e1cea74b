//! Any table, and a whole packet, as a nom 8 parser.
//!
//! ```
//! use ibpack::header::{Bth, Deth};
//! use ibpack::interop::nom::complete::table;
//! use nom::{IResult, Parser};
//!
//! fn datagram(input: &[u8]) -> IResult<&[u8], (Bth, Deth)> {
//!     (table, table).parse(input)
//! }
//!
//! let (payload, (bth, _)) = datagram(&[0x64; 23]).unwrap();
//! assert_eq!((bth.psn, payload.len()), (0x64_6464, 3));
//! ```

use nom::error::{ErrorKind as NomKind, ParseError};
use nom::{Err, IResult, Needed};

use crate::ErrorKind;
use crate::packet::{Link, Packet};
use crate::table::Table;

/// Parsers for input that may still grow. Missing bytes give [`nom::Err::Incomplete`].
pub mod streaming {
    use super::*;

    /// Takes one table.
    ///
    /// # Errors
    ///
    /// If the input is short.
    pub fn table<'a, H: Table, E: ParseError<&'a [u8]>>(
        input: &'a [u8],
    ) -> IResult<&'a [u8], H, E> {
        nom::bytes::streaming::take(H::SIZE)(input).map(|(rest, bytes)| (rest, H::load(bytes)))
    }

    /// Takes one packet, as far as its length field says, and leaves any trailer. It does not
    /// verify the packet, and fails with [`Verify`](NomKind::Verify) if the input is not RDMA.
    pub fn packet<'a, E: ParseError<&'a [u8]>>(
        link: Link,
    ) -> impl Fn(&'a [u8]) -> IResult<&'a [u8], Packet<'a>, E> + Copy {
        move |input| {
            let refuse = || Err::Error(E::from_error_kind(input, NomKind::Verify));
            let packet = Packet::parse(link, input).map_err(|error| match error.kind() {
                ErrorKind::ShortBuffer => Err::Incomplete(Needed::Unknown),
                _ => refuse(),
            })?;
            let len = match packet.wire_len() {
                Some(len) => len,
                None if input.len() < packet.headers_end() => {
                    return Err(Err::Incomplete(Needed::Unknown));
                }
                None => return Err(refuse()),
            };
            let (rest, bytes) = nom::bytes::streaming::take(len)(input)?;
            Ok((rest, Packet::parse(link, bytes).map_err(|_| refuse())?))
        }
    }
}

/// Parsers for input that is all there. Missing bytes give an error of kind [`Eof`](NomKind::Eof).
pub mod complete {
    use super::*;

    /// Takes one table.
    ///
    /// # Errors
    ///
    /// If the input is short.
    pub fn table<'a, H: Table, E: ParseError<&'a [u8]>>(
        input: &'a [u8],
    ) -> IResult<&'a [u8], H, E> {
        at_end(input, streaming::table(input))
    }

    /// Takes one packet, as [`streaming::packet`] does.
    pub fn packet<'a, E: ParseError<&'a [u8]>>(
        link: Link,
    ) -> impl Fn(&'a [u8]) -> IResult<&'a [u8], Packet<'a>, E> + Copy {
        move |input| at_end(input, streaming::packet(link)(input))
    }

    fn at_end<'a, T, E: ParseError<&'a [u8]>>(
        input: &'a [u8],
        result: IResult<&'a [u8], T, E>,
    ) -> IResult<&'a [u8], T, E> {
        result.map_err(|error| match error {
            Err::Incomplete(_) => Err::Error(E::from_error_kind(input, NomKind::Eof)),
            other => other,
        })
    }
}
