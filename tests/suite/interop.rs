//! The adapters for nom, deku and pnet.

#[cfg(feature = "nom")]
#[test]
fn nom_takes_packets_from_a_stream() {
    use ibpack::header::{Bth, Framing, Opcode};
    use ibpack::interop::nom::{complete, streaming};
    use nom::error::ErrorKind;
    use nom::{Err, Needed, Parser};

    use crate::support::{pack, sample};

    type Error<'a> = (&'a [u8], ErrorKind);
    for &framing in Framing::ALL {
        let frame = pack(&sample(framing, Opcode::RC_SEND_ONLY), b"hello");
        let stream = frame.repeat(3);
        let (rest, packets) = nom::multi::many0(complete::packet::<Error<'_>>(framing.into()))
            .parse(&stream)
            .unwrap();
        assert!(
            rest.is_empty()
                && packets.len() == 3
                && packets.iter().all(|packet| packet.as_bytes() == frame)
        );
        for prefix in (0..frame.len()).map(|len| &frame[..len]) {
            assert!(
                streaming::packet::<Error<'_>>(framing.into())(prefix).unwrap_err().is_incomplete()
            );
            assert_eq!(
                complete::packet(framing.into())(prefix),
                Err(Err::Error((prefix, ErrorKind::Eof)))
            );
        }
    }
    let zeros = &[0; 64][..];
    assert_eq!(
        streaming::packet(Framing::RoceV1.into())(zeros),
        Err(Err::Error((zeros, ErrorKind::Verify)))
    );
    assert_eq!(
        streaming::table::<Bth, Error<'_>>(&zeros[..5]),
        Err(Err::Incomplete(Needed::new(7)))
    );
    assert_eq!(
        complete::table::<Bth, Error<'_>>(zeros),
        Ok((&zeros[12..], ibpack::table::Table::ZERO))
    );
}

#[cfg(feature = "deku")]
#[test]
fn deku_reads_and_writes_a_table_between_bit_fields() {
    use deku::prelude::*;
    use ibpack::header::Aeth;
    use ibpack::interop::deku::Deku;

    #[derive(Debug, DekuRead, DekuWrite)]
    struct Record {
        #[deku(bits = 4)]
        before: u8,
        aeth: Deku<Aeth>,
        #[deku(bits = 4)]
        after: u8,
    }
    let bytes = [0xa1, 0xf1, 0x23, 0x45, 0x6b];
    let (_, mut record) = Record::from_bytes((&bytes, 0)).unwrap();
    assert_eq!(
        (record.before, record.aeth.0.syndrome.0, record.aeth.0.msn, record.after),
        (0xa, 0x1f, 0x12_3456, 0xb)
    );
    assert_eq!(record.to_bytes().unwrap(), bytes);
    assert!(matches!(Record::from_bytes((&bytes[..3], 0)), Err(DekuError::Incomplete(_))));
    record.aeth.0.msn = 1 << 24;
    assert!(record.to_bytes().unwrap_err().to_string().contains("aeth.msn"));
}

#[cfg(feature = "pnet")]
#[test]
fn pnet_ip_packets_convert() {
    use ibpack::header::{Framing, Opcode};
    use ibpack::packet::Packet;
    use pnet_packet::ipv4::Ipv4Packet;
    use pnet_packet::ipv6::Ipv6Packet;

    use crate::support::{pack, sample};

    let [v4, v6] = [Framing::RoceV2Ipv4, Framing::RoceV2Ipv6]
        .map(|framing| pack(&sample(framing, Opcode::RC_SEND_ONLY), b"hello"));
    let (v4, v6) = (Ipv4Packet::new(&v4[14..]).unwrap(), Ipv6Packet::new(&v6[14..]).unwrap());
    for packet in [Packet::try_from(&v4).unwrap(), Packet::try_from(&v6).unwrap()] {
        assert!(packet.verify().is_good() && pnet_packet::Packet::payload(&packet) == b"hello");
    }
}
