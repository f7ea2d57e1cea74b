//! Tables and dialects that are made at run time give their memory back, and the ends of a connection take
//! none for a packet. This is a program of its own, since it counts what the whole process allocates.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use ibpack::header::{Bth, Framing, Opcode};
use ibpack::packet::{Dialect, Envelope, OwnedDialect};
use ibpack::schema::Schema;

thread_local!(static LIVE_BYTES: Cell<isize> = const { Cell::new(0) });
thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: Both calls go to `System` unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LIVE_BYTES.set(LIVE_BYTES.get() + layout.size().cast_signed());
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE_BYTES.set(LIVE_BYTES.get() - layout.size().cast_signed());
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// A dialect whose one table has a row, a code and a port that no other `number` gives.
fn dialect(name: &str, number: u16) -> OwnedDialect {
    let row = format!(r#"{{"name":"f{number}","offset":0,"width":32,"codes":[["C{number}",1]]}}"#);
    let table = format!(r#"{{"name":"{name}","size":4,"order":"network","fields":[{row}]}}"#);
    let mut schema = Schema::default();
    schema.load("probe.json", table.as_bytes()).unwrap();
    let tables = vec![schema.owned_layout(name).unwrap()];
    OwnedDialect::new(&Dialect::STANDARD.with_udp_port(number), [(Opcode(0xc0), tables)]).unwrap()
}

fn pack(dialect: &OwnedDialect, is_complete: bool) -> ibpack::Result<Vec<u8>> {
    let envelope = Envelope::new(Framing::RoceV2Ipv4);
    let builder = dialect.dialect().builder(&envelope, Bth::new(Opcode(0xc0), 2, 0))?;
    if is_complete { builder.with_defaults() } else { builder }.to_vec(b"")
}

#[test]
fn nothing_is_left_of_distinct_tables_and_dialects() {
    let before = LIVE_BYTES.get();
    for number in 0..300 {
        pack(&dialect(&format!("probe{number}"), number), true).unwrap();
    }
    assert_eq!(LIVE_BYTES.get(), before);
}

#[test]
fn errors_outlive_their_tables_and_share_one_copy_of_a_name() {
    let first = pack(&dialect("probe", 0), false).unwrap_err();
    let before = LIVE_BYTES.get();
    for number in 1..300 {
        assert_eq!(pack(&dialect("probe", number), false), Err(first));
    }
    assert_eq!(LIVE_BYTES.get(), before);
    assert_eq!(first.to_string(), "probe: opcode 0xc0 needs this header");
}

#[test]
fn the_two_ends_exchange_writes_without_allocating() {
    use ibpack::packet::{Link, Packet};
    use ibpack::rc::{Config, End, Requester, Responder, Status, Work};

    let config = Config::new(Envelope::new(Framing::RoceV2Ipv4));
    let mut requester = Requester::new(&config).unwrap();
    let mut responder = Responder::new(&config).unwrap();
    let write =
        Work::Write { va: config.va, r_key: config.r_key, data: [7; 4096].into(), immediate: None };
    let now = std::time::Duration::ZERO;
    let mut exchange = || {
        requester.post(1, write.clone()).unwrap();
        while let Some(frame) = requester.poll_transmit(now) {
            responder.handle_packet(now, &Packet::parse(Link::Ethernet, frame).unwrap());
        }
        while let Some(frame) = responder.poll_transmit(now) {
            requester.handle_packet(now, &Packet::parse(Link::Ethernet, frame).unwrap());
        }
        assert_eq!(requester.poll_completion().unwrap().status, Status::SUCCESS);
        ALLOCATIONS.get()
    };
    let first = exchange();
    assert!((0..100).all(|_| exchange() == first));
}
