//! The acknowledge header and the meanings of its syndrome.

use core::time::Duration;

use crate::table::Table;
use crate::{Error, ErrorKind, Result, codes, layout};

codes! {
    /// The first byte of an [`Aeth`]: a class, and five bits whose meaning depends on it.
    ///
    /// An ACK's name gives the receive buffers that it promises, and an RNR NAK's name gives the
    /// wait in microseconds. A value without a name is reserved.
    pub struct Syndrome(u8) {
        ACK_CREDITS_0 = 0x00,
        ACK_CREDITS_1 = 0x01,
        ACK_CREDITS_2 = 0x02,
        ACK_CREDITS_3 = 0x03,
        ACK_CREDITS_4 = 0x04,
        ACK_CREDITS_6 = 0x05,
        ACK_CREDITS_8 = 0x06,
        ACK_CREDITS_12 = 0x07,
        ACK_CREDITS_16 = 0x08,
        ACK_CREDITS_24 = 0x09,
        ACK_CREDITS_32 = 0x0a,
        ACK_CREDITS_48 = 0x0b,
        ACK_CREDITS_64 = 0x0c,
        ACK_CREDITS_96 = 0x0d,
        ACK_CREDITS_128 = 0x0e,
        ACK_CREDITS_192 = 0x0f,
        ACK_CREDITS_256 = 0x10,
        ACK_CREDITS_384 = 0x11,
        ACK_CREDITS_512 = 0x12,
        ACK_CREDITS_768 = 0x13,
        ACK_CREDITS_1024 = 0x14,
        ACK_CREDITS_1536 = 0x15,
        ACK_CREDITS_2048 = 0x16,
        ACK_CREDITS_3072 = 0x17,
        ACK_CREDITS_4096 = 0x18,
        ACK_CREDITS_6144 = 0x19,
        ACK_CREDITS_8192 = 0x1a,
        ACK_CREDITS_12288 = 0x1b,
        ACK_CREDITS_16384 = 0x1c,
        ACK_CREDITS_24576 = 0x1d,
        ACK_CREDITS_32768 = 0x1e,
        /// An ACK that gives no credit count.
        ACK = 0x1f,
        RNR_NAK_655360_US = 0x20,
        RNR_NAK_10_US = 0x21,
        RNR_NAK_20_US = 0x22,
        RNR_NAK_30_US = 0x23,
        RNR_NAK_40_US = 0x24,
        RNR_NAK_60_US = 0x25,
        RNR_NAK_80_US = 0x26,
        RNR_NAK_120_US = 0x27,
        RNR_NAK_160_US = 0x28,
        RNR_NAK_240_US = 0x29,
        RNR_NAK_320_US = 0x2a,
        RNR_NAK_480_US = 0x2b,
        RNR_NAK_640_US = 0x2c,
        RNR_NAK_960_US = 0x2d,
        RNR_NAK_1280_US = 0x2e,
        RNR_NAK_1920_US = 0x2f,
        RNR_NAK_2560_US = 0x30,
        RNR_NAK_3840_US = 0x31,
        RNR_NAK_5120_US = 0x32,
        RNR_NAK_7680_US = 0x33,
        RNR_NAK_10240_US = 0x34,
        RNR_NAK_15360_US = 0x35,
        RNR_NAK_20480_US = 0x36,
        RNR_NAK_30720_US = 0x37,
        RNR_NAK_40960_US = 0x38,
        RNR_NAK_61440_US = 0x39,
        RNR_NAK_81920_US = 0x3a,
        RNR_NAK_122880_US = 0x3b,
        RNR_NAK_163840_US = 0x3c,
        RNR_NAK_245760_US = 0x3d,
        RNR_NAK_327680_US = 0x3e,
        RNR_NAK_491520_US = 0x3f,
        NAK_PSN_SEQUENCE_ERROR = 0x60,
        NAK_INVALID_REQUEST = 0x61,
        NAK_REMOTE_ACCESS_ERROR = 0x62,
        NAK_REMOTE_OPERATIONAL_ERROR = 0x63,
        NAK_INVALID_RD_REQUEST = 0x64,
    }

    /// What a [`Syndrome`] reports: its top three bits. A value without a name is reserved.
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
        syndrome: Syndrome = 0, 8 => Syndrome::ACK;
        /// Message sequence number.
        msn: u32           = 8, 24, Decimal;
    }

    /// The inside of a syndrome.
    struct Parts as "aeth.syndrome": 1 bytes, Network {
        class: AckClass = 0, 3;
        value: u8       = 3, 5;
    }
}

const NO_CREDIT_COUNT: u8 = 31;
const RNR_TIMER_STEP_MICROS: u64 = 10;
const ACK_TIMEOUT_STEP_NANOS: u64 = 4096;
const MAX_ACK_TIMEOUT_CODE: u8 = 31;

/// How long a requester waits for an acknowledgement before it resends: 4.096 µs × 2<sup>code</sup>.
///
/// `code` is a queue pair's `timeout`, or the `local_ack_timeout` of a CM request. Code 0 turns the
/// timer off, and gives `None`.
///
/// ```
/// assert_eq!(ibpack::header::ack_timeout(14)?.unwrap().as_millis(), 67);
/// # Ok::<(), ibpack::Error>(())
/// ```
///
/// # Errors
///
/// If the code is above 31.
pub const fn ack_timeout(code: u8) -> Result<Option<Duration>> {
    match code {
        0 => Ok(None),
        1..=MAX_ACK_TIMEOUT_CODE => Ok(Some(Duration::from_nanos(ACK_TIMEOUT_STEP_NANOS << code))),
        _ => Err(Error::new(ErrorKind::TooWide, &"ack_timeout")
            .values(code as u64, MAX_ACK_TIMEOUT_CODE as u64)),
    }
}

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
