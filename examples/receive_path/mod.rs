//! The receive path of a soft-RoCE RC responder, written from scratch on the codec. It carries out WRITEs, READs and
//! atomics, and answers them.

use std::cmp::Ordering;
use std::collections::VecDeque;
use std::ops::Range;

use ibpack::Result;
use ibpack::header::{
    Aeth, AtomicAckEth, AtomicEth, Bth, ImmDt, Opcode, Operation, Reth, Syndrome, Transport, p_key,
    psn,
};
use ibpack::packet::{Builder, Packet};
use ibpack::rc::{Completion, Config};

pub struct Responder {
    config: Config,
    mtu: usize,
    pub memory: Vec<u8>,
    /// The identifiers of the receives that are posted, which only a WRITE with immediate takes.
    pub receives: VecDeque<u64>,
    pub completions: VecDeque<Completion>,
    /// The frames that wait to be sent.
    pub answers: VecDeque<Vec<u8>>,
    expected_psn: u32,
    msn: u32,
    write: Option<Write>,
    /// What the latest atomics returned, by their PSNs, since a duplicate must not be carried out again.
    atomics: VecDeque<(u32, u64)>,
    /// A gap gets one NAK, or each packet behind it would restart the requester.
    nak_sent: bool,
    has_failed: bool,
}

/// The WRITE in progress.
#[derive(Clone)]
struct Write {
    unfilled: Range<usize>,
    len: usize,
}

enum Answer {
    None,
    Ack(u32, Syndrome),
    Data(Range<usize>),
    Atomic(u64),
}

impl Responder {
    pub fn new(config: &Config) -> Result<Self> {
        Ok(Self {
            config: config.clone(),
            mtu: config.mtu.bytes()?,
            memory: vec![0; config.memory_len],
            receives: VecDeque::new(),
            completions: VecDeque::new(),
            answers: VecDeque::new(),
            expected_psn: config.first_psn,
            msn: 0,
            write: None,
            atomics: VecDeque::new(),
            nak_sent: false,
            has_failed: false,
        })
    }

    /// Takes one packet, and queues its answer if one is due.
    pub fn receive(&mut self, packet: &Packet) -> Result<()> {
        if self.has_failed || !packet.verify().is_good() {
            return Ok(());
        }
        let bth: Bth = packet.header()?;
        let is_request = bth.opcode.transport() == Transport::RC && !bth.opcode.is_response();
        if !is_request
            || bth.dest_qp != self.config.responder_qp
            || !p_key::matches(bth.p_key, self.config.p_key)
        {
            return Ok(());
        }
        let answer = match psn::distance(self.expected_psn, bth.psn).cmp(&0) {
            Ordering::Less => self.answer_again(&bth, packet),
            Ordering::Greater if self.nak_sent => Answer::None,
            Ordering::Greater => self.refuse(Syndrome::NAK_PSN_SEQUENCE_ERROR),
            Ordering::Equal => {
                self.nak_sent = false;
                self.carry_out(&bth, packet).unwrap_or_else(|nak| self.refuse(nak))
            }
        };
        self.queue(answer, bth.psn)
    }

    fn refuse(&mut self, nak: Syndrome) -> Answer {
        self.nak_sent = true;
        self.has_failed = nak != Syndrome::NAK_PSN_SEQUENCE_ERROR && nak.rnr_wait().is_none();
        Answer::Ack(self.expected_psn, nak)
    }

    /// A duplicate means that an answer was lost. Nothing is written again.
    fn answer_again(&self, bth: &Bth, packet: &Packet) -> Answer {
        match bth.opcode.operation() {
            Some(Operation::RdmaReadRequest) => {
                self.locate_reth(packet).map_or(Answer::None, Answer::Data)
            }
            Some(Operation::CompareSwap | Operation::FetchAdd) => {
                let saved = self.atomics.iter().find(|(psn, _)| *psn == bth.psn);
                saved.map_or(Answer::None, |(_, old)| Answer::Atomic(*old))
            }
            _ => Answer::Ack(psn::sub(self.expected_psn, 1), Syndrome::ACK),
        }
    }

    /// Carries out the packet with the expected PSN, or gives the NAK that refuses it.
    fn carry_out(&mut self, bth: &Bth, packet: &Packet) -> Result<Answer, Syndrome> {
        let answer = match bth.opcode.operation() {
            Some(Operation::RdmaWrite) => self.write(bth, packet)?,
            _ if self.write.is_some() => return Err(Syndrome::NAK_INVALID_REQUEST),
            Some(Operation::RdmaReadRequest) => Answer::Data(self.locate_reth(packet)?),
            Some(Operation::CompareSwap | Operation::FetchAdd) => self.atomic(bth, packet)?,
            _ => return Err(Syndrome::NAK_INVALID_REQUEST),
        };
        // A READ takes a PSN for each of its responses.
        let psns = if let Answer::Data(range) = &answer {
            range.len().div_ceil(self.mtu).max(1)
        } else {
            1
        };
        self.expected_psn = psn::add(self.expected_psn, psns as u32);
        self.msn = psn::add(self.msn, bth.opcode.ends_message().into());
        Ok(answer)
    }

    fn write(&mut self, bth: &Bth, packet: &Packet) -> Result<Answer, Syndrome> {
        let mut write = match (bth.opcode.starts_message(), &self.write) {
            (true, None) => {
                self.locate_reth(packet).map(|range| Write { len: range.len(), unfilled: range })?
            }
            (false, Some(write)) => write.clone(),
            _ => return Err(Syndrome::NAK_INVALID_REQUEST),
        };
        // `verify` knows neither the MTU nor how much of the message is left.
        let len = packet.payload().len();
        if len != write.unfilled.len().min(self.mtu)
            || bth.opcode.ends_message() != (len == write.unfilled.len())
        {
            return Err(Syndrome::NAK_INVALID_REQUEST);
        }
        if let Ok(ImmDt { immediate, .. }) = packet.header() {
            let not_ready =
                Syndrome::rnr_nak(self.config.rnr_timer).unwrap_or(Syndrome::RNR_NAK_640_US);
            let id = self.receives.pop_front().ok_or(not_ready)?;
            self.completions.push_back(Completion {
                id,
                len: write.len,
                immediate: Some(immediate),
                ..Default::default()
            });
        }
        self.memory[write.unfilled.start..][..len].copy_from_slice(packet.payload());
        write.unfilled.start += len;
        self.write = (!bth.opcode.ends_message()).then_some(write);
        Ok(if bth.ack_req { Answer::Ack(bth.psn, Syndrome::ACK) } else { Answer::None })
    }

    fn atomic(&mut self, bth: &Bth, packet: &Packet) -> Result<Answer, Syndrome> {
        let header = packet.header::<AtomicEth>().ok().filter(|header| header.va % 8 == 0);
        let AtomicEth { va, r_key, swap_or_add, compare, .. } =
            header.ok_or(Syndrome::NAK_INVALID_REQUEST)?;
        let word = self.locate(va, r_key, 8)?;
        let old = u64::from_le_bytes(std::array::from_fn(|at| self.memory[word.start + at]));
        let new = match bth.opcode {
            Opcode::RC_FETCH_ADD => old.wrapping_add(swap_or_add),
            _ if old == compare => swap_or_add,
            _ => old,
        };
        self.memory[word].copy_from_slice(&new.to_le_bytes());
        self.atomics.push_front((bth.psn, old));
        self.atomics.truncate(self.config.rd_atomic.into());
        Ok(Answer::Atomic(old))
    }

    /// The memory that a RETH names. One of no bytes is not checked.
    fn locate_reth(&self, packet: &Packet) -> Result<Range<usize>, Syndrome> {
        let Reth { va, r_key, dma_length, .. } =
            packet.header().map_err(|_| Syndrome::NAK_INVALID_REQUEST)?;
        if dma_length == 0 { Ok(0..0) } else { self.locate(va, r_key, dma_length as usize) }
    }

    fn locate(&self, va: u64, r_key: u32, len: usize) -> Result<Range<usize>, Syndrome> {
        let start = va.checked_sub(self.config.va).and_then(|start| usize::try_from(start).ok());
        let range = start.and_then(|start| Some(start..start.checked_add(len)?));
        let is_allowed =
            |range: &Range<usize>| r_key == self.config.r_key && range.end <= self.memory.len();
        range.filter(is_allowed).ok_or(Syndrome::NAK_REMOTE_ACCESS_ERROR)
    }

    fn queue(&mut self, answer: Answer, psn: u32) -> Result<()> {
        let start = |opcode, psn, syndrome| {
            let bth =
                Bth { p_key: self.config.p_key, ..Bth::new(opcode, self.config.requester_qp, psn) };
            Builder::new(&self.config.envelope.reply(), bth)?.with(Aeth {
                syndrome,
                msn: self.msn,
                ..Default::default()
            })
        };
        match answer {
            Answer::None => {}
            Answer::Ack(psn, syndrome) => {
                self.answers.push_back(start(Opcode::RC_ACKNOWLEDGE, psn, syndrome)?.to_vec(&[])?)
            }
            Answer::Atomic(original_data) => {
                let answer = start(Opcode::RC_ATOMIC_ACKNOWLEDGE, psn, Syndrome::ACK)?;
                self.answers.push_back(
                    answer
                        .with(AtomicAckEth { original_data, ..Default::default() })?
                        .to_vec(&[])?,
                );
            }
            Answer::Data(range) => {
                let answer = start(Opcode::RC_RDMA_READ_RESPONSE_ONLY, psn, Syndrome::ACK)?;
                for segment in answer.segments(&self.memory[range], self.config.mtu)? {
                    self.answers.push_back(segment.to_vec()?);
                }
            }
        }
        Ok(())
    }
}
