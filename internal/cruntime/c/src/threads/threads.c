/* Preloaded after libexecinfo, this gives each new thread an alternate signal stack, so that its
 * stack overflow can be reported. It is in a library of its own because it replaces pthread_create and thrd_create. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include "../../include/innards.h"
#include "../plain.h"
#include "widen.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/mman.h>

/* A program may drop libexecinfo from the list that its children preload. */
#pragma weak innards_install_crash_handler

static void (*_Atomic widen)(void);

__attribute__((visibility("default"))) void innards_offer_widening(void (*)(void));
void innards_offer_widening(void (*function)(void))
{
    widen = function;
}

void innards_widen_stacks(void)
{
    if (widen)
        widen();
}

struct start {
    void *(*function)(void *);
    int (*c11_function)(void *);
    void *argument;
};

/* A slot takes a start to its thread. Slots are reused and never freed. */
struct slot {
    struct start start;
    atomic_bool is_taken;
};

enum { SLOTS = 256 };

struct block {
    struct slot slots[SLOTS];
    struct block *_Atomic next;
};

static struct block *block_after(struct block *block)
{
    if (!block->next) {
        long added = SYSTEM_CALL(SYS_mmap, NULL, sizeof *block, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (added > 0 && !atomic_compare_exchange_strong(&block->next, &(struct block *){NULL}, (struct block *)added))
            SYSTEM_CALL(SYS_munmap, added, sizeof *block);
    }
    return block->next;
}

/* Runs in the thread that creates another. */
static struct slot *prepare(struct start start)
{
    static struct block first;
    innards_widen_stacks(); /* now, since one thread cannot do it for another */
    for (struct block *block = &first; block; block = block_after(block)) {
        for (struct slot *slot = block->slots; slot < block->slots + SLOTS; slot++) {
            if (!slot->is_taken && !atomic_exchange(&slot->is_taken, true)) {
                slot->start = start;
                return slot;
            }
        }
    }
    return NULL;
}

static void vacate(struct slot *slot)
{
    slot->start.argument = NULL; /* or a leak checker would take it to be in use */
    slot->is_taken = false;
}

/* Runs in the new thread. */
__attribute__((always_inline)) static inline struct start begin(struct slot *slot)
{
    struct start start = slot->start;
    vacate(slot);
    int error = errno;
    if (innards_install_crash_handler)
        innards_install_crash_handler();
    errno = error;
    return start;
}

/* These end in tail calls, which leave no frame of ours. */
static void *start_with_alternate_stack(void *slot)
{
    struct start start = begin(slot);
    return start.function(start.argument);
}

static int start_c11_with_alternate_stack(void *slot)
{
    struct start start = begin(slot);
    return start.c11_function(start.argument);
}

typedef int create_function(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);

/* dlsym takes the loader's lock, so it is asked only once. */
static create_function *real_create(void)
{
    static create_function *_Atomic found;
    if (!found)
        found = (create_function *)dlsym(RTLD_NEXT, "pthread_create");
    return found;
}

__attribute__((visibility("default"))) int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                                                          void *(*function)(void *), void *argument)
{
    create_function *create = real_create();
    struct slot *slot = create ? prepare((struct start){.function = function, .argument = argument}) : NULL;
    if (!slot)
        return EAGAIN;
    int error = create(thread, attributes, start_with_alternate_stack, slot);
    if (error)
        vacate(slot);
    return error;
}

typedef int c11_create_function(pthread_t *, int (*)(void *), void *);

static c11_create_function *real_c11_create(void)
{
    static c11_create_function *_Atomic found;
    if (!found)
        found = (c11_create_function *)dlsym(RTLD_NEXT, "thrd_create");
    return found;
}

/* Later on, dlsym would clear a message that the program has yet to fetch with dlerror. */
__attribute__((constructor)) static void look_up_creators(void)
{
    if (!real_create() || !real_c11_create())
        dlerror();
}

/* The C library's own does not go through pthread_create. Not every system has <threads.h>, but glibc and musl agree on it. */
__attribute__((visibility("default"))) c11_create_function thrd_create;
int thrd_create(pthread_t *thread, int (*function)(void *), void *argument)
{
    enum { NO_MEMORY = 3 };
    c11_create_function *create = real_c11_create();
    struct slot *slot = create ? prepare((struct start){.c11_function = function, .argument = argument}) : NULL;
    if (!slot)
        return NO_MEMORY;
    int error = create(thread, start_c11_with_alternate_stack, slot);
    if (error)
        vacate(slot);
    return error;
}
