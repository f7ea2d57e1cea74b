//! The macro that declares a dialect.

/// Declares a `static` [`Dialect`](crate::packet::Dialect), and a constant for each of its opcodes.
///
/// ```
/// use ibpack::header::{Bth, Framing, Opcode, PacketHeader, Reth};
/// use ibpack::packet::{Dialect, Envelope, Link};
///
/// ibpack::layout! {
///     /// A table called `bth` lies over the BTH, and names some of its reserved bits.
///     pub struct Bits as "bth": 12 bytes, Network {
///         _             = 0, 64;
///         _             = 64, 1;
///         stamped: bool = 65, 1;
///         _             = 66, 30;
///     }
///     pub struct Stamp as "stamp": 4 bytes, Network {
///         ticks: u32 = 0, 32;
///     }
/// }
/// impl PacketHeader for Bits {}
/// impl PacketHeader for Stamp {}
///
/// ibpack::dialect! {
///     pub static ACME: Dialect::STANDARD, udp_port 12345, bth Bits;
///     ACME_WRITE = 0xca, [Stamp if "bth.stamped", Reth], like Opcode::RC_RDMA_WRITE_ONLY;
///     ACME_PING  = 0xd0, [Stamp], payload 0;
/// }
///
/// let write = ACME.builder(&Envelope::new(Framing::RoceV2Ipv4), Bth::new(ACME_WRITE, 0x11, 7))?.with_defaults();
/// let stamped = write.set(Bits::stamped, true)?.set(Stamp::ticks, 99)?.to_vec(b"data")?;
/// assert_eq!(ACME.parse(Link::Ethernet, &stamped)?.header::<Stamp>()?.ticks, 99);
/// assert_eq!(write.to_vec(b"data")?.len(), stamped.len() - Stamp::SIZE);
/// # Ok::<(), ibpack::Error>(())
/// ```
///
/// - The heading gives the dialect to start from, and then any other port and any table for the BTH.
/// - A row gives an opcode's name, its value and its headers. `like`, `payload` and
///   `allows [Trimming, LongUdpLength if "condition"]` can follow, in that order.
///   [`Definition`](crate::packet::Definition) explains those, and the conditions.
/// - A dialect that breaks a rule does not compile, and the message names the header.
#[macro_export]
macro_rules! dialect {
    (
        $(#[$meta:meta])*
        $vis:vis static $DIALECT:ident : $base:expr $(, udp_port $port:expr)? $(, bth $Bth:ty)?;
        $(
            $(#[$opcode_meta:meta])*
            $OPCODE:ident = $code:expr, [$($($Header:ident)::+ $(if $condition:literal)?),* $(,)?]
            $(, like $like:expr)?
            $(, payload $payload:expr)?
            $(, allows [$($Leeway:ident $(if $when:literal)?),* $(,)?])?;
        )*
    ) => {
        $(
            $(#[$opcode_meta])*
            #[doc = concat!("\n\nOpcode ", stringify!($code), ".")]
            #[allow(dead_code)]
            $vis const $OPCODE: $crate::header::Opcode = $crate::header::Opcode($code);
        )*

        $(#[$meta])*
        $vis static $DIALECT: $crate::packet::Dialect = {
            const __BASE: &$crate::packet::Dialect = $base;
            const __DEFINITIONS: &[$crate::packet::Definition<'_>] = &[$(
                $crate::packet::Definition::new(
                    $OPCODE,
                    &[$(($($Header)::+::LAYOUT, $crate::__condition!($($condition)?))),*],
                )
                .named(stringify!($OPCODE))
                $(.like($like))?
                $(.payload($payload))?
                $(.allows(&[$(($crate::packet::Leeway::$Leeway, $crate::__condition!($($when)?))),*]))?
            ),*];
            static __NAMES: $crate::packet::__private::OpcodeNames<'_> = $crate::__granted!(
                $DIALECT,
                $crate::packet::__private::OpcodeNames::new(__BASE.bth(), __DEFINITIONS)
            );
            static __ROWS: $crate::packet::__private::BthRows<'_> = $crate::__granted!(
                $DIALECT,
                $crate::packet::__private::BthRows::overlaid(
                    __BASE.bth(),
                    [$(<$Bth>::LAYOUT,)? $crate::packet::__private::NO_OVERLAY][0],
                    &__NAMES,
                )
            );
            static __BTH: $crate::table::Layout<'_> = __ROWS.layout();
            $crate::__granted!($DIALECT, __BASE.__declare(&__BTH, __DEFINITIONS))
                $(.with_udp_port($port))?
        };
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __condition {
    () => {
        ::core::option::Option::None
    };
    ($text:literal) => {
        ::core::option::Option::Some($text)
    };
}

/// The value of a step in making a dialect, or else a message from the compiler.
#[doc(hidden)]
#[macro_export]
macro_rules! __granted {
    ($DIALECT:ident, $step:expr) => {
        match $step {
            ::core::result::Result::Ok(value) => value,
            ::core::result::Result::Err(refusal) => {
                ::core::panic!("{}", refusal.complaint(stringify!($DIALECT)).as_str())
            }
        }
    };
}
