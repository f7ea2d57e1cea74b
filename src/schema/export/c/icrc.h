#define IBPACK_ICRC_SIZE @ICRC_SIZE@

/* Which headers come before the BTH. */
enum ibpack_framing {
@FRAMINGS@
};

static inline uint32_t ibpack_crc_step(uint32_t crc, uint8_t byte) {
    static const uint32_t table[256] = {
@TABLE@
    };
    return crc >> 8 ^ table[(crc ^ byte) & 0xff];
}

/* Writes the IBPACK_ICRC_SIZE bytes of a packet's ICRC to `icrc` as they go on the wire, and returns 0.
 * `covered` starts at the LRH, or on RoCE at the GRH or IP header, and ends with the pad. If it ends before
 * the BTH does, or there is no such framing, nothing is written and the result is -1. */
static inline int ibpack_icrc(enum ibpack_framing framing, const uint8_t *covered, size_t len, uint8_t *icrc) {
    /* The bytes of ones that stand in for an LRH, and the bits of the headers that count as ones. */
    static const struct { uint8_t ones, size, mask[@LONGEST@]; } rules[] = {
@RULES@
    };
    const size_t rule = (size_t)framing;
    size_t options = 0;
    size_t at = 0;
    uint32_t crc = 0xffffffffu;
    if (rule >= sizeof rules / sizeof *rules || len < rules[rule].size) return -1;
    if (framing == @IPV4@ && (covered[@IHL_BYTE@] & @IHL_MASK@u) * 4 > @IPV4_SIZE@)
        options = (covered[@IHL_BYTE@] & @IHL_MASK@u) * 4 - @IPV4_SIZE@;
    if (len < rules[rule].size + options) return -1;

    for (size_t one = 0; one < rules[rule].ones; one++) crc = ibpack_crc_step(crc, 0xff);
    for (size_t masked = 0; masked < rules[rule].size; masked++) {
        if (masked == @IPV4_SIZE@)
            for (; options > 0; options--) crc = ibpack_crc_step(crc, covered[at++]);
        crc = ibpack_crc_step(crc, (uint8_t)(covered[at++] | rules[rule].mask[masked]));
    }
    while (at < len) crc = ibpack_crc_step(crc, covered[at++]);
    ibpack_store_le32(icrc, ~crc);
    return 0;
}
