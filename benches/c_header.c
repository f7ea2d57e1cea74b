/* Times the header of `layouts --c` beside C written by hand, on the UD headers. c_header.py runs it.
 *
 * The hand-written code moves whole words, makes the same range checks and keeps the reserved bits. */
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "ibpack.h"

enum { PACKETS = 256, ROUNDS = 4000, STRIDE = 72 };

struct headers {
    struct ibpack_lrh lrh;
    struct ibpack_grh grh;
    struct ibpack_eth eth;
    struct ibpack_vlan vlan;
    struct ibpack_ipv4 ipv4;
    struct ibpack_udp udp;
    struct ibpack_bth bth;
    struct ibpack_deth deth;
};

typedef int pack_function(const struct headers *, uint8_t *);
typedef void unpack_function(struct headers *, const uint8_t *);
/* Each contender is one call with all of its work inlined, and starts a cache line. */
#define CONTENDER __attribute__((noinline, flatten, aligned(64)))

CONTENDER int generated_pack_ib(const struct headers *h, uint8_t *b) {
    return ibpack_lrh_pack(&h->lrh, b) || ibpack_grh_pack(&h->grh, b + 8) || ibpack_bth_pack(&h->bth, b + 48)
        || ibpack_deth_pack(&h->deth, b + 60);
}

CONTENDER void generated_unpack_ib(struct headers *h, const uint8_t *b) {
    ibpack_lrh_unpack(&h->lrh, b);
    ibpack_grh_unpack(&h->grh, b + 8);
    ibpack_bth_unpack(&h->bth, b + 48);
    ibpack_deth_unpack(&h->deth, b + 60);
}

CONTENDER int generated_pack_roce(const struct headers *h, uint8_t *b) {
    return ibpack_eth_pack(&h->eth, b) || ibpack_vlan_pack(&h->vlan, b + 14) || ibpack_ipv4_pack(&h->ipv4, b + 18)
        || ibpack_udp_pack(&h->udp, b + 38) || ibpack_bth_pack(&h->bth, b + 46) || ibpack_deth_pack(&h->deth, b + 58);
}

CONTENDER void generated_unpack_roce(struct headers *h, const uint8_t *b) {
    ibpack_eth_unpack(&h->eth, b);
    ibpack_vlan_unpack(&h->vlan, b + 14);
    ibpack_ipv4_unpack(&h->ipv4, b + 18);
    ibpack_udp_unpack(&h->udp, b + 38);
    ibpack_bth_unpack(&h->bth, b + 46);
    ibpack_deth_unpack(&h->deth, b + 58);
}

static inline uint16_t get16(const uint8_t *b) { uint16_t v; memcpy(&v, b, 2); return ntohs(v); }
static inline uint32_t get32(const uint8_t *b) { uint32_t v; memcpy(&v, b, 4); return ntohl(v); }
static inline void put16(uint8_t *b, uint16_t v) { v = htons(v); memcpy(b, &v, 2); }
static inline void put32(uint8_t *b, uint32_t v) { v = htonl(v); memcpy(b, &v, 4); }

static inline int transport_is_too_wide(const struct headers *h) {
    const struct ibpack_bth *t = &h->bth;
    return (t->se | t->mig_req | t->fecn | t->becn | t->ack_req) > 1 || t->pad_count > 3 || t->tver > 15
        || t->reserved_34 > 63 || t->reserved_65 > 127 || (t->dest_qp | t->psn | h->deth.src_qp) > 0xffffff;
}

static inline void put_transport(const struct headers *h, uint8_t *b) {
    const struct ibpack_bth *t = &h->bth;
    put32(b, (uint32_t)t->opcode << 24 | t->se << 23 | t->mig_req << 22 | t->pad_count << 20 | t->tver << 16 | t->p_key);
    put32(b + 4, (uint32_t)t->fecn << 31 | t->becn << 30 | t->reserved_34 << 24 | t->dest_qp);
    put32(b + 8, (uint32_t)t->ack_req << 31 | t->reserved_65 << 24 | t->psn);
    put32(b + 12, h->deth.q_key);
    put32(b + 16, (uint32_t)h->deth.reserved_32 << 24 | h->deth.src_qp);
}

static inline void get_transport(struct headers *h, const uint8_t *b) {
    struct ibpack_bth *t = &h->bth;
    uint32_t w = get32(b);
    t->opcode = w >> 24, t->se = w >> 23 & 1, t->mig_req = w >> 22 & 1, t->pad_count = w >> 20 & 3;
    t->tver = w >> 16 & 15, t->p_key = w;
    w = get32(b + 4);
    t->fecn = w >> 31, t->becn = w >> 30 & 1, t->reserved_34 = w >> 24 & 63, t->dest_qp = w & 0xffffff;
    w = get32(b + 8);
    t->ack_req = w >> 31, t->reserved_65 = w >> 24 & 127, t->psn = w & 0xffffff;
    h->deth.q_key = get32(b + 12);
    w = get32(b + 16);
    h->deth.reserved_32 = w >> 24, h->deth.src_qp = w & 0xffffff;
}

CONTENDER int by_hand_pack_ib(const struct headers *h, uint8_t *b) {
    const struct ibpack_lrh *l = &h->lrh;
    const struct ibpack_grh *g = &h->grh;
    if ((l->vl | l->lver | l->sl | g->ip_version) > 15 || (l->reserved_12 | l->lnh) > 3 || l->reserved_32 > 31
        || l->pkt_len > 0x7ff || g->flow_label > 0xfffff || transport_is_too_wide(h))
        return -1;
    put32(b, (uint32_t)l->vl << 28 | l->lver << 24 | l->sl << 20 | l->reserved_12 << 18 | l->lnh << 16 | l->dlid);
    put32(b + 4, (uint32_t)l->reserved_32 << 27 | l->pkt_len << 16 | l->slid);
    put32(b + 8, (uint32_t)g->ip_version << 28 | g->traffic_class << 20 | g->flow_label);
    put32(b + 12, (uint32_t)g->pay_len << 16 | g->next_header << 8 | g->hop_limit);
    memcpy(b + 16, g->sgid, 16);
    memcpy(b + 32, g->dgid, 16);
    put_transport(h, b + 48);
    return 0;
}

CONTENDER void by_hand_unpack_ib(struct headers *h, const uint8_t *b) {
    struct ibpack_lrh *l = &h->lrh;
    struct ibpack_grh *g = &h->grh;
    uint32_t w = get32(b);
    l->vl = w >> 28, l->lver = w >> 24 & 15, l->sl = w >> 20 & 15, l->reserved_12 = w >> 18 & 3;
    l->lnh = w >> 16 & 3, l->dlid = w;
    w = get32(b + 4);
    l->reserved_32 = w >> 27, l->pkt_len = w >> 16 & 0x7ff, l->slid = w;
    w = get32(b + 8);
    g->ip_version = w >> 28, g->traffic_class = w >> 20, g->flow_label = w & 0xfffff;
    g->pay_len = get16(b + 12), g->next_header = b[14], g->hop_limit = b[15];
    memcpy(g->sgid, b + 16, 16);
    memcpy(g->dgid, b + 32, 16);
    get_transport(h, b + 48);
}

CONTENDER int by_hand_pack_roce(const struct headers *h, uint8_t *b) {
    const struct ibpack_vlan *v = &h->vlan;
    const struct ibpack_ipv4 *ip = &h->ipv4;
    if ((v->pcp | ip->flags) > 7 || v->dei > 1 || v->vid > 0xfff || (ip->version | ip->ihl) > 15
        || ip->fragment_offset > 0x1fff || transport_is_too_wide(h))
        return -1;
    memcpy(b, h->eth.dmac, 6);
    memcpy(b + 6, h->eth.smac, 6);
    put16(b + 12, h->eth.ethertype);
    put32(b + 14, (uint32_t)v->pcp << 29 | v->dei << 28 | v->vid << 16 | v->ethertype);
    put32(b + 18, (uint32_t)ip->version << 28 | ip->ihl << 24 | ip->tos << 16 | ip->total_length);
    put32(b + 22, (uint32_t)ip->id << 16 | ip->flags << 13 | ip->fragment_offset);
    put32(b + 26, (uint32_t)ip->ttl << 24 | ip->protocol << 16 | ip->checksum);
    memcpy(b + 30, ip->src, 4);
    memcpy(b + 34, ip->dst, 4);
    put32(b + 38, (uint32_t)h->udp.src_port << 16 | h->udp.dst_port);
    put32(b + 42, (uint32_t)h->udp.length << 16 | h->udp.checksum);
    put_transport(h, b + 46);
    return 0;
}

CONTENDER void by_hand_unpack_roce(struct headers *h, const uint8_t *b) {
    struct ibpack_ipv4 *ip = &h->ipv4;
    memcpy(h->eth.dmac, b, 6);
    memcpy(h->eth.smac, b + 6, 6);
    h->eth.ethertype = get16(b + 12);
    uint32_t w = get32(b + 14);
    h->vlan.pcp = w >> 29, h->vlan.dei = w >> 28 & 1, h->vlan.vid = w >> 16 & 0xfff, h->vlan.ethertype = w;
    w = get32(b + 18);
    ip->version = w >> 28, ip->ihl = w >> 24 & 15, ip->tos = w >> 16, ip->total_length = w;
    w = get32(b + 22);
    ip->id = w >> 16, ip->flags = w >> 13 & 7, ip->fragment_offset = w & 0x1fff;
    ip->ttl = b[26], ip->protocol = b[27], ip->checksum = get16(b + 28);
    memcpy(ip->src, b + 30, 4);
    memcpy(ip->dst, b + 34, 4);
    h->udp.src_port = get16(b + 38), h->udp.dst_port = get16(b + 40);
    h->udp.length = get16(b + 42), h->udp.checksum = get16(b + 44);
    get_transport(h, b + 46);
}

static uint8_t frames[PACKETS][STRIDE];
static struct headers values[PACKETS];

static double nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}

/* The time for one packet. `volatile` keeps the compiler from seeing which function it calls. */
static double time_pack(pack_function *volatile pack) {
    static uint8_t out[STRIDE];
    double start = nanoseconds();
    for (int at = 0; at < PACKETS; at++) pack(&values[at], out);
    return (nanoseconds() - start) / PACKETS;
}

static double time_unpack(unpack_function *volatile unpack) {
    static struct headers out;
    double start = nanoseconds();
    for (int at = 0; at < PACKETS; at++) unpack(&out, frames[at]);
    return (nanoseconds() - start) / PACKETS;
}

struct contender {
    pack_function *pack;
    unpack_function *unpack;
    double least_pack, least_unpack;
};

/* Each contender has to pack what the other has unpacked. */
static void require_agreement(const struct contender *reader, const struct contender *writer, size_t size) {
    for (int at = 0; at < PACKETS; at++) {
        uint8_t out[STRIDE];
        memset(&values[at], 0, sizeof values[at]);
        reader->unpack(&values[at], frames[at]);
        if (writer->pack(&values[at], out) != 0 || memcmp(out, frames[at], size) != 0) {
            fputs("the contenders disagree\n", stderr);
            exit(2);
        }
    }
}

static void compare(const char *name, size_t size, struct contender generated, struct contender by_hand) {
    require_agreement(&generated, &by_hand, size);
    require_agreement(&by_hand, &generated, size);
    for (int round = 0; round < 2 * ROUNDS; round++) {
        struct contender *it = round % 2 ? &generated : &by_hand;
        double pack = time_pack(it->pack);
        double unpack = time_unpack(it->unpack);
        if (round < 2 || pack < it->least_pack) it->least_pack = pack;
        if (round < 2 || unpack < it->least_unpack) it->least_unpack = unpack;
    }
    printf("pack %s\t%f\t%f\n", name, generated.least_pack, by_hand.least_pack);
    printf("unpack %s\t%f\t%f\n", name, generated.least_unpack, by_hand.least_unpack);
}

int main(void) {
    for (int at = 0; at < PACKETS; at++)
        for (int byte = 0; byte < STRIDE; byte++) frames[at][byte] = (uint8_t)(rand() >> 8);
    compare("LRH, GRH, BTH, DETH", 68, (struct contender){.pack = generated_pack_ib, .unpack = generated_unpack_ib},
            (struct contender){.pack = by_hand_pack_ib, .unpack = by_hand_unpack_ib});
    compare("Ethernet, VLAN, IPv4, UDP, BTH, DETH", 66,
            (struct contender){.pack = generated_pack_roce, .unpack = generated_unpack_roce},
            (struct contender){.pack = by_hand_pack_roce, .unpack = by_hand_unpack_roce});
    return 0;
}
