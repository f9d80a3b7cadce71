/* Preloaded after libexecinfo, this gives each new thread an alternate signal stack, so that its
 * stack overflow can be reported. It is in a library of its own because it replaces pthread_create and thrd_create. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include "../../include/innards.h"
#include "widen.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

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

/* Runs in the thread that creates another. */
static struct start *prepare(struct start start)
{
    struct start *allocated = malloc(sizeof start);
    if (allocated)
        *allocated = start;
    innards_widen_stacks(); /* now, since one thread cannot do it for another */
    return allocated;
}

/* Runs in the new thread. */
__attribute__((always_inline)) static inline struct start begin(void *allocated)
{
    struct start start = *(struct start *)allocated;
    free(allocated);
    if (innards_install_crash_handler)
        innards_install_crash_handler();
    return start;
}

/* These end in tail calls, which leave no frame of ours. */
static void *start_with_alternate_stack(void *allocated)
{
    struct start start = begin(allocated);
    return start.function(start.argument);
}

static int start_c11_with_alternate_stack(void *allocated)
{
    struct start start = begin(allocated);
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
    struct start *start = create ? prepare((struct start){.function = function, .argument = argument}) : NULL;
    if (!start)
        return EAGAIN;
    int error = create(thread, attributes, start_with_alternate_stack, start);
    if (error)
        free(start);
    return error;
}

typedef int c11_create_function(pthread_t *, int (*)(void *), void *);

/* The C library's own does not go through pthread_create. Not every system has <threads.h>, but glibc and musl agree on it. */
__attribute__((visibility("default"))) c11_create_function thrd_create;
int thrd_create(pthread_t *thread, int (*function)(void *), void *argument)
{
    enum { NO_MEMORY = 3 };
    static c11_create_function *_Atomic create;
    if (!create)
        create = (c11_create_function *)dlsym(RTLD_NEXT, "thrd_create");
    struct start *start = create ? prepare((struct start){.c11_function = function, .argument = argument}) : NULL;
    if (!start)
        return NO_MEMORY;
    int error = create(thread, start_c11_with_alternate_stack, start);
    if (error)
        free(start);
    return error;
}
