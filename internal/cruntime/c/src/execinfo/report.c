/* The text of a crash. Frames are written as the sanitizers write them, return addresses less one,
 * so that tools which read theirs read these. internal/crash/catch is one of them. */
#include "crash.h"

#include "code.h"
#include "memory.h"
#include "system.h"
#include "text.h"
#include "unwind.h"

#include <elf.h>
#include <limits.h>

/* A deep stack is shown by its two ends. A run of one frame counts as one. */
enum { INNER_FRAMES = 96, OUTER_FRAMES = 32, DEEPEST_WALK = 1 << 24 };

struct frame {
    uintptr_t address;
    size_t number, repeats;
    bool is_return, scanned, is_signal;
};

static const char *cause_of(const siginfo_t *info)
{
    static const struct {
        int number, code;
        const char *text;
    } causes[] = {
        {SIGSEGV, SEGV_MAPERR, "address not mapped"}, {SIGSEGV, SEGV_ACCERR, "access not permitted"},
        {SIGSEGV, SI_KERNEL, "protection fault"},     {SIGBUS, BUS_ADRALN, "misaligned address"},
        {SIGBUS, BUS_ADRERR, "nothing behind the mapping"}, {SIGFPE, FPE_INTDIV, "integer division"},
    };
    for (size_t i = 0; i < COUNT_OF(causes); i++) {
        if (causes[i].number == info->si_signo && causes[i].code == info->si_code)
            return causes[i].text;
    }
    return NULL;
}

static void add_labelled(struct text *text, const char *label, uint64_t number)
{
    text_string(text, label);
    text_number(text, number, 10);
}

static void add_heading(struct text *text, const char *signal_name, const siginfo_t *info, uintptr_t sp)
{
    long process = SYSTEM_CALL(SYS_getpid, 0);
    const char *cause = cause_of(info);
    text_string(text, "*** ");
    text_string(text, signal_name);
    if (cause) {
        text_string(text, " (");
        text_string(text, cause);
        text_char(text, ')');
    }
    /* The address and the sender share their bytes with a timer's ID and a file's events, so the code says which there is. */
    bool is_sent = info->si_code == SI_USER || info->si_code == SI_QUEUE || info->si_code == SI_TKILL;
    if (info->si_code > 0 && info->si_code != SI_KERNEL && info->si_signo != SIGABRT) {
        uintptr_t address = (uintptr_t)info->si_addr;
        text_string(text, " at ");
        text_hex(text, address);
        /* A push faults just under the stack pointer, and a large frame leaves it beyond the stack. */
        if (info->si_signo == SIGSEGV && (sp - address < PAGE || (address - sp < 1 << 20 && !memory_probe(sp))))
            text_string(text, ", probably a stack overflow,");
    } else if (info->si_code == SI_TIMER) {
        text_string(text, " from a timer");
    } else if (is_sent && info->si_pid > 0 && info->si_pid != process) {
        add_labelled(text, " from process ", (uint64_t)info->si_pid);
    }
    add_labelled(text, " in process ", (uint64_t)process);
    add_labelled(text, ", thread ", (uint64_t)SYSTEM_CALL(SYS_gettid, 0));
    text_char(text, '\n');
}

static void add_build_id(struct text *text, const struct module *module)
{
    Elf64_Nhdr note;
    unsigned char id[64];
    if (!module_read(module, &note, module->build_id_note, sizeof note) || note.n_descsz > sizeof id ||
        !module_read(module, id, module->build_id_note + sizeof note + sizeof "GNU", note.n_descsz))
        return;
    text_string(text, " (BuildId: ");
    for (size_t i = 0; i < note.n_descsz; i++) {
        text_number(text, id[i] >> 4, 16);
        text_number(text, id[i] & 15, 16);
    }
    text_char(text, ')');
}

static void add_frame(struct text *text, const struct frame *frame)
{
    struct module scratch, *module = module_find(frame->address, &scratch);
    add_labelled(text, "#", frame->number);
    text_char(text, ' ');
    text_hex(text, frame->address);
    if (module) {
        text_string(text, " (");
        path_add(text, module);
        text_char(text, '+');
        text_hex(text, frame->address - module->bias);
        text_char(text, ')');
        add_build_id(text, module);
    }
    text_string(text, frame->is_signal ? " [signal]" : "");
    text_string(text, frame->scanned ? " [scanned]" : "");
    uintptr_t callee;
    if (frame->is_return && !code_follows_call(module, frame->address + 1, &callee))
        text_string(text, " [follows no call]");
    if (frame->repeats > 0) {
        add_labelled(text, " [", frame->repeats + 1);
        text_string(text, " times]");
    }
    text_char(text, '\n');
}

static struct frame frames[INNER_FRAMES + OUTER_FRAMES];

/* The outer frames are kept in a ring. */
static struct frame *frame_at(size_t index)
{
    return &frames[index < INNER_FRAMES ? index : INNER_FRAMES + index % OUTER_FRAMES];
}

static enum outcome collect_frames(const struct registers *origin, size_t *count)
{
    struct cursor cursor;
    enum outcome outcome = STEPPED;
    unwind_start(&cursor, origin);
    for (size_t number = 0; outcome == STEPPED && number < DEEPEST_WALK; number++, outcome = unwind_step(&cursor)) {
        bool is_signal = cursor.rule.kind == RULE_SIGNAL, is_return = !cursor.exact && !is_signal;
        uintptr_t address = cursor.now.value[PC] - is_return;
        struct frame *last = *count > 0 ? frame_at(*count - 1) : NULL;
        if (last && last->address == address && last->scanned == cursor.scanned)
            last->repeats++;
        else
            *frame_at((*count)++) = (struct frame){address, number, 0, is_return, cursor.scanned, is_signal};
    }
    return outcome;
}

static void add_frames(struct text *text, const struct registers *origin)
{
    static const char *const endings[] = {
        [STEPPED] = "stopped: too many frames\n",
        [REACHED_END] = "",
        [BAD_RETURN_ADDRESS] = "stopped: bad return address\n",
        [BAD_STACK] = "stopped: the caller's frame cannot be read\n",
        [NO_CALLER_FOUND] = "stopped: no unwind information, and a scan found no caller\n",
    };
    size_t count = 0;
    enum outcome outcome = collect_frames(origin, &count);
    for (size_t i = 0; i < count; i++) {
        if (i == INNER_FRAMES && count > COUNT_OF(frames)) {
            const struct frame *last = frame_at(i - 1);
            i = count - OUTER_FRAMES;
            add_labelled(text, "... ", frame_at(i)->number - (last->number + last->repeats + 1));
            text_string(text, " frames left out\n");
        }
        add_frame(text, frame_at(i));
    }
    text_string(text, endings[outcome]);
}

bool report_write(int fd, const struct crash *crash, const volatile struct waiting *waiting)
{
    static char buffer[PIPE_BUF];
    struct text text = {.buffer = buffer, .capacity = sizeof buffer, .to_file = true, .fd = fd};
    struct registers registers = {0};
    struct range window = {0};
    if (!registers_from_context(&registers, &window, (uintptr_t)crash->context))
        registers_capture(&registers);
    add_heading(&text, crash->signal_name, crash->info, registers.value[SP]);
    if (waiting) {
        add_labelled(&text, "waiting: ", waiting->process);
        add_labelled(&text, " ", waiting->thread);
        add_labelled(&text, " ", (uintptr_t)waiting);
        text_char(&text, '\n');
    }
    add_frames(&text, &registers);
    text_string(&text, "*** end of backtrace\n");
    text_flush(&text);
    return !text.failed;
}
