/* Catching fatal signals, and letting them go on as if we had not. */
#include "crash.h"

#include "../../include/innards.h"
#include "memory.h"
#include "system.h"

#include <time.h>
#include <ucontext.h>

static struct fatal_signal {
    int number;
    const char *name;
    struct sigaction earlier;
} fatal_signals[] = {
    {.number = SIGSEGV, .name = "SIGSEGV"}, {.number = SIGBUS, .name = "SIGBUS"},
    {.number = SIGILL, .name = "SIGILL"},   {.number = SIGFPE, .name = "SIGFPE"},
    {.number = SIGABRT, .name = "SIGABRT"}, {.number = SIGTRAP, .name = "SIGTRAP"},
    {.number = SIGSYS, .name = "SIGSYS"},
};

static _Atomic long reporting_process;

/* One thread reports at a time. A turn that a parent held when it forked does not count. Nor does
 * one that lasts too long: its thread may be stuck in a write, and the process must still end. */
static bool wait_for_turn(void)
{
    enum { MOST_PAUSES = 10 * 1000 };
    const struct timespec pause = {.tv_nsec = 1000 * 1000};
    long process = SYSTEM_CALL(SYS_getpid, 0);
    for (int pauses = 0; pauses < MOST_PAUSES; pauses++) {
        if (atomic_exchange(&reporting_process, process) != process)
            return true;
        SYSTEM_CALL(SYS_nanosleep, &pause, NULL);
    }
    return false;
}

static void report(const struct fatal_signal *fatal, const siginfo_t *info, ucontext_t *context)
{
    /* A program can have this library both linked in and preloaded, and one handler calls the other.
     * The kernel clears uc_link for each signal and never reads it, so it can say "reported". */
    if (context && context->uc_link == context)
        return;
    if (context)
        context->uc_link = context;
    deliver(&(struct crash){fatal->name, info, context, fatal->earlier.sa_handler == SIG_DFL});
}

/* It goes straight to the kernel, since libinnards-threads takes SIG_DFL for a request for our handler. */
static void restore_default(int number)
{
    const uint64_t action[4] = {0}; /* handler, flags, restorer and mask */
    SYSTEM_CALL(SYS_rt_sigaction, number, action, NULL, sizeof(uint64_t));
}

/* Reports whether the instruction will fault again by itself. Such a fault is best not queued:
 * qemu-user would take it for one of its own. */
static bool will_recur(const siginfo_t *info)
{
    if (info->si_signo == SIGBUS)
        return info->si_code == BUS_ADRALN || info->si_code == BUS_ADRERR;
    return info->si_signo == SIGSEGV &&
           (info->si_code == SEGV_ACCERR || (info->si_code == SEGV_MAPERR && !memory_probe((uintptr_t)info->si_addr)));
}

/* The signal is blocked until the handler returns. It then strikes with the registers and the
 * details that it first had, and those are what a core file shows. */
static void raise_again(int number, siginfo_t *info)
{
    long process = SYSTEM_CALL(SYS_getpid, 0), thread = SYSTEM_CALL(SYS_gettid, 0);
    restore_default(number);
    bool is_needed = halt_has_begun() || !will_recur(info); /* a thread may have mapped the page before it halted */
    if (is_needed && SYSTEM_CALL(SYS_rt_tgsigqueueinfo, process, thread, number, info) != 0)
        SYSTEM_CALL(SYS_tgkill, process, thread, number);
}

/* Calls a handler as the kernel would have. */
static void call_earlier(const struct sigaction *earlier, int number, siginfo_t *info, ucontext_t *context)
{
    uint64_t mask = kernel_set(&earlier->sa_mask) | (context ? kernel_set(&context->uc_sigmask) : 0);
    if (!(earlier->sa_flags & SA_NODEFER))
        mask |= (uint64_t)1 << (number - 1);
    if (earlier->sa_flags & SA_RESETHAND)
        restore_default(number);
    SYSTEM_CALL(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
    if (earlier->sa_flags & SA_SIGINFO)
        earlier->sa_sigaction(number, info, context);
    else
        earlier->sa_handler(number);
}

/* A program that saved our handler through signal() may put it back or call it with the number
 * alone, and then the other two arguments are whatever was in the registers. */
static bool has_details(int number, const siginfo_t *info, const void *context)
{
    struct sigaction now;
    int told;
    return action_set(number, NULL, &now) == 0 && (now.sa_flags & SA_SIGINFO || now.sa_handler == SIG_DFL) &&
           memory_copy(&told, (uintptr_t)info, sizeof told) && told == number && memory_probe((uintptr_t)context);
}

struct caught {
    const struct fatal_signal *fatal;
    siginfo_t *info, bare;
    void *context;
    bool has_turn;
};

/* The part of the handler that needs much stack. */
static void examine(void *argument)
{
    struct caught *c = argument;
    if (!has_details(c->fatal->number, c->info, c->context)) {
        c->bare = (siginfo_t){.si_signo = c->fatal->number, .si_code = SI_USER};
        c->bare.si_pid = (pid_t)SYSTEM_CALL(SYS_getpid, 0);
        c->info = &c->bare;
        c->context = NULL;
    }
    if (c->has_turn)
        report(c->fatal, c->info, c->context);
}

static void handle(int number, siginfo_t *info, void *context)
{
    int error = errno; /* for an earlier handler, the code that it returns to, and a core file */
    const struct fatal_signal *fatal = fatal_signals;
    while (fatal->number != number)
        fatal++;
    struct caught c = {.fatal = fatal, .info = info, .context = context, .has_turn = wait_for_turn()};
    if (c.has_turn)
        call_with_room(examine, &c);
    else
        examine(&c);
    errno = error;
    if (fatal->earlier.sa_handler == SIG_DFL) {
        raise_again(number, c.info); /* keeping the turn, so that no second report is cut short */
        return;
    }
    if (c.has_turn)
        atomic_store(&reporting_process, 0);
    call_earlier(&fatal->earlier, number, c.info, c.context);
}

/* In libinnards-threads, if that is preloaded. */
extern void innards_stand_for_default(int, const struct sigaction *) __attribute__((weak));
extern void innards_offer_widening(void (*)(void)) __attribute__((weak));

/* Where the environment asks for the handler, the program does not know of it, and must not notice it. */
static bool is_asked_for(void)
{
    const char *setting = trusted_variable("INNARDS_CRASH");
    return setting && is_same_text(setting, "1");
}

static void catch_signal(struct fatal_signal *fatal)
{
    const uint64_t blocked = ~((uint64_t)3 << 31); /* all but signals 32 and 33, which the C library keeps for itself */
    struct sigaction action = {.sa_sigaction = handle, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    copy_bytes(&action.sa_mask, &blocked, sizeof blocked);
    if (innards_stand_for_default && is_asked_for()) {
        innards_stand_for_default(fatal->number, &action);
    } else if (action_set(fatal->number, NULL, &fatal->earlier) == 0 && fatal->earlier.sa_handler != SIG_IGN) {
        action.sa_flags |= fatal->earlier.sa_flags & SA_RESTART;
        action_set(fatal->number, &action, NULL);
    }
}

static void catch_signals(void)
{
    deliver_prepare();
    path_prepare();
    if (innards_offer_widening)
        innards_offer_widening(altstack_widen);
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        catch_signal(&fatal_signals[i]);
}

int innards_install_crash_handler(void)
{
    static long once;
    call_once_only(&once, catch_signals);
    return altstack_provide();
}

__attribute__((constructor)) static void install_if_asked(void)
{
    int error = errno;
    if (is_asked_for())
        innards_install_crash_handler();
    errno = error;
}
