//! The names of the parts of a frame that are no table.

use crate::table::same;

macro_rules! parts {
    ($($NAME:ident = $name:literal,)*) => {
        $(pub(crate) const $NAME: &str = $name;)*

        /// Whether a table with this name would be taken for one of the parts.
        pub(crate) const fn is_part(name: &str) -> bool {
            $(same(name, $NAME))||*
        }
    };
}

parts! {
    IPV4_OPTIONS = "ipv4_options",
    IPV6_EXTENSIONS = "ipv6_extensions",
    PARTIAL = "partial",
    PAYLOAD = "payload",
    PAD = "pad",
    ICRC = "icrc",
    VCRC = "vcrc",
    TRAILER = "trailer",
    UNPARSED = "bytes",
    OUTER = "outer",
}
