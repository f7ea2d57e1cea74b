/* The bridge runs in the emulated machine, and turns the device protocol of docs/conformance.md into verbs. */
#define _GNU_SOURCE
#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdint.h>

/* lines.c: the serial port to the host. */
void open_port(const char *path);
/* Waits for the next line, whose words the calls below then give, and returns its verb. */
const char *next_command(void);
bool has(const char *key);
const char *text(const char *key);
uint64_t number(const char *key);
/* Decodes `data`, and returns its length. */
size_t data(uint8_t *bytes, size_t room);
__attribute__((format(printf, 1, 2))) void say(const char *format, ...);
/* Adds `data`, unless it is empty, and ends the line. */
void say_data(const uint8_t *bytes, size_t len);
void flush_reply(void);
/* Unless `holds`, tells the host what could not be done, and exits. The bridge is then started again. */
void require(bool holds, const char *what);

/* wire.c: the TAP device that is soft-RoCE's network. */
void open_wire(void);
/* Takes the addresses of the current line. */
void set_addresses(void);
void give_frame(void);
/* Sleeps until a frame is there, the file can be read, or this much time has passed. */
void await_frame_or(int file, uint64_t ns);
void report_frames(uint64_t time);
void drop_frames(void);

/* queue_pair.c: the connection under test. */
void open_device(void);
void open_connection(void);
void post_receive(void);
void post_work(void);
/* A file that can be read when there is a completion. */
int completion_signal(void);
void report_completions(uint64_t time);
void report_memory(void);
void close_connection(void);

/* clock.c */
#define SECOND UINT64_C(1000000000)
/* The tick of the kernel's timers, in nanoseconds. */
uint64_t jiffy(void);
uint64_t uptime(void);
/* Returns when nothing else in the machine has work to do. */
void await_idle(void);
/* Lets real time pass, and hardly any of the machine's. */
void dawdle(void);
