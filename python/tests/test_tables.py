import io
import pickle
import struct

import pytest

import ibpack
from support import DATA, fails


def test_a_built_in_table():
    deth = ibpack.table("deth")
    assert deth.pack(q_key=1, src_qp=2) == deth.pack({"deth.q_key": 1}, src_qp=2) == struct.pack("!II", 1, 2)
    assert deth.unpack(struct.pack("!II", 1, 0x05000002)) == {"q_key": 1, "reserved_32": 5, "src_qp": 2}
    assert (deth.name, deth.size, deth.rows) == ("deth", 8, [("q_key", 0, 32), ("src_qp", 40, 24)])
    assert ibpack.table("bth").codes("opcode")["RC_ACKNOWLEDGE"] == 0x11
    with fails("deth: needs 8 bytes, but there are only 7"):
        deth.unpack(bytes(7))
    with fails("deth.src_qp", "24 bits"):
        deth.pack(src_qp=1 << 24)
    with fails("deth.src_qp", "not float"):
        deth.pack(src_qp=1.0)
    with fails("deth", "did you mean `q_key`?"):
        deth.pack(qkey=1)
    with fails("did you mean `deth`?"):
        ibpack.table("detth")


def test_every_table_returns_every_byte():
    for name, table in ibpack.tables().items():
        has_tail = '"tail"' in table.to_json()
        data = table.pack() if has_tail else bytes(at % 251 for at in range(table.size))
        assert table.pack(table.unpack(data)) == data, name
        assert pickle.loads(pickle.dumps(table)) == table


def test_a_table_from_rows():
    kind = {"name": "kind", "width": 4, "codes": {"RING": 9}}
    rows = [kind, (None, 4), ("queue", 24), {"name": "delta", "width": 16, "format": "signed"}, ("key", 64, 128)]
    bell = ibpack.Table("bell", rows)
    data = bell.pack(kind="RING", queue=0x123456, delta=-2, key=1 << 127)
    assert data == struct.pack("!Ih2xQQ", 0x90123456, -2, 1 << 63, 0)
    assert bell.unpack(data) == {"kind": 9, "queue": 0x123456, "delta": -2, "key": data[8:]}
    assert pickle.loads(pickle.dumps(bell)) == ibpack.load_tables(io.StringIO(bell.to_json()))["bell"] == bell
    assert ibpack.Table("low", [("a", 4), ("b", 12)], order="little-endian").pack(a=1, b=0x234) == b"\x41\x23"
    with fails("bell.delta", "16 signed bits"):
        bell.pack(delta=1 << 15)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("a", 0, 8), ("b", 4, 4)], "row `b` overlaps"),
        ([("a", 4)], "not a whole byte"),
        ([("a", 8), ("a", 8)], "row `a` needs a name of its own"),
        ([("a", -8)], "mine.a"),
        ([("a", 8.0)], "row 1 is not"),
        ([("a", 1 << 70)], "`width`"),
    ],
)
def test_wrong_rows_are_named(rows, message):
    with fails("mine", message):
        ibpack.Table("mine", rows)


def test_tables_from_a_c_header():
    header = b"struct mlx5_ifc_bell_bits { u8 reserved_at_0[0x8]; u8 queue[0x18]; };"
    assert ibpack.load_tables(header)["bell"].pack(queue=0x123456) == b"\0\x12\x34\x56"
    with pytest.warns(UserWarning, match="its name is taken"):
        ibpack.load_tables(header.replace(b"bell", b"bth"))
    assert ibpack.load_tables(DATA / "tables/acme.jsonl")


def test_a_header_of_pseudo_bits_needs_its_order() -> None:
    header = b"struct bell_pb { pseudo_bit_t queue[12]; pseudo_bit_t reserved[52]; };"
    bell = ibpack.load_tables(header, bit_order="little-endian")["bell_pb"]
    assert bell.pack(queue=0x123) == struct.pack("<Q", 0x123)
    with fails("bell_pb", "bit_order"):
        ibpack.load_tables(header)
    with fails("bit_order", "little-endian"):
        ibpack.load_tables(header, bit_order="little")


@pytest.mark.parametrize(
    ("byteorder", "words"),
    [
        ("little", [(0x04030201, 0xF, False), (0x05, 0x1, True)]),
        ("big", [(0x01020304, 0xF, False), (0x05 << 24, 0x8, True)]),
    ],
)
def test_bus_words(byteorder, words):
    assert ibpack.to_words(b"\1\2\3\4\5", 32, byteorder=byteorder) == words
    for width in 8, 24, 64, 512:
        for frame in bytes(range(64)), bytes(range(67)):
            assert (
                ibpack.from_words(ibpack.to_words(frame, width, byteorder=byteorder), width, byteorder=byteorder)
                == frame
            )


def test_wrong_bus_words():
    assert ibpack.from_words([(0x04030201, 0b1010)], 32) == b"\2\4"
    for words, message in [
        ([(1 << 32, 0xF)], "words[0].data"),
        ([(0, 0x1F)], "words[0].keep"),
        ([(0, 0xF, 1), (0, 0xF, 1)], "words[1]: follows the last"),
        ([(0, 0xF, 0)], "not whole"),
        ([5], "takes (data, keep)"),
    ]:
        with fails(message):
            ibpack.from_words(words, 32)
    with fails("width", "multiple of 8"):
        ibpack.to_words(b"", 4)
