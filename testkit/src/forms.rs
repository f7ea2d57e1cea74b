//! Writes frames as tools, languages and loggers do.

fn each(bytes: &[u8], between: &str, show: impl Fn(u8) -> String) -> String {
    bytes.iter().map(|&byte| show(byte)).collect::<Vec<_>>().join(between)
}

pub fn hex(bytes: &[u8]) -> String {
    each(bytes, "", |byte| format!("{byte:02x}"))
}

fn groups(bytes: &[u8], size: usize) -> String {
    bytes.chunks(size).map(hex).collect::<Vec<_>>().join(" ")
}

fn c_bytes(bytes: &[u8], between: &str) -> String {
    each(bytes, between, |byte| format!("{byte:#04x}"))
}

fn text(bytes: &[u8]) -> String {
    each(
        bytes,
        "",
        |byte| if (32..127).contains(&byte) { char::from(byte).into() } else { ".".into() },
    )
}

fn rows(bytes: &[u8], width: usize, row: impl Fn(usize, &[u8]) -> String) -> String {
    (0..).step_by(width).zip(bytes.chunks(width)).map(|(at, bytes)| row(at, bytes) + "\n").collect()
}

fn python(bytes: &[u8]) -> String {
    format!("b'{}'", bytes.escape_ascii())
}

/// Whole bus words, the last of them filled out with zeros.
fn words(bytes: &[u8], size: usize, show: impl Fn(Vec<u8>) -> String) -> String {
    rows(bytes, size, |_, word| show(word.iter().copied().chain([0; 64]).take(size).collect()))
}

pub struct Form {
    pub name: &'static str,
    pub write: fn(&[u8]) -> String,
    /// Whether a logger can have put something before each of its lines.
    pub takes_a_prefix: bool,
    /// Whether it says by itself where a frame ends, and holds nothing but the frame.
    pub is_exact: bool,
}

macro_rules! forms {
    ($($name:literal, $takes_a_prefix:literal, $is_exact:literal: $write:expr;)*) => {
        pub const FORMS: &[Form] =
            &[$(Form { name: $name, write: $write, takes_a_prefix: $takes_a_prefix, is_exact: $is_exact }),*];
    };
}

forms! {
    "one line", true, true: |bytes| hex(bytes) + "\n";
    "spaced", true, true: |bytes| groups(bytes, 1) + "\n";
    "colons", true, true: |bytes| each(bytes, ":", |byte| format!("{byte:02X}")) + "\n";
    "with a remark", true, true: |bytes| hex(bytes) + "  <- seen at 12:30 by port 2\n";
    "xxd -p", true, true: |bytes| rows(bytes, 30, |_, row| hex(row));
    "rows of 16", true, true: |bytes| rows(bytes, 16, |_, row| groups(row, 1));
    "rows of words", true, true: |bytes| rows(bytes, 16, |_, row| groups(row, 4));
    "xxd", true, true: |bytes| rows(bytes, 16, |at, row| format!("{at:08x}: {:40} {}", groups(row, 2), text(row)));
    "hexdump -C", true, true: |bytes| {
        let halves = |row: &[u8]| row.chunks(8).map(|half| groups(half, 1)).collect::<Vec<_>>().join("  ");
        rows(bytes, 16, |at, row| format!("{at:08x}  {:49} |{}|", halves(row), text(row))) + &format!("{:08x}\n", bytes.len())
    };
    "od", true, true: |bytes| rows(bytes, 16, |at, row| format!("{at:07o} {}", groups(row, 1))) + &format!("{:07o}\n", bytes.len());
    "tcpdump -XX", true, true: |bytes| {
        rows(bytes, 16, |at, row| format!("\t{at:#06x}:  {:39}  {}", groups(row, 2), text(row).replace(' ', ".")))
    };
    "Wireshark", true, true: |bytes| rows(bytes, 16, |at, row| format!("{at:04x}  {:47}   {}", groups(row, 1), text(row)));
    "gdb", true, true: |bytes| rows(bytes, 8, |at, row| format!("{:#x} <buf+{at}>:\t{}", 0x5555_0000_92a0_u64 + at as u64, c_bytes(row, "\t")));
    "decimal offsets", true, true: |bytes| rows(bytes, 16, |at, row| format!("{at:04}: {}", groups(row, 1)));
    "C", false, true: |bytes| format!("static const uint8_t frame[] = {{\n{}}};\n", rows(bytes, 12, |_, row| format!("    {},", c_bytes(row, ", "))));
    "C strings", false, true: |bytes| {
        format!("char *frame =\n{};\n", rows(bytes, 16, |_, row| format!("  \"{}\"", each(row, "", |byte| format!("\\x{byte:02x}")))).trim_end())
    };
    "Rust {:?}", true, true: |bytes| format!("  left: {bytes:?}\n");
    "Rust {:#?}", true, true: |bytes| format!("[src/main.rs:4:5] &buf = {bytes:#?}\n");
    "Rust {:#04x?}", true, true: |bytes| format!("Frame {{ len: {}, data: [{}] }}\n", bytes.len(), c_bytes(bytes, ", "));
    "Go %v", true, true: |bytes| format!("got [{}] from the peer\n", each(bytes, " ", |byte| byte.to_string()));
    "Java", true, true: |bytes| format!("[{}]\n", each(bytes, ", ", |byte| byte.cast_signed().to_string()));
    "Python", true, true: |bytes| format!("Frame(tdata=bytearray({}), tkeep=None, time=4000)\n", python(bytes));
    "Python lines", false, true: |bytes| format!("frame = (\n{})\n", rows(bytes, 20, |_, row| format!("    {}", python(row))));
    "fromhex", false, true: |bytes| format!("bytes.fromhex({}),\n", rows(bytes, 32, |_, row| format!("  '{}'", hex(row))).trim());
    "JSON", true, true: |bytes| format!("{{\"len\":{},\"frame\":\"{}\",\"port\":10}}\n", bytes.len(), hex(bytes));
    "Verilog array", true, true: |bytes| format!("byte p[] = '{{{}}};\n", each(bytes, ", ", |byte| format!("8'h{byte:02x}")));
    "Verilog %p", true, true: |bytes| format!("'{{{}}}\n", each(bytes, ", ", |byte| format!("'h{byte:x}")));
    "Verilog literal", true, true: |bytes| format!("p = {}'h{};\n", bytes.len() * 8, hex(bytes).trim_start_matches('0'));
    "$readmemh of bytes", false, true: |bytes| words(bytes, 1, |word| hex(&word));
    "$readmemh of words", true, false: |bytes| words(bytes, 8, |word| groups(&word, 4).replace(' ', "_"));
    "$readmemh of a wide bus", true, false: |bytes| words(bytes, 64, |word| hex(&word));
}

/// What a logger puts before its line with this number.
pub const PREFIXES: &[fn(usize) -> String] = &[
    |_| String::new(),
    |_| "> > ".into(),
    |line| format!("[{:5}.{:06}] ", 98 + line, line * 7919 % 1_000_000),
    |line| format!("Dec 26 04:52:{:02} node7 kernel: ", line % 60),
    |line| format!("2026-12-26T04:52:04.{:03}Z DEBUG tb::monitor: ", line % 1000),
    |line| format!("2026-12-26 04:52:04,{:03} - rx - INFO - ", line % 1000),
    |line| format!("UVM_INFO mon.sv(41) @ {}: env.mon [PKT] ", 980 + line * 10),
    |line| format!("{:9.2}ns INFO     cocotb.dut    ", line as f64 * 6.4),
    |_| "[1,0]<stderr>:".into(),
    |_| "web-1  | ".into(),
    |line| format!("run.log:{}:", line + 8),
    |line| format!("I1226 04:52:04.{:06}  4177 tap.cc:88] ", line * 31),
    |_| "rx (#12): ".into(),
];

/// Lines that hold no data, whatever they look like.
pub const STRAYS: &[&str] = &[
    "",
    "Bad frame [DF] from Bob's NIC (see below)",
    "link up on 0000:41:00.0, mac 02:00:00:00:00:01, ip 192.0.2.1",
    "commit 3f786850e387550fdab836ed7e6dc881de23001b",
    "10 packets captured",
    "qp 0x11 state [1, 2] wr_id 0x00007f12345678ab",
    "----------",
    "// 00 11 22",
];
