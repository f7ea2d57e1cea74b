//! The one list of all tables.

use crate::header::{Eth, Ipv4, Ipv6, Udp, Vlan};
use crate::nic::{HasTail, Tail, mlx4, mlx5};
use crate::table::Layout;

/// Hands `$then!` every table, as groups of `(module) Table Table;`.
///
/// Exported for this project's own tests and fuzz targets. Outside the compatibility promise.
#[doc(hidden)]
#[macro_export]
macro_rules! __all_tables {
    ($then:ident) => {
        $then! {
            (header) Lrh Rwh Eth Vlan Grh Ipv4 Ipv6 Udp Bth Rdeth Deth XrcEth Reth AtomicEth Aeth
                AtomicAckEth ImmDt Ieth Feth Dc Ipoib Tcp Pause Pfc;
            (header::mrc) Meth Tseth Seth CcState Neth Peth Erth Eeth;
            (tunnel) Gre GreChecksum GreKey GreSequence Erspan2 Erspan3 Erspan3Platform MellanoxMirror
                Vxlan VxlanGpe Geneve Srh;
            (mad) MadHeader RmppHeader SaHeader Smp SmpDr NodeDescription NodeInfo PortInfo
                ClassPortInfo PortCounters PortCountersExtended PathRecord McMemberRecord
                ServiceRecord GuidInfoRecord CmReq CmMra CmRej CmRep CmRtu CmDreq CmDrep
                CmSidrReq CmSidrRep CmLap CmApr RdmaCm
                SmInfo SwitchInfo GuidInfo PKeyTable SlToVlMappingTable VlArbitrationTable
                LinearForwardingTable MulticastForwardingTable Notice NoticeIssuer InformInfo
                Trap64 Trap128 Trap129 Trap144 Trap145 Trap256 Trap257 Trap259 CongestionInfo
                CongestionKeyInfo SwitchCongestionSetting SwitchPortCongestionSetting
                CaCongestionSetting CongestionControlTable CongestionTimeStamp NodeRecord
                PortInfoRecord LinkRecord CcHeader;
            (nic::mlx5) WqeCtrlSeg Av WqeRaddrSeg WqeAtomicSeg WqeDataSeg WqeInlineSeg WqeEthSeg
                WqeEthSegVlan Cqe64 Cqe64Roce ErrCqe Eqe EqeComp EqeQpSrq EqeCqErr EqePortState
                RoceAddrLayout InitSeg WqeXrcSeg WqeUmrCtrlSeg MkeySeg Mtt Klm;
            (nic::shomron) WqeSegmentCtrlSend WqeSegmentDataPtr CompletionQueueEntry
                CompletionWithError EthSendWqe;
            (nic::bnxt_re) SqBase SqSendHdr SqSendRawethQp1Hdr SqRdmaHdr SqAtomicHdr
                SqLocalInvalidateHdr SqFrPmrHdr SqBindHdr RqWqeHdr SqSge CqBase CqReq CqResRc
                CqResUd CqResRawethQp1 CqTerminal;
            (nic::mlx4) LsoSeg;
        }
    };
}

macro_rules! list_layouts {
    ($($module:tt $($Table:ident)*;)*) => {
        /// Each module's tables, under the module's name.
        const GROUPS: &[(&str, &[&Layout<'_>])] = &[$(list_layouts!(@group $module $($Table)*)),*];
    };
    (@group ($($module:tt)*) $($Table:ident)*) => {{
        use crate::$($module)* as module;
        (stringify!($($module)*), &[$(module::$Table::LAYOUT),*])
    }};
}
crate::__all_tables!(list_layouts);

/// Every table that this crate defines.
pub fn layouts() -> impl Iterator<Item = &'static Layout<'static>> + Clone {
    GROUPS.iter().flat_map(|(_, layouts)| layouts.iter().copied())
}

fn group(name: &str) -> impl Iterator<Item = &'static Layout<'static>> + Clone {
    let groups = GROUPS.iter().filter(move |(module, _)| *module == name);
    groups.flat_map(|(_, layouts)| layouts.iter().copied())
}

/// The tables that can be inside a management datagram.
pub(crate) fn mad_layouts() -> impl Iterator<Item = &'static Layout<'static>> + Clone {
    group("mad")
}

#[cfg(feature = "schema")]
pub(crate) fn is_mrc_layout(name: &str) -> bool {
    let mrc = GROUPS.iter().filter(|(module, _)| module.ends_with("mrc"));
    mrc.flat_map(|(_, layouts)| *layouts).any(|layout| layout.name() == name)
}

const CARRIERS: [&Layout<'_>; 5] =
    [Eth::LAYOUT, Vlan::LAYOUT, Ipv4::LAYOUT, Ipv6::LAYOUT, Udp::LAYOUT];

/// The tables that can come before a packet.
pub(super) fn outer_layouts() -> impl Iterator<Item = &'static Layout<'static>> + Clone {
    CARRIERS.into_iter().chain(group("tunnel"))
}

/// How many names those tables and the runs between them have.
pub(super) const PIECE_NAMES: usize = {
    let mut group = 0;
    while !crate::table::same(GROUPS[group].0, "tunnel") {
        group += 1;
    }
    CARRIERS.len() + GROUPS[group].1.len() + crate::tunnel::RUNS.len()
};

/// The table with this name, such as `bth` or `mlx5.err_cqe`.
pub fn layout(name: &str) -> Option<&'static Layout<'static>> {
    layouts().find(|layout| layout.name() == name)
}

/// What follows a table, if it starts a descriptor of varying length.
pub fn tail(layout: &Layout<'_>) -> Option<Tail> {
    let tails = [mlx5::WqeEthSeg::TAIL, mlx5::WqeInlineSeg::TAIL, mlx4::LsoSeg::TAIL];
    tails.into_iter().find(|tail| tail.layout == layout)
}
