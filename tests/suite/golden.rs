//! The golden assertion, and this project's own golden files.

use std::fs;

use ibpack::capture::Writer;
use ibpack::golden::Golden;
use ibpack::header::*;
use ibpack::nic::mlx5::WqeInlineSeg;
use ibpack::nic::shomron::EthSendWqe;
use ibpack::packet::Link;

use crate::support::*;

#[test]
fn every_opcode_on_every_framing() {
    for &framing in Framing::ALL {
        let frames: Vec<_> = Opcode::defined()
            .map(|opcode| pack(&sample(framing, opcode), &sample_payload(opcode)))
            .collect();
        Golden::packets(framing.into())
            .assert(testdata(&format!("opcodes/{framing}.hex")), &frames);
    }
}

/// These two files are never blessed again: they stand for what users have committed.
#[test]
fn files_of_format_1_still_open() {
    let ack = pack(&sample(Framing::RoceV2Ipv4, Opcode::RC_ACKNOWLEDGE), b"");
    Golden::packets(Link::Ethernet)
        .bless(false)
        .assert(testdata("format-1/packets.hex"), &[&ack[..], &ack[..40]]);
    Golden::table(Deth::LAYOUT)
        .bless(false)
        .assert(testdata("format-1/table.hex"), &extension_bytes("DETH"));
}

#[test]
fn a_file_is_blessed_then_compared_by_its_bytes() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new/write.hex");
    let write = sample(Framing::RoceV2Ipv4, Opcode::RC_RDMA_WRITE_ONLY);
    let (frame, golden) = (pack(&write, b"hello"), Golden::packets(Link::Ethernet).bless(false));
    assert!(golden.check(&path, &frame).unwrap_err().to_string().contains("IBPACK_BLESS=1"));

    golden.clone().bless(true).assert(&path, &frame);
    let text = fs::read_to_string(&path).unwrap();
    assert!(
        text.starts_with("# ibpack golden 1\n# link: ethernet\n")
            && text.contains("00 00 12 34        # reth r_key=0x1234\n")
    );
    let edited = text.replace("r_key=0x1234", "anything").replace('\n', "\r\n");
    fs::write(&path, &edited).unwrap();
    golden.assert(&path, &frame);

    let changed = pack(&write.set(Reth::r_key, 0x1235).unwrap(), b"hello");
    let report = golden.check(&path, &[&changed, &changed]).unwrap_err().to_string();
    assert!(
        report.contains("packet 1:\n  reth.r_key: 0x1234 -> 0x1235\n  consequences:\n    icrc: ")
            && report.contains("packets: 1 -> 2")
    );

    golden.clone().ignore(["reth.r_key"]).bless(true).assert(&path, &changed);
    assert_eq!(fs::read_to_string(&path).unwrap(), edited);
    golden.clone().bless(true).assert(&path, &changed);
    golden.assert(&path, &changed);
}

#[test]
fn misuse_is_an_error_even_when_blessing() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("file.hex");
    let refusal =
        |golden: Golden, bytes: &[u8]| golden.check(&path, bytes).unwrap_err().to_string();
    let ethernet = || Golden::packets(Link::Ethernet);
    assert!(
        refusal(ethernet().ignore(["ipv4.di"]).bless(true), &[1])
            .ends_with("cannot ignore: unknown field `ipv4.di`; did you mean `ipv4.id`?")
    );
    assert!(refusal(ethernet().bless(true), &[]).ends_with("packet 1 is empty"));
    let nothing = ethernet().bless(true).check(&path, &Vec::<Vec<u8>>::new()).unwrap_err();
    assert!(nothing.to_string().contains("nothing to compare") && !path.exists());
    let capture = folder.path().join("file.pcap");
    let misnamed = ethernet().bless(true).check(&capture, &[1]).unwrap_err();
    assert!(misnamed.to_string().contains("this name says otherwise") && !capture.exists());
    fs::write(&path, "# ibpack golden 1\n# link: infiniband\n01\n").unwrap();
    assert!(
        refusal(ethernet().bless(false), &[1])
            .contains("the file holds `infiniband`, and the test has `ethernet`")
    );
    fs::write(&path, "# ibpack golden 2\n# link: ethernet\n01\n").unwrap();
    assert!(
        refusal(ethernet().bless(false), &[1]).contains("golden format `2` needs a later ibpack")
    );
}

#[test]
fn every_table_and_any_frame_read_back_from_their_files() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("file.hex");
    let tables = ibpack::inspect::layouts().map(|layout| (Golden::table(layout), layout.size()));
    for (golden, size) in tables.chain(
        [Link::Ethernet, Link::InfiniBand, Link::After(EtherType::ROCE_V1)]
            .map(|link| (Golden::packets(link), 99)),
    ) {
        let records = [size, size + 21, size - 1].map(|len| distinct_bytes(len, len));
        golden.clone().bless(true).assert(&path, &records);
        golden.bless(false).assert(&path, &records);
    }
}

#[test]
fn a_table_is_compared_by_its_fields() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("table.hex");
    let mut wqe = EthSendWqe::default();
    let golden = Golden::table(EthSendWqe::LAYOUT).bless(false);
    golden.clone().bless(true).assert(&path, &packed(wqe));
    wqe.ctrl.qpn = 0x12;
    assert!(
        golden
            .check(&path, &packed(wqe))
            .unwrap_err()
            .to_string()
            .contains("shomron.eth_send_wqe.ctrl_qpn: 0 -> 0x12")
    );
    golden.clone().ignore(["ctrl_qpn"]).assert(&path, &packed(wqe));
    golden.ignore(["shomron.eth_send_wqe.ctrl_qpn"]).assert(&path, &packed(wqe));

    let golden = Golden::table(WqeInlineSeg::LAYOUT).bless(false);
    golden.clone().bless(true).assert(&path, &unhex("80000002 6869"));
    assert!(
        golden
            .check(&path, &unhex("80000002 686f"))
            .unwrap_err()
            .to_string()
            .contains("data: 0x6869 -> 0x686f")
    );
}

#[test]
fn a_capture_is_compared_and_never_overwritten() {
    let folder = tempfile::tempdir().unwrap();
    let (send, golden) =
        (sample(Framing::RoceV1, Opcode::RC_SEND_ONLY), Golden::packets(Link::Ethernet));
    let (frame, other) = (pack(&send, b"hello"), pack(&send, b"jello"));
    let mut writer = Writer::new(Vec::new(), Link::Ethernet).unwrap();
    let arp = [&[0xff; 12][..], &[8, 6], &[0; 28]].concat();
    [&arp, &frame].iter().for_each(|frame| writer.write(frame, Default::default()).unwrap());

    let dump = format!("# from the bench\n{}\n", hex(&frame)).into_bytes();
    for (name, content) in [("a.pcap", writer.into_inner()), ("a.hex", dump)] {
        let path = folder.path().join(name);
        fs::write(&path, &content).unwrap();
        for golden in [golden.clone().bless(false), golden.clone().bless(true)] {
            golden.assert(&path, &frame);
            let report = golden.check(&path, &other).unwrap_err().to_string();
            assert!(report.contains("payload") && report.contains("leaves it alone"), "{report}");
            let report = golden.check(&path, &Vec::<Vec<u8>>::new()).unwrap_err().to_string();
            assert!(report.contains("packets: 1 -> 0"), "{report}");
        }
        assert_eq!(fs::read(&path).unwrap(), content);
    }

    let empty = folder.path().join("empty.hex");
    fs::write(&empty, "\n").unwrap();
    golden.clone().bless(true).assert(&empty, &frame);
    golden.bless(false).assert(&empty, &frame);
}

#[test]
#[cfg(feature = "cli")]
fn the_packets_of_a_built_message_read_back() {
    let folder = tempfile::tempdir().unwrap();
    let built =
        crate::cli::ibpack("build rocev1 bth.opcode=4 --mtu 256 --payload-file -", [7; 600]);
    let frames: Vec<_> = built.text().split_whitespace().map(unhex).collect();
    assert_eq!(frames.len(), 3);
    for heading in ["", "# ibpack golden 1\n# link: ethernet\n"] {
        let path = folder.path().join("message.hex");
        fs::write(&path, format!("{heading}{}", built.text())).unwrap();
        Golden::packets(Link::Ethernet).bless(false).assert(&path, &frames);
    }
}

#[test]
fn a_capture_that_is_cut_or_damaged_is_no_pass() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.pcap");
    let capture = |frames: &[&[u8]]| {
        let mut writer = Writer::new(Vec::new(), Link::Ethernet).unwrap();
        frames.iter().for_each(|frame| writer.write(frame, Default::default()).unwrap());
        fs::write(&path, writer.into_inner()).unwrap();
    };
    let frame = pack(&sample(Framing::RoceV2Ipv4, Opcode::RC_SEND_ONLY), b"hello");
    let golden = Golden::packets(Link::Ethernet).bless(false);

    capture(&[&frame[..56]]);
    assert!(golden.check(&path, &frame[..56]).unwrap_err().changes()[0].unknown.is_some());
    golden.clone().allow_unknown().assert(&path, &frame);

    let mut damaged = frame.clone();
    damaged[12] ^= 1;
    capture(&[&frame, &damaged]);
    assert!(golden.check(&path, &frame).unwrap_err().to_string().contains("packet 2 is missing"));
}

/// A second name for the old file shows that it was replaced, and not written over.
#[test]
fn blessing_never_leaves_half_a_file() {
    let folder = tempfile::tempdir().unwrap();
    let [path, link] = ["a.hex", "link"].map(|name| folder.path().join(name));
    let golden = Golden::table(Deth::LAYOUT).bless(true);
    golden.assert(&path, &[1; 8]);
    fs::hard_link(&path, &link).unwrap();
    golden.assert(&path, &[2; 8]);
    golden.bless(false).assert(&link, &[1; 8]);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
}
