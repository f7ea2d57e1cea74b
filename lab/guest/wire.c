/* Frames go in and out through a TAP device, in step with the commands. The machine has no network card. */
#include "bridge.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/if.h>
#include <linux/if_tun.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ETHERTYPE_AT = 12, IPV4_PROTOCOL_AT = 23, IPV6_PROTOCOL_AT = 20 };

static int tap;
static uint8_t frame[1 << 16];

void open_wire(void) {
    struct ifreq request = {.ifr_name = "wire", .ifr_flags = IFF_TAP | IFF_NO_PI};
    tap = open("/dev/net/tun", O_RDWR | O_NONBLOCK | O_CLOEXEC);
    require(tap >= 0 && !ioctl(tap, TUNSETIFF, &request), "open the TAP device");
}

static void run_ip(const char *commands) {
    int ends[2];
    require(!pipe2(ends, O_CLOEXEC), "make a pipe");
    dprintf(ends[1], "%s", commands);
    close(ends[1]);
    pid_t child = fork();
    if (!child) {
        dup2(ends[0], STDIN_FILENO);
        execl("/bin/ip", "ip", "-batch", "-", NULL);
        _exit(1);
    }
    close(ends[0]);
    int status;
    require(child > 0 && waitpid(child, &status, 0) == child && !status, "have these addresses");
}

void set_addresses(void) {
    static char current[1024];
    char commands[sizeof current];
    int len = snprintf(commands, sizeof commands,
                       "address flush dev wire\n"
                       "link set wire address %1$s\n"
                       "address add %2$s dev wire %5$s\n"
                       "route replace %4$s dev wire\n"
                       "neighbour replace %4$s lladdr %3$s dev wire\n",
                       text("mac"), text("ip"), text("peer_mac"), text("peer_ip"),
                       strchr(text("ip"), ':') ? "nodad" : "");
    require(len < (int)sizeof commands, "have such long addresses");
    if (!strcmp(commands, current)) return;
    run_ip(commands);
    strcpy(current, commands);
    await_idle();
}

void give_frame(void) {
    ssize_t len = data(frame, sizeof frame);
    require(write(tap, frame, len) == len, "deliver the frame");
}

void await_frame_or(int file, uint64_t ns) {
    struct pollfd readable[] = {{.fd = tap, .events = POLLIN}, {.fd = file, .events = POLLIN}};
    struct timespec limit = {.tv_sec = ns / SECOND, .tv_nsec = ns % SECOND};
    ppoll(readable, 2, &limit, NULL);
}

/* The rest of the kernel sends ARP and ICMP, and only soft-RoCE sends UDP. */
static bool is_udp(void) {
    int ethertype = frame[ETHERTYPE_AT] << 8 | frame[ETHERTYPE_AT + 1];
    return (ethertype == ETH_P_IP && frame[IPV4_PROTOCOL_AT] == IPPROTO_UDP) ||
           (ethertype == ETH_P_IPV6 && frame[IPV6_PROTOCOL_AT] == IPPROTO_UDP);
}

void report_frames(uint64_t time) {
    for (ssize_t len; (len = read(tap, frame, sizeof frame)) > 0;) {
        if (!is_udp()) continue;
        say("packet t=%" PRIu64, time);
        say_data(frame, len);
    }
}

void drop_frames(void) {
    while (read(tap, frame, sizeof frame) > 0) {}
}
