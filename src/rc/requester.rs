//! The end that sends requests, and sends them again until they are answered.

use std::collections::VecDeque;
use std::time::Duration;

use super::config::{Choice, Config, MOST_RETRIES, Role};
use super::end::{Arrival, End, Port};
use super::fields::Fields;
use super::psn::Psn;
use super::work::{Completion, Status, Work, needs_answer};
use crate::Result;
use crate::header::{AckClass, NakCode, Opcode, Operation};
use crate::packet::Packet;

/// Within a long message, one packet in this many asks for an ACK.
const ASK_EVERY: i64 = 8;
/// With more PSNs open, the responder could not tell a duplicate from a gap.
const MOST_OPEN: i64 = 1 << 23;

/// A correct requester for RC or UC.
#[derive(Clone, Debug)]
pub struct Requester {
    config: Config,
    mtu: u32,
    port: Port,
    /// The work that is not complete, oldest first.
    queue: VecDeque<Posted>,
    /// The first PSN that has had no answer, the next to send, and the first that was never sent.
    unanswered: Psn,
    next: Psn,
    unsent: Psn,
    /// The place in `queue` of the work that `next` belongs to.
    next_work: usize,
    /// The READs and atomics before that place.
    open_reads: u8,
    /// Whether it has gone back for `unanswered`, so that further signs of the same loss change nothing.
    has_gone_back: bool,
    retries: u8,
    rnr_retries: u8,
    timer: Timer,
    /// What the READ at the front has brought so far.
    fetched: Vec<u8>,
    completions: VecDeque<Completion>,
    has_failed: bool,
}

#[derive(Clone, Debug)]
struct Posted {
    id: u64,
    work: Work,
    first: Psn,
    end: Psn,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Timer {
    Off,
    Answer(Duration),
    /// Nothing is sent until then, because this PSN drew an RNR NAK.
    NotReady(Duration, Psn),
}

impl Requester {
    /// One that has no work.
    ///
    /// # Errors
    ///
    /// If a value of `config` is out of its range.
    pub fn new(config: &Config) -> Result<Self> {
        let first = Psn::new(config.first_psn);
        Ok(Self {
            mtu: config.check()?,
            port: Port::new(config, Role::Requester)?,
            queue: VecDeque::new(),
            unanswered: first,
            next: first,
            unsent: first,
            next_work: 0,
            open_reads: 0,
            has_gone_back: false,
            retries: 0,
            rnr_retries: 0,
            timer: Timer::Off,
            fetched: Vec::new(),
            completions: VecDeque::new(),
            has_failed: false,
            config: config.clone(),
        })
    }

    /// Adds work, whose completion will have this `id`.
    ///
    /// # Errors
    ///
    /// If the message is above 2 GiB, or UC has no such operation.
    #[inline]
    pub fn post(&mut self, id: u64, work: Work) -> Result<()> {
        work.check(self.config.transport)?;
        let first = self.queue.back().map_or(self.unsent, |last| last.end);
        self.queue.push_back(Posted { id, first, end: first + work.span(self.mtu), work });
        if self.has_failed {
            self.fail(Status::WR_FLUSH_ERR);
        }
        Ok(())
    }

    /// The next work request that has ended. They end in the order in which they were posted.
    #[inline]
    pub fn poll_completion(&mut self) -> Option<Completion> {
        self.completions.pop_front()
    }

    /// Whether an error has ended the connection.
    pub const fn has_failed(&self) -> bool {
        self.has_failed
    }

    /// How often it has gone back since an answer brought progress.
    pub(crate) const fn retries(&self) -> u8 {
        self.retries
    }

    #[inline]
    fn take_response(&mut self, now: Duration, response: &Fields<'_>) {
        let psn = self.unanswered.nearest(response.psn);
        let syndrome = response.aeth.syndrome;
        let nak = syndrome.nak_code();
        // A sequence NAK can name the PSN after the last, and then only acknowledges.
        let is_sent =
            psn < self.unsent || (psn == self.unsent && nak == Some(NakCode::PSN_SEQUENCE_ERROR));
        if psn < self.unanswered || !is_sent || syndrome.name().is_none() {
            return;
        }
        let is_ack = syndrome.class() == AckClass::ACK;
        let is_bare = response.opcode == Opcode::RC_ACKNOWLEDGE;
        if !is_ack && !is_bare {
            return self.take_bad_response();
        }
        let is_next = self.acknowledge_before(now, if is_ack && is_bare { psn + 1 } else { psn });
        match (syndrome.rnr_wait(), nak) {
            (Some(wait), _) => self.wait_for_receive(now.saturating_add(wait), psn),
            (_, Some(NakCode::PSN_SEQUENCE_ERROR)) => self.take_sign_of_loss(),
            _ if !is_next && self.config.has(Choice::WaitForTimer) => {}
            _ if !is_next => self.take_sign_of_loss(),
            (_, Some(NakCode::INVALID_REQUEST)) => self.fail(Status::REM_INV_REQ_ERR),
            (_, Some(NakCode::REMOTE_ACCESS_ERROR)) => self.fail(Status::REM_ACCESS_ERR),
            (_, Some(_)) => self.fail(Status::REM_OP_ERR),
            _ if is_bare => {}
            _ => self.take_answer(now, response),
        }
    }

    /// Takes all before `psn` as received. It stops, and says so, at a request whose own answer is missing.
    #[inline]
    fn acknowledge_before(&mut self, now: Duration, psn: Psn) -> bool {
        while self.unanswered < psn {
            match self.queue.front() {
                Some(oldest) if !needs_answer(oldest.work.operation()) => {
                    self.advance(now, oldest.end.min(psn))
                }
                _ => return false,
            }
        }
        true
    }

    /// Takes a READ response or an atomic's answer for the PSN that is unanswered.
    fn take_answer(&mut self, now: Duration, response: &Fields<'_>) {
        let Some(oldest) = self.queue.front() else { return };
        let is_atomic = response.opcode == Opcode::RC_ATOMIC_ACKNOWLEDGE;
        let is_last = self.unanswered + 1 == oldest.end;
        let len = match oldest.work {
            Work::Read { len, .. } if !is_atomic => self.mtu.min(len - self.fetched.len() as u32),
            Work::Flush { .. } | Work::AtomicWrite { .. } if !is_atomic => 0,
            Work::CompareSwap { .. } | Work::FetchAdd { .. } if is_atomic => 0,
            _ => return self.take_bad_response(),
        };
        // A resumed READ may be answered from a First or go on with a Middle, so only its end is checked.
        if response.len() != len || response.opcode.ends_message() != is_last {
            return self.take_bad_response();
        }
        match is_atomic {
            true => self.fetched.extend(response.original.to_le_bytes()),
            false => self.fetched.extend_from_slice(response.payload),
        }
        self.advance(now, self.unanswered + 1);
    }

    fn take_bad_response(&mut self) {
        if self.config.has(Choice::FailOnBadResponse) {
            self.fail(Status::BAD_RESP_ERR);
        }
    }

    /// Notes that all before `psn`, which lies within the oldest work or at its end, has been answered.
    #[inline]
    fn advance(&mut self, now: Duration, psn: Psn) {
        self.unanswered = psn;
        self.has_gone_back = false;
        self.retries = 0;
        self.rnr_retries = 0;
        self.next = self.next.max(psn);
        if self.queue.front().is_some_and(|oldest| oldest.end == psn) {
            self.complete(Status::SUCCESS);
        }
        if !matches!(self.timer, Timer::NotReady(_, refused) if refused >= psn) {
            self.restart_timer(now);
        }
    }

    #[inline]
    fn restart_timer(&mut self, now: Duration) {
        let is_needed = self.unanswered < self.next && !self.config.timeout.is_zero();
        self.timer = if is_needed {
            Timer::Answer(now.saturating_add(self.config.timeout))
        } else {
            Timer::Off
        };
    }

    fn take_sign_of_loss(&mut self) {
        let is_waiting = matches!(self.timer, Timer::NotReady(..));
        if self.has_gone_back || is_waiting || self.unanswered == self.unsent {
            return;
        }
        self.has_gone_back = true;
        self.go_back_for_answer();
    }

    fn go_back_for_answer(&mut self) {
        if self.config.has(Choice::CountNaks) { self.retry() } else { self.go_back() }
    }

    fn wait_for_receive(&mut self, until: Duration, refused: Psn) {
        if matches!(self.timer, Timer::NotReady(..)) {
            return;
        }
        // The NAK counts for the refused request only once that is the oldest.
        if refused > self.unanswered {
            self.go_back_for_answer();
        } else if self.config.rnr_retry < MOST_RETRIES && self.rnr_retries == self.config.rnr_retry
        {
            self.fail(Status::RNR_RETRY_EXC_ERR);
        } else {
            self.rnr_retries = self.rnr_retries.saturating_add(1);
            self.retries = 0;
            self.go_back();
        }
        if !self.has_failed {
            self.timer = Timer::NotReady(until, refused);
        }
    }

    fn retry(&mut self) {
        if self.retries == self.config.retry {
            return self.fail(Status::RETRY_EXC_ERR);
        }
        self.retries += 1;
        self.go_back();
    }

    fn go_back(&mut self) {
        self.next = self.unanswered;
        self.next_work = 0;
        self.open_reads = 0;
        self.timer = Timer::Off;
    }

    #[inline]
    fn complete(&mut self, status: Status) {
        let Some(Posted { id, work, .. }) = self.queue.pop_front() else { return };
        if self.next_work > 0 {
            self.next_work -= 1;
            self.open_reads -= u8::from(needs_answer(work.operation()));
        }
        let mut data = std::mem::take(&mut self.fetched);
        if status != Status::SUCCESS {
            data.clear();
        }
        self.completions.push_back(Completion { id, status, data, ..Default::default() });
    }

    /// The oldest work ends with `status`, and the rest is flushed.
    fn fail(&mut self, status: Status) {
        self.has_failed = true;
        self.timer = Timer::Off;
        self.complete(status);
        while !self.queue.is_empty() {
            self.complete(Status::WR_FLUSH_ERR);
        }
    }
}

impl End for Requester {
    #[inline]
    fn handle_packet(&mut self, now: Duration, packet: &Packet<'_>) {
        if let Arrival::Whole(response) = self.port.admit(&self.config, packet)
            && !self.has_failed
        {
            self.take_response(now, &response);
        }
    }

    fn poll_transmit(&mut self, now: Duration) -> Option<&[u8]> {
        let Posted { work, first, end, .. } = self.queue.get(self.next_work)?;
        let psn = self.next;
        let has_answer = needs_answer(work.operation());
        let after = if work.operation() == Operation::RdmaReadRequest { *end } else { psn + 1 };
        let window = i64::from(self.config.window);
        if matches!(self.timer, Timer::NotReady(..))
            || psn - self.unanswered >= window
            || after - self.unanswered > MOST_OPEN
            || (has_answer && self.open_reads == self.config.rd_atomic)
        {
            return None;
        }

        let index = psn - *first;
        let mut request = work.request(self.config.transport, index, psn, self.mtu);
        let is_last = after == *end;
        let wants_ack =
            is_last || (index + 1) % ASK_EVERY == 0 || after - self.unanswered >= window;
        request.ack_req =
            self.config.is_reliable() && (wants_ack || self.config.has(Choice::AskEveryPacket));
        let len = self.port.pack(&self.config, &request)?.len();

        self.next = after;
        self.unsent = self.unsent.max(after);
        self.next_work += usize::from(is_last);
        self.open_reads += u8::from(has_answer);
        if !self.config.is_reliable() {
            self.advance(now, after);
        } else if self.timer == Timer::Off {
            self.restart_timer(now);
        }
        Some(self.port.frame(len))
    }

    fn poll_timeout(&self) -> Option<Duration> {
        match self.timer {
            Timer::Off => None,
            Timer::Answer(due) | Timer::NotReady(due, _) => Some(due),
        }
    }

    fn handle_timeout(&mut self, now: Duration) {
        match self.timer {
            Timer::Answer(due) if due <= now => {
                self.has_gone_back = false;
                self.retry();
            }
            Timer::NotReady(due, _) if due <= now => {
                self.has_gone_back = false;
                self.timer = Timer::Off;
            }
            _ => {}
        }
    }
}
