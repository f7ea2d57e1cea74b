//! The five path MTUs.

use crate::{Error, ErrorKind, Result, codes};

codes! {
    /// The most payload in one packet, as management datagrams encode it.
    #[doc(alias = "ib_mtu")]
    pub struct Mtu(u8) {
        MTU_256 = 1,
        MTU_512 = 2,
        MTU_1024 = 3,
        MTU_2048 = 4,
        MTU_4096 = 5,
    }
}

impl Mtu {
    /// The code for an MTU of exactly `bytes`.
    ///
    /// # Errors
    ///
    /// Unless `bytes` is 256, 512, 1024, 2048 or 4096.
    pub fn from_bytes(bytes: usize) -> Result<Self> {
        let mut codes = (Self::MTU_256.0..=Self::MTU_4096.0).map(Self);
        codes.find(|mtu| mtu.bytes() == Ok(bytes)).ok_or(unsupported(bytes))
    }

    /// The MTU in bytes.
    ///
    /// # Errors
    ///
    /// If this is not one of the five codes.
    #[doc(alias = "ib_mtu_enum_to_int")]
    #[inline]
    pub const fn bytes(self) -> Result<usize> {
        match self.0 {
            code @ 1..=5 => Ok(128 << code),
            code => Err(unsupported(code as usize)),
        }
    }
}

const fn unsupported(found: usize) -> Error {
    Error::new(ErrorKind::Unsupported, &"mtu").lengths(found, 0)
}
