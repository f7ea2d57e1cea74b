//! A dialect's opcode table in C, and the function that follows it through a packet.

use super::names;
use crate::header::Bth;
use crate::schema::export::opcodes::{BTH, Condition, Header, MaskedByte, OpcodeRow, Opcodes};
use crate::schema::export::prose::quoted;
use crate::schema::export::template::{fill, grid};

pub(super) fn table(opcodes: &Opcodes) -> String {
    // The BTH is always at 0, so its place in the struct of offsets goes to the payload.
    let tables = opcodes.tables.iter().enumerate();
    let members =
        names::members(tables.map(|(at, it)| if at == BTH { "payload" } else { &it.name }));
    let declared: String = members.iter().map(|name| format!("    size_t {name};\n")).collect();
    let mut numbers = [0; 256];
    for (row, number) in opcodes.rows.iter().zip(1..) {
        numbers[usize::from(row.code)] = number;
    }
    let rows = Vec::from_iter(opcodes.rows.iter().map(|it| row(it, opcodes)));
    fill(
        include_str!("opcodes.h"),
        &[
            ("ROWS", &rows.join("\n")),
            ("ROW_NUMBERS", &grid(numbers.map(|number: u16| number.to_string()), 16, "        ")),
            ("MEMBERS", &declared),
            ("BTH_SIZE", &Bth::SIZE),
            ("OPCODE_BYTE", &Bth::LAYOUT.span(Bth::opcode.field()).start),
            ("CASES", &cases(opcodes, &members)),
        ],
    )
}

fn row(row: &OpcodeRow, opcodes: &Opcodes) -> String {
    let mut headers = Vec::new();
    let mut size = opcodes.tables[BTH].size;
    for header in &row.headers {
        let table = &opcodes.tables[header.table];
        match &header.condition {
            Some(condition) => headers.push(format!("{}?{}", table.name, condition.text)),
            None => {
                headers.push(table.name.clone());
                size += table.size;
            }
        }
    }
    let name = quoted(row.name.as_deref().unwrap_or_default());
    let payload = row.payload.map_or(-1, i32::from);
    format!(
        "        {{{name}, {}, {size}, {payload}}}, /* {:#04x} */",
        quoted(&headers.join(",")),
        row.code
    )
}

/// One body for all the opcodes that have the same headers.
fn cases(opcodes: &Opcodes, members: &[String]) -> String {
    let mut text = String::new();
    for (index, row) in opcodes.rows.iter().enumerate() {
        let is_alike = |other: &&OpcodeRow| other.headers == row.headers;
        if row.headers.is_empty() || opcodes.rows[..index].iter().any(|it| is_alike(&it)) {
            continue;
        }
        for alike in opcodes.rows.iter().filter(is_alike) {
            text += &format!("    case {:#04x}:\n", alike.code);
        }
        for Header { table, condition } in &row.headers {
            let step =
                format!("at->{} = end; end += {};", members[*table], opcodes.tables[*table].size);
            text += &match condition {
                Some(it) => format!(
                    "        if (len < end) return -1;\n        if ({}) {{ {step} }}\n",
                    test(it, members)
                ),
                None => format!("        {step}\n"),
            };
        }
        text += "        break;\n";
    }
    text
}

fn test(condition: &Condition, members: &[String]) -> String {
    let header = format!("at->{}", members[condition.table]);
    let start = if condition.table == BTH { String::new() } else { format!("{header} + ") };
    let operator = if condition.needs_match { "==" } else { "!=" };
    let tests = condition.bytes.iter().map(|MaskedByte { at, mask, value }| {
        format!("(bth[{start}{at}] & {mask:#04x}) {operator} {value:#04x}")
    });
    let tests = Vec::from_iter(tests).join(if condition.needs_match { " && " } else { " || " });
    if condition.table == BTH { tests } else { format!("{header} != 0 && ({tests})") }
}
