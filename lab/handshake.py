"""`handshake.py IBPACK SOCKET` checks the handshake of `ibpack generate` against Linux's RDMA-CM, with `rping -s`."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from connect import connect

Fields = dict[str, Any]
# Of the machine's time, which costs little.
PATIENCE_NS = 200_000_000
READ_RESPONSE_ONLY = 0x10


class Lab:
    def __init__(self, program: str, path: str) -> None:
        self.program = program
        self.bridge = connect(path).makefile("rw")

    def ibpack(self, *arguments: str, given: str = "") -> str:
        done = subprocess.run([self.program, *arguments], input=given, capture_output=True, text=True, check=False)
        require(done.returncode == 0, done.stderr)
        return done.stdout

    def decode(self, frame: str) -> Fields:
        fields: Fields = json.loads(self.ibpack("decode", "--json", given=frame))["fields"]
        return fields

    def changed(self, frame: str, setting: str) -> str:
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder, "frame.hex")
            self.ibpack("fix", "--set", setting, "--output", str(output), given=frame)
            return output.read_text().strip()

    def tell(self, command: str) -> list[Fields]:
        """The packets that Linux sends in reply to a command, or soon after."""
        packets = []
        for line in command, f"wait ns={PATIENCE_NS}":
            print(line, file=self.bridge, flush=True)
            while not (reply := self.bridge.readline()).startswith("ok "):
                require(reply.startswith("packet "), f"the bridge says {reply!r}")
                packets.append(self.decode(reply.partition("data=")[2]))
        return packets


def require(holds: bool, otherwise: str) -> None:
    if not holds:
        sys.exit(f"fail handshake: {otherwise}")


def check(lab: Lab, framing: str) -> None:
    frames = lab.ibpack("generate", framing, "--handshake").splitlines()[:3]
    request, reply, _ = map(lab.decode, frames)
    for name, message in ("cm_req", request), ("cm_rep", reply):
        for field in f"{name}.responder_resources", f"{name}.initiator_depth":
            require(message[field] > 0, f"{field} is 0, which grants no READs")

    ip = framing.removeprefix("rocev2-")
    lab.tell(
        f"listen mac={request['eth.dmac']} peer_mac={request['eth.smac']}"
        f" ip={request[f'{ip}.dst']} peer_ip={request[f'{ip}.src']}"
    )
    answers = lab.tell(f"packet data={frames[0]}")
    require(bool(answers), "Linux does not answer the REQ")
    accepted = answers[0]
    require("cm_rep.local_qpn" in accepted, f"Linux answers with a REJ for reason {accepted.get('cm_rej.reason')}")
    ready = lab.changed(frames[2], f"cm_rtu.remote_comm_id={accepted['cm_rep.local_comm_id']}")
    lab.tell(f"packet data={ready}")

    # A READ of no bytes needs no key, but it needs the access that CM gives a queue pair.
    psn = accepted["cm_rep.starting_psn"]
    qp = accepted["cm_rep.local_qpn"]
    read = lab.ibpack("build", framing, "bth.opcode=RC_RDMA_READ_REQUEST", f"bth.dest_qp={qp}", f"bth.psn={psn}")
    found = [(it["bth.opcode"], it["bth.dest_qp"], it["bth.psn"]) for it in lab.tell(f"packet data={read.strip()}")]
    right = [(READ_RESPONSE_ONLY, request["cm_req.local_qpn"], psn)]
    require(found == right, f"a READ draws {found}, as opcodes, queue pairs and PSNs, and should draw {right}")
    print(f"pass handshake on {framing}: RDMA-CM answers the REQ with a REP, and after the RTU a READ is answered")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    machine = Lab(sys.argv[1], sys.argv[2])
    for each in "rocev2-ipv4", "rocev2-ipv6":
        check(machine, each)
