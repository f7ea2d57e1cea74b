//! How packets with adjacent PSNs make a message.

use crate::header::Opcode;

/// Why a packet cannot be the next of its sequence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flaw {
    MissingFirst,
    MissingLast,
    Interleaved,
    WrongLength,
    WrongTotal,
}

/// A message whose Last has not come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Open {
    /// That of its latest packet.
    pub(crate) opcode: Opcode,
    /// The bytes so far.
    pub(crate) len: u64,
    /// What its first packet says that it comes to, which a SEND's does not.
    pub(crate) total: Option<u32>,
}

/// Adds a packet to the message that is `open`, if any, and gives the message with it. `total` counts only
/// in a packet that starts one.
#[inline]
pub(crate) fn assemble(
    open: Option<Open>,
    opcode: Opcode,
    len: u32,
    total: Option<u32>,
    mtu: u32,
) -> Result<Open, Flaw> {
    check_order(open.map(|it| it.opcode), opcode)?;
    check_length(opcode, len, mtu)?;
    let message = match open {
        Some(open) => Open { opcode, len: open.len + u64::from(len), ..open },
        None => Open { opcode, len: len.into(), total },
    };
    message.check_total()?;
    Ok(message)
}

/// `open` is the packet before, unless that ended its message.
#[inline]
pub(crate) fn check_order(open: Option<Opcode>, opcode: Opcode) -> Result<(), Flaw> {
    match (open, opcode.starts_message()) {
        (None, true) => Ok(()),
        (None, false) => Err(Flaw::MissingFirst),
        (Some(open), _) if open.operation() != opcode.operation() => Err(Flaw::Interleaved),
        (Some(_), true) => Err(Flaw::MissingLast),
        (Some(_), false) => Ok(()),
    }
}

#[inline]
pub(crate) fn check_length(opcode: Opcode, len: u32, mtu: u32) -> Result<(), Flaw> {
    let least = match (opcode.starts_message(), opcode.ends_message()) {
        (true, true) => 0,
        (false, true) => 1,
        (_, false) => mtu,
    };
    if (least..=mtu).contains(&len) { Ok(()) } else { Err(Flaw::WrongLength) }
}

impl Open {
    #[inline]
    pub(crate) fn check_total(&self) -> Result<(), Flaw> {
        let fits = |total: u32| match self.opcode.ends_message() {
            true => self.len == u64::from(total),
            false => self.len <= u64::from(total),
        };
        if self.total.is_none_or(fits) { Ok(()) } else { Err(Flaw::WrongTotal) }
    }

    /// Whether it has all its bytes and still needs a Last, so that whatever comes next is wrong.
    #[inline]
    pub(crate) fn is_doomed(&self) -> bool {
        !self.opcode.ends_message() && self.total.map(u64::from) == Some(self.len)
    }

    /// The message, unless it has ended.
    #[inline]
    pub(crate) fn unfinished(self) -> Option<Self> {
        (!self.opcode.ends_message()).then_some(self)
    }
}
