//! The SystemVerilog package, run by Icarus Verilog and linted by Verilator.

use ibpack::inspect;
use ibpack::schema;
use ibpack::table::{Layout, Order, OwnedLayout};

use super::tables::{self, Ring};
use super::{Scratch, icrc_cases};
use crate::support::hex;

/// What these statements display.
fn displayed_by(scratch: &Scratch, variables: &str, statements: &str) -> String {
    let bench = format!(
        "module bench; import ibpack::*; {variables} initial begin\n{statements}\nend endmodule\n"
    );
    scratch.write("bench.sv", bench);
    scratch.run("iverilog -g2012 -o bench package.sv bench.sv");
    scratch.run("vvp bench")
}

#[test]
#[ignore = "needs Icarus Verilog"]
fn the_icrc_agrees_in_every_framing() {
    let mut statements = String::new();
    let mut expected = String::new();
    for case in icrc_cases() {
        let len = case.covered.len();
        statements += &format!(
            "word = 2400'h{}; bytes = new[{len}];
             for (int i = 0; i < {len}; i++) bytes[i] = word[8 * ({len} - 1 - i) +: 8];
             $display(\"%h\", icrc({}, bytes));\n",
            hex(&case.covered),
            case.framing
        );
        expected += &format!("{}\n", case.icrc.map_or("xxxxxxxx".into(), |icrc| hex(&icrc)));
    }
    let scratch = Scratch::new();
    scratch.write("package.sv", schema::systemverilog([]));
    assert_eq!(
        displayed_by(&scratch, "logic [2399:0] word; logic [7:0] bytes[];", &statements),
        expected
    );
}

#[test]
#[ignore = "needs Icarus Verilog and Verilator"]
fn any_table_compiles_and_passes_the_lint() {
    let words = "process mailbox semaphore std ibpack bth_t words_t later_t icrc_state_t icrc BTH_SIZE logic \
        logic_ delete char randomize this a-b a_b 3d plain_t";
    let mut own = vec![tables::of_bytes("words", words.split_whitespace())];
    let names = "later Later icrc_state ICRC a.b a_b 1";
    own.extend(names.split(' ').map(|name| tables::of_bytes(name, ["x"])));
    own.extend(tables::scattered());
    let mut own = tables::load(&own);
    own.extend(tables::hostile());
    own.push(OwnedLayout::from(&Layout::new("empty", 0, Order::Network, &[]).unwrap()));
    let layouts = inspect::layouts().chain([Ring::LAYOUT]).map(|it| -> &Layout<'_> { it });
    let scratch = Scratch::new();
    scratch.write(
        "package.sv",
        schema::systemverilog(layouts.chain(own.iter().map(OwnedLayout::layout))),
    );

    let statements = r#"
        w = 0; w.process_ = 1; w.mailbox_ = 2; w.semaphore_ = 3; w.bth_t_ = 6; w.later_t_ = 8; w.plain_t = 9;
        $display("%h", w);
        $display("%0d %0d %0d %h %0d", BTH_SIZE, $bits(bth), ICRC_SIZE, BTH_OPCODE_UD_SEND_ONLY, RING_QUEUE_TYPE_SEND);"#;
    assert_eq!(
        displayed_by(&scratch, "words_t w; bth_t bth;", statements),
        format!("0102030000060008{}09\n12 96 4 64 2\n", "00".repeat(12))
    );

    let user = "
        module top (input logic clock, first, input logic [7:0] data, output logic [31:0] crc);
            ibpack::icrc_state_t state;
            always_ff @(posedge clock)
                state <= ibpack::icrc_step(first ? ibpack::icrc_start(ibpack::FRAMING_ROCEV2_IPV4) : state, data);
            assign crc = ibpack::icrc_finish(state);
        endmodule\n";
    scratch.write("top.sv", user);
    scratch.run("verilator --lint-only -Wall package.sv top.sv");
}
