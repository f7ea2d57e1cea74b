//! The large send segment of mlx4 (ConnectX to ConnectX-3).

use super::{HasTail, Tail, Tailed};
use crate::{Result, layout, lso};

layout! {
    /// Comes between the datagram segment and the data pointers. Its tail is the template.
    #[doc(alias = "mlx4_wqe_lso_seg")]
    pub struct LsoSeg as "mlx4.lso_seg": 4 bytes, Network {
        /// Most TCP payload in one packet.
        mss: u16  = 0, 16;
        /// Bytes of template that follow.
        hlen: u16 = 16, 16;
    }
}

impl HasTail for LsoSeg {
    const TAIL: Tail = Tail {
        layout: Self::LAYOUT,
        name: &"header",
        length: Self::hlen.field(),
        is_absent: |_| false,
    };
}

impl LsoSeg {
    /// The segment for a request.
    ///
    /// # Errors
    ///
    /// If its `mss` is too wide.
    pub fn for_lso<'a>(request: &lso::Request<'a>) -> Result<Tailed<'a, Self>> {
        Tailed::new(
            Self { mss: Self::mss.fit(request.mss())?, ..Default::default() },
            request.header(),
        )
    }
}
