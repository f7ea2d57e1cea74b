//! Tables from JSON and C headers, and as JSON, SystemVerilog and Rust.

use std::fs;
use std::process::Command;

use ibpack::golden::Golden;
use ibpack::inspect;
use ibpack::nic::shomron::WqeSegmentDataPtr;
use ibpack::schema::{self, Schema};
use ibpack::table::{Field, Layout, Order};

use crate::cli::{ibpack, ibpack_in};
use crate::support::*;

fn load(file: &str, text: &str) -> Result<(Schema, Vec<String>), String> {
    let mut schema = Schema::default();
    schema
        .load(file, text.as_bytes())
        .map(|notes| (schema, notes))
        .map_err(|error| error.to_string())
}

fn rows(layout: &Layout<'_>) -> String {
    let rows = layout.fields().iter().map(|row| format!("{row}@{}+{}", row.offset(), row.width()));
    rows.collect::<Vec<_>>().join(" ")
}

fn header() -> String {
    fs::read_to_string(testdata("tables/acme.h")).unwrap()
}

#[test]
fn every_built_in_table_survives_json() {
    let exported = ibpack("layouts --json", "").ok();
    let renamed = exported.lines().map(|line| line.replacen(r#"{"name":""#, r#"{"name":"my."#, 1));
    let (schema, _) = load("all.jsonl", &renamed.collect::<Vec<_>>().join("\n")).unwrap();
    assert_eq!(schema.names().count(), inspect::layouts().count());
    for original in inspect::layouts() {
        let copy = schema.layout(&format!("my.{}", original.name())).unwrap();
        assert_eq!(
            (rows(copy), copy.order(), copy.size()),
            (rows(original), original.order(), original.size())
        );
        for (copy, original) in copy.fields().iter().zip(original.fields()) {
            assert!(
                copy.format() == original.format()
                    && copy.codes().eq(original
                        .codes()
                        .filter(|(value, _)| value.unbounded_shr(copy.width()) == 0)),
                "{original}"
            );
        }
    }
}

#[test]
fn a_header_gives_its_structs_however_it_was_saved() {
    let utf16: Vec<u8> =
        format!("\u{feff}{}", header()).encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [header().into(), header().replace('\n', "\r\n").into(), utf16] {
        let mut schema = Schema::default();
        let notes = schema.load("include/acme.h", &bytes[..]).unwrap();
        assert_eq!(Vec::from_iter(schema.names()), ["path", "acme.vlan", "context", "segment"]);
        assert_eq!(
            rows(schema.layout("context").unwrap()),
            "state@0+4 reserved_lkey@4+1 reserved_5@5+3 mode.on@8+1 mode.speed@9+3 flag@12+1 reserved_13@13+11 \
             paths[0].port@24+8 paths[0].gid@32+128 reserved_160@160+8 paths[1].port@168+8 paths[1].gid@176+128 \
             reserved_304@304+8 grid[0][0]@312+2 grid[0][1]@314+2 grid[1][0]@316+2 grid[1][1]@318+2 \
             either@320+144 inline_union@464+16 first@480+8 reserved_488@488+8"
        );
        assert_eq!(
            notes,
            [
                "line 16: `mode` is left out: its 4 bits are not whole bytes",
                "line 28: `vlan` is loaded as `acme.vlan`, since its name is taken",
                "line 53: `sized` is left out: on line 54, `ACME_WIDTH` is a macro, or is no number",
                "line 57: `includes` is left out: it holds `mlx5_ifc_elsewhere_bits`, which no header so far defines as bits",
                "line 61: `depends` is left out: it holds `mlx5_ifc_sized_bits`, which cannot be read",
                "line 65: `loop` is left out: it contains itself",
                "line 69: `huge` is left out: a table is limited to 1 MiB",
                "line 73: `many` is left out: a table is limited to 16384 fields",
                "line 77: `chosen` is left out: on line 78, `#ifdef ACME_2` is for the preprocessor",
                "line 83: `skewed` is left out: row `wide` is wider than 64 bits, and so must start and end on a byte",
            ]
            .map(|note| format!("include/acme.h: {note}"))
        );
        assert_eq!(schema.layout("loop").unwrap_err().to_string(), notes[5]);
        assert!(schema.layout("either").unwrap_err().to_string().contains("it is a union"));

        schema
            .load("more.h", &b"struct mlx5_ifc_more_bits { struct mlx5_ifc_mode_bits a, b; };"[..])
            .unwrap();
        assert_eq!(
            rows(schema.layout("more").unwrap()),
            "a.on@0+1 a.speed@1+3 b.on@4+1 b.speed@5+3"
        );
    }
}

#[test]
fn a_struct_of_pseudo_bits_gives_the_built_in_table() {
    let (schema, _) = load("acme.h", &header()).unwrap();
    let segment = schema.layout("segment").unwrap();
    assert_eq!(
        (rows(segment), segment.order()),
        (rows(WqeSegmentDataPtr::LAYOUT), Order::DwordLsbFirst)
    );
}

const BELL: &str = "struct bell_pb {
    pseudo_bit_t len[11]; pseudo_bit_t _unused_0[4]; pseudo_bit_t addr[37]; pseudo_bit_t lane[3];
    pseudo_bit_t Reserved[9]; pseudo_bit_t key[64];
};\n";

#[test]
fn pseudo_bits_have_the_order_that_is_stated_or_given_and_no_other() {
    let order = |text: &str, given: Option<Order>| {
        let mut schema = Schema::default().bit_order(given);
        schema.load("x.h", text.as_bytes()).map_err(|error| error.kind())?;
        let name = schema.names().last().unwrap();
        Ok(schema.layout(name).unwrap().order())
    };
    let little = "#define PSEUDOBIT_LITTLE_ENDIAN\n";
    let big = "  # define PSEUDOBIT_BIG_ENDIAN 1\r\n";
    let mellanox = BELL.replace("_pb", "_st");
    let outer = "struct outer { struct bell_pb bell; };";
    let unknown = Err(schema::ErrorKind::NoBitOrder);
    for (text, given, expected) in [
        (format!("{little}{BELL}"), None, Ok(Order::LittleEndian)),
        (format!("{BELL}{outer}\n{little}"), None, Ok(Order::LittleEndian)),
        (format!("{little}{mellanox}"), None, Ok(Order::LittleEndian)),
        (format!("{big}{BELL}"), Some(Order::LittleEndian), Ok(Order::Network)),
        (format!("#if 0\n{big}#endif\n{little}{BELL}"), None, Ok(Order::LittleEndian)),
        (format!("{BELL}{outer}"), Some(Order::LittleEndian), Ok(Order::LittleEndian)),
        (mellanox.clone(), None, Ok(Order::DwordLsbFirst)),
        (mellanox.clone(), Some(Order::Network), Ok(Order::Network)),
        (format!("{BELL}{outer}"), None, unknown),
        (format!("// {little}{BELL}"), None, unknown),
        (format!("#ifdef PSEUDOBIT_LITTLE_ENDIAN\n#endif\n{BELL}"), None, unknown),
        (format!("#if X\n{big}#else\n{little}#endif\n{BELL}"), None, unknown),
    ] {
        assert_eq!(order(&text, given), expected, "{text}");
    }

    let (mut schema, notes) = load("x.h", &format!("{mellanox}{BELL}")).unwrap();
    assert!(notes[0].contains("`bell_pb` is left out: the header does not give the bit order"));
    assert_eq!(schema.layout("bell_pb").unwrap_err().kind(), schema::ErrorKind::NoBitOrder);
    schema.load("a.h", format!("{little}{}", BELL.replace("bell", "a")).as_bytes()).unwrap();
    assert!(schema.load("b.h", BELL.replace("bell", "b").as_bytes()).is_err());
}

#[test]
fn the_command_line_asks_for_a_bit_order() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("x.h"), BELL).unwrap();
    let pack = |option: &str| {
        ibpack_in(folder.path(), &format!("pack bell_pb len=0x123 --tables x.h {option}"), "")
    };
    pack("").fails_with("x.h: line 1: `bell_pb`: the header does not give the bit order");
    pack("").fails_with("--bit-order");
    pack("--bit-order little").fails_with("little-endian");
    for (order, start) in
        [("little-endian", "23010000"), ("network", "24600000"), ("dword-lsb-first", "00000123")]
    {
        assert_eq!(&pack(&format!("--bit-order {order}")).ok()[..8], start);
    }
}

/// iPXE keeps such a struct in 64-bit words of the device's byte order. A field's offset counts from the
/// bottom of a little-endian word, and from the top of a big-endian one.
#[test]
#[ignore = "needs a C compiler"]
fn pseudo_bits_are_where_c_puts_them_in_either_byte_order() {
    let program = r#"
        static unsigned long long words[2];
        static void put(unsigned offset, unsigned width, unsigned long long value) {
            words[offset / 64] |= value << (IS_BIG ? 64 - offset % 64 - width : offset % 64);
        }
        #define PUT(name, value) put(__builtin_offsetof(struct bell_pb, name), sizeof((struct bell_pb){0}.name), value)
        int main(void) {
            PUT(len, 0x523); PUT(addr, 0x123456789a); PUT(lane, 5); PUT(key, 0x0102030405060708);
            for (int at = 0; at < 16; at++)
                __builtin_printf("%02llx", words[at / 8] >> 8 * (IS_BIG ? 7 - at % 8 : at % 8) & 255);
        }"#;
    let folder = tempfile::tempdir().unwrap();
    for (name, is_big) in [("LITTLE", 0), ("BIG", 1)] {
        let start = format!("#define PSEUDOBIT_{name}_ENDIAN\n#define IS_BIG {is_big}\n");
        let source = format!("{start}typedef unsigned char pseudo_bit_t;\n{BELL}{program}");
        fs::write(folder.path().join("x.c"), source).unwrap();
        let compiler = Command::new("cc").args(["x.c", "-o", "x"]).current_dir(&folder).status();
        assert!(compiler.unwrap().success());
        let expected = Command::new(folder.path().join("x")).output().unwrap().stdout;
        let pack = "pack bell_pb len=0x523 addr=0x123456789a lane=5 key=0x0102030405060708";
        let ours = ibpack_in(folder.path(), &format!("{pack} --tables x.c"), "").ok();
        assert_eq!(ours.as_bytes(), expected, "{name}");
    }
}

#[test]
fn json_of_version_1_may_have_null_for_what_is_optional() {
    let row = r#"{"name":"a","offset":0,"width":8,"format":null,"codes":null}"#;
    let text =
        format!(r#"{{"name":"t","size":1,"order":"network","fields":[{row}],"reserved":null}}"#);
    assert_eq!(rows(load("t.json", &text).unwrap().0.layout("t").unwrap()), "a@0+8");
}

#[test]
fn structs_that_multiply_are_refused() {
    let doubling =
        (1..200).map(|n| format!("struct s{n}_bits {{ struct s{}_bits a, b; }};\n", n - 1));
    let (schema, notes) =
        load("x.h", &format!("struct s0_bits {{ u8 x[8]; }};\n{}", String::from_iter(doubling)))
            .unwrap();
    assert!(schema.names().count() == 15 && notes[0].ends_with("limited to 16384 fields"));

    let copies = (0..500).map(|n| format!("struct s{n}_bits {{ u8 x[16384][8]; }};\n"));
    assert!(
        load("x.h", &String::from_iter(copies)).unwrap().1[0].contains("all the structs together")
    );
    let deep = format!("struct mlx5_ifc_x_bits {{ {}", "struct {".repeat(5000));
    assert_eq!(load("x.h", &deep).unwrap().1.len(), 1);
}

#[test]
fn a_wrong_json_table_names_its_row() {
    let table = |name: &str, rows: &str| {
        format!(r#"{{"name":"{name}","size":4,"order":"network","fields":[{rows}]}}"#)
    };
    let row = |name: &str, offset: i64, width: u32| {
        format!(r#"{{"name":"{name}","offset":{offset},"width":{width}}}"#)
    };
    let with = |second: String| table("t", &format!("{},{second}", row("a", 0, 8)));
    for (text, cause) in [
        (with(row("b", 7, 8)), "table `t`: row `b` overlaps the row before it (7 against 8)"),
        (with(row("b", 30, 8)), "table `t`: row `b` ends at bit 38, and the table has 32 bits"),
        (with(row("a", 8, 8)), "table `t`: row `a` needs a name of its own"),
        (with(row("b", -1, 8)), "table `t`: row `b`: `offset`: invalid value: integer `-1`"),
        (with(row("b", 8, 0)), "table `t`: row `b`: `width` must be at least 1"),
        (with(row("", 8, 8)), "table `t`: row 2: its name is empty"),
        (with(row(r"\u001b[2J", 8, 8)), r"table `t`: row `?[2J`: a name cannot hold '\u{1b}'"),
        (
            with(row("b", 8, 8).replace('}', r#","format":"mac"}"#)),
            "table `t`: row `b` has a width that does not suit",
        ),
        (
            table("t", "").replace("network", "big"),
            "table `t`: `order`: unknown variant `big`, expected one of `network`, ",
        ),
        (
            with(row("b", 8, 8).replace('}', r#","fromat":"hex"}"#)),
            "table `t`: row `b`: `fromat`: unknown field",
        ),
        (
            with(row("b", 8, 8).replace('}', r#","codes":[["A",256]]}"#)),
            "table `t`: row `b`: code `A`: each of `codes` must",
        ),
        (with(r#"{"name":"b","offset":8}"#.into()), "table `t`: row `b`: missing field `width`"),
        (with("7".into()), "table `t`: row 2: invalid type: integer `7`, expected a row"),
        (table("t", "").replace(":4", ":0"), "table `t`: `size` must be at least 1"),
        (table("t", "").replace(":4", ":4000000000"), "table `t`: a table is limited to 1 MiB"),
        (table("", ""), "its name is empty"),
        (table("bth", ""), "table `bth`: a built-in table or a part of a packet has this name"),
        (table("trailer", ""), "table `trailer`: a built-in table or a part"),
        (table("first", ""), "table `first`: an earlier table has this name"),
    ] {
        let error = load("t.jsonl", &format!("{}\n\n{text}\n", table("first", ""))).unwrap_err();
        assert!(error.starts_with(&format!("t.jsonl: line 3: {cause}")), "{error}");
    }
    assert!(load("t.jsonl", "{\"name\":").unwrap_err().contains("this is not JSON: EOF"));
    assert!(load("t.h", "int main(void);").unwrap_err().contains("has no struct of"));
}

#[test]
fn the_command_line_packs_and_unpacks_an_imported_table() {
    let folder = tempfile::tempdir().unwrap();
    let exported =
        ibpack_in(&testdata("tables"), "layouts --tables acme.h --imported --json", "").ok();
    let others = fs::read_to_string(testdata("tables/acme.jsonl")).unwrap();
    fs::write(folder.path().join("t.jsonl"), format!("{exported}\n{others}")).unwrap();
    let run = |arguments: &str, stdin: &str| {
        ibpack_in(folder.path(), &format!("{arguments} --tables t.jsonl"), stdin)
    };

    let packed = run("pack context mode.speed=5 context.paths[1].port=0xab", "").ok();
    assert_eq!((&packed[..4], &packed[42..44], packed.len()), ("0050", "ab", 124));
    assert_eq!(run("unpack context --json", &packed).json()[0]["fields"]["paths[1].port"], 0xab);
    assert_eq!(run("pack s n=-2", "").ok(), "e0ff");
    assert_eq!(run("unpack s --json", "e0ff").json()[0]["fields"]["n"], -2);
    assert!(run("pack bell verb=SEND peer=192.0.2.1", "").ok().starts_with("00000002c0000201"));
    run("pack s n=2048", "").fails_with("s.n: 2048 does not fit in 12 signed bits");
    run("unpack contxt", "").fails_with("did you mean `context`?");
    ibpack_in(&testdata("tables"), "unpack loop --tables acme.h", "")
        .fails_with("it contains itself");
}

#[test]
fn a_golden_test_takes_a_layout_that_does_not_last() {
    let (folder, name) = (tempfile::tempdir().unwrap(), String::from("lanes[0]"));
    let (path, fields) =
        (folder.path().join("t.hex"), [Field::new(&name, 0, 8), Field::new("end", 8, 8)]);
    let golden = Golden::table(&Layout::new("t", 2, Order::Network, &fields).unwrap());
    drop(name);
    golden.clone().bless(true).assert(&path, &[1_u8, 2]);
    let golden = golden.bless(false);
    assert!(
        golden.check(&path, &[3_u8, 2]).unwrap_err().to_string().contains("t.lanes[0]: 1 -> 3")
    );
    golden.ignore(["lanes"]).assert(&path, &[3_u8, 2]);
}

/// What `layouts --rust` prints for `tables/acme.h` and two built-in tables.
mod printed {
    include!("../../testdata/tables/printed.rs");
}

#[test]
fn printed_rust_declares_the_same_rows() {
    let schema = load("acme.h", &header()).unwrap().0;
    let compiled = [
        printed::Context::LAYOUT,
        printed::Segment::LAYOUT,
        printed::Eth::LAYOUT,
        printed::Tcp::LAYOUT,
    ];
    let originals = compiled.map(|layout| schema.layout(layout.name()).unwrap());
    assert_eq!(schema::rust(originals), include_str!("../../testdata/tables/printed.rs"));
    for (compiled, original) in compiled.iter().zip(originals) {
        let plain = |layout| rows(layout).replace(']', "").replace(['.', '['], "_");
        assert_eq!((plain(compiled), compiled.order()), (plain(original), original.order()));
    }
}

#[test]
#[ignore = "needs Icarus Verilog"]
fn systemverilog_structs_hold_our_bytes() {
    let folder = tempfile::tempdir().unwrap();
    let package =
        ibpack_in(&testdata("tables"), "layouts --systemverilog --tables acme.h", "").ok();
    let bench = r#"module bench; import ibpack::*; bth_t bth; bnxt_re_sq_sge_t sge; segment_t segment;
        initial begin
            bth = 0; bth.opcode = 10; bth.se = 1; bth.p_key = 'hffff; bth.dest_qp = 'h123456; bth.ack_req = 1; bth.psn = 7;
            sge = 0; sge.l_key = 'h11223344; segment = 0; segment.l_key = 'h11223344;
            $display("%h\n%h\n%h", bth, sge, segment);
        end endmodule"#;
    fs::write(folder.path().join("all.sv"), format!("{package}\n{bench}\n")).unwrap();
    let run = |program: &str, arguments: &[&str]| {
        let output =
            Command::new(program).args(arguments).current_dir(folder.path()).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    run("iverilog", &["-g2012", "-o", "all", "all.sv"]);
    let shown: Vec<_> = run("vvp", &["all"]).lines().map(unhex).collect();
    let ours = |arguments: &str| unhex(&ibpack(&format!("pack {arguments}"), "").ok());
    assert_eq!(shown[0], ours("bth opcode=10 se=1 p_key=0xffff dest_qp=0x123456 ack_req=1 psn=7"));
    assert_eq!(
        Vec::from_iter(shown[1].iter().copied().rev()),
        ours("bnxt_re.sq_sge l_key=0x11223344")
    );
    assert_eq!(
        Vec::from_iter(shown[2].rchunks(4)).concat(),
        ours("shomron.wqe_segment_data_ptr l_key=0x11223344")
    );
}

#[test]
#[ignore = "needs a C compiler"]
fn each_row_is_where_the_c_compiler_puts_it() {
    let folder = tempfile::tempdir().unwrap();
    let (schema, _) = load("acme.h", &header()).unwrap();
    let context = schema.layout("context").unwrap();
    let checks = context.fields().iter().filter(|row| row.name().is_some()).map(|row| {
        let (whole, offset, width) = ("struct mlx5_ifc_context_bits", row.offset(), row.width());
        format!("_Static_assert(__builtin_offsetof({whole}, {row}) == {offset} && sizeof((({whole} *)0)->{row}) == {width}, \"{row}\");\n")
    });
    let readable = header().split("/* Those below").next().unwrap().to_owned();
    fs::write(folder.path().join("check.c"), readable + &String::from_iter(checks)).unwrap();
    let output = Command::new("cc")
        .args(["-fsyntax-only", "check.c"])
        .current_dir(folder.path())
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn no_dead_or_doubtful_definition_is_used() {
    let text = "#if 0 /* old */\n#if X\n#endif\nstruct a_bits { u8 x[64]; };\n#else\nstruct a_bits { u8 x[32]; };\n#endif
        struct twice_bits { u8 x[8]; }; struct twice_bits { u8 x[16]; };
        struct b_bits { struct twice_bits twice; };
        struct unmarked { struct a_bits a; u8 reserved_autoneg[8]; };
        struct x_ifc_config { char name[16]; };";
    let (schema, notes) = load("x.h", text).unwrap();
    assert_eq!(Vec::from_iter(schema.names()), ["a", "twice", "unmarked"]);
    assert_eq!(rows(schema.layout("unmarked").unwrap()), "a.x@0+32 reserved_autoneg@32+8");
    assert!(notes[0].ends_with("it is defined twice") && notes[1].contains("`b` is left out"));
}
