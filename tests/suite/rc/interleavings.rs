//! Every order in which a small exchange can go.
//!
//! An end's state follows from what it has been given and has done, so two orders that no end can tell apart lead to
//! one state. That is what keeps the search small, and why it needs no hashing of the ends themselves.

use std::collections::{HashSet, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;
use std::time::Duration;

use ibpack::packet::{Link, Packet};
use ibpack::rc::{Completion, Config, End, Requester, Responder, Role, Rules, Status, Work};

use super::script::config;

const MISHAPS: u8 = 2;

/// One end with its rules, and a digest of all that it has been through.
#[derive(Clone)]
struct Side<E> {
    end: E,
    rules: Rules,
    completions: Vec<Completion>,
    history: u64,
}

#[derive(Clone)]
struct State {
    requester: Rc<Side<Requester>>,
    responder: Rc<Side<Responder>>,
    /// The frames on their way to the requester, and to the responder.
    wires: [VecDeque<Rc<[u8]>>; 2],
    now: Duration,
    mishaps: u8,
}

fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl<E: End> Side<E> {
    /// Gives the end a frame, or else runs its timer, and returns all that it then sends.
    fn react(
        &mut self,
        now: Duration,
        frame: Option<&[u8]>,
        poll: fn(&mut E) -> Option<Completion>,
    ) -> Vec<Rc<[u8]>> {
        self.history = digest((self.history, now, frame));
        match frame.map(|frame| Packet::parse(Link::Ethernet, frame).unwrap()) {
            Some(packet) => {
                self.rules.receives(now, &packet);
                self.end.handle_packet(now, &packet);
            }
            None => self.end.handle_timeout(now),
        }
        while let Some(completion) = poll(&mut self.end) {
            self.rules.completes(now, &completion).unwrap();
            self.completions.push(completion);
        }
        let sent = Vec::from_iter(std::iter::from_fn(|| {
            self.end.poll_transmit(now).map(Rc::<[u8]>::from)
        }));
        sent.iter().for_each(|frame| {
            self.rules.sends(now, &Packet::parse(Link::Ethernet, frame).unwrap()).unwrap()
        });
        sent
    }
}

impl State {
    fn react(&mut self, to: Role, frame: Option<&[u8]>) {
        let sent = match to {
            Role::Requester => {
                Rc::make_mut(&mut self.requester).react(self.now, frame, Requester::poll_completion)
            }
            Role::Responder => {
                Rc::make_mut(&mut self.responder).react(self.now, frame, Responder::poll_completion)
            }
        };
        self.wires[to.peer() as usize].extend(sent);
    }

    /// Either wire's first frame arrives, is lost, or arrives and will again. With both empty, the timer runs out.
    fn successors(&self) -> Vec<Self> {
        let mut all = Vec::new();
        for to in [Role::Requester, Role::Responder] {
            let mut lost = self.clone();
            let Some(frame) = lost.wires[to as usize].pop_front() else { continue };
            let mut arrived = lost.clone();
            arrived.react(to, Some(&frame));
            if self.mishaps < MISHAPS {
                lost.mishaps += 1;
                all.push(lost);
                for place in [0, arrived.wires[to as usize].len()] {
                    let mut repeated = Self { mishaps: self.mishaps + 1, ..arrived.clone() };
                    repeated.wires[to as usize].insert(place, frame.clone());
                    all.push(repeated);
                }
            }
            all.push(arrived);
        }
        if let Some(now) = self.requester.end.poll_timeout().filter(|_| all.is_empty()) {
            let mut later = Self { now, ..self.clone() };
            later.react(Role::Requester, None);
            all.push(later);
        }
        all
    }
}

/// Checks each state in which nothing more happens, and says how many there are.
fn explore(
    config: &Config,
    works: [Work; 3],
    check: impl Fn(&[Completion], &[Completion], &[u8]),
) -> usize {
    let mut requester = Side {
        end: Requester::new(config).unwrap(),
        rules: Rules::new(config, Role::Requester).unwrap(),
        completions: Vec::new(),
        history: 0,
    };
    let mut responder = Side {
        end: Responder::new(config).unwrap(),
        rules: Rules::new(config, Role::Responder).unwrap(),
        completions: Vec::new(),
        history: 0,
    };
    for (id, work) in (1..).zip(works) {
        requester.end.post(id, work.clone()).unwrap();
        requester.rules.post(Duration::ZERO, id, work).unwrap();
        responder.end.post_receive(id, 300);
        responder.rules.post_receive(id, 300);
    }
    let mut start = State {
        requester: requester.into(),
        responder: responder.into(),
        wires: Default::default(),
        now: Duration::ZERO,
        mishaps: 0,
    };
    start.react(Role::Requester, None);

    let mut seen = HashSet::new();
    let mut open = vec![start];
    let mut ends = 0;
    while let Some(state) = open.pop() {
        let successors = state.successors();
        if successors.is_empty() {
            let memory = state.responder.end.memory();
            state.requester.rules.clone().ends(&[]).unwrap();
            state.responder.rules.clone().ends(memory).unwrap();
            let done = &state.requester.completions;
            assert!(
                done.iter()
                    .map(|it| (it.id, it.status))
                    .eq((1..=3).map(|id| (id, Status::SUCCESS)))
            );
            check(done, &state.responder.completions, memory);
            ends += 1;
        }
        let key = |it: &State| {
            digest((it.requester.history, it.responder.history, &it.wires, it.mishaps))
        };
        open.extend(successors.into_iter().filter(|it| seen.insert(key(it))));
    }
    ends
}

fn across_the_wrap() -> Config {
    let mut config = config();
    config.first_psn = 0xff_fffe;
    config.retry = 2;
    config.memory_len = 264;
    config
}

#[test]
fn a_send_an_atomic_and_a_send_arrive_once_and_in_order() {
    let works = [
        Work::Send { data: [1; 257].into(), immediate: None },
        Work::FetchAdd { va: 0x1000, r_key: 0x1234, add: 5 },
        Work::Send { data: [2].into(), immediate: Some(9) },
    ];
    let ends = explore(&across_the_wrap(), works, |done, received, memory| {
        assert_eq!(done[1].data, [0; 8]);
        assert!(received.iter().map(|it| &it.data[..]).eq([&[1; 257][..], &[2]]));
        assert_eq!(memory[..2], [5, 0]);
    });
    assert!(ends > 200, "{ends}");
}

#[test]
fn a_read_sees_the_write_before_it() {
    let works = [
        Work::Write { va: 0x10fe, r_key: 0x1234, data: [1, 2, 3].into(), immediate: Some(7) },
        Work::Read { va: 0x1000, r_key: 0x1234, len: 257 },
        Work::Send { data: [4].into(), immediate: None },
    ];
    let ends = explore(&across_the_wrap(), works, |done, received, _| {
        assert_eq!(done[1].data[253..], [0, 1, 2, 3]);
        assert!(received.iter().map(|it| (it.id, it.len)).eq([(1, 3), (2, 1)]));
    });
    assert!(ends > 200, "{ends}");
}
