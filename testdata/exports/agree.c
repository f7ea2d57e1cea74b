/* Tries each table of a generated header on the bytes in `input`, and prints its fields. It is C99 and C++.
 *
 * `tables.h` has FIELDS(tag, FIELD(...)...) for each table, and then ALL_TABLES. */
#include "ibpack.h"

#include <stdio.h>
#include <stdlib.h>

enum sort { UNSIGNED, SIGNED, BYTES };

struct field {
    size_t at, size;
    int offset, width;
    enum sort sort;
};

struct table {
    const char *name;
    size_t size, struct_size;
    int (*pack)(const void *, uint8_t *);
    void (*unpack)(void *, const uint8_t *);
    const struct field *fields;
};

#define FIELD(tag, member, offset, width, sort) \
    {offsetof(struct tag, member), sizeof(((struct tag *)0)->member), offset, width, sort},
#define FIELDS(tag, ...) \
    static int pack_##tag(const void *h, uint8_t *bytes) { return tag##_pack((const struct tag *)h, bytes); } \
    static void unpack_##tag(void *h, const uint8_t *bytes) { tag##_unpack((struct tag *)h, bytes); } \
    static const struct field fields_##tag[] = {__VA_ARGS__{0, 0, 0, 0, BYTES}};
#define TABLE(tag, size) {#tag, size, sizeof(struct tag), pack_##tag, unpack_##tag, fields_##tag},
#include "tables.h"

static const struct table tables[] = {ALL_TABLES};

static void require(int holds, const struct table *table, const char *what) {
    if (!holds) {
        fprintf(stderr, "%s: %s\n", table->name, what);
        exit(1);
    }
}

static uint64_t get(const void *member, const struct field *field) {
    int is_signed = field->sort == SIGNED;
    switch (field->size) {
    case 1: return is_signed ? (uint64_t)*(const int8_t *)member : *(const uint8_t *)member;
    case 2: return is_signed ? (uint64_t)*(const int16_t *)member : *(const uint16_t *)member;
    case 4: return is_signed ? (uint64_t)*(const int32_t *)member : *(const uint32_t *)member;
    default: return *(const uint64_t *)member;
    }
}

static void set(void *member, const struct field *field, uint64_t value) {
    switch (field->size) {
    case 1: *(uint8_t *)member = (uint8_t)value; break;
    case 2: *(uint16_t *)member = (uint16_t)value; break;
    case 4: *(uint32_t *)member = (uint32_t)value; break;
    default: *(uint64_t *)member = value;
    }
}

/* `packed` equals `bytes`, and has to stay so. */
static void require_refusals(const struct table *table, const struct field *field, uint8_t *h,
                             const uint8_t *bytes, uint8_t *packed) {
    uint64_t right = get(h + field->at, field);
    uint64_t above = (uint64_t)1 << (field->width - (field->sort == SIGNED));
    uint64_t wrong[2] = {above, field->sort == SIGNED ? ~above : ~(uint64_t)0};
    for (int which = 0; which < 2; which++) {
        set(h + field->at, field, wrong[which]);
        require(table->pack(h, packed) == field->offset + 1, table, "a wide value is not refused by its offset");
        require(memcmp(packed, bytes, table->size) == 0, table, "a refusal has written");
    }
    set(h + field->at, field, right);
}

static void try_table(const struct table *table, FILE *input) {
    /* Each has just its size, so that the sanitizer sees a step outside. */
    uint8_t *bytes = (uint8_t *)malloc(table->size);
    uint8_t *packed = (uint8_t *)malloc(table->size);
    uint8_t *h = (uint8_t *)memset(malloc(table->struct_size), 0xa5, table->struct_size);
    require(fread(bytes, 1, table->size, input) == table->size, table, "the input is short");
    for (size_t at = 0; at < table->size; at++) packed[at] = (uint8_t)~bytes[at];
    table->unpack(h, bytes);
    require(table->pack(h, packed) == 0, table, "what was unpacked is refused");
    require(memcmp(packed, bytes, table->size) == 0, table, "the bytes do not come back");
    printf("%s", table->name);
    for (const struct field *field = table->fields; field->size > 0; field++) {
        if (field->sort == BYTES) {
            printf(" 0x");
            for (size_t at = 0; at < field->size; at++) printf("%02x", h[field->at + at]);
            continue;
        }
        printf(" 0x%llx", (unsigned long long)get(h + field->at, field));
        if ((size_t)field->width < field->size * 8) require_refusals(table, field, h, bytes, packed);
    }
    printf("\n");
    free(bytes);
    free(packed);
    free(h);
}

int main(void) {
    FILE *input = fopen("input", "rb");
    for (int round = 0; round < ROUNDS; round++)
        for (size_t at = 0; at < sizeof tables / sizeof *tables; at++) try_table(&tables[at], input);
    return fclose(input);
}
