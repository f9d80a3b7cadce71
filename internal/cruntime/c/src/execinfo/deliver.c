/* Getting a report to its reader: as a file, over the socket of innards catch, or on standard error. Each is tried
 * when the one before fails. A file needs the least of the kernel, but a worker that has given up root or entered a
 * chroot cannot create it, and a full disk cannot hold it. */
#include "crash.h"

#include "system.h"
#include "text.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

/* Copies of the variables, since the environment may be overwritten by the time of a crash. */
static char folder[PATH_MAX];
static char ticket[96]; /* NAME:SECRET, where NAME is that of an abstract socket, which any user can see */

static void copy_variable(char *to, size_t size, const char *name)
{
    const char *value = trusted_variable(name);
    if (value && length_of(value) < size)
        copy_bytes(to, value, length_of(value) + 1);
}

static struct stat first_stderr;
static bool has_reader; /* innards catch is watching the folder */

void deliver_prepare(void)
{
    SYSTEM_CALL(SYS_fstat, STDERR_FILENO, &first_stderr);
    copy_variable(folder, sizeof folder, "INNARDS_CRASH_DIR");
    copy_variable(ticket, sizeof ticket, "INNARDS_CRASH_SOCKET");
    const char *watched = trusted_variable("INNARDS_CRASH_READER");
    has_reader = watched && folder[0] != '\0' && is_same_text(watched, folder);
}

/* innards catch finds the cause of a crash in the memory of the process, which stays until its report is taken. */
enum { PATIENCE_SECONDS = 5 };

static volatile struct waiting waiting;
static bool may_wait; /* no other thread would run meanwhile */

/* Returns NULL if there is nothing to wait for. */
static const volatile struct waiting *offer(const struct crash *crash)
{
    if (!may_wait)
        return NULL;
    waiting.process = (uint64_t)SYSTEM_CALL(SYS_getpid, 0);
    waiting.thread = (uint64_t)SYSTEM_CALL(SYS_gettid, 0);
    waiting.info = (uintptr_t)crash->info;
    waiting.context = (uintptr_t)crash->context;
    waiting.thread_pointer = thread_pointer();
    return &waiting;
}

static void await_removal(int file)
{
    const struct timespec pause = {.tv_nsec = 1000 * 1000};
    struct stat now = {0};
    for (int pauses = 0; pauses < PATIENCE_SECONDS * 1000; pauses++) {
        if (SYSTEM_CALL(SYS_fstat, file, &now) != 0 || now.st_nlink == 0)
            return;
        SYSTEM_CALL(SYS_nanosleep, &pause, NULL);
    }
}

static void await_hangup(int connection, const struct timespec *patience)
{
    char nothing;
    if (SYSTEM_CALL(SYS_shutdown, connection, SHUT_WR) == 0 &&
        SYSTEM_CALL(SYS_setsockopt, connection, SOL_SOCKET, SO_RCVTIMEO, patience, sizeof *patience) == 0)
        SYSTEM_CALL(SYS_read, connection, &nothing, 1);
}

static char path[sizeof folder + 64];

static int create_file(unsigned number)
{
    struct text text = {.buffer = path, .capacity = sizeof path};
    text_string(&text, folder);
    text_string(&text, "/crash.");
    text_number(&text, (uint64_t)SYSTEM_CALL(SYS_getpid, 0), 10);
    text_char(&text, '.');
    text_number(&text, number, 10);
    text_char(&text, '\0');
    return (int)SYSTEM_CALL(SYS_openat, AT_FDCWD, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

static bool to_file(const struct crash *crash)
{
    static unsigned reports;
    int file = folder[0] == '\0' ? -ENOENT : -EEXIST;
    while (file == -EEXIST) /* in a container, every run has the same process ID */
        file = create_file(reports++);
    if (file < 0)
        return false;
    const volatile struct waiting *offered = offer(crash);
    bool written = report_write(file, crash, offered);
    if (written && offered)
        await_removal(file);
    SYSTEM_CALL(SYS_close, file);
    if (!written)
        SYSTEM_CALL(SYS_unlinkat, AT_FDCWD, path, 0);
    return written;
}

static bool to_socket(const struct crash *crash)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = 0;
    for (; ticket[length] != '\0' && ticket[length] != ':'; length++)
        address.sun_path[1 + length] = ticket[length];
    int connection = length == 0 ? -ENOENT : (int)SYSTEM_CALL(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connection < 0)
        return false;
    const struct timespec patience = {.tv_sec = PATIENCE_SECONDS}; /* the same bytes as a timeval */
    SYSTEM_CALL(SYS_setsockopt, connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    const volatile struct waiting *offered = offer(crash);
    bool sent = SYSTEM_CALL(SYS_connect, connection, &address, offsetof(struct sockaddr_un, sun_path) + 1 + length) == 0 &&
                SYSTEM_CALL(SYS_write, connection, ticket, length_of(ticket)) > 0 && report_write(connection, crash, offered);
    if (sent && offered)
        await_hangup(connection, &patience);
    SYSTEM_CALL(SYS_close, connection);
    return sent;
}

/* A program that has closed its standard error may have a data file in that place. Under innards catch, which it
 * knows nothing of, nothing is written there. */
static bool to_stderr(const struct crash *crash)
{
    struct stat now = {0};
    SYSTEM_CALL(SYS_fstat, STDERR_FILENO, &now);
    bool is_same = now.st_dev == first_stderr.st_dev && now.st_ino == first_stderr.st_ino;
    return (is_same || ticket[0] == '\0') && report_write(STDERR_FILENO, crash, NULL);
}

/* A process that has run out of descriptors, and is about to die, can spare its standard input and output: one for
 * the report, and one to read /proc. The thread first takes a table of its own, since others may still use them. */
static bool free_descriptors(void)
{
    enum { CLOSE_RANGE = 436, RANGE_UNSHARE = 2, UNSHARE_FILES = 0x400 }; /* older headers lack some */
    long spare = SYSTEM_CALL(SYS_openat, AT_FDCWD, "/", O_RDONLY | O_CLOEXEC);
    if (spare >= 0)
        SYSTEM_CALL(SYS_close, spare);
    if (spare != -EMFILE)
        return false;
    if (SYSTEM_CALL(CLOSE_RANGE, STDIN_FILENO, STDOUT_FILENO, RANGE_UNSHARE) == 0)
        return true;
    if (SYSTEM_CALL(SYS_unshare, UNSHARE_FILES) != 0)
        return false;
    SYSTEM_CALL(SYS_close, STDIN_FILENO);
    SYSTEM_CALL(SYS_close, STDOUT_FILENO);
    return true;
}

static bool to_reader(const struct crash *crash)
{
    may_wait = has_reader && crash->is_final && crash->context && halt_others(crash->info->si_signo);
    return to_file(crash) || to_socket(crash);
}

/* A write that fails can raise a signal, which would end the process before the fatal one does.
 * `pending` has those that were there before we wrote, in the kernel's form. */
static void drop_write_signals(uint64_t pending)
{
    const struct timespec no_wait = {0};
    uint64_t ours = (1u << (SIGPIPE - 1) | 1u << (SIGXFSZ - 1)) & ~pending;
    while (SYSTEM_CALL(SYS_rt_sigtimedwait, &ours, NULL, &no_wait, sizeof ours) > 0)
        continue;
}

void deliver(const struct crash *crash)
{
    uint64_t pending = 0;
    SYSTEM_CALL(SYS_rt_sigpending, &pending, sizeof pending);
    bool may_retry = crash->is_final && (folder[0] != '\0' || ticket[0] != '\0');
    if (!to_reader(crash) && !(may_retry && free_descriptors() && to_reader(crash)))
        to_stderr(crash);
    waiting.process = waiting.thread = 0;
    drop_write_signals(pending);
}
