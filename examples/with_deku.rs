//! Puts ibpack's headers inside a deku struct: a testbench's command to its packet generator.

use deku::prelude::*;
use ibpack::header::{Bth, Opcode, Reth};
use ibpack::interop::deku::Deku;

#[derive(Debug, PartialEq, DekuRead, DekuWrite)]
#[deku(magic = b"TX")]
struct Command {
    repeat: u8,
    bth: Deku<Bth>,
    #[deku(cond = "bth.0.opcode.has::<Reth>()")]
    reth: Option<Deku<Reth>>,
}

fn main() -> Result<(), DekuError> {
    let command = Command {
        repeat: 3,
        bth: Deku(Bth {
            opcode: Opcode::RC_RDMA_READ_REQUEST,
            dest_qp: 0x11,
            ..Default::default()
        }),
        reth: Some(Deku(Reth { va: 0x1000, r_key: 0x1234, dma_length: 64, ..Default::default() })),
    };
    let bytes = command.to_bytes()?;
    assert_eq!(Command::from_bytes((&bytes, 0))?.1, command);
    println!("{bytes:02x?}");
    Ok(())
}
