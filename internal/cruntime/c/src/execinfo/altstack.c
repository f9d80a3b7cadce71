/* A thread's alternate signal stack, on which the handler can run after the thread's own has overflowed. */
#include "crash.h"

#include "../apart.h"
#include "system.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>

/* There is room for the largest signal frames, and for an earlier handler that we call. The guard
 * is a whole number of pages on any system. Untouched memory costs nothing. */
enum { GUARD_SIZE = 64 << 10, STACK_SIZE = 256 << 10 };

static long key_once;
static pthread_key_t key;
static int key_error;
static _Atomic bool has_key;

/* The size of the stacks that are given from now on, once they have been widened. */
static _Atomic size_t wide_size;

/* A key's value is the address of a mapping, plus flags: the stack in it is a wide one, and its release has been put off. */
enum { WIDE = 1, PUT_OFF = 2 };

static stack_t stack_of(void *value)
{
    uintptr_t flags = (uintptr_t)value & (WIDE | PUT_OFF);
    return (stack_t){.ss_sp = (char *)value - flags + GUARD_SIZE, .ss_size = flags & WIDE ? wide_size : STACK_SIZE};
}

static void unmap(stack_t stack)
{
    SYSTEM_CALL(SYS_munmap, (char *)stack.ss_sp - GUARD_SIZE, GUARD_SIZE + stack.ss_size);
}

/* Runs as a thread ends, and waits one round, since the program's own destructors may overflow too.
 * A stack that cannot be switched off is still in use, and must stay. */
static void release(void *value)
{
    if (!((uintptr_t)value & PUT_OFF) && pthread_setspecific(key, (char *)value + PUT_OFF) == 0)
        return;
    stack_t current = {0}, none = {.ss_flags = SS_DISABLE};
    bool is_set = SYSTEM_CALL(SYS_sigaltstack, NULL, &current) == 0 && current.ss_sp == stack_of(value).ss_sp;
    if (!is_set || SYSTEM_CALL(SYS_sigaltstack, &none, NULL) == 0)
        unmap(stack_of(value));
}

static void create_key(void)
{
    key_error = pthread_key_create(&key, release);
    has_key = !key_error;
}

/* Returns the key's new value, or NULL. */
static void *map_stack(bool is_wide)
{
    size_t size = GUARD_SIZE + (is_wide ? wide_size : STACK_SIZE);
    long address = SYSTEM_CALL(SYS_mmap, place_apart(ZONE_OF_STACKS, size), size, PROT_NONE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
    if (address < 0) {
        errno = (int)-address;
        return NULL;
    }
    char *mapping = (char *)address;
    void *value = mapping + (is_wide ? WIDE : 0);
    if (SYSTEM_CALL(SYS_mprotect, mapping + GUARD_SIZE, size - GUARD_SIZE, PROT_READ | PROT_WRITE) != 0 ||
        pthread_setspecific(key, value) != 0) {
        SYSTEM_CALL(SYS_munmap, mapping, size);
        errno = ENOMEM;
        return NULL;
    }
    return value;
}

static uint64_t limit_of(int resource)
{
    uint64_t limits[2] = {0}; /* soft and hard */
    SYSTEM_CALL(SYS_getrlimit, resource, limits);
    return limits[0];
}

/* Reports whether memory that is never touched takes nothing from the program: no limit counts it, and mlockall does not bring it in. */
static bool is_room_free(void)
{
    if (limit_of(RLIMIT_AS) != RLIM_INFINITY || limit_of(RLIMIT_DATA) != RLIM_INFINITY)
        return false;
    long page = SYSTEM_CALL(SYS_mmap, NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    bool is_unlocked = page > 0 && SYSTEM_CALL(SYS_madvise, page, 1, MADV_DONTNEED) == 0;
    if (page > 0)
        SYSTEM_CALL(SYS_munmap, page, 1);
    return is_unlocked;
}

int altstack_provide(void)
{
    stack_t stack = {0};
    if (SYSTEM_CALL(SYS_sigaltstack, NULL, &stack) == 0 && !(stack.ss_flags & SS_DISABLE))
        return 0;
    call_once_only(&key_once, create_key);
    if (key_error) {
        errno = key_error;
        return -1;
    }
    void *value = pthread_getspecific(key);
    if (!value && wide_size && is_room_free())
        value = map_stack(true);
    if (!value)
        value = map_stack(false);
    if (!value)
        return -1;
    stack = stack_of(value);
    long result = SYSTEM_CALL(SYS_sigaltstack, &stack, NULL);
    if (result < 0)
        errno = (int)-result;
    return result < 0 ? -1 : 0;
}

/* A handler of the program's that has SA_ONSTACK runs on our stack, where without us it would have had the thread's
 * own. So libinnards-threads calls this when there may come to be one. The calling thread, and those that start
 * later, then get as much as a thread's own stack has. The narrow stack stays mapped, as the program may have noted it. */
void altstack_widen(void)
{
    enum { MOST = 256 << 20 };
    void *value = has_key ? pthread_getspecific(key) : NULL;
    if ((uintptr_t)value & WIDE)
        return;
    uint64_t own = limit_of(RLIMIT_STACK);
    atomic_compare_exchange_strong(&wide_size, &(size_t){0}, STACK_SIZE + (own < MOST ? own & -GUARD_SIZE : MOST));
    int saved = errno;
    stack_t stack = {0};
    bool is_ours = value && SYSTEM_CALL(SYS_sigaltstack, NULL, &stack) == 0 && stack.ss_flags == 0 && stack.ss_sp == stack_of(value).ss_sp;
    value = is_ours && is_room_free() ? map_stack(true) : NULL;
    if (value) {
        stack = stack_of(value);
        SYSTEM_CALL(SYS_sigaltstack, &stack, NULL);
    }
    errno = saved;
}
