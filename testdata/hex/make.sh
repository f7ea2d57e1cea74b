#!/usr/bin/env bash
# Remakes this folder with the real tools. Needs ibpack, xxd, hexdump, od, tcpdump, tshark,
# editcap, iconv and python3 on PATH.
set -euo pipefail
cd "$(dirname "$0")"
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

# Zeros that get folded into `*`, and a last row whose text column reads as hex.
{ printf 'hello, "#world" /* '; head -c 85 /dev/zero; printf 'cafe 00 11 dead beef 0123 ab'; } >"$work/payload"
packet=(rocev2-ipv4 bth.opcode=RC_SEND_ONLY bth.psn=7 --payload-file "$work/payload")
ibpack build "${packet[@]}" >packet.txt
ibpack build "${packet[@]}" -o packet.pcap
editcap -F pcapng packet.pcap packet.pcapng
xxd -r -p packet.txt >"$work/frame"

xxd "$work/frame" >xxd.txt
xxd -a "$work/frame" >xxd-a.txt
xxd -g1 -u "$work/frame" >xxd-g1.txt
xxd -g4 -c32 "$work/frame" >xxd-g4.txt
xxd -p "$work/frame" >xxd-p.txt
(cd "$work" && xxd -i frame) >xxd-i.txt
xxd -i <"$work/frame" >xxd-i-body.txt
hexdump -C "$work/frame" >hexdump-C.txt
od -Ax -tx1 "$work/frame" >od.txt
od -Ax -tx1z -v "$work/frame" >od-z.txt
tcpdump -r packet.pcap -n -xx >tcpdump-xx.txt
tcpdump -r packet.pcap -n -vv -e -XX >tcpdump-XX-v.txt
tshark -r packet.pcap -x >tshark-x.txt
tshark -r packet.pcap -P -x --hexdump noascii >tshark-noascii.txt
for form in 'bytes:frame' 'list:list(frame)' 'colons:frame.hex(":")'; do
    python3 -c "import sys; frame = sys.stdin.buffer.read(); print(${form#*:})" <"$work/frame" >"python-${form%%:*}.txt"
done
sed 's/$/\r/' xxd.txt | iconv -t UTF-16 >powershell.txt
