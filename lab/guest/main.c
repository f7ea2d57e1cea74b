/* Carries out each command, and answers when the kernel has done all that it will do without a timer.
 *
 * Two verbs are the lab's own. `sync id=` is said back, so that a new client can pass over what an earlier one left.
 * `listen mac= peer_mac= ip= peer_ip=` is a `start` that leaves the connection to RDMA-CM, with `rping -s` on it.
 * A `start` with the key `no_flush` does not offer FLUSH. */
#include "bridge.h"

#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static uint64_t started;
static pid_t listener;

static void start_listener(void) {
    listener = fork();
    require(listener >= 0, "start rping");
    if (listener) return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    execl("/usr/bin/rping", "rping", "-s", "-a", text("ip"), NULL);
    _exit(1);
}

static void forget_everything(void) {
    if (listener) {
        kill(listener, SIGKILL);
        waitpid(listener, NULL, 0);
        listener = 0;
    }
    close_connection();
    await_idle();
    drop_frames();
}

static void obey(const char *verb) {
    if (!strcmp(verb, "start") || !strcmp(verb, "listen")) {
        forget_everything();
        set_addresses();
        if (!strcmp(verb, "start")) {
            open_connection();
        } else {
            start_listener();
        }
        started = uptime();
    } else if (!strcmp(verb, "receive")) {
        post_receive();
    } else if (!strcmp(verb, "post")) {
        post_work();
    } else if (!strcmp(verb, "packet")) {
        give_frame();
    } else if (!strcmp(verb, "wait")) {
        await_frame_or(completion_signal(), number("ns"));
    } else {
        require(!strcmp(verb, "end"), "understand the command");
        report_memory();
    }
}

int main(int count, char **arguments) {
    if (count != 2) return 2;
    open_port(arguments[1]);
    /* The kernel's workers then run as soon as they have work. */
    require(!sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0}), "lower its priority");
    open_wire();
    open_device();
    for (;; flush_reply()) {
        const char *verb = next_command();
        if (!*verb) continue;
        if (!strcmp(verb, "sync")) {
            say("\nsync id=%s\n", text("id"));
            continue;
        }
        obey(verb);
        await_idle();
        uint64_t time = uptime() - started;
        report_frames(time);
        report_completions(time);
        say("ok t=%" PRIu64 "\n", time);
    }
}
