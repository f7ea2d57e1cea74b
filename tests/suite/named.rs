//! Packets by the names of their fields, and the values that users give.

use ibpack::header::{Bth, Framing, Opcode};
use ibpack::named::{self, ErrorKind, Given, Recipe};
use ibpack::packet::{Link, Packet};
use ibpack::table::Value;

use crate::support::*;

fn bytes_of<'a>(name: &str, value: impl Into<Given<'a>>) -> Result<String, named::Error> {
    let framing = if name.starts_with("eth") || name.starts_with("ipv4") {
        Framing::RoceV2Ipv4
    } else {
        Framing::IbGlobal
    };
    let frame = Recipe::new(framing).set(name, value)?.to_vec(b"")?;
    let packet = Packet::parse(framing.into(), &frame).unwrap();
    Ok(match name {
        "icrc" => hex(&packet.icrc().unwrap()),
        "vcrc" => hex(&packet.vcrc().unwrap()),
        _ => {
            let Some(Value::Bytes(bytes)) = field(&packet, name) else { panic!("{name}") };
            hex(bytes)
        }
    })
}

#[test]
fn bytes_are_hex_digits_with_or_without_0x() {
    for (name, digits) in [
        ("icrc", "11223344"),
        ("icrc", "00000010"),
        ("vcrc", "1234"),
        ("eth.dmac", "020000000099"),
        ("ipv4.src", "10000001"),
        ("grh.dgid", "20010000000000000000000000000001"),
    ] {
        assert_eq!(bytes_of(name, digits).unwrap(), digits);
        assert_eq!(bytes_of(name, format!("0x{digits}")).unwrap(), digits);
        assert_eq!(bytes_of(name, unhex(digits)).unwrap(), digits);
        assert_eq!(bytes_of(name, "0").unwrap(), "0".repeat(digits.len()));
    }
    assert_eq!(bytes_of("icrc", "de:ad:BE:EF").unwrap(), "deadbeef");
    assert_eq!(bytes_of("icrc", 0x0122_3344).unwrap(), "01223344");
}

#[test]
fn a_short_value_starts_at_the_first_byte_or_is_refused() {
    let route = format!("{:0<128}", "000103");
    for text in ["0x000103", "000103", "00,01,03"] {
        assert_eq!(bytes_of("smp_dr.initial_path", text).unwrap(), route);
    }
    for (name, value, cause) in [
        ("smp_dr.initial_path", Given::from(0x0103), "does not say where"),
        ("smp_dr.initial_path", b"\x00\x01".into(), "takes exactly 64 bytes"),
        ("smp_dr.initial_path", "0,1,3".into(), "two digits for each byte"),
        ("icrc", "0x1122".into(), "takes exactly 4 bytes"),
        ("icrc", "0x1122334".into(), "two digits for each byte"),
        ("icrc", (1_u64 << 32).into(), "does not fit"),
        ("eth.dmac", "0x01".into(), "takes exactly 6 bytes"),
        ("ipv4.src", "3221225985".into(), "takes exactly 4 bytes"),
    ] {
        let error = bytes_of(name, value).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Value);
        assert!(
            error.to_string().starts_with(name) && error.to_string().contains(cause),
            "{error}"
        );
    }
}

#[test]
fn a_recipe_gives_what_a_builder_does() {
    let mut recipe = Recipe::new(Framing::RoceV2Ipv4);
    recipe.set("bth.opcode", Opcode::RC_ACKNOWLEDGE).unwrap().set("bth.psn", 7).unwrap();
    let ack = recipe.set("aeth.msn", "9").unwrap().to_vec(b"").unwrap();
    assert_eq!(ack, pack(&sample(Framing::RoceV2Ipv4, Opcode::RC_ACKNOWLEDGE), b""));

    assert_eq!(recipe.set("bth.pns", 1).unwrap_err().kind(), ErrorKind::Name);
    assert_eq!(recipe.set("bth.psn", -1).unwrap_err().to_string(), "bth.psn: -1 is negative");
    assert_eq!(
        recipe.set("reth.va", 1).unwrap().to_vec(b"").unwrap_err().kind(),
        ErrorKind::Packet
    );
}

#[test]
fn replace_repairs_what_follows_from_a_change() {
    let send = sample(Framing::RoceV2Ipv6, Opcode::RC_SEND_ONLY);
    let old = pack(&send, b"hello");
    let changes = [("bth.psn", Given::from(9)), ("payload", b"a longer one".into())];
    assert_eq!(
        named::replace(Link::Ethernet, &old, changes).unwrap(),
        pack(&send.set(Bth::psn, 9).unwrap(), b"a longer one")
    );
    assert_eq!(
        named::replace(Link::Ethernet, &old, [("icrc", "01020304")]).unwrap(),
        pack(&send.set_icrc([1, 2, 3, 4]), b"hello")
    );
    for (frame, name, cause) in [
        (&old[..], "aeth.msn", "has no aeth"),
        (&old[..80], "bth.psn", "is cut"),
        (&old[9..], "bth.psn", "no RDMA"),
    ] {
        let error = named::replace(Link::Ethernet, frame, [(name, 1)]).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}
