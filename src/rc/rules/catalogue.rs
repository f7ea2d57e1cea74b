//! Every rule: its name, its sentence and its source.

use std::fmt;

use crate::rc::config::Role;
use crate::rc::message::Flaw;

macro_rules! rules {
    ($($Rule:ident = $name:literal, $source:literal, $sentence:literal;)*) => {
        /// A rule of the transport, named after the fault that breaks it. It displays as its name.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Rule {
            $(#[doc = $sentence] $Rule,)*
        }

        impl Rule {
            /// Every rule.
            pub const ALL: &'static [Self] = &[$(Self::$Rule),*];

            /// Its name, such as `missing_first`.
            pub const fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }

            /// What it requires.
            pub const fn sentence(self) -> &'static str {
                [$($sentence),*][self as usize]
            }

            /// The file and the function of Linux 6.12 that show it.
            pub const fn source(self) -> &'static str {
                [$($source),*][self as usize]
            }
        }
    };
}

rules! {
    // Either end.
    BadPacket = "bad_packet", "rxe_recv.c, rxe_rcv",
        "A packet has a right ICRC, lengths and pad, and an opcode of its transport and its sender's role.";
    WrongDestination = "wrong_destination", "rxe_recv.c, hdr_check",
        "A packet goes from its sender's address to the peer's address and queue pair, with a P_Key that matches.";

    // The requester.
    MissingFirst = "missing_first", "rxe_resp.c, check_op_seq",
        "A message starts with a First or an Only.";
    MissingLast = "missing_last", "rxe_resp.c, check_op_seq",
        "A message ends with its Last before the next starts.";
    Interleaved = "interleaved", "rxe_resp.c, check_op_seq",
        "All the packets of a message are of one operation.";
    WrongLength = "wrong_length", "rxe_resp.c, rxe_resp_check_length",
        "A First or a Middle carries exactly the MTU, a Last from 1 byte to the MTU, and an Only at most the MTU.";
    WrongTotal = "wrong_total", "rxe_resp.c, check_rkey",
        "The packets of a WRITE, or the responses to a READ, come to its dma_length.";
    WrongRequest = "wrong_request", "rxe_req.c, init_req_packet",
        "Requests carry the operation, address, key, operands and data that were posted, in the order of posting.";
    SkippedPsn = "skipped_psn", "rxe_req.c, update_wqe_psn",
        "Each new request has the next PSN, and a READ takes one PSN for each of its responses.";
    PsnReused = "psn_reused", "rxe_req.c, req_retry",
        "A PSN that is sent again carries the same request.";
    ReadResumedWrongly = "read_resumed_wrongly", "rxe_req.c, req_retry",
        "A READ that is asked for again names a part of itself, with the address that belongs to the PSN.";
    WrongResendPoint = "wrong_resend_point", "rxe_req.c, req_retry",
        "A requester goes back to the oldest message that is not complete, and sends all from there on again.";
    NeedlessResend = "needless_resend", "rxe_comp.c, rxe_completer",
        "A requester goes back only after a NAK, after an answer that skips another, or when its timer runs out.";
    NakIgnored = "nak_ignored", "rxe_comp.c, check_ack",
        "A sequence NAK makes the requester go back without waiting for its timer.";
    RnrWaitIgnored = "rnr_wait_ignored", "rxe_comp.c, rxe_completer",
        "A request that drew an RNR NAK is not sent again before the wait is over.";
    Stalled = "stalled", "rxe_comp.c, retransmit_timer",
        "A requester sends what was posted, and sends again when its timer or an RNR wait runs out.";
    TooManyReads = "too_many_reads", "rxe_req.c, check_init_depth",
        "At most rd_atomic READs and atomics are open at once.";
    TooManyRetries = "too_many_retries", "rxe_comp.c, rxe_completer",
        "A requester gives up when its retries or its RNR retries are spent.";
    NeedlessFailure = "needless_failure", "rxe_comp.c, rxe_completer",
        "A request fails only by a fatal NAK, a bad response or spent retries, and with the status for that.";
    EarlyCompletion = "early_completion", "rxe_comp.c, check_psn",
        "A request completes only when it is acknowledged, and a READ or an atomic only by its own answer.";

    // The responder.
    FalseAck = "false_ack", "rxe_resp.c, acknowledge",
        "An ACK answers a packet that was accepted, and names a PSN that was accepted.";
    MissingAck = "missing_ack", "rxe_resp.c, acknowledge",
        "A request that asks for an ACK gets one, which may cover later requests too.";
    DuplicateIgnored = "duplicate_ignored", "rxe_resp.c, duplicate_request",
        "A duplicate that asks for an ACK gets one, and one of the last rd_atomic READs and atomics is answered again.";
    MissingAnswer = "missing_answer", "rxe_resp.c, read_reply",
        "A READ or an atomic gets all of its own answer, before anything that acknowledges a later request.";
    FalseAnswer = "false_answer", "rxe_resp.c, read_reply",
        "READ responses and atomic answers are those that a request asked for, with their PSNs, opcodes and lengths.";
    WrongReadData = "wrong_read_data", "rxe_resp.c, read_reply",
        "A READ response carries the memory that was asked for.";
    WrongAtomicResult = "wrong_atomic_result", "rxe_resp.c, atomic_reply",
        "An atomic is answered with the word as it was before, and its duplicate with the same.";
    WrongMsn = "wrong_msn", "rxe_resp.c, execute",
        "The MSN counts the messages that are complete, each of them once.";
    MissingSequenceNak = "missing_sequence_nak", "rxe_resp.c, check_psn",
        "The first packet after a gap draws a sequence NAK that names the PSN which is due.";
    FalseSequenceNak = "false_sequence_nak", "rxe_resp.c, check_psn",
        "A gap draws one sequence NAK, for the PSN which is due, and nothing else does.";
    MissingRnrNak = "missing_rnr_nak", "rxe_resp.c, check_resource",
        "With no receive buffer, the first packet of a SEND or the last of a WRITE with immediate draws an RNR NAK.";
    FalseRnrNak = "false_rnr_nak", "rxe_resp.c, rxe_receiver",
        "An RNR NAK names a packet that lacked a receive buffer, and carries the responder's timer.";
    InvalidRequestTaken = "invalid_request_taken", "rxe_resp.c, rxe_receiver",
        "A request with a wrong order, length or alignment, or too long for its buffer, is refused as invalid.";
    AccessNotRefused = "access_not_refused", "rxe_resp.c, check_rkey",
        "An access with a wrong key, or partly outside the memory, is refused with a remote access NAK.";
    FalseRefusal = "false_refusal", "rxe_resp.c, check_rkey",
        "A valid request draws no fatal NAK, and one of no bytes is not checked for its key or address.";
    WrongMemory = "wrong_memory", "rxe_resp.c, write_data_in",
        "The memory holds what the accepted requests wrote, each of them once, and nothing else.";

    // Either end, towards its user.
    WrongCompletion = "wrong_completion", "rxe_resp.c, do_complete",
        "Completions come once each and in order, with the length, the immediate and the data of their message.";
    MissingCompletion = "missing_completion", "rxe_comp.c, complete_wqe",
        "A message that has ended is completed, and after a failure a requester flushes the rest.";
    ActiveAfterFailure = "active_after_failure", "rxe_resp.c, rxe_receiver",
        "After a fatal error, nothing more is carried out or sent.";
}

impl Rule {
    /// Whether an end in this role can break it.
    pub fn binds(self, role: Role) -> bool {
        match role {
            Role::Requester => !(Self::FalseAck..=Self::WrongMemory).contains(&self),
            Role::Responder => !(Self::MissingFirst..=Self::EarlyCompletion).contains(&self),
        }
    }
}

impl From<Flaw> for Rule {
    fn from(flaw: Flaw) -> Self {
        match flaw {
            Flaw::MissingFirst => Self::MissingFirst,
            Flaw::MissingLast => Self::MissingLast,
            Flaw::Interleaved => Self::Interleaved,
            Flaw::WrongLength => Self::WrongLength,
            Flaw::WrongTotal => Self::WrongTotal,
        }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
