/* One row of the opcode table. */
struct ibpack_opcode_info {
    /* Empty if the dialect gives the opcode headers and no name. */
    const char *name;
    /* What follows the BTH, such as "reth,immdt". `b?a.f` is there if a.f is not 0, and `b?a.f=2` if it is 2. */
    const char *headers;
    /* The bytes of the BTH and of those headers that are always there. */
    size_t header_size;
    /* The bytes of payload, or -1 for any number. */
    int payload_size;
};

/* The row of an opcode, or NULL if it is reserved or an unknown manufacturer's. */
static inline const struct ibpack_opcode_info *ibpack_opcode(uint8_t opcode) {
    static const struct ibpack_opcode_info rows[] = {
@ROWS@
    };
    static const uint16_t row_numbers[256] = {
@ROW_NUMBERS@
    };
    return row_numbers[opcode] ? &rows[row_numbers[opcode] - 1] : NULL;
}

/* Where each part of a packet starts, counted from its BTH. A header that it lacks has 0. */
struct ibpack_header_offsets {
@MEMBERS@};

/* Finds the headers in the `len` bytes that start with a BTH. Returns 0, or -1 if they do not all fit. */
static inline int ibpack_locate(const uint8_t *bth, size_t len, struct ibpack_header_offsets *at) {
    size_t end = @BTH_SIZE@;
    memset(at, 0, sizeof *at);
    if (len < end) return -1;
    switch (bth[@OPCODE_BYTE@]) {
@CASES@    default:
        break;
    }
    at->payload = end;
    return len < end ? -1 : 0;
}
