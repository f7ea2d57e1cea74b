/* One queue pair of soft-RoCE, with its memory and its work. */
#include "bridge.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

enum { DEPTH = 512, BUFFER_SPACE = 16 << 20, MOST_MEMORY = 1 << 20, MOST_GIDS = 16, DEFAULT_P_KEY = 0xffff };
/* The kernel's flags for FLUSH, which older headers lack. */
enum { ACCESS_FLUSH_GLOBAL = 1 << 8, ACCESS_FLUSH_PERSISTENT = 1 << 9 };
enum {
    REMOTE_ACCESS = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC |
                    ACCESS_FLUSH_GLOBAL | ACCESS_FLUSH_PERSISTENT
};
/* A timeout is this many nanoseconds, times two to the power of its code. */
#define TIMEOUT_UNIT UINT64_C(4096)

/* A receive or a work request, whose `wr_id` is its index. */
struct work {
    uint64_t id;
    uint8_t *bytes;
    uint32_t len;
    bool brings_data;
};

static struct ibv_context *device;
static struct ibv_pd *domain;
static struct ibv_comp_channel *channel;
static struct ibv_cq *completions;
static uint8_t buffers[BUFFER_SPACE];
static struct ibv_mr *buffer_region;
static _Alignas(4096) uint8_t memory[MOST_MEMORY];

static struct connection {
    struct ibv_qp *qp;
    /* Only a responder has these. */
    struct ibv_mr *region;
    struct ibv_mw *window;
    struct work works[DEPTH];
    int work_count;
    size_t buffers_used;
} connection;

/* For the verbs that return their error. */
static void check(int error, const char *what) {
    errno = error;
    require(!error, what);
}

void open_device(void) {
    struct ibv_device **all = ibv_get_device_list(NULL);
    require(all && *all && (device = ibv_open_device(*all)), "open soft-RoCE");
    require((domain = ibv_alloc_pd(device)), "make a protection domain");
    require((channel = ibv_create_comp_channel(device)), "make a completion channel");
    fcntl(channel->fd, F_SETFL, O_NONBLOCK);
    require((completions = ibv_create_cq(device, 2 * DEPTH, NULL, channel, 0)), "make a completion queue");
    buffer_region = ibv_reg_mr(domain, buffers, sizeof buffers, IBV_ACCESS_LOCAL_WRITE);
    require(buffer_region, "register the buffers");
}

static union ibv_gid gid_of(const char *ip) {
    union ibv_gid gid = {.raw = {[10] = 0xff, [11] = 0xff}};
    require(inet_pton(AF_INET, ip, &gid.raw[12]) == 1 || inet_pton(AF_INET6, ip, gid.raw) == 1, "read an address");
    return gid;
}

static int index_of(union ibv_gid own) {
    for (int index = 0; index < MOST_GIDS; index++) {
        struct ibv_gid_entry entry;
        if (!ibv_query_gid_ex(device, 1, index, &entry, 0) && !memcmp(&entry.gid, &own, sizeof own)) return index;
    }
    require(false, "find its address among the GIDs");
    return 0;
}

static int timeout_code(void) {
    int code = 1;
    while (code < 31 && TIMEOUT_UNIT << code < number("timeout_ns")) code++;
    return code;
}

/* Soft-RoCE rounds a timeout down to whole jiffies, but not to none (rxe_qp.c, rxe_qp_from_attr). */
static uint64_t real_timeout(void) {
    uint64_t jiffies = (TIMEOUT_UNIT << timeout_code()) / jiffy();
    return (jiffies ? jiffies : 1) * jiffy();
}

static void connect_queue_pair(bool is_reliable) {
    struct ibv_qp_init_attr shape = {
        .send_cq = completions,
        .recv_cq = completions,
        .cap = {.max_send_wr = DEPTH, .max_recv_wr = DEPTH, .max_send_sge = 1, .max_recv_sge = 1},
        .qp_type = is_reliable ? IBV_QPT_RC : IBV_QPT_UC,
        .sq_sig_all = true,
    };
    require((connection.qp = ibv_create_qp(domain, &shape)), "make a queue pair");
    struct ibv_global_route route = {
        .dgid = gid_of(text("peer_ip")),
        .sgid_index = index_of(gid_of(text("ip"))),
        .hop_limit = 64,
    };
    struct ibv_qp_attr settings = {
        .port_num = 1,
        .qp_access_flags = REMOTE_ACCESS,
        .ah_attr = {.grh = route, .is_global = true, .port_num = 1},
        .path_mtu = IBV_MTU_256 + __builtin_ctzll(number("mtu") / 256),
        .dest_qp_num = number("peer_qp"),
        .rq_psn = number("psn"),
        .sq_psn = number("psn"),
        .max_dest_rd_atomic = number("rd_atomic"),
        .max_rd_atomic = number("rd_atomic"),
        .min_rnr_timer = number("rnr_timer"),
        .timeout = timeout_code(),
        .retry_cnt = number("retry"),
        .rnr_retry = number("rnr_retry"),
    };
    const struct {
        enum ibv_qp_state state;
        int always;
        int on_rc;
    } steps[] = {
        {IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS, 0},
        {IBV_QPS_RTR, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN,
         IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER},
        {IBV_QPS_RTS, IBV_QP_SQ_PSN, IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC},
    };
    for (size_t index = 0; index < sizeof steps / sizeof *steps; index++) {
        settings.qp_state = steps[index].state;
        int mask = IBV_QP_STATE | steps[index].always | (is_reliable ? steps[index].on_rc : 0);
        check(ibv_modify_qp(connection.qp, &settings, mask), "connect the queue pair");
    }
}

/* The key is that of a window over the whole region, since a SEND cannot invalidate the key of a user's region. */
static uint32_t expose_memory(size_t len) {
    memset(memory, 0, len);
    connection.region = ibv_reg_mr(domain, memory, len, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND);
    require(connection.region, "register the memory");
    require((connection.window = ibv_alloc_mw(domain, IBV_MW_TYPE_2)), "make a window");
    struct ibv_send_wr bind = {.opcode = IBV_WR_BIND_MW};
    bind.bind_mw.mw = connection.window;
    bind.bind_mw.rkey = ibv_inc_rkey(connection.window->rkey);
    bind.bind_mw.bind_info = (struct ibv_mw_bind_info){connection.region, (uintptr_t)memory, len, REMOTE_ACCESS};
    struct ibv_send_wr *refused;
    check(ibv_post_send(connection.qp, &bind, &refused), "post the binding of the window");
    await_idle();
    struct ibv_wc bound;
    require(ibv_poll_cq(completions, 1, &bound) == 1 && bound.status == IBV_WC_SUCCESS, "bind the window");
    return bind.bind_mw.rkey;
}

void open_connection(void) {
    bool is_reliable = !strcmp(text("transport"), "rc");
    bool is_responder = !strcmp(text("role"), "responder");
    if (number("p_key") != DEFAULT_P_KEY || number("memory") > MOST_MEMORY) {
        say("unsupported\n");
        return;
    }
    connect_queue_pair(is_reliable);
    uint32_t r_key = is_responder ? expose_memory(number("memory")) : 0;
    say("ready qp=%u r_key=%u va=%" PRIuPTR " ops=send,write", connection.qp->qp_num, r_key, (uintptr_t)memory);
    if (is_reliable) say(",read,compare_swap,fetch_add");
    if (is_reliable && is_responder) say(",invalidate,atomic_write%s", has("no_flush") ? "" : ",flush");
    say(" timeout_ns=%" PRIu64 " latency_ns=%" PRIu64 "\n", real_timeout(), jiffy());
}

/* Gives the current line's work a buffer of zeros. */
static struct work *add_work(struct ibv_sge *buffer) {
    uint64_t len = number("len");
    require(connection.qp, "post without a connection");
    require(connection.work_count < DEPTH && len <= BUFFER_SPACE - connection.buffers_used, "hold so much work");
    struct work *work = &connection.works[connection.work_count++];
    *work = (struct work){.id = number("id"), .bytes = buffers + connection.buffers_used, .len = len};
    connection.buffers_used += len;
    memset(work->bytes, 0, len);
    *buffer = (struct ibv_sge){.addr = (uintptr_t)work->bytes, .length = len, .lkey = buffer_region->lkey};
    return work;
}

void post_receive(void) {
    struct ibv_sge buffer;
    struct ibv_recv_wr receive = {.wr_id = add_work(&buffer) - connection.works, .sg_list = &buffer, .num_sge = 1};
    struct ibv_recv_wr *refused;
    check(ibv_post_recv(connection.qp, &receive, &refused), "post the receive");
}

void post_work(void) {
    struct ibv_sge buffer;
    struct work *work = add_work(&buffer);
    struct ibv_send_wr request = {.wr_id = work - connection.works, .sg_list = &buffer, .num_sge = 1};
    const char *op = text("op");
    if (!strcmp(op, "send")) {
        request.opcode = has("imm") ? IBV_WR_SEND_WITH_IMM : IBV_WR_SEND;
    } else if (!strcmp(op, "write") || !strcmp(op, "read")) {
        work->brings_data = !strcmp(op, "read");
        request.opcode = has("imm") ? IBV_WR_RDMA_WRITE_WITH_IMM : IBV_WR_RDMA_WRITE;
        if (work->brings_data) request.opcode = IBV_WR_RDMA_READ;
        request.wr.rdma.remote_addr = number("va");
        request.wr.rdma.rkey = number("r_key");
    } else {
        bool swaps = !strcmp(op, "compare_swap");
        require(swaps || !strcmp(op, "fetch_add"), "post this operation");
        work->brings_data = true;
        request.opcode = swaps ? IBV_WR_ATOMIC_CMP_AND_SWP : IBV_WR_ATOMIC_FETCH_AND_ADD;
        request.wr.atomic.remote_addr = number("va");
        request.wr.atomic.rkey = number("r_key");
        request.wr.atomic.compare_add = number(swaps ? "compare" : "value");
        request.wr.atomic.swap = swaps ? number("value") : 0;
    }
    if (has("imm")) request.imm_data = htonl(number("imm"));
    data(work->bytes, work->len);
    struct ibv_send_wr *refused;
    check(ibv_post_send(connection.qp, &request, &refused), "post the work");
}

int completion_signal(void) {
    struct ibv_cq *queue;
    void *context;
    while (!ibv_get_cq_event(channel, &queue, &context)) ibv_ack_cq_events(queue, 1);
    check(ibv_req_notify_cq(completions, false), "ask to hear of completions");
    return channel->fd;
}

void report_completions(uint64_t time) {
    for (struct ibv_wc done; ibv_poll_cq(completions, 1, &done) == 1;) {
        const struct work *work = &connection.works[done.wr_id];
        say("complete t=%" PRIu64 " id=%" PRIu64 " status=%d", time, work->id, done.status);
        size_t brought = 0;
        if (done.status == IBV_WC_SUCCESS && done.opcode & IBV_WC_RECV) {
            say(" len=%u", done.byte_len);
            if (done.wc_flags & IBV_WC_WITH_IMM) say(" imm=%u", ntohl(done.imm_data));
            if (done.opcode == IBV_WC_RECV) brought = done.byte_len;
        } else if (done.status == IBV_WC_SUCCESS && work->brings_data) {
            brought = work->len;
        }
        say_data(work->bytes, brought);
    }
}

void report_memory(void) {
    if (!connection.region) return;
    say("memory");
    say_data(memory, connection.region->length);
}

void close_connection(void) {
    if (connection.window) check(ibv_dealloc_mw(connection.window), "free the window");
    if (connection.qp) check(ibv_destroy_qp(connection.qp), "destroy the queue pair");
    if (connection.region) check(ibv_dereg_mr(connection.region), "free the memory");
    for (struct ibv_wc stale; ibv_poll_cq(completions, 1, &stale) == 1;) {}
    connection = (struct connection){0};
}
