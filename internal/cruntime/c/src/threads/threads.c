/* Preloaded after libexecinfo, this gives each new thread an alternate signal stack, so that its
 * stack overflow can be reported. It is in a library of its own because it replaces pthread_create. */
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
    void *argument;
};

static void *start_with_alternate_stack(void *allocated)
{
    struct start start = *(struct start *)allocated;
    free(allocated);
    if (innards_install_crash_handler)
        innards_install_crash_handler();
    return start.function(start.argument); /* a tail call, which leaves no frame of ours */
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
    struct start *start = create ? malloc(sizeof *start) : NULL;
    if (!start)
        return EAGAIN;
    *start = (struct start){function, argument};
    innards_widen_stacks(); /* now, since one thread cannot do it for another */
    int error = create(thread, attributes, start_with_alternate_stack, start);
    if (error)
        free(start);
    return error;
}
