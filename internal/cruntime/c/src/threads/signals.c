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
#include "widen.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#pragma weak innards_install_crash_handler

#define EXPORTED(name) __asm__(#name) __attribute__((visibility("default")))

typedef void handler(int);
typedef int action_function(int, const struct sigaction *, struct sigaction *);
typedef handler *signal_function(int, handler *);

enum { SIGACTION, SIGNAL, BSD_SIGNAL, SYSV_SIGNAL, ISO_SIGNAL, SIGSET, FUNCTIONS };

/* Returns the C library's function. A handler may call it, so the constructor looks them all up ahead. */
static void *real(int function)
{
    static const char *const names[] = {"sigaction", "signal", "bsd_signal", "sysv_signal", "__sysv_signal", "sigset"};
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

/* The program's handlers that have SA_RESETHAND. One that takes only the number does not mind the other two. */
typedef void full_handler(int, siginfo_t *, void *);
static full_handler *_Atomic one_shots[NSIG];

static void run_once(int number, siginfo_t *info, void *context)
{
    full_handler *own = one_shots[number];
    ((action_function *)real(SIGACTION))(number, &stand_ins[number], NULL);
    own(number, info, context); /* a tail call, which leaves no frame of ours */
}

/* Turns what the kernel had into what the program believes that it had. */
static void disguise(struct sigaction *old, const struct sigaction *stand_in, full_handler *one_shot)
{
    if (old->sa_handler == stand_in->sa_handler)
        *old = (struct sigaction){.sa_handler = SIG_DFL};
    else if (old->sa_sigaction == run_once)
        old->sa_sigaction = one_shot;
}

int set_action(int, const struct sigaction *, struct sigaction *) EXPORTED(sigaction);
int set_action(int number, const struct sigaction *action, struct sigaction *old)
{
    const struct sigaction *stand_in = stand_in_for(number);
    full_handler *one_shot = stand_in ? one_shots[number] : NULL;
    bool is_handler = action && action != stand_in && action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
    if (is_handler && action->sa_flags & SA_ONSTACK)
        innards_widen_stacks();
    struct sigaction wrapped;
    if (stand_in && action && action->sa_handler == SIG_DFL) {
        action = stand_in;
    } else if (stand_in && is_handler && action->sa_flags & SA_RESETHAND && action->sa_sigaction != run_once) {
        one_shots[number] = action->sa_sigaction;
        wrapped = *action;
        wrapped.sa_sigaction = run_once;
        action = &wrapped;
    }
    int result = ((action_function *)real(SIGACTION))(number, action, old);
    if (result == 0 && stand_in && old)
        disguise(old, stand_in, one_shot);
    return result;
}

static handler *set_handler(int function, int number, handler *new)
{
    const struct sigaction *stand_in = stand_in_for(number);
    struct sigaction old = {.sa_handler = ((signal_function *)real(function))(number, new)};
    if (!stand_in)
        return old.sa_handler;
    disguise(&old, stand_in, one_shots[number]);
    struct sigaction now;
    if (set_action(number, NULL, &now) == 0 && (new == SIG_DFL || now.sa_flags & SA_RESETHAND))
        set_action(number, &now, NULL);
    return old.sa_handler;
}

#define REPLACE(name, function)                     \
    handler *set_##name(int, handler *) EXPORTED(name); \
    handler *set_##name(int number, handler *new) { return set_handler(function, number, new); }

REPLACE(signal, SIGNAL)
REPLACE(bsd_signal, BSD_SIGNAL)
REPLACE(sysv_signal, SYSV_SIGNAL)
REPLACE(__sysv_signal, ISO_SIGNAL)
REPLACE(sigset, SIGSET)

/* libexecinfo calls this in place of sigaction. A handler that the program has already stays. */
void stand_for_default(int, const struct sigaction *) EXPORTED(innards_stand_for_default);
void stand_for_default(int number, const struct sigaction *action)
{
    struct sigaction now;
    int is_default = set_action(number, NULL, &now) == 0 && now.sa_handler == SIG_DFL;
    stand_ins[number] = *action;
    if (is_default)
        set_action(number, &stand_ins[number], NULL);
}

static action_function own_set_action __attribute__((alias("sigaction")));

/* A sanitizer replaces these functions, and must start up before they are called. */
static bool is_c_library_replaced(void)
{
    return dlsym(RTLD_DEFAULT, "sigaction") != (void *)own_set_action || real(SIGACTION) != dlsym(RTLD_NEXT, "__sigaction") ||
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
    const char *setting = secure_getenv("INNARDS_CRASH");
    if (setting && strcmp(setting, "1") == 0)
        innards_install_crash_handler();
}
