/* Reads commands from the host, and writes replies. */
#include "bridge.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LONGEST_LINE = 4 << 20, MOST_WORDS = 64 };

static int port;
static FILE *replies;
/* The current line takes the first `used` of the `filled` bytes. */
static char input[LONGEST_LINE + 1];
static size_t used;
static size_t filled;
static char *words[MOST_WORDS];
static int word_count;

void open_port(const char *path) {
    static char output[1 << 15];
    port = open(path, O_RDWR | O_CLOEXEC);
    replies = port < 0 ? NULL : fdopen(port, "w");
    if (!replies) {
        perror(path);
        exit(1);
    }
    setvbuf(replies, output, _IOFBF, sizeof output);
}

static char *read_line(void) {
    filled -= used;
    memmove(input, input + used, filled);
    char *end = memchr(input, '\n', filled);
    fcntl(port, F_SETFL, O_NONBLOCK);
    while (!end) {
        errno = 0;
        require(filled < sizeof input, "hold so long a line");
        ssize_t len = read(port, input + filled, sizeof input - filled);
        if (len <= 0) {
            dawdle();
            continue;
        }
        end = memchr(input + filled, '\n', len);
        filled += len;
    }
    fcntl(port, F_SETFL, 0);
    *end = 0;
    used = end + 1 - input;
    return input;
}

const char *next_command(void) {
    word_count = 0;
    for (char *word = strtok(read_line(), " \r"); word; word = strtok(NULL, " \r")) {
        require(word_count < MOST_WORDS, "hold so many words");
        words[word_count++] = word;
    }
    errno = 0;
    return word_count ? words[0] : "";
}

static const char *find(const char *key) {
    size_t len = strlen(key);
    for (int index = 1; index < word_count; index++) {
        if (!strncmp(words[index], key, len) && words[index][len] == '=') return words[index] + len + 1;
    }
    return NULL;
}

bool has(const char *key) { return find(key); }

const char *text(const char *key) {
    if (!has(key)) {
        char what[64];
        snprintf(what, sizeof what, "do without `%s`", key);
        require(false, what);
    }
    return find(key);
}

uint64_t number(const char *key) {
    char *end;
    errno = 0;
    uint64_t value = strtoull(text(key), &end, 10);
    require(!errno && !*end && end != text(key), "read a number");
    return value;
}

static int nibble(char digit) { return digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10; }

size_t data(uint8_t *bytes, size_t room) {
    const char *hex = has("data") ? text("data") : "";
    size_t len = strspn(hex, "0123456789abcdefABCDEF") / 2;
    require(!hex[2 * len], "read `data` as hex");
    require(len <= room, "hold so much data");
    for (size_t at = 0; at < len; at++) bytes[at] = nibble(hex[2 * at]) << 4 | nibble(hex[2 * at + 1]);
    return len;
}

void say(const char *format, ...) {
    va_list values;
    va_start(values, format);
    vfprintf(replies, format, values);
    va_end(values);
}

void say_data(const uint8_t *bytes, size_t len) {
    static const char digits[] = "0123456789abcdef";
    if (len) say(" data=");
    for (size_t at = 0; at < len; at++) {
        putc_unlocked(digits[bytes[at] >> 4], replies);
        putc_unlocked(digits[bytes[at] & 15], replies);
    }
    say("\n");
}

void flush_reply(void) { fflush(replies); }

void require(bool holds, const char *what) {
    if (holds) return;
    say("the bridge cannot %s%s%s\n", what, errno ? ": " : "", errno ? strerror(errno) : "");
    exit(1);
}
