/* A small RC responder for `ibpack conform`: SEND, WRITE, READ and both atomics, on RoCEv2 over IPv4.
 *
 *     cc -std=c99 -o responder responder.c
 *     ibpack conform responder -- ./responder
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { QP = 17, R_KEY = 0x1234, VA = 0x10000, PSN_MASK = 0xffffff };
enum { MAX_MTU = 4096, MAX_MEMORY = 1 << 20, MAX_MESSAGE = 1 << 20, MAX_RECEIVES = 4096, MAX_SAVED = 256 };
enum { ETH = 14, IP = 20, UDP = 8, BTH = 12, ICRC = 4, MAX_FRAME = 2 * MAX_MTU + 128 };
enum { SEND = 0x00, WRITE = 0x06, READ = 0x0c, READ_FIRST, READ_MIDDLE, READ_LAST, READ_ONLY,
       ACKNOWLEDGE, ATOMIC_ACKNOWLEDGE, COMPARE_SWAP, FETCH_ADD };
enum { FIRST, MIDDLE, LAST, LAST_IMM, ONLY, ONLY_IMM }; /* added to SEND or WRITE */
enum { ACK = 0x1f, RNR_NAK = 0x20, SEQUENCE_NAK = 0x60, INVALID_NAK, ACCESS_NAK };

struct request {
    unsigned opcode, ack_req;
    uint32_t psn, r_key, dma_length, imm;
    uint64_t va, value, compare;
    const uint8_t *payload;
    size_t size;
};

/* A READ or an atomic, kept for its duplicates. */
struct saved {
    unsigned opcode;
    uint32_t psn, span;
    uint64_t original;
};

/* The connection, which `start` clears. */
static struct {
    uint64_t now;
    uint8_t macs[12], ips[8]; /* in the order that an answer has them */
    uint32_t mtu, peer_qp, p_key, rd_atomic, rnr_timer, memory_size;
    uint32_t due, msn;
    int nak_sent, failed;
    int open, operation;    /* whether a SEND or a WRITE is under way, and which */
    uint64_t va;            /* where the open WRITE starts */
    size_t limit, received; /* the most bytes that the open message may have, and those that have come */
    struct { uint64_t id, length; } receives[MAX_RECEIVES];
    size_t posted, consumed;
    struct saved saved[MAX_SAVED];
    size_t saved_count;
} qp;
static uint8_t memory[MAX_MEMORY], message[MAX_MESSAGE];
static char line[2 * MAX_FRAME + 64];

static void die(const char *why) {
    fprintf(stderr, "responder: %s\n", why);
    exit(1);
}

/* The value of a key in the current line. */
static const char *word(const char *key) {
    size_t length = strlen(key);
    for (const char *at = strchr(line, ' '); at; at = strchr(at + 1, ' '))
        if (!strncmp(at + 1, key, length) && at[length + 1] == '=') return at + length + 2;
    return "";
}

static uint64_t number(const char *key) { return strtoull(word(key), NULL, 10); }

/* Reads up to `most` bytes, each in `format`, and returns how many there were. */
static size_t scan(const char *text, const char *format, uint8_t *bytes, size_t most) {
    size_t count = 0;
    for (int used; count < most && *text != ' ' && sscanf(text, format, &bytes[count], &used) == 1; count++) {
        text += used;
        text += *text == ':' || *text == '.';
    }
    return count;
}

static void print_data(const uint8_t *bytes, size_t size) {
    if (size) printf(" data=");
    for (size_t i = 0; i < size; i++) printf("%02x", bytes[i]);
    printf("\n");
}

/* `take` and `put` move a big-endian number, and step past it. */
static uint64_t take(const uint8_t **at, int size) {
    uint64_t value = 0;
    while (size--) value = value << 8 | *(*at)++;
    return value;
}

static void put(uint8_t **at, int size, uint64_t value) {
    while (size--) *(*at)++ = (uint8_t)(value >> 8 * size);
}

/* The CRC-32 of an IPv4 datagram, with ones for the fields that may change on the way. */
static uint32_t icrc(const uint8_t *ip, size_t size) {
    uint32_t crc = 0xdebb20e3; /* as after eight bytes of ones */
    for (size_t i = 0; i < size; i++) {
        int masked = i == 1 || i == 8 || i == 10 || i == 11 || i == 26 || i == 27 || i == 32;
        crc ^= masked ? 0xff : ip[i];
        for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
    }
    return ~crc;
}

/* The ICRC and an atomic's word are little-endian. */
static uint64_t load(const uint8_t *at, int size) {
    uint64_t value = 0;
    while (size--) value = value << 8 | at[size];
    return value;
}

static void store(uint8_t *at, int size, uint64_t value) {
    for (int i = 0; i < size; i++) at[i] = (uint8_t)(value >> 8 * i);
}

static void answer(unsigned opcode, uint32_t psn, unsigned syndrome, const uint8_t *payload, size_t size) {
    uint8_t frame[MAX_FRAME] = {0}, *ip = frame + ETH, *at = frame + sizeof qp.macs;
    size_t pad = -size % 4, aeth = opcode == READ_MIDDLE ? 0 : 4;
    size_t length = IP + UDP + BTH + aeth + size + pad + ICRC;

    memcpy(frame, qp.macs, sizeof qp.macs);
    put(&at, 2, 0x0800);
    put(&at, 4, 0x45000000 | length);
    put(&at, 8, 0x0000400040110000); /* don't fragment, TTL 64, UDP */
    memcpy(at, qp.ips, sizeof qp.ips);
    uint64_t sum = 0;
    for (const uint8_t *next = ip; next < ip + IP;) sum += take(&next, 2);
    at = ip + 10;
    put(&at, 2, 0xffff - sum % 0xffff);

    at = ip + IP;
    put(&at, 2, 0xc000);
    put(&at, 2, 4791);
    put(&at, 4, (length - IP) << 16); /* and no checksum */
    put(&at, 1, opcode);
    put(&at, 1, pad << 4);
    put(&at, 2, qp.p_key);
    put(&at, 4, qp.peer_qp);
    put(&at, 4, psn & PSN_MASK);
    if (aeth) put(&at, 4, syndrome << 24 | (qp.msn & PSN_MASK));
    if (size) memcpy(at, payload, size);
    store(ip + length - ICRC, ICRC, icrc(ip, length - ICRC));
    printf("packet t=%" PRIu64, qp.now);
    print_data(frame, ETH + length);
}

static void acknowledge(uint32_t psn, unsigned syndrome) { answer(ACKNOWLEDGE, psn, syndrome, NULL, 0); }

static int has_imm(unsigned opcode) { return opcode < READ && (opcode % 6 == LAST_IMM || opcode % 6 == ONLY_IMM); }

/* Returns 0 for a frame that is to be dropped in silence. */
static int parse(const uint8_t *frame, size_t size, struct request *r) {
    if (size < ETH + IP + UDP + BTH + ICRC) return 0;
    const uint8_t *ip = frame + ETH, *at = ip - 2;
    if (take(&at, 3) != 0x080045) return 0;
    size_t length = take(&at, 3) & 0xffff;
    if (length < IP + UDP + BTH + ICRC || length > size - ETH) return 0;
    const uint8_t *end = ip + length - ICRC;
    if (load(end, ICRC) != icrc(ip, length - ICRC)) return 0;

    at = ip + IP + UDP;
    r->opcode = take(&at, 1);
    size_t pad = take(&at, 1) >> 4 & 3;
    uint32_t p_key = take(&at, 2);
    /* The partitions must be the same, and one end a full member. */
    if ((p_key ^ qp.p_key) & 0x7fff || !((p_key | qp.p_key) & 0x8000)) return 0;
    if ((take(&at, 4) & 0xffffff) != QP) return 0;
    r->ack_req = take(&at, 1) >> 7;
    r->psn = take(&at, 3);

    int atomic = r->opcode == COMPARE_SWAP || r->opcode == FETCH_ADD;
    int reth = r->opcode == WRITE + FIRST || (r->opcode >= WRITE + ONLY && r->opcode <= READ);
    if (r->opcode > READ && !atomic) return 0;
    if ((size_t)(end - at) < 28 * atomic + 16 * reth + 4 * has_imm(r->opcode) + pad) return 0;
    if (reth || atomic) {
        r->va = take(&at, 8);
        r->r_key = take(&at, 4);
    }
    if (reth) r->dma_length = take(&at, 4);
    if (atomic) {
        r->value = take(&at, 8);
        r->compare = take(&at, 8);
    }
    if (has_imm(r->opcode)) r->imm = take(&at, 4);
    r->payload = at;
    r->size = end - at - pad;
    return 1;
}

/* An access of no bytes is not checked. */
static int allowed(const struct request *r, uint32_t length) {
    return !length || (r->r_key == R_KEY && r->va >= VA && length <= qp.memory_size &&
                       r->va - VA <= qp.memory_size - length);
}

/* How many PSNs a READ or an atomic takes. */
static uint32_t span(const struct request *r) { return r->dma_length ? (r->dma_length - 1) / qp.mtu + 1 : 1; }

static void respond(const struct request *r, uint64_t original) {
    if (r->opcode != READ) {
        uint8_t bytes[8], *at = bytes;
        put(&at, 8, original);
        answer(ATOMIC_ACKNOWLEDGE, r->psn, ACK, bytes, 8);
        return;
    }
    for (uint32_t i = 0, count = span(r); i < count; i++) {
        int last = i == count - 1;
        unsigned opcode = i == 0 ? (last ? READ_ONLY : READ_FIRST) : (last ? READ_LAST : READ_MIDDLE);
        size_t offset = (size_t)i * qp.mtu, size = last ? r->dma_length - offset : qp.mtu;
        answer(opcode, r->psn + i, ACK, size ? memory + (r->va - VA) + offset : NULL, size);
    }
}

/* Carries out a READ or an atomic, and returns ACK or the NAK that refuses it. */
static unsigned read_or_atomic(const struct request *r) {
    int atomic = r->opcode != READ;
    if (qp.open || r->size || (atomic && r->va % 8)) return INVALID_NAK;
    if (!allowed(r, atomic ? 8 : r->dma_length)) return ACCESS_NAK;
    uint64_t original = 0;
    if (atomic) {
        uint8_t *target = memory + (r->va - VA);
        original = load(target, 8);
        if (r->opcode == FETCH_ADD) store(target, 8, original + r->value);
        else if (original == r->compare) store(target, 8, r->value);
    }
    qp.saved[qp.saved_count++ % qp.rd_atomic] = (struct saved){r->opcode, r->psn, span(r), original};
    qp.due += span(r);
    qp.msn++;
    respond(r, original);
    return ACK;
}

/* Takes a packet of a SEND or a WRITE, and returns ACK or the NAK that refuses it. */
static unsigned send_or_write(const struct request *r) {
    int place = r->opcode % 6, operation = r->opcode - place;
    int first = place == FIRST || place >= ONLY, last = place >= LAST;
    int needs_buffer = operation == SEND || has_imm(r->opcode);
    size_t slot = qp.consumed % MAX_RECEIVES;

    if (first ? qp.open : !qp.open || operation != qp.operation) return INVALID_NAK;
    if (r->size > qp.mtu || (!last && r->size < qp.mtu) || (!first && !r->size)) return INVALID_NAK;
    if (needs_buffer && qp.consumed == qp.posted) return RNR_NAK | qp.rnr_timer;
    if (first) {
        if (operation == WRITE && !allowed(r, r->dma_length)) return ACCESS_NAK;
        qp.operation = operation;
        qp.va = r->va;
        qp.limit = operation == WRITE ? r->dma_length : qp.receives[slot].length;
        qp.received = 0;
    }
    size_t total = qp.received + r->size;
    if (total > qp.limit || (operation == WRITE && last != (total == qp.limit))) return INVALID_NAK;
    if (r->size) memcpy((operation == SEND ? message : memory + (qp.va - VA)) + qp.received, r->payload, r->size);
    qp.received = total;
    qp.open = !last;
    qp.due++;
    qp.msn += last;
    if (last && needs_buffer) {
        printf("complete t=%" PRIu64 " id=%" PRIu64 " status=0 len=%zu", qp.now, qp.receives[slot].id, total);
        if (has_imm(r->opcode)) printf(" imm=%" PRIu32, r->imm);
        print_data(message, operation == SEND ? total : 0);
        qp.consumed++;
    }
    if (r->ack_req) acknowledge(r->psn, ACK);
    return ACK;
}

/* A duplicate is answered again, but changes nothing. */
static void duplicate(const struct request *r) {
    if (r->opcode < READ) {
        acknowledge(qp.due - 1, ACK);
        return;
    }
    for (const struct saved *s = qp.saved; s < qp.saved + qp.rd_atomic; s++) {
        uint32_t offset = (r->psn - s->psn) & PSN_MASK; /* a READ may resume partway */
        if (s->opcode == r->opcode && offset + span(r) <= s->span && allowed(r, r->dma_length)) {
            respond(r, s->original);
            return;
        }
    }
}

static void packet(void) {
    uint8_t frame[MAX_FRAME];
    struct request r = {0};
    if (qp.failed || !parse(frame, scan(word("data"), "%2hhx%n", frame, sizeof frame), &r)) return;
    uint32_t ahead = (r.psn - qp.due) & PSN_MASK;
    if (ahead > PSN_MASK / 2) {
        duplicate(&r);
    } else if (ahead) {
        if (!qp.nak_sent) acknowledge(qp.due, SEQUENCE_NAK);
        qp.nak_sent = 1;
    } else {
        unsigned syndrome = r.opcode < READ ? send_or_write(&r) : read_or_atomic(&r);
        qp.nak_sent = syndrome != ACK;
        qp.failed = syndrome > SEQUENCE_NAK;
        if (qp.nak_sent) acknowledge(r.psn, syndrome);
    }
}

static void receive(void) {
    if (qp.posted - qp.consumed == MAX_RECEIVES || number("len") > MAX_MESSAGE) die("no room for a receive");
    size_t slot = qp.posted++ % MAX_RECEIVES;
    qp.receives[slot].id = number("id");
    qp.receives[slot].length = number("len");
}

static void start(void) {
    int ipv6 = word("ip")[strcspn(word("ip"), ".:")] == ':';
    memset(&qp, 0, sizeof qp);
    if (strncmp(word("role"), "responder", 9) || strncmp(word("transport"), "rc", 2) ||
        ipv6 || number("mtu") > MAX_MTU || number("memory") > MAX_MEMORY ||
        !number("rd_atomic") || number("rd_atomic") > MAX_SAVED) {
        printf("unsupported\n");
        return;
    }
    scan(word("ip"), "%3hhu%n", qp.ips, 4);
    scan(word("peer_ip"), "%3hhu%n", qp.ips + 4, 4);
    scan(word("peer_mac"), "%2hhx%n", qp.macs, 6);
    scan(word("mac"), "%2hhx%n", qp.macs + 6, 6);
    qp.mtu = number("mtu");
    qp.due = number("psn");
    qp.peer_qp = number("peer_qp");
    qp.p_key = number("p_key");
    qp.rd_atomic = number("rd_atomic");
    qp.rnr_timer = number("rnr_timer");
    qp.memory_size = number("memory");
    memset(memory, 0, qp.memory_size);
    printf("ready qp=%d r_key=%d va=%d ops=send,write,read,compare_swap,fetch_add\n", QP, R_KEY, VA);
}

static int verb(const char *name) { return strcspn(line, " \n") == strlen(name) && !strncmp(line, name, strlen(name)); }

int main(void) {
    while (fgets(line, sizeof line, stdin)) {
        if (!strchr(line, '\n')) die("a line is too long");
        if (verb("start")) start();
        else if (verb("receive")) receive();
        else if (verb("packet")) packet();
        else if (verb("wait")) qp.now += number("ns"); /* a responder has no timer */
        else if (verb("end")) {
            printf("memory");
            print_data(memory, qp.memory_size);
        }
        printf("ok t=%" PRIu64 "\n", qp.now);
        fflush(stdout);
    }
    return 0;
}
