/* Compilers do not always see a whole word in a loop over its bytes. */
#if defined(__GNUC__) && defined(__BYTE_ORDER__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#define IBPACK_word(end, bits, is_big) \
    static inline uint##bits##_t ibpack_load_##end##bits(const uint8_t *bytes) { \
        uint##bits##_t word; \
        memcpy(&word, bytes, sizeof word); \
        return is_big ? __builtin_bswap##bits(word) : word; \
    } \
    static inline void ibpack_store_##end##bits(uint8_t *bytes, uint##bits##_t word) { \
        word = is_big ? __builtin_bswap##bits(word) : word; \
        memcpy(bytes, &word, sizeof word); \
    }
#else
#define IBPACK_word(end, bits, is_big) \
    static inline uint##bits##_t ibpack_load_##end##bits(const uint8_t *bytes) { \
        uint64_t word = 0; \
        for (size_t at = 0; at < bits / 8; at++) \
            word = word << 8 | bytes[is_big ? at : bits / 8 - 1 - at]; \
        return (uint##bits##_t)word; \
    } \
    static inline void ibpack_store_##end##bits(uint8_t *bytes, uint##bits##_t word) { \
        for (size_t at = 0; at < bits / 8; at++) \
            bytes[is_big ? bits / 8 - 1 - at : at] = (uint8_t)(word >> 8 * at); \
    }
#endif
IBPACK_word(be, 16, 1)
IBPACK_word(be, 32, 1)
IBPACK_word(be, 64, 1)
IBPACK_word(le, 16, 0)
IBPACK_word(le, 32, 0)
IBPACK_word(le, 64, 0)
#undef IBPACK_word

/* The number that `bits` stand for in two's complement, where `sign` is their highest. */
static inline int64_t ibpack_signed(uint64_t bits, uint64_t sign) {
    return bits & sign ? -(int64_t)(~bits & (sign - 1)) - 1 : (int64_t)bits;
}
