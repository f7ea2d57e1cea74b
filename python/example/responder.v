// An RC responder for WRITEs, with and without an immediate. It has one queue pair and one region of memory, and
// its packets are untagged RoCEv2/IPv4 frames on AXI-Stream. A frame is stored whole, and is carried out only if
// its ICRC is right. Each answer starts within 40 clocks of the end of its request.
`timescale 1ns / 1ps
`default_nettype none

module responder #(
    // A bug to plant: PSNs are compared as if they never wrapped.
    parameter FORGET_WRAP = 0
) (
    input wire clk,
    input wire rst,  // opens a connection, and clears the memory

    // The connection. These are held from the reset on.
    input wire [23:0] qp,
    input wire [23:0] peer_qp,
    input wire [23:0] first_psn,
    input wire [15:0] p_key,
    input wire [10:0] mtu,         // at most 1024
    input wire [ 4:0] rnr_timer,
    input wire [31:0] r_key,
    input wire [63:0] va,
    input wire [14:0] memory_len,  // at most 16 KiB

    // A doorbell, with how many receives have been posted. A WRITE with immediate completes the oldest.
    input  wire [15:0] receives_posted,
    output reg         done_valid,
    output reg  [31:0] done_length,
    output reg  [31:0] done_immediate,

    input  wire [255:0] s_axis_tdata,
    input  wire [ 31:0] s_axis_tkeep,
    input  wire         s_axis_tlast,
    input  wire         s_axis_tvalid,
    output wire         s_axis_tready,

    output wire [255:0] m_axis_tdata,
    output wire [ 31:0] m_axis_tkeep,
    output wire         m_axis_tlast,
    output wire         m_axis_tvalid,
    input  wire         m_axis_tready
);
    // In bytes: a beat, where the IP header starts, where the BTH ends, the longest headers, and a whole answer.
    localparam BEAT = 32, IP = 14, BTH_END = 54, HEADERS = 74, ANSWER = 62;
    // In beats: the frame that is stored, and the memory.
    localparam FRAME_BEATS = 36, MEMORY_BEATS = 512;
    // The CRC after the eight bytes of ones that stand for an LRH, and after a packet with its right ICRC.
    localparam [31:0] CRC_START = 32'hdebb20e3, CRC_RESIDUE = 32'hdebb20e3;
    localparam [7:0] FIRST = 6, MIDDLE = 7, LAST = 8, LAST_IMMEDIATE = 9, ONLY = 10, ONLY_IMMEDIATE = 11, READ = 12;
    localparam [7:0] ACK = 8'h1f, NAK_RNR = 8'h20, NAK_SEQUENCE = 8'h60, NAK_INVALID = 8'h61, NAK_ACCESS = 8'h62;
    localparam [1:0] RECEIVE = 0, JUDGE = 1, WRITE = 2, SEND = 3;

    reg [31:0] crc_table[0:255];
    initial begin : fill_crc_table
        integer index;
        reg [31:0] crc;
        for (index = 0; index < 256; index = index + 1) begin
            crc = index;
            repeat (8) crc = (crc >> 1) ^ (crc[0] ? 32'hedb88320 : 32'h0);
            crc_table[index] = crc;
        end
    end

    // The ICRC takes TOS, TTL, both checksums and the BTH's fifth byte as ones.
    localparam [63:0] MASKED = 1 << 15 | 1 << 22 | 3 << 24 | 64'd3 << 40 | 64'd1 << 46;
    function [31:0] crc_byte(input [31:0] crc, input [15:0] at, input [7:0] data);
        if (at < IP) crc_byte = crc;
        else crc_byte = (crc >> 8) ^ crc_table[crc[7:0] ^ (at < BTH_END && MASKED[at] ? 8'hff : data)];
    endfunction

    reg [   8*BEAT-1:0] frame [ 0:FRAME_BEATS-1];
    reg [   8*BEAT-1:0] memory[0:MEMORY_BEATS-1];
    reg [8*HEADERS-1:0] request;
    reg [        511:0] answer;
    reg [          1:0] state;
    reg [         15:0] count;  // the bytes of this frame that have come or gone
    reg [         31:0] crc;

    reg [23:0] due_psn, msn;
    reg [15:0] receives_taken;
    reg        has_refused, has_failed;
    // The WRITE that is open: how long it is, how much of it has yet to come, and where that goes.
    reg        is_open;
    reg [31:0] total, left;
    reg [14:0] write_at;
    // The payload that is being copied from the frame.
    reg [15:0] copy_at, copy_left;

    wire [63:0] reth_va;
    wire [47:0] dmac, smac;
    wire [31:0] src, dst, reth_key, dma_length, after_reth;
    wire [23:0] dest_qp, psn;
    wire [15:0] ethertype, ip_length, id, fragment, ip_checksum, src_port, dst_port, udp_length, udp_checksum, its_p_key;
    wire [ 7:0] version_ihl, tos, ttl, protocol, opcode, congestion;
    wire [ 6:0] reserved;
    wire [ 3:0] version;
    wire [ 1:0] flags, pad;
    wire        ack_req;
    assign {dmac, smac, ethertype,
            version_ihl, tos, ip_length, id, fragment, ttl, protocol, ip_checksum, src, dst,
            src_port, dst_port, udp_length, udp_checksum,
            opcode, flags, pad, version, its_p_key, congestion, dest_qp, ack_req, reserved, psn,
            reth_va, reth_key, dma_length, after_reth} = request;

    wire        starts = opcode == FIRST || opcode == ONLY || opcode == ONLY_IMMEDIATE;
    wire        ends = opcode >= LAST;
    wire        has_immediate = opcode == LAST_IMMEDIATE || opcode == ONLY_IMMEDIATE;
    wire [31:0] immediate = starts ? after_reth : reth_va[63:32];
    wire [15:0] payload_at = BTH_END + (starts ? 16 : 0) + (has_immediate ? 4 : 0);
    wire [15:0] overhead = payload_at + pad + 4;
    wire [15:0] length = count - overhead;

    // P_Keys match if their partitions do, and either is a full member.
    wire is_ours = ethertype == 16'h0800 && version_ihl == 8'h45 && protocol == 8'd17 && dst_port == 16'd4791
        && count == IP + ip_length && count >= overhead && crc == CRC_RESIDUE && version == 0 && opcode <= READ
        && dest_qp == qp && its_p_key[14:0] == p_key[14:0] && (its_p_key[15] || p_key[15]);

    wire [23:0] ahead = psn - due_psn;
    wire        is_duplicate = FORGET_WRAP ? psn < due_psn : ahead[23];

    wire [31:0] owed = starts ? dma_length : left;
    wire is_valid = opcode >= FIRST && opcode <= ONLY_IMMEDIATE && starts != is_open
        && (ends ? length == owed && length <= mtu && (starts || length > 0) : length == mtu && length < owed);
    // A WRITE of no bytes is not checked.
    wire [64:0] offset = {1'b0, reth_va} - va;
    wire is_allowed = !starts || dma_length == 0
        || (reth_key == r_key && !offset[64] && offset + dma_length <= memory_len);

    task respond(input [23:0] answer_psn, input [7:0] syndrome, input [23:0] answer_msn);
        reg [8*(ANSWER-4)-1:0] headers;
        reg [           511:0] bytes;
        reg [            31:0] icrc;
        reg [            19:0] sum;
        integer                at;
        begin
            sum = 20'h4500 + 20'd48 + 20'h4000 + 20'h4011 + src[31:16] + src[15:0] + dst[31:16] + dst[15:0];
            sum = sum[15:0] + sum[19:16];
            sum = sum[15:0] + sum[19:16];
            headers = {smac, dmac, 16'h0800,
                       16'h4500, 16'd48, 16'h0000, 16'h4000, 16'h4011, ~sum[15:0], dst, src,
                       src_port, 16'd4791, 16'd28, 16'h0000,
                       8'h11, 8'h00, p_key, 8'h00, peer_qp, 8'h00, answer_psn,
                       syndrome, answer_msn};
            bytes = 0;
            icrc  = CRC_START;
            for (at = 0; at < ANSWER - 4; at = at + 1) begin
                bytes[8*at+:8] = headers[8*(ANSWER-5-at)+:8];
                icrc = crc_byte(icrc, at, bytes[8*at+:8]);
            end
            bytes[8*(ANSWER-4)+:32] = ~icrc;
            answer <= bytes;
            state  <= SEND;
        end
    endtask

    task receive_beat;
        reg [8*HEADERS-1:0] headers;
        reg [         31:0] sum;
        reg [         15:0] at;
        integer             lane;
        begin
            {headers, sum, at} = {request, crc, count};
            for (lane = 0; lane < BEAT && s_axis_tkeep[lane]; lane = lane + 1) begin
                if (at < HEADERS) headers[8*(HEADERS-1-at)+:8] = s_axis_tdata[8*lane+:8];
                sum = crc_byte(sum, at, s_axis_tdata[8*lane+:8]);
                at  = at + 1;
            end
            {request, crc, count} <= {headers, sum, at};
            // A longer frame is above the MTU, so its payload is never needed.
            if (count < BEAT * FRAME_BEATS) frame[count/BEAT] <= s_axis_tdata;
            if (s_axis_tlast) state <= JUDGE;
        end
    endtask

    task judge;
        begin
            {state, count, crc} <= {RECEIVE, 16'd0, CRC_START};
            if (!is_ours || has_failed) begin
                // It is dropped in silence.
            end else if (is_duplicate) begin
                respond(due_psn - 1, ACK, msn);
            end else if (ahead != 0) begin
                // A gap gets one NAK, however many packets follow it.
                if (!has_refused) respond(due_psn, NAK_SEQUENCE, msn);
                has_refused <= 1;
            end else if (is_valid && has_immediate && receives_taken == receives_posted) begin
                respond(psn, NAK_RNR | rnr_timer, msn);
                has_refused <= 1;
            end else if (!is_valid || !is_allowed) begin
                respond(psn, is_valid ? NAK_ACCESS : NAK_INVALID, msn);
                has_failed <= 1;
            end else begin
                if (starts) {total, write_at} <= {dma_length, offset[14:0]};
                {state, copy_at, copy_left} <= {WRITE, payload_at, length};
                {has_refused, is_open} <= {1'b0, !ends};
                left <= owed - length;
                due_psn <= due_psn + 1;
                msn <= msn + ends;
            end
        end
    endtask

    // Copies as much of the payload as fits the rest of one word of the memory.
    task write_beat;
        reg [16*BEAT-1:0] window;
        reg [ 8*BEAT-1:0] mask;
        reg [       15:0] size;
        begin
            size   = copy_left < BEAT - write_at % BEAT ? copy_left : BEAT - write_at % BEAT;
            window = {frame[copy_at/BEAT+1], frame[copy_at/BEAT]} >> 8 * (copy_at % BEAT) << 8 * (write_at % BEAT);
            mask   = ~({8 * BEAT{1'b1}} << 8 * size) << 8 * (write_at % BEAT);
            memory[write_at/BEAT] <= memory[write_at/BEAT] & ~mask | window[8*BEAT-1:0] & mask;
            write_at <= write_at + size;
            copy_at <= copy_at + size;
            copy_left <= copy_left - size;
        end
    endtask

    assign s_axis_tready = state == RECEIVE;
    assign m_axis_tvalid = state == SEND;
    assign m_axis_tdata  = answer[8*BEAT-1:0];
    assign m_axis_tlast  = count + BEAT >= ANSWER;
    assign m_axis_tkeep  = m_axis_tlast ? ~32'h0 >> (count + BEAT - ANSWER) : ~32'h0;

    integer word;

    always @(posedge clk) begin
        done_valid <= 0;
        if (rst) begin
            {state, count, crc, answer} <= {RECEIVE, 16'd0, CRC_START, 512'd0};
            {due_psn, msn, receives_taken, has_refused, has_failed, is_open} <= {first_psn, 24'd0, 16'd0, 3'b0};
            for (word = 0; word < memory_len / BEAT + 1 && word < MEMORY_BEATS; word = word + 1) memory[word] <= 0;
        end else if (state == RECEIVE && s_axis_tvalid) begin
            receive_beat;
        end else if (state == JUDGE) begin
            judge;
        end else if (state == WRITE && copy_left != 0) begin
            write_beat;
        end else if (state == WRITE) begin
            {done_valid, done_length, done_immediate} <= {has_immediate, total, immediate};
            receives_taken <= receives_taken + has_immediate;
            state <= RECEIVE;
            if (ack_req) respond(psn, ACK, msn);
        end else if (state == SEND && m_axis_tready) begin
            answer <= answer >> 8 * BEAT;
            count  <= m_axis_tlast ? 16'd0 : count + BEAT;
            if (m_axis_tlast) state <= RECEIVE;
        end
    end
endmodule

`default_nettype wire
