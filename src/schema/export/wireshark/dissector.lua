-- Written by ibpack from its field tables: a Wireshark dissector for one dialect of RoCE. Do not edit.
-- Use it with `-X lua_script:FILE`, or put it in the folder of personal Lua plugins.

local ibpack = Proto("ibpack", "RDMA transport, from ibpack's tables")

-- A field lies in `len` bytes from byte `at`. The `pieces` of an integer are its bits, highest first, each as
-- a byte, the bits below them in it, and their number.
local tables = {
@TABLES@}

-- A header with a `condition` is there if an earlier one is, and its bytes `match` or do not.
local opcodes = {
@OPCODES@}

local UDP_PORTS = { @UDP_PORTS@ }
local ROCE_V1 = @ROCE_V1@
local ICRC_SIZE = @ICRC_SIZE@
local BTH = tables[@BTH@]
local GRH = tables[@GRH@]

local payload_field = ProtoField.bytes("ibpack.payload", "payload")
local pad_field = ProtoField.bytes("ibpack.pad", "pad")
local icrc_field = ProtoField.bytes("ibpack.icrc", "icrc")
local cut = ProtoExpert.new("ibpack.cut", "The packet is cut short or trimmed", expert.group.MALFORMED,
    expert.severity.WARN)
local udp_length = Field.new("udp.length")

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
ibpack.experts = { cut }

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

-- Shows what starts at a BTH, and returns its opcode and a summary. `claimed` is its length through the ICRC.
local function show_transport(tvb, start, claimed, tree)
    local held = tvb:len() - start
    if held < BTH.size then
        tree:add_proto_expert_info(cut)
        return nil, "Cut in the BTH"
    end
    local bth = show(BTH, tvb(start, BTH.size), tree)
    local code = integer(BTH.named.opcode, bth)
    local opcode = opcodes[code] or { headers = {} }
    local summary = string.format("%s QP=0x%06x PSN=%d", opcode.name or string.format("Opcode 0x%02x", code),
        integer(BTH.named.dest_qp, bth), integer(BTH.named.psn, bth))

    local body_end = claimed - ICRC_SIZE
    local reach = math.min(held, body_end)
    local seen = { [BTH] = bth }
    local at = BTH.size
    for _, listed in ipairs(opcode.headers) do
        local header = tables[listed.table]
        if not listed.condition or holds(listed.condition, seen) then
            if at + header.size > reach then
                tree:add_proto_expert_info(cut, "The packet ends before its " .. header.name .. " does")
                return opcode, summary
            end
            seen[header] = show(header, tvb(start + at, header.size), tree)
            at = at + header.size
        end
    end

    local function add(field, from, to)
        if math.min(to, held) > from then
            tree:add(field, tvb(start + from, math.min(to, held) - from))
        end
    end
    local pad_start = math.max(at, body_end - integer(BTH.named.pad_count, bth))
    add(payload_field, at, pad_start)
    add(pad_field, pad_start, body_end)
    if held >= claimed and body_end >= at then
        add(icrc_field, body_end, claimed)
    else
        tree:add_proto_expert_info(cut)
    end
    return opcode, summary
end

local udp_ports = DissectorTable.get("udp.port")
local ethertypes = DissectorTable.get("ethertype")
local built_in_v2 = udp_ports:get_dissector(UDP_PORTS[1])
local built_in_v1 = ethertypes:get_dissector(ROCE_V1)
local is_ours = {}

-- The length that the last UDP header so far claims for what follows it.
local function claimed_by_udp(tvb)
    local lengths = { udp_length() }
    local last = lengths[#lengths]
    return last and last.value - @UDP_SIZE@ or tvb:reported_len()
end

function ibpack.dissector(tvb, pinfo, tree)
    local is_v1 = pinfo.match_uint == ROCE_V1 and pinfo.port_type == 0
    if not is_v1 and not is_ours[pinfo.dst_port] then
        return 0
    end
    local branch = tree:add(ibpack, tvb())
    local opcode, summary
    if not is_v1 then
        opcode, summary = show_transport(tvb, 0, claimed_by_udp(tvb), branch)
    elseif tvb:len() >= GRH.size then
        local grh = show(GRH, tvb(0, GRH.size), branch)
        opcode, summary = show_transport(tvb, GRH.size, integer(GRH.named.pay_len, grh), branch)
    else
        branch:add_proto_expert_info(cut)
    end
    -- Wireshark's own dissector knows CM and the protocols above, so it still gets what it can read.
    local built_in = is_v1 and built_in_v1 or built_in_v2
    if opcode and opcode.is_standard and built_in then
        pcall(built_in.call, built_in, tvb, pinfo, tree)
    else
        pinfo.cols.protocol = "RDMA"
        pinfo.cols.info = summary or "Cut in the GRH"
    end
    return tvb:len()
end

for _, port in ipairs(UDP_PORTS) do
    is_ours[port] = true
    udp_ports:add(port, ibpack)
end
ethertypes:add(ROCE_V1, ibpack)
