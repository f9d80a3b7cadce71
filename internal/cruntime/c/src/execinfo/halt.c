/* Halting the other threads of a process that must outlive its crash for a moment. They would have died with it, so
 * they must do no more work, and above all must not exit or exec. Each is sent a signal whose handler never returns. */
#include "crash.h"

#include "system.h"

#include <fcntl.h>
#include <time.h>

/* The C libraries keep these two for themselves, so a program that blocks every signal leaves them open. */
enum { HALTING_SIGNAL = 33, MARKING_SIGNAL = 32 };

#define BIT(number) ((uint64_t)1 << ((number) - 1))

/* A thread that has halted is known by this mask. */
static const uint64_t halted_mask = ~(BIT(MARKING_SIGNAL) | BIT(SIGKILL) | BIT(SIGSTOP));

static bool has_begun;

bool halt_has_begun(void)
{
    return has_begun;
}

static void halted_for_crash(int number)
{
    const struct timespec pause = {.tv_sec = 1000};
    (void)number;
    for (;;)
        SYSTEM_CALL(SYS_nanosleep, &pause, NULL);
}

/* sigaction refuses the signal. The C library's restorer, by which debuggers know a signal's frame, is taken from
 * the action of the fatal one. */
static bool install_handler(int fatal_signal)
{
    enum { HAS_RESTORER = 0x04000000 };
    struct { uint64_t handler, flags, restorer, mask; } action = {0};
    SYSTEM_CALL(SYS_rt_sigaction, fatal_signal, NULL, &action, sizeof action.mask);
    action.handler = (uintptr_t)halted_for_crash;
    action.flags = (action.flags & HAS_RESTORER) | SA_ONSTACK;
    action.mask = halted_mask;
    return SYSTEM_CALL(SYS_rt_sigaction, HALTING_SIGNAL, &action, NULL, sizeof action.mask) == 0;
}

/* Reads the digits at the start of a text, in base 10 or 16. */
static uint64_t number_at(const char *text, unsigned base)
{
    uint64_t number = 0;
    for (; (*text >= '0' && *text <= '9') || (*text >= 'a' && *text <= 'f'); text++)
        number = number * base + (uint64_t)(*text <= '9' ? *text - '0' : *text - 'a' + 10);
    return number;
}

static uint64_t set_in(const char *status, const char *label)
{
    const char *value = after_part(status, label);
    return value ? number_at(value, 16) : 0;
}

/* Returns whether a thread can run no more of the program's code. If it can, it has been told to halt. */
static bool halt_thread(int tasks, uint64_t thread, int fatal_signal)
{
    static char status[4096];
    struct text path = {.buffer = status, .capacity = sizeof status};
    text_number(&path, thread, 10);
    text_string(&path, "/status");
    text_char(&path, '\0');
    long file = SYSTEM_CALL(SYS_openat, tasks, status, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return file == -ENOENT;
    long length = SYSTEM_CALL(SYS_read, file, status, sizeof status - 1);
    SYSTEM_CALL(SYS_close, file);
    if (length < 0)
        return length == -ESRCH;
    status[length] = '\0';
    uint64_t blocked = set_in(status, "\nSigBlk:\t");
    bool is_kernels = after_prefix(status, "Name:\tiou-"); /* a worker of io_uring */
    if (blocked == halted_mask || is_kernels || after_part(status, "\nState:\tZ"))
        return true;
    if (set_in(status, "\nSigPnd:\t") & BIT(HALTING_SIGNAL))
        return !(blocked & BIT(HALTING_SIGNAL));
    has_begun = has_begun || install_handler(fatal_signal);
    if (has_begun)
        SYSTEM_CALL(SYS_tgkill, SYSTEM_CALL(SYS_getpid, 0), thread, HALTING_SIGNAL);
    return false;
}

static bool halt_listed(int tasks, int fatal_signal)
{
    enum { LENGTH_AT = 16, NAME_AT = 19 }; /* in a linux_dirent64 */
    static _Alignas(8) char entries[2048];
    uint64_t self = (uint64_t)SYSTEM_CALL(SYS_gettid, 0);
    bool are_halted = true;
    long size;
    SYSTEM_CALL(SYS_lseek, tasks, 0, 0);
    while ((size = SYSTEM_CALL(SYS_getdents64, tasks, entries, sizeof entries)) > 0) {
        uint16_t length;
        for (long at = 0; at < size; at += length) {
            __builtin_memcpy(&length, entries + at + LENGTH_AT, sizeof length);
            uint64_t thread = number_at(entries + at + NAME_AT, 10);
            if (thread != 0 && thread != self && !halt_thread(tasks, thread, fatal_signal))
                are_halted = false;
        }
    }
    return are_halted && size == 0;
}

bool halt_others(int fatal_signal)
{
    enum { MOST_ROUNDS = 100, UNSHARE_THREAD = 0x10000 };
    const struct timespec pause = {.tv_nsec = 500 * 1000};
    if (SYSTEM_CALL(SYS_getpid, 0) == 1) /* which outlives a signal that was sent */
        return false;
    long tasks = SYSTEM_CALL(SYS_openat, AT_FDCWD, "/proc/self/task", O_RDONLY | O_CLOEXEC);
    if (tasks < 0) /* the call does nothing, and fails unless the thread is alone */
        return tasks == -ENOENT && SYSTEM_CALL(SYS_unshare, UNSHARE_THREAD) == 0;
    /* A thread may have started another. While it does so, it blocks even our signal. */
    bool are_halted = halt_listed((int)tasks, fatal_signal);
    for (int round = 0; round < MOST_ROUNDS && !are_halted; round++) {
        if (round > 0)
            SYSTEM_CALL(SYS_nanosleep, &pause, NULL);
        are_halted = halt_listed((int)tasks, fatal_signal);
    }
    SYSTEM_CALL(SYS_close, tasks);
    return are_halted;
}
