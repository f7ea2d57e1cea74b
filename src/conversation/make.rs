//! The calls that make a conversation.

use std::collections::VecDeque;

use super::exchange::{self, Tap};
use super::handshake;
use super::settings::{Connection, Conversation, Sent};
use super::translate::Translator;
use crate::header::mrc::MRC_RDMA_WRITE_ONLY;
use crate::header::{Bth, ack_timeout};
use crate::packet::{BuilderIn, DialectRef};
use crate::rc::config::{LARGEST_MEMORY, MOST_RETRIES};
use crate::rc::dice::Dice;
use crate::rc::{Config, Network};
use crate::{Error, ErrorKind, Result};

/// What a message counts as at least, for its headers and its answer.
const OVERHEAD: usize = 512;
/// The most packets that are sent while none is acknowledged.
const WINDOW: u32 = 16;

impl Connection {
    /// The conversation for a seed. The same seed gives the same bytes within a release.
    ///
    /// # Errors
    ///
    /// If a value is out of its range, no operation suits the transport and the memory, the memory is too
    /// small for the fault, or the memory or all the messages together could be above 1 GiB.
    pub fn seeded(&self, seed: u64) -> Result<Conversation> {
        self.collect(&mut Dice::Seeded(seed))
    }

    /// The same conversation, but each packet goes to `each` and [`packets`](Conversation::packets) stays
    /// empty, so that memory does not grow with resends.
    ///
    /// # Errors
    ///
    /// As for [`seeded`](Self::seeded), or the first that `each` returns.
    pub fn stream<E: From<Error>>(
        &self,
        seed: u64,
        each: impl FnMut(Sent) -> Result<(), E>,
    ) -> Result<Conversation, E> {
        self.converse(&mut Dice::Seeded(seed), each)
    }

    /// Like [`stream`](Self::stream), with the port and the headers of a dialect. Those that it adds have
    /// their defaults, unless `adjust` sets them. `Ok` is an `adjust` that changes nothing.
    ///
    /// # Errors
    ///
    /// As for `stream`. It is also an error if the dialect takes away a header that the transport needs,
    /// or is MRC, whose transport is not RC's.
    pub fn stream_in<'d, E: From<Error>>(
        &self,
        dialect: impl Into<DialectRef<'d>>,
        seed: u64,
        adjust: impl FnMut(BuilderIn<'d>) -> Result<BuilderIn<'d>>,
        each: impl FnMut(Sent) -> Result<(), E>,
    ) -> Result<Conversation, E> {
        let dialect = dialect.into();
        if dialect.is_multipath() {
            return Err(Bth::opcode.invalid(ErrorKind::Unsupported, MRC_RDMA_WRITE_ONLY).into());
        }
        let (link, mtu) = (self.envelope.framing().into(), self.mtu.bytes()? as u32);
        let tap = Translator { dialect, link, mtu, writes: VecDeque::new(), adjust, each };
        self.converse(&mut Dice::Seeded(seed), tap)
    }

    /// The conversation that a fuzzer's bytes choose. When they run out, nothing more goes wrong.
    ///
    /// # Errors
    ///
    /// As for [`seeded`](Self::seeded), whatever the bytes are.
    #[cfg(feature = "arbitrary")]
    pub fn arbitrary(&self, u: &mut arbitrary::Unstructured<'_>) -> Result<Conversation> {
        Dice::with_bytes_of(u, |dice| self.collect(dice))
    }

    fn collect(&self, dice: &mut Dice) -> Result<Conversation> {
        let mut packets = Vec::new();
        let conversation = self.converse::<Error>(dice, |packet: Sent| {
            packets.push(packet);
            Ok(())
        })?;
        Ok(Conversation { packets, ..conversation })
    }

    fn converse<E: From<Error>>(
        &self,
        dice: &mut Dice,
        tap: impl Tap<E>,
    ) -> Result<Conversation, E> {
        let chosen = dice.first_psn();
        let config = self.config(self.first_psn.unwrap_or(chosen))?;
        let mut network = Network::new(self.envelope.framing(), 0);
        std::mem::swap(&mut network.dice, dice);
        let conversation = exchange::run(self, &config, &mut network, tap);
        *dice = network.dice;
        conversation
    }

    /// What the two ends have agreed on in a conversation that starts at this PSN. It is what
    /// [`Rules`](crate::rc::Rules) need to judge your receiver.
    ///
    /// # Errors
    ///
    /// If a value is out of its range.
    pub fn config(&self, first_psn: u32) -> Result<Config> {
        let Self {
            envelope,
            transport,
            requester_qp,
            responder_qp,
            p_key,
            mtu,
            r_key,
            va,
            memory_len,
            ..
        } = *self;
        let config = Config {
            transport,
            requester_qp,
            responder_qp,
            p_key,
            first_psn,
            mtu,
            r_key,
            va,
            memory_len,
            window: WINDOW,
            timeout: ack_timeout(handshake::ACK_TIMEOUT)?.unwrap_or_default(),
            // A requester that never gave up would make a conversation without end.
            rnr_retry: MOST_RETRIES - u8::from(self.rnr == 1.0),
            ..Config::new(envelope)
        };
        config.check()?;
        Bth::psn.check(self.responder_psn)?;

        let wrong = |kind, field| Error::new(kind, &"connection").in_field(field);
        let chances = [
            (self.loss, &"loss"),
            (self.repeat, &"repeat"),
            (self.reorder, &"reorder"),
            (self.rnr, &"rnr"),
        ];
        if let Some((_, field)) =
            chances.into_iter().find(|(chance, _)| !(0.0..=1.0).contains(chance))
        {
            return Err(wrong(ErrorKind::NotAProbability, field));
        }
        let total =
            self.longest()?.saturating_add(OVERHEAD).saturating_mul(1.max(*self.messages.end()));
        if total > LARGEST_MEMORY {
            return Err(wrong(ErrorKind::TooLong, &"messages").lengths(total, LARGEST_MEMORY));
        }
        Ok(config)
    }
}

/// Any framing, transport and MTU, on any network, with or without a fault. The other settings are those of
/// [`Connection::new`].
#[cfg(feature = "arbitrary")]
impl arbitrary::Arbitrary<'_> for Conversation {
    fn arbitrary(u: &mut arbitrary::Unstructured<'_>) -> arbitrary::Result<Self> {
        let mut it =
            Connection::new(crate::packet::Envelope::new(*u.choose(crate::header::Framing::ALL)?));
        use crate::header::{Mtu, Transport};
        it.transport = *u.choose(&[Transport::RC, Transport::UC])?;
        it.mtu = Mtu(u.int_in_range(1..=5)?);
        [it.loss, it.repeat, it.reorder, it.rnr] =
            u.arbitrary::<[bool; 4]>()?.map(|it| if it { 0.1 } else { 0.0 });
        it.handshake = u.arbitrary()?;
        it.fault = u.arbitrary()?;
        it.arbitrary(u).map_err(|_| arbitrary::Error::IncorrectFormat)
    }
}

#[cfg(feature = "arbitrary")]
impl arbitrary::Arbitrary<'_> for super::settings::Fault {
    fn arbitrary(u: &mut arbitrary::Unstructured<'_>) -> arbitrary::Result<Self> {
        u.choose(Self::ALL).copied()
    }
}
