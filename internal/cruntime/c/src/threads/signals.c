/* Makes the crash handler stand for the default action, so that a program cannot tell that it is there.
 *
 * Run-time systems look at the handler that came before theirs. Rust installs its own only over SIG_DFL, and the JVM
 * passes a fault on to any that it finds. So where ours is installed, these functions answer SIG_DFL. And where the
 * program asks for SIG_DFL, as a handler does before it lets the signal end the process, they install ours.
 *
 * With SA_RESETHAND it is the kernel that goes back to SIG_DFL. Such a handler is entered through run_once. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include "../../include/innards.h"
#include "../plain.h"
#include "widen.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <unistd.h>

#pragma weak innards_install_crash_handler

#define EXPORTED(name) __asm__(#name) __attribute__((visibility("default")))

typedef void handler(int);
typedef int action_function(int, const struct sigaction *, struct sigaction *);
typedef handler *signal_function(int, handler *);

enum { SIGACTION, SIGNAL, BSD_SIGNAL, SYSV_SIGNAL, ISO_SIGNAL, SIGSET, SIGINTERRUPT, FUNCTIONS };

/* Returns the C library's function. A handler may call it, so the constructor looks them all up ahead. */
static void *real(int function)
{
    static const char *const names[] = {"sigaction", "signal", "bsd_signal", "sysv_signal", "__sysv_signal", "sigset",
                                        "siginterrupt"};
    static void *_Atomic found[FUNCTIONS];
    if (!found[function])
        found[function] = dlsym(RTLD_NEXT, names[function]);
    return found[function];
}

__attribute__((constructor)) static void look_up_all(void)
{
    for (int function = 0; function < FUNCTIONS; function++) {
        if (!real(function))
            dlerror(); /* musl lacks some, and the program must not find that error waiting */
    }
}

static struct sigaction stand_ins[NSIG];

static const struct sigaction *stand_in_for(int number)
{
    return number > 0 && number < NSIG && stand_ins[number].sa_handler != SIG_DFL ? &stand_ins[number] : NULL;
}

static int real_action(int number, const struct sigaction *action, struct sigaction *old)
{
    return ((action_function *)real(SIGACTION))(number, action, old);
}

/* What each stand-in took the place of. Even SIG_DFL has flags and a mask, which the program can read back. */
static struct sigaction defaults[NSIG];

/* Installs ours where the kernel has SIG_DFL. */
static void cover_default(int number)
{
    struct sigaction was;
    if (real_action(number, &stand_ins[number], &was) == 0 && was.sa_handler == SIG_DFL)
        defaults[number] = was;
}

/* The program's handlers that have SA_RESETHAND. One that takes only the number does not mind the other two. */
typedef void full_handler(int, siginfo_t *, void *);
static full_handler *_Atomic one_shots[NSIG];

static void run_once(int number, siginfo_t *info, void *context)
{
    full_handler *own = one_shots[number];
    cover_default(number);
    own(number, info, context); /* a tail call, which leaves no frame of ours */
}

/* Turns what the kernel had into what the program believes that it had. */
static void disguise(int number, struct sigaction *old, full_handler *one_shot)
{
    if (old->sa_handler == stand_ins[number].sa_handler)
        *old = defaults[number];
    else if (old->sa_sigaction == run_once)
        old->sa_sigaction = one_shot;
}

static int set_action(int number, const struct sigaction *action, struct sigaction *old)
{
    const struct sigaction *stand_in = stand_in_for(number);
    full_handler *one_shot = stand_in ? one_shots[number] : NULL;
    bool is_default = action && action->sa_handler == SIG_DFL;
    bool is_handler = action && !is_default && action->sa_handler != SIG_IGN;
    if (is_handler && action->sa_flags & SA_ONSTACK)
        innards_widen_stacks();
    struct sigaction wrapped;
    if (stand_in && is_handler && action->sa_flags & SA_RESETHAND && action->sa_sigaction != run_once) {
        one_shots[number] = action->sa_sigaction;
        wrapped = *action;
        wrapped.sa_sigaction = run_once;
        action = &wrapped;
    }
    int result = real_action(number, action, old);
    if (result == 0 && stand_in && old)
        disguise(number, old, one_shot);
    if (result == 0 && stand_in && is_default)
        cover_default(number);
    return result;
}

action_function public_set_action EXPORTED(sigaction) __attribute__((alias("set_action")));
action_function inner_set_action EXPORTED(__sigaction) __attribute__((alias("set_action")));

static handler *set_handler(int function, int number, handler *new)
{
    struct sigaction old = {.sa_handler = ((signal_function *)real(function))(number, new)};
    if (!stand_in_for(number))
        return old.sa_handler;
    disguise(number, &old, one_shots[number]);
    struct sigaction now;
    if (set_action(number, NULL, &now) == 0 && (new == SIG_DFL || now.sa_flags & SA_RESETHAND))
        set_action(number, &now, NULL);
    return old.sa_handler;
}

#define REPLACE(name, function)                     \
    handler *set_##name(int, handler *) EXPORTED(name); \
    handler *set_##name(int number, handler *new) { return set_handler(function, number, new); }

REPLACE(signal, SIGNAL)
REPLACE(ssignal, SIGNAL)
REPLACE(bsd_signal, BSD_SIGNAL)
REPLACE(sysv_signal, SYSV_SIGNAL)
REPLACE(__sysv_signal, ISO_SIGNAL)
REPLACE(sigset, SIGSET)

/* The C library's changes SA_RESTART in whatever the kernel has, which must then be the program's own action. */
int set_interruption(int, int) EXPORTED(siginterrupt);
int set_interruption(int number, int interrupts)
{
    struct sigaction now;
    bool is_covered = stand_in_for(number) && set_action(number, NULL, &now) == 0 && now.sa_handler == SIG_DFL;
    if (is_covered)
        real_action(number, &now, NULL);
    int result = ((int (*)(int, int))real(SIGINTERRUPT))(number, interrupts);
    if (is_covered)
        cover_default(number);
    return result;
}

/* BSD's form of an action. glibc keeps sigvec only for programs that were linked before 2.21, and hides it from dlsym. */
struct vector {
    handler *function;
    int mask, flags;
};

enum { VECTOR_ONSTACK = 1, VECTOR_INTERRUPT = 2, VECTOR_RESETHAND = 4 };

int set_vector(int, const struct vector *, struct vector *) EXPORTED(sigvec);
int set_vector(int number, const struct vector *vector, struct vector *old)
{
    struct sigaction action = {0}, was;
    if (vector) {
        action.sa_handler = vector->function;
        __builtin_memcpy(&action.sa_mask, &vector->mask, sizeof vector->mask);
        action.sa_flags = (vector->flags & VECTOR_ONSTACK ? SA_ONSTACK : 0) | (vector->flags & VECTOR_INTERRUPT ? 0 : SA_RESTART) |
                          (vector->flags & VECTOR_RESETHAND ? SA_RESETHAND : 0);
    }
    if (set_action(number, vector ? &action : NULL, &was) != 0)
        return -1;
    if (old) {
        old->function = was.sa_handler;
        __builtin_memcpy(&old->mask, &was.sa_mask, sizeof old->mask);
        old->flags = (was.sa_flags & SA_ONSTACK ? VECTOR_ONSTACK : 0) | (was.sa_flags & SA_RESTART ? 0 : VECTOR_INTERRUPT) |
                     (was.sa_flags & SA_RESETHAND ? VECTOR_RESETHAND : 0);
    }
    return 0;
}

/* libexecinfo calls this in place of sigaction. A handler that the program has already stays. */
void stand_for_default(int, const struct sigaction *) EXPORTED(innards_stand_for_default);
void stand_for_default(int number, const struct sigaction *action)
{
    struct sigaction now;
    int is_default = set_action(number, NULL, &now) == 0 && now.sa_handler == SIG_DFL;
    stand_ins[number] = *action;
    if (is_default)
        cover_default(number);
}

/* A sanitizer replaces these functions, and must start up before they are called. */
static bool is_c_library_replaced(void)
{
    return dlsym(RTLD_DEFAULT, "sigaction") != (void *)set_action || real(SIGACTION) != dlsym(RTLD_NEXT, "__sigaction") ||
           dlsym(RTLD_DEFAULT, "mmap") != dlsym(RTLD_NEXT, "__mmap");
}

/* glibc runs the constructors of preloaded libraries after those of all others, too late for a crash in one. This
 * library is linked with -z initfirst, so it comes even before the C library has set environ. musl has set it, passes
 * no arguments, and starts preloaded libraries first anyway. */
__attribute__((constructor)) static void install_first(int count, char **arguments, char **environment)
{
    (void)count, (void)arguments;
    if (environ || !innards_install_crash_handler || is_c_library_replaced())
        return;
    environ = environment;
    const char *setting = trusted_variable("INNARDS_CRASH");
    int error = errno;
    if (setting && is_same_text(setting, "1"))
        innards_install_crash_handler();
    errno = error;
}
