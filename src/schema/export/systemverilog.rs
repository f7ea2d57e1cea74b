//! Tables as packed structs.

use super::identifier::Scope;
use crate::table::{Field, Format, Layout, Order};

/// Those of IEEE 1800, and three that Icarus Verilog adds.
const KEYWORDS: &str = "
    accept_on alias always always_comb always_ff always_latch and assert assign assume automatic before
    begin bind bins binsof bit bool break buf bufif0 bufif1 byte case casex casez cell chandle checker
    class clocking cmos config const constraint context continue cover covergroup coverpoint cross
    deassign default defparam design disable dist do edge else end endcase endchecker endclass
    endclocking endconfig endfunction endgenerate endgroup endinterface endmodule endpackage
    endprimitive endprogram endproperty endsequence endspecify endtable endtask enum event eventually
    expect export extends extern final first_match for force foreach forever fork forkjoin function
    generate genvar global highz0 highz1 if iff ifnone ignore_bins illegal_bins implements implies import
    incdir include initial inout input inside instance int integer interconnect interface intersect join
    join_any join_none large let liblist library local localparam logic longint macromodule matches
    medium modport module nand negedge nettype new nexttime nmos nor noshowcancelled not notif0 notif1
    null or output package packed parameter pmos posedge primitive priority program property protected
    pull0 pull1 pulldown pullup pulsestyle_ondetect pulsestyle_onevent pure rand randc randcase
    randsequence rcmos real realtime ref reg reject_on release repeat restrict return rnmos rpmos rtran
    rtranif0 rtranif1 s_always s_eventually s_nexttime s_until s_until_with scalared sequence shortint
    shortreal showcancelled signed small soft solve specify specparam static string strong strong0
    strong1 struct super supply0 supply1 sync_accept_on sync_reject_on table tagged task this throughout
    time timeprecision timeunit tran tranif0 tranif1 tri tri0 tri1 triand trior trireg type typedef union
    unique unique0 unsigned until until_with untyped use uwire var vectored virtual void wait wait_order
    wand weak weak0 weak1 while wildcard wire with within wone wor wreal xnor xor";

/// A SystemVerilog package called `ibpack`, with a packed struct `<name>_t` for each table.
///
/// A dot or an index in a name becomes an underscore, and a keyword gets one after it. A comment above
/// each struct says where its first byte is, which depends on the table's [`Order`].
pub fn systemverilog<'a>(layouts: impl IntoIterator<Item = &'a Layout<'a>>) -> String {
    let (mut text, mut types) = ("package ibpack;\n".to_owned(), Scope::default());
    for layout in layouts.into_iter().filter(|layout| layout.size() > 0) {
        let (mut members, name) =
            (Scope::default(), types.add(&format!("{}_t", layout.name()), ""));
        let mut rows: Vec<_> =
            layout.fields().iter().map(|row| member(row, &mut members)).collect();
        let first = match layout.order() {
            Order::Network => "The first byte is the highest.",
            Order::LittleEndian => "The first byte is the lowest.",
            Order::DwordLsbFirst => {
                "The first dword is the lowest, and each is big-endian in memory."
            }
        };
        // A packed struct starts with its highest bits.
        if layout.order() != Order::Network {
            rows.reverse();
        }
        let (size, rows) = (layout.size(), rows.concat());
        text += &format!(
            "\n  // {size} bytes. {first}\n  typedef struct packed {{\n{rows}  }} {name};\n"
        );
    }
    text + "\nendpackage\n"
}

fn member(row: &Field<'_>, scope: &mut Scope) -> String {
    let sign = if row.format() == Format::Signed { " signed" } else { "" };
    let range = if row.width() > 1 { format!(" [{}:0]", row.width() - 1) } else { String::new() };
    format!("    logic{sign}{range} {};\n", scope.add(&row.to_string(), KEYWORDS))
}
