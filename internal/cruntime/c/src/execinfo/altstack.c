/* A thread's alternate signal stack, on which the handler can run after the thread's own has overflowed. */
#include "crash.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>

/* There is room for the largest signal frames, and for an earlier handler that we call. The guard
 * is a whole number of pages on any system. Untouched memory costs nothing. */
enum { GUARD_SIZE = 64 << 10, STACK_SIZE = 256 << 10 };

static pthread_once_t key_once = PTHREAD_ONCE_INIT;
static pthread_key_t key;
static int key_error;

/* Runs as a thread ends. A stack that cannot be switched off is still in use, and must stay. */
static void release(void *mapping)
{
    stack_t current, none = {.ss_flags = SS_DISABLE};
    bool is_set = sigaltstack(NULL, &current) == 0 && current.ss_sp == (char *)mapping + GUARD_SIZE;
    if (!is_set || sigaltstack(&none, NULL) == 0)
        munmap(mapping, GUARD_SIZE + STACK_SIZE);
}

static void create_key(void)
{
    key_error = pthread_key_create(&key, release);
}

static char *map_stack(void)
{
    char *mapping = mmap(NULL, GUARD_SIZE + STACK_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (mapping == MAP_FAILED)
        return NULL;
    if (mprotect(mapping + GUARD_SIZE, STACK_SIZE, PROT_READ | PROT_WRITE) != 0 ||
        pthread_setspecific(key, mapping) != 0) {
        munmap(mapping, GUARD_SIZE + STACK_SIZE);
        errno = ENOMEM;
        return NULL;
    }
    return mapping;
}

int altstack_provide(void)
{
    stack_t stack;
    if (sigaltstack(NULL, &stack) == 0 && !(stack.ss_flags & SS_DISABLE))
        return 0;
    pthread_once(&key_once, create_key);
    if (key_error) {
        errno = key_error;
        return -1;
    }
    char *mapping = pthread_getspecific(key);
    if (!mapping)
        mapping = map_stack();
    if (!mapping)
        return -1;
    stack = (stack_t){.ss_sp = mapping + GUARD_SIZE, .ss_size = STACK_SIZE};
    return sigaltstack(&stack, NULL);
}
