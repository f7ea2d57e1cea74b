
  // Which headers come before the BTH.
@FRAMINGS@
  localparam int ICRC_SIZE = @ICRC_SIZE@;

  // An ICRC so far. Start with icrc_start, give icrc_step each byte from the LRH, or on RoCE from the GRH
  // or IP header, through the pad, and end with icrc_finish. All three can be synthesized.
  typedef struct packed {
    logic [2:0] framing;
    logic [7:0] index;    // among the headers, IPv4's options aside. It stops at 255.
    logic [7:0] options;  // the bytes of those that are still to come
    logic [31:0] crc;
  } icrc_state_t;

  function automatic logic [31:0] icrc_shift(input logic [31:0] crc, input logic [7:0] data);
    logic [31:0] shifted;
    shifted = crc ^ {24'd0, data};
    for (int i = 0; i < 8; i = i + 1) shifted = (shifted >> 1) ^ (shifted[0] ? 32'h@POLYNOMIAL@ : 32'd0);
    icrc_shift = shifted;
  endfunction

  // The bits of a byte of the headers that count as ones.
  function automatic logic [7:0] icrc_mask(input logic [2:0] framing, input logic [7:0] index);
    case ({framing, index})
@MASKS@
      default: icrc_mask = 8'h00;
    endcase
  endfunction

  function automatic icrc_state_t icrc_start(input logic [2:0] framing);
    // On RoCE, bytes of ones stand in for the LRH.
    case (framing)
@STARTS@
      default: icrc_start = 'x;
    endcase
  endfunction

  function automatic icrc_state_t icrc_step(input icrc_state_t state, input logic [7:0] data);
    logic [2:0] framing;
    logic [7:0] index, options, ipv4_size;
    logic [31:0] crc;
    {framing, index, options, crc} = state;
    if (index == 8'd@IPV4_SIZE@ && options != 8'd0) begin
      icrc_step = {framing, index, options - 8'd1, icrc_shift(crc, data)};
    end else begin
      ipv4_size = (data & 8'd@IHL_MASK@) << 2;
      if (framing == @IPV4@ && index == 8'd@IHL_BYTE@ && ipv4_size > 8'd@IPV4_SIZE@)
        options = ipv4_size - 8'd@IPV4_SIZE@;
      crc = icrc_shift(crc, data | icrc_mask(framing, index));
      icrc_step = {framing, index == 8'hff ? index : index + 8'd1, options, crc};
    end
  endfunction

  // The first byte on the wire is the highest. It is all x if the bytes have ended before the BTH does.
  function automatic logic [31:0] icrc_finish(input icrc_state_t state);
    logic [2:0] framing;
    logic [7:0] index, options, headers;
    logic [31:0] crc;
    {framing, index, options, crc} = state;
    case (framing)
@SIZES@
      default: headers = 8'hff;
    endcase
    if (index < headers || options != 8'd0) icrc_finish = 'x;
    else icrc_finish = ~{crc[7:0], crc[15:8], crc[23:16], crc[31:24]};
  endfunction

`ifndef SYNTHESIS
  // The same for all the bytes at once.
  function automatic logic [31:0] icrc(input logic [2:0] framing, input logic [7:0] covered[]);
    icrc_state_t state;
    state = icrc_start(framing);
    for (int i = 0; i < covered.size(); i = i + 1) state = icrc_step(state, covered[i]);
    icrc = icrc_finish(state);
  endfunction
`endif
