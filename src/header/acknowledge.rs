//! The acknowledge header and the meanings of its syndrome.

use core::time::Duration;

use crate::table::Table;
use crate::{Result, codes, layout};

codes! {
    /// The first byte of an [`Aeth`]: a class, and five bits whose meaning depends on it.
    pub struct Syndrome(u8) {
        /// An ACK that gives no credit count.
        ACK = 0x1f,
        NAK_PSN_SEQUENCE_ERROR = 0x60,
        NAK_INVALID_REQUEST = 0x61,
        NAK_REMOTE_ACCESS_ERROR = 0x62,
        NAK_REMOTE_OPERATIONAL_ERROR = 0x63,
        NAK_INVALID_RD_REQUEST = 0x64,
    }

    /// What a [`Syndrome`] reports.
    pub struct AckClass(u8) {
        ACK = 0,
        /// The receiver was not ready.
        RNR_NAK = 1,
        NAK = 3,
    }

    /// Why a request was refused.
    pub struct NakCode(u8) {
        PSN_SEQUENCE_ERROR = 0,
        INVALID_REQUEST = 1,
        REMOTE_ACCESS_ERROR = 2,
        REMOTE_OPERATIONAL_ERROR = 3,
        INVALID_RD_REQUEST = 4,
    }
}

layout! {
    /// Acknowledge extended transport header.
    pub struct Aeth as "aeth": 4 bytes, Network {
        /// ACK, RNR NAK or NAK, with its detail.
        syndrome: Syndrome = 0, 8;
        /// Message sequence number.
        msn: u32           = 8, 24, Decimal;
    }

    /// The inside of a syndrome.
    struct Parts as "aeth.syndrome": 1 bytes, Network {
        _               = 0, 1;
        class: AckClass = 1, 2;
        value: u8       = 3, 5;
    }
}

const NO_CREDIT_COUNT: u8 = 31;
const RNR_TIMER_STEP_MICROS: u64 = 10;

/// The scale that credits and timers share: 0, 1, 2, 3, 4, 6, 8, 12, 16, 24 and so on.
const fn scale(code: u8) -> u32 {
    if code < 2 { code as u32 } else { (2 + code as u32 % 2) << (code / 2 - 1) }
}

impl Syndrome {
    /// An ACK that promises as many of `credits` receive buffers as its scale can express.
    pub fn ack_with_credits(credits: u32) -> Self {
        let code = (0..NO_CREDIT_COUNT).rfind(|&code| scale(code) <= credits);
        Self::join(AckClass::ACK, code.unwrap_or(0)).unwrap_or(Self::ACK)
    }

    /// An RNR NAK with the code of a timer, such as a queue pair's `min_rnr_timer`.
    ///
    /// # Errors
    ///
    /// If the code is above 31.
    pub fn rnr_nak(timer_code: u8) -> Result<Self> {
        Self::join(AckClass::RNR_NAK, timer_code)
    }

    /// Whether this is an ACK, an RNR NAK or a NAK.
    pub fn class(self) -> AckClass {
        Parts::class.load(&[self.0])
    }

    /// The receive buffers that an ACK promises, if it gives a count.
    pub fn credits(self) -> Option<u32> {
        self.value_of(AckClass::ACK).filter(|&code| code != NO_CREDIT_COUNT).map(scale)
    }

    /// How long an RNR NAK asks the requester to wait.
    pub fn rnr_wait(self) -> Option<Duration> {
        // Code 0 is the longest wait: the step after 31.
        let steps = |code| scale(if code == 0 { 32 } else { code });
        let steps = self.value_of(AckClass::RNR_NAK).map(steps)?;
        Some(Duration::from_micros(u64::from(steps) * RNR_TIMER_STEP_MICROS))
    }

    /// The reason of a NAK.
    pub fn nak_code(self) -> Option<NakCode> {
        self.value_of(AckClass::NAK).map(NakCode)
    }

    fn value_of(self, class: AckClass) -> Option<u8> {
        let parts = Parts::load(&[self.0]);
        (parts.class == class).then_some(parts.value)
    }

    fn join(class: AckClass, value: u8) -> Result<Self> {
        let mut byte = [0];
        Parts { class, value, ..Default::default() }.pack(&mut byte)?;
        Ok(Self(u8::from_be_bytes(byte)))
    }
}
