-- Written by ibpack from its field tables: a Wireshark dissector for one dialect of InfiniBand and RoCE. Do not edit.
-- Use it with `-X lua_script:FILE`, or put it in the folder of personal Lua plugins.

local ibpack = Proto("ibpack", "RDMA transport, from ibpack's tables")

-- A field lies in `len` bytes from byte `at`. The `pieces` of an integer are its bits, highest first, each as
-- a byte, the bits below them in it, and their number.
local tables = {
@TABLES@}

-- A header with a `condition` is there if an earlier one is, and its bytes `match` or do not. An opcode with
-- `trimming` may be trimmed on any of those conditions, or always if there are none.
local opcodes = {
@OPCODES@}

local UDP_PORTS = @UDP_PORTS@
local ERF_INFINIBAND = 21
local LONGEST_HEADERS = @LONGEST_HEADERS@
local ICRC_SIZE = @ICRC_SIZE@
local BTH = tables[@BTH@]
local LRH = tables[@LRH@]
local GRH = tables[@GRH@]

local payload_field = ProtoField.bytes("ibpack.payload", "payload")
local pad_field = ProtoField.bytes("ibpack.pad", "pad")
local icrc_field = ProtoField.bytes("ibpack.icrc", "icrc")
local cut = ProtoExpert.new("ibpack.cut", "The packet is cut short", expert.group.MALFORMED, expert.severity.WARN)
local trimmed = ProtoExpert.new("ibpack.trimmed", "A switch has trimmed the packet", expert.group.SEQUENCE,
    expert.severity.NOTE)
local udp_length = Field.new("udp.length")
-- Each counts from `origin` bytes after its own start.
local ip_lengths = {
    { extractor = Field.new("ip.len"), origin = @IPV4_ORIGIN@ },
    { extractor = Field.new("ipv6.plen"), origin = @IPV6_ORIGIN@ },
}

local registered = { payload_field, pad_field, icrc_field }
for _, header in ipairs(tables) do
    header.item = ProtoField.none(header.filter, header.name, header.doc)
    registered[#registered + 1] = header.item
    header.named = {}
    for _, field in ipairs(header.fields) do
        field.item = ProtoField.new(field.name, field.filter, field.type, field.codes, field.base, nil, field.doc)
        registered[#registered + 1] = field.item
        header.named[field.name] = field
    end
end
ibpack.fields = registered
ibpack.experts = { cut, trimmed }

-- Plain arithmetic, because each version of Lua has other operators for bits.
local function bits_of(byte, below, count)
    return math.floor(byte / 2 ^ below) % math.floor(2 ^ count)
end

local function integer(field, bytes)
    local value = field.width > 32 and UInt64.new(0) or 0
    for _, piece in ipairs(field.pieces) do
        value = value * math.floor(2 ^ piece[3]) + bits_of(bytes:get_index(piece[1]), piece[2], piece[3])
    end
    if field.type == ftypes.INT64 then
        return Int64.new(value):lshift(64 - field.width):arshift(64 - field.width)
    elseif field.type == ftypes.INT32 and value >= 2 ^ (field.width - 1) then
        return value - math.floor(2 ^ field.width)
    end
    return value
end

local function flag_names(field, value)
    local names = {}
    for _, flag in ipairs(field.flags) do
        local bits = UInt64.fromhex(flag.bits)
        if UInt64.new(value):band(bits) == bits then
            names[#names + 1] = flag.name
        end
    end
    return table.concat(names, "|")
end

-- Adds a header to the tree, and returns its bytes.
local function show(header, range, tree)
    local bytes = range:bytes()
    local branch = tree:add(header.item, range)
    for _, field in ipairs(header.fields) do
        local place = range:range(field.at, field.len)
        if field.pieces then
            local value = integer(field, bytes)
            if not field.is_reserved or UInt64.new(value) ~= UInt64.new(0) then
                local item = branch:add(field.item, place, value)
                local names = field.flags and flag_names(field, value) or ""
                if names ~= "" then
                    item:append_text(" (" .. names .. ")")
                end
            end
        elseif not field.is_reserved or place:raw():find("[^\0]") then
            branch:add(field.item, place)
        end
    end
    return bytes
end

local function holds(condition, seen)
    local bytes = seen[tables[condition.table]]
    if not bytes then
        return false
    end
    local matches = true
    for _, test in ipairs(condition.bytes) do
        matches = matches and bit.band(bytes:get_index(test.at), test.mask) == test.value
    end
    return matches == condition.match
end

local function may_be_trimmed(opcode, seen)
    local allowed = opcode.trimming and #opcode.trimming == 0
    for _, condition in ipairs(opcode.trimming or {}) do
        allowed = allowed or holds(condition, seen)
    end
    return allowed
end

-- The extension headers that lie whole in `bytes`, and where the last would end.
local function locate(opcode, bytes)
    local found = {}
    local seen = { [BTH] = bytes }
    local at = BTH.size
    for _, listed in ipairs(opcode.headers) do
        local header = tables[listed.table]
        if not listed.condition or holds(listed.condition, seen) then
            if at + header.size <= bytes:len() then
                found[#found + 1] = { header = header, at = at }
                seen[header] = bytes:subset(at, header.size)
            end
            at = at + header.size
        end
    end
    return found, at, seen
end

-- Shows what starts at a BTH, and returns its opcode and a summary. `length` runs through the ICRC, as the
-- first length field has it. `udp_claims_more` is the sign of a packet that a switch has trimmed.
local function show_transport(tvb, start, length, udp_claims_more, tree)
    local held = tvb:len() - start
    if held < BTH.size then
        tree:add_proto_expert_info(cut)
        return nil, "Cut before the end of the BTH"
    end
    local bth = show(BTH, tvb(start, BTH.size), tree)
    local code = integer(BTH.named.opcode, bth)
    local opcode = opcodes[code] or { headers = {} }
    local summary = string.format("%s QP=0x%06x PSN=%d", opcode.name or string.format("Opcode 0x%02x", code),
        integer(BTH.named.dest_qp, bth), integer(BTH.named.psn, bth))

    local found, headers_end, seen = locate(opcode, tvb(start, math.min(held, LONGEST_HEADERS)):bytes())
    local is_trimmed = udp_claims_more and may_be_trimmed(opcode, seen)
    local body_end = is_trimmed and length or length - ICRC_SIZE
    for _, it in ipairs(found) do
        if it.at + it.header.size <= body_end then
            show(it.header, tvb(start + it.at, it.header.size), tree)
        end
    end

    local function add(field, from, to)
        if math.min(to, held) > from then
            tree:add(field, tvb(start + from, math.min(to, held) - from))
        end
    end
    local pad_count = is_trimmed and 0 or integer(BTH.named.pad_count, bth)
    local pad_start = math.max(headers_end, body_end - pad_count)
    add(payload_field, headers_end, pad_start)
    add(pad_field, pad_start, body_end)
    if is_trimmed then
        tree:add_proto_expert_info(trimmed)
        return opcode, summary .. " (trimmed)"
    end
    if held >= length and body_end >= BTH.size then
        add(icrc_field, body_end, length)
    end
    if held < length or body_end < headers_end then
        tree:add_proto_expert_info(cut)
    end
    return opcode, summary
end

local function last_of(extractor)
    local all = { extractor() }
    return all[#all]
end

-- Each of these reads one framing. It returns nothing for a packet that is not RDMA.

local function read_roce_v2(tvb, pinfo, add_branch)
    local udp = last_of(udp_length)
    if not UDP_PORTS[pinfo.dst_port] or not udp then
        return
    end
    local bth_offset = udp.offset + @UDP_LENGTH_TO_END@
    local by_udp = udp.value - @UDP_SIZE@
    -- The datagram is the one that starts last before the UDP header. A reassembled one has none there.
    local length = by_udp
    local nearest = -1
    for _, ip in ipairs(ip_lengths) do
        local field = last_of(ip.extractor)
        if field and field.offset > nearest and field.offset < udp.offset then
            nearest = field.offset
            length = field.offset + ip.origin + field.value - bth_offset
        end
    end
    return show_transport(tvb, 0, length, by_udp > length, add_branch())
end

local function read_roce_v1(tvb, _, add_branch)
    if tvb:len() < GRH.size then
        return
    end
    local branch = add_branch()
    local grh = show(GRH, tvb(0, GRH.size), branch)
    return show_transport(tvb, GRH.size, integer(GRH.named.pay_len, grh), false, branch)
end

local function read_native(tvb, _, add_branch)
    local next_header = tvb:len() >= LRH.size and integer(LRH.named.lnh, tvb(0, LRH.size):bytes())
    local start = LRH.size + (next_header == @LNH_GRH@ and GRH.size or 0)
    if next_header ~= @LNH_BTH@ and next_header ~= @LNH_GRH@ or tvb:len() < start then
        return
    end
    local branch = add_branch()
    local lrh = show(LRH, tvb(0, LRH.size), branch)
    if start > LRH.size then
        show(GRH, tvb(LRH.size, GRH.size), branch)
    end
    return show_transport(tvb, start, integer(LRH.named.pkt_len, lrh) * 4 - start, false, branch)
end

-- Wireshark's own dissector knows CM and the protocols above, so it still gets all that it can read.
local function dissector(read, built_in)
    return function(tvb, pinfo, tree)
        local opcode, summary = read(tvb, pinfo, function() return tree:add(ibpack, tvb()) end)
        if built_in and (not summary or opcode and opcode.is_standard) then
            pcall(built_in.call, built_in, tvb, pinfo, tree)
        elseif summary then
            pinfo.cols.protocol = "RDMA"
            pinfo.cols.info = summary
        else
            return 0
        end
        return tvb:len()
    end
end

local function take_over(table_name, key, protocol, read)
    local choices = DissectorTable.get(table_name)
    protocol.dissector = dissector(read, choices:get_dissector(key))
    choices:add(key, protocol)
end

take_over("udp.port", @ROCE_V2_PORT@, ibpack, read_roce_v2)
for port in pairs(UDP_PORTS) do
    DissectorTable.get("udp.port"):add(port, ibpack)
end
take_over("ethertype", @ROCE_V1@, Proto("ibpack_rocev1", "RoCEv1, from ibpack's tables"), read_roce_v1)
take_over("erf.types.type", ERF_INFINIBAND, Proto("ibpack_erf", "InfiniBand in ERF, from ibpack's tables"), read_native)
take_over("wtap_encap", wtap_encaps.INFINIBAND, Proto("ibpack_ib", "InfiniBand, from ibpack's tables"), read_native)
