//! Keeps all of the `no_std` API in one program, with arguments that the optimiser cannot see. The
//! panic handler calls a function that does not exist, so this links only if every path to it has
//! been proved dead.
#![no_std]

use core::fmt::{self, Display, Write};
use core::hint::black_box;
use core::net::{Ipv4Addr, Ipv6Addr};
use core::str::FromStr;

use ibpack::header::*;
use ibpack::inspect::{self, FieldName, FieldNameIn, Ignore, Section, Sections};
use ibpack::mad::{self, Attribute, Mad, Query, Record};
use ibpack::nic::{HasTail, Tailed, mlx4, mlx5};
use ibpack::packet::{
    self, BuilderIn, Dialect, DialectRef, Envelope, Packet, PacketMut, PreparedIn, Report,
};
use ibpack::table::{Accessor, Field, FieldType, Layout, Table};
use ibpack::{lso, tunnel};

#[panic_handler]
fn panic(info: &core::panic::PanicInfo<'_>) -> ! {
    unsafe extern "C" {
        safe fn something_can_panic() -> !;
    }
    // This keeps the place of each panic in the program, where `strings` can find its file.
    black_box(info);
    something_can_panic()
}

/// Once its address has escaped, a function has to be there for any arguments.
macro_rules! keep {
    ($(($($path:tt)*) $($function:ident)*;)*) => {
        $({
            use ibpack::$($path)* as owner;
            $(black_box(owner::$function as *const ());)*
        })*
    };
    ($($function:expr),* $(,)?) => {{ $(black_box($function as *const ());)* }};
}

/// A value of any type, about which the optimiser knows nothing. The program is never run.
fn any<T>() -> T {
    unsafe { black_box(core::ptr::dangling::<T>()).read() }
}

fn plain_functions() {
    keep! {
        (table::Field) new reserved name offset width format is_bytes signed codes display;
        (table::Layout) diagram new name size order fields row span get set unpack pack values
            explain pack_defaults dump;
        (table::Value) is_zero;
        (header::iboe) link_local_gid mac vlan_id multicast_mac sl_to_priority tos_to_sl;
        (header::p_key) matches;
        (header::psn) add sub distance count;
        (header::source_port) from_flow_label flow_label_from_qpns flow_label_from_ports;
        (header::Syndrome) ack_with_credits rnr_nak class credits rnr_wait nak_code;
        (header) ack_timeout;
        (header::Gid) to_ip is_link_local is_multicast;
        (header::Framing) name is_native;
        (header::Mtu) from_bytes bytes;
        (header::Opcode) defined transport operation is_reserved is_response starts_message
            ends_message payload;
        (header::Bth) new;
        (checksum) icrc ipv4 vcrc;
        (checksum::Icrc) new update finish;
        (packet::BuilderIn) new with_defaults starting_at set_by_name set_pad set_icrc set_vcrc
            allow_any_payload headers_len packet_len pack pack_apart prepare segments;
        (packet::Envelope) new roce_v2 with_gids framing with_vlans reply;
        (packet::GrhArea) parse gids;
        (packet::Link) from_name;
        (packet::Packet) parse dialect is_trimmed framing envelope payload payload_len pad icrc vcrc trailer
            wire_len as_bytes has_met_congestion has_ecn_mark acknowledge verify verify_in;
        (packet::PacketMut) parse to_packet payload_mut as_bytes_mut repair;
        (packet::PreparedIn) headers_len packet_len pack pack_apart pack_headers;
        (packet::ProblemKind) name;
        (packet::Report) strict is_good verdict icrc_is_right vcrc_is_right original_source_port
            problems;
        (packet::Segment) opcode psn offset payload packet_len pack pack_apart;
        (packet::UdHeader) new size pack pack_packet pack_verbatim unpack builder;
        (packet::Dialect) with_udp_port with_extensions udp_port bth tables parse parse_mut builder;
        (packet::DialectRef) udp_port bth opcode_name opcodes tables parse parse_mut builder
            acknowledge;
        (packet::Definition) new named like payload allows;
        (packet::Leeway) name;
        (header::mrc::Seth) ranges;
        (tunnel::Skipped) may_hide_rdma;
        (tunnel::Tunnel) name;
        (tunnel::Inner) packet link offset tunnels repair_outer;
        (lso::Request) new version_2 header mss segments;
        (lso::Segment) packet_len pack;
        (mad::CmReq) rdma_cm;
        (mad::CmSidrReq) rdma_cm;
        (mad::Class) attribute_name;
        (mad::Method) is_response;
        (mad::Status) new code class_code;
        (mad::Mad) unpack from_packet ud_header pack_packet as_bytes data data_mut;
        (mad::PortSpace) service_id split;
        (mad::RdmaCm) new source destination;
        (mad::NodeDescription) new display;
        (nic::bnxt_re::CqBase) is_ready;
        (nic::bnxt_re::CqResUd) src_qp;
        (nic::bnxt_re::Cqe) unpack;
        (nic::bnxt_re::WqeMode) ring_slots inline_capacity;
        (nic::bnxt_re) inline_wqe_size largest_send_wqe receive_wqe_size wqe_size;
        (nic::bnxt_re::Wqe) unpack;
        (nic::ibal::WcType) is_receive;
        (nic::mlx4::LsoSeg) for_lso;
        (nic::mlx5::Cqe) unpack is_ready;
        (nic::mlx5::CqeOpcode) is_error;
        (nic::mlx5::CqeSyndrome) verbs_status description;
        (nic::mlx5::Eqe) is_ready;
        (nic::mlx5::EqeQpSrq) resource_key;
        (nic::mlx5::Event) unpack;
        (nic::mlx5::RoceL3HeaderType) of framing;
        (nic::mlx5::RoceL3Type) of;
        (nic::mlx5::RoceVersion) of framing;
        (nic::mlx5::Segment) layout size;
        (nic::mlx5::Segments) new;
        (nic::mlx5::WqeEthSeg) for_lso;
        (nic::shomron::EthSendWqe) pack unpack for_frame doorbell_offset;
        (nic::shomron::Completion) unpack;
        (nic::Tail) name length_field packed_len locate;
        (inspect) layout layouts tail fields;
        (inspect::Diff) new is_empty;
        (inspect::Ignore) in_packets in_table;
        (inspect::FieldNameIn) parse all layout row field find find_in_frame;
        (inspect::FieldValue) name field value table_offset span is_notable;
        (inspect::Section) name layout offset bytes is_in_payload fields;
        (inspect::Sections) of_frame of_table iter;
        (Error) kind header field row offset found expected;
    }
    keep!(Mac::from_str);
    black_box(tunnel::find(any::<DialectRef<'_>>(), any(), any())).ok();
    black_box(FieldNameIn::parse_in(any::<DialectRef<'_>>(), any()));
    black_box(Ignore::in_dialect(any::<DialectRef<'_>>(), any())).ok();
}

fn table<H: Table>() {
    keep!(H::pack, H::unpack);
}

fn field<H: Table, T: FieldType>() {
    keep!(Accessor::<H, T>::field, Accessor::<H, T>::get, Accessor::<H, T>::set, Field::of::<T>);
}

fn packet_header<H: PacketHeader, T: FieldType>() {
    keep!(Packet::header::<H>, PacketMut::set::<H, T>, PacketMut::update::<H, T>, Opcode::has::<H>);
    keep!(BuilderIn::with::<H>, BuilderIn::set::<H, T>, PreparedIn::set::<H, T>);
}

fn envelope_header<H: PacketHeader>() {
    keep!(Envelope::header::<H>, Envelope::header_mut::<H>);
}

fn class_header<H: mad::ClassHeader>() {
    keep!(Mad::header::<H>, Mad::set_header::<H>, Mad::set::<H, u64>);
}

fn attribute<A: Attribute>() {
    keep!(Mad::new::<A>, Mad::in_class::<A>, Mad::attribute::<A>, A::from_packet, A::pack_packet);
    any::<&Mad>().records::<A>().into_iter().for_each(exhaust);
}

fn record<R: Record>() {
    keep!(Query::<R>::new, Query::<R>::with::<u16>, Query::<R>::to_mad, R::component_mask::<u16>);
}

fn tailed<H: HasTail>() {
    keep!(Tailed::<H>::new, Tailed::<H>::unpack, Tailed::<H>::pack, Tailed::<H>::size);
    keep!(Tailed::<H>::fixed, Tailed::<H>::tail);
}

/// Every table, and the other generic functions with each sort of type that they take.
fn generic_functions() {
    macro_rules! tables {
        ($($module:tt $($Table:ident)*;)*) => { $($(tables!(@one $module $Table);)*)* };
        (@one ($($module:tt)*) $Table:ident) => { table::<ibpack::$($module)*::$Table>() };
    }
    ibpack::__all_tables!(tables);
    macro_rules! each {
        ($function:ident: $($($Type:ty),+);+) => { $($function::<$($Type),+>();)+ };
    }
    each!(field: Bth, bool; Bth, u8; Bth, Opcode; Reth, u64; Bth, i32; Grh, u128; Eth, Mac; Grh, Gid);
    each!(field: Ipv4, Ipv4Addr; Ipv6, Ipv6Addr; mad::Smp, [u8; 64]; mad::PKeyTable, [u16; 32]);
    each!(field: mad::NodeRecord, mad::NodeInfo; mad::VlArbitrationTable, [mad::VlArbitrationEntry; 32]);
    each!(packet_header: Lrh, u16; Eth, Mac; Vlan, bool; Grh, Gid; Ipv4, u8; Ipv6, u32; Udp, u16);
    each!(packet_header: Bth, u32; Deth, u32; Reth, u64; Aeth, Syndrome; Dc, u64);
    each!(envelope_header: Lrh; Eth; Vlan; Grh; Ipv4; Ipv6; Udp);
    each!(class_header: mad::MadHeader; mad::RmppHeader; mad::SaHeader; mad::SmpDr; mad::CcHeader);
    each!(attribute: mad::PortInfo; mad::Notice; mad::PathRecord; mad::CmReq; mad::CaCongestionSetting);
    each!(record: mad::PathRecord; mad::NodeRecord);
    each!(tailed: mlx5::WqeEthSeg; mlx5::WqeInlineSeg; mlx4::LsoSeg);
    keep!(Query::<mad::NodeRecord>::with_nested::<mad::NodeInfo, u64>);
    keep!(Query::<mad::GuidInfoRecord>::with_guid, Query::<mad::ServiceRecord>::with_service_data);
}

fn exhaust(mut items: impl Iterator) {
    let items = black_box(&mut items);
    black_box((items.size_hint(), items.nth(any())));
    items.for_each(|item| drop(black_box(item)));
}

/// An iterator does its work only when it is asked for an item.
fn iterators() {
    exhaust(any::<packet::Segments<'_>>());
    exhaust(any::<lso::Segments<'_>>());
    exhaust(any::<mlx5::Segments<'_>>());
    exhaust(Opcode::defined());
    exhaust(any::<&Field<'_>>().codes());
    any::<&Layout<'_>>().values(any()).into_iter().for_each(exhaust);
    exhaust(any::<Report<'_>>().problems());
    exhaust(any::<&Dialect>().tables(any()));
    exhaust(any::<tunnel::Inner<'_>>().tunnels());
    exhaust(any::<DialectRef<'_>>().opcodes());
    exhaust(any::<&ibpack::header::mrc::Seth>().ranges());
    exhaust(inspect::layouts());
    exhaust(inspect::fields(any()));
    exhaust(FieldName::all());
    exhaust(any::<Section<'_>>().fields());
    exhaust(any::<Sections<'_>>().iter());
}

struct Sink;

impl Write for Sink {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        black_box(text);
        any()
    }
}

fn show(value: impl Display) {
    let _ = black_box(write!(Sink, "{value}"));
}

/// Addresses, escaped text and padded columns go through code in `core` that keeps its own panics, so
/// what shows the value of a field, a diagram or a diff is not here. Nor is `Gid::from_str`.
fn displays() {
    macro_rules! each {
        ($($Type:ty),*) => { $(show(any::<$Type>());)* };
    }
    each!(ibpack::Error, Field<'_>, Opcode, mad::Status, FieldName, Section<'_>, tunnel::Skipped);
    show(any::<&Layout<'_>>().explain(any()));
}

fn planted_index(bytes: &[u8]) -> u8 {
    bytes[3]
}

fn planted_overflow(number: u32) -> u32 {
    number + 1
}

#[unsafe(no_mangle)]
extern "C" fn main() -> i32 {
    // A plant is kept as the API is, but without it, so that nothing else can break that link.
    if cfg!(feature = "planted-index") {
        keep!(planted_index);
    } else if cfg!(feature = "planted-overflow") {
        keep!(planted_overflow);
    } else {
        keep!(plain_functions, generic_functions, iterators, displays);
    }
    0
}
