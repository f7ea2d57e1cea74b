/* The machine's clock counts instructions, and jumps to the next timer when the machine is idle. So it does not
 * depend on how busy the host is, as long as the bridge never sleeps while it waits for the host. */
#include "bridge.h"

#include <fcntl.h>
#include <immintrin.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

uint64_t jiffy(void) {
    struct timespec tick;
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    return tick.tv_nsec;
}

uint64_t uptime(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

/* The fourth word of /proc/loadavg starts with the number of tasks that can run, this one included. */
static int runnable_tasks(void) {
    static int file = -1;
    if (file < 0) file = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
    char words[128] = "";
    require(pread(file, words, sizeof words - 1, 0) > 0, "read /proc/loadavg");
    char *slash = strchr(words, '/');
    *slash = 0;
    return atoi(strrchr(words, ' '));
}

void await_idle(void) {
    while (runnable_tasks() > 1) sched_yield();
}

/* QEMU counts a PAUSE as one instruction, and takes hundreds of times as long over it. */
void dawdle(void) {
#pragma GCC unroll 16
    for (int count = 0; count < 256; count++) _mm_pause();
}
