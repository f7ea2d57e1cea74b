// Acknowledges the RC SENDs and WRITEs of one queue pair, which come as untagged RoCEv2/IPv4 frames on
// AXI-Stream. A frame for anything else, or with a wrong ICRC, gets no answer. The payload is not kept.
`timescale 1ns / 1ps
`default_nettype none

module acknowledger #(
    parameter [23:0] QP      = 24'h11,
    parameter [23:0] PEER_QP = 24'h12
) (
    input  wire        clk,
    input  wire        rst,
    input  wire [23:0] first_psn,  // taken during reset

    input  wire [63:0] s_axis_tdata,
    input  wire [ 7:0] s_axis_tkeep,
    input  wire        s_axis_tlast,
    input  wire        s_axis_tvalid,
    output wire        s_axis_tready,

    output wire [63:0] m_axis_tdata,
    output wire [ 7:0] m_axis_tkeep,
    output wire        m_axis_tlast,
    output wire        m_axis_tvalid,
    input  wire        m_axis_tready
);
    // In bytes: where the IP header starts, where the BTH ends, and a whole ACK.
    localparam IP = 14, HEADERS = 54, ANSWER = 62;
    // The CRC after the eight bytes of ones that stand for an LRH, and after a packet with its right ICRC.
    localparam [31:0] CRC_START = 32'hdebb20e3, CRC_RESIDUE = 32'hdebb20e3;
    localparam [7:0] ACK = 8'h1f, NAK_SEQUENCE = 8'h60;
    localparam [1:0] RECEIVE = 0, JUDGE = 1, SEND = 2;

    // The ICRC takes TOS, TTL, both checksums and the BTH's fifth byte as ones.
    function [31:0] crc_byte(input [31:0] crc, input integer at, input [7:0] data);
        integer i;
        begin
            crc_byte = crc;
            if (at >= IP) begin
                case (at)
                    15, 22, 24, 25, 40, 41, 46: crc_byte = crc ^ 8'hff;
                    default: crc_byte = crc ^ data;
                endcase
                for (i = 0; i < 8; i = i + 1) crc_byte = (crc_byte >> 1) ^ (crc_byte[0] ? 32'hedb88320 : 32'h0);
            end
        end
    endfunction

    reg  [          1:0] state;
    reg  [         15:0] count;
    reg  [         31:0] crc;
    reg  [8*HEADERS-1:0] request;
    reg  [        511:0] answer;
    reg  [         23:0] expected_psn, msn;
    reg                  has_refused;

    wire [47:0] dmac, smac;
    wire [31:0] src, dst;
    wire [23:0] dest_qp, psn;
    wire [15:0] ethertype, total_length, id, fragment, ip_checksum, src_port, dst_port, udp_length, udp_checksum, p_key;
    wire [ 7:0] version_ihl, tos, ttl, protocol, opcode, bth_flags, congestion;
    wire [ 6:0] reserved;
    wire        ack_req;
    assign {dmac, smac, ethertype,
            version_ihl, tos, total_length, id, fragment, ttl, protocol, ip_checksum, src, dst,
            src_port, dst_port, udp_length, udp_checksum,
            opcode, bth_flags, p_key, congestion, dest_qp, ack_req, reserved, psn} = request;

    wire is_ours = ethertype == 16'h0800 && version_ihl == 8'h45 && protocol == 8'd17 && dst_port == 16'd4791
        && opcode <= 8'h0b && dest_qp == QP && count == IP + total_length && crc == CRC_RESIDUE;
    // SENDs and WRITEs have six opcodes each, of which FIRST and MIDDLE are the first two.
    wire        ends_message = opcode % 6 >= 2;
    wire [23:0] ahead = psn - expected_psn;
    wire        is_due = ahead == 0;
    wire        is_duplicate = ahead[23];

    function [511:0] acknowledgement(input [23:0] answer_psn, input [7:0] syndrome, input [23:0] answer_msn);
        reg [8*(ANSWER-4)-1:0] headers;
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
                       8'h11, 8'h00, p_key, 8'h00, PEER_QP, 8'h00, answer_psn,
                       syndrome, answer_msn};
            acknowledgement = 0;
            icrc = CRC_START;
            for (at = 0; at < ANSWER - 4; at = at + 1) begin
                acknowledgement[8*at+:8] = headers[8*(ANSWER-5-at)+:8];
                icrc = crc_byte(icrc, at, acknowledgement[8*at+:8]);
            end
            acknowledgement[8*(ANSWER-4)+:32] = ~icrc;
        end
    endfunction

    assign s_axis_tready = state == RECEIVE;
    assign m_axis_tvalid = state == SEND;
    assign m_axis_tdata  = answer[63:0];
    assign m_axis_tlast  = count + 8 >= ANSWER;
    assign m_axis_tkeep  = m_axis_tlast ? 8'hff >> (count + 8 - ANSWER) : 8'hff;

    integer    lane;
    reg [15:0] next_count;
    reg [31:0] next_crc;

    always @(posedge clk) begin
        if (rst) begin
            {state, count, crc, answer} <= {RECEIVE, 16'd0, CRC_START, 512'd0};
            {expected_psn, msn, has_refused} <= {first_psn, 24'd0, 1'b0};
        end else if (state == RECEIVE && s_axis_tvalid) begin
            {next_count, next_crc} = {count, crc};
            for (lane = 0; lane < 8; lane = lane + 1) begin
                if (s_axis_tkeep[lane]) begin
                    if (next_count < HEADERS) request[8*(HEADERS-1-next_count)+:8] <= s_axis_tdata[8*lane+:8];
                    next_crc   = crc_byte(next_crc, next_count, s_axis_tdata[8*lane+:8]);
                    next_count = next_count + 1;
                end
            end
            {count, crc} <= {next_count, next_crc};
            if (s_axis_tlast) state <= JUDGE;
        end else if (state == JUDGE) begin
            {state, count, crc} <= {RECEIVE, 16'd0, CRC_START};
            if (is_ours && is_due) begin
                expected_psn <= expected_psn + 1;
                msn <= msn + ends_message;
                has_refused <= 0;
                if (ack_req) {state, answer} <= {SEND, acknowledgement(psn, ACK, msn + ends_message)};
            end else if (is_ours && is_duplicate) begin
                {state, answer} <= {SEND, acknowledgement(expected_psn - 1, ACK, msn)};
            end else if (is_ours && !has_refused) begin
                // A gap gets one NAK, however many packets follow it.
                has_refused <= 1;
                {state, answer} <= {SEND, acknowledgement(expected_psn, NAK_SEQUENCE, msn)};
            end
        end else if (state == SEND && m_axis_tready) begin
            answer <= answer >> 64;
            count  <= m_axis_tlast ? 16'd0 : count + 8;
            if (m_axis_tlast) state <= RECEIVE;
        end
    end
endmodule

`default_nettype wire
