/* Following fork and vfork. The parent sets a stream aside and marks the place in its own,
 * so that the child's calls can be nested in those that were open there. */
#include "runtime.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>

UNTRACED static void set_stream_aside(bool is_vfork)
{
	self.child_stream = 0;
	if (LOAD(tracer.gate->ours))
		innards_release_deferred();
	if (!self.writer.stream || self.writer.stopped || !LOAD(tracer.gate->ours))
		return;
	struct work work = innards_begin_work();
	uint32_t id = innards_add_record(STREAMS);
	struct stream *child = innards_record(STREAMS, id);
	if (child && !is_vfork)
		innards_pass_on_open_calls(&self.writer, child);
	innards_end_work(work);
	if (child) {
		child->forked_from = self.writer.stream_id;
		innards_append(MARK_FORK, (uint64_t)id << 3, 0); /* the ID takes the place of a stack pointer */
		self.child_stream = id;
	}
}

UNTRACED static void before_fork(void) { set_stream_aside(false); }

UNTRACED static void after_fork_in_parent(void) { self.child_stream = 0; }

UNTRACED static void after_fork_in_child(void)
{
	if (tracer.mode != RUNNING) {
		unlock(); /* any holder is in the parent */
		return;
	}
	struct work work = innards_begin_work();
	innards_check_pid();
	innards_end_work(work);
}

#ifdef __GLIBC__

/* glibc's pthread_atfork is a stub that needs this symbol, and would keep the library from
 * loading into a musl program. A static program lacks the symbol only if it never forks. */
typedef void handler(void);
__attribute__((weak)) int __register_atfork(handler *, handler *, handler *, void *library);
#pragma weak dlsym

UNTRACED void innards_follow_forks(void)
{
	if (__register_atfork) {
		__register_atfork(before_fork, after_fork_in_parent, after_fork_in_child, NULL);
		return;
	}
	int (*at_fork)(handler *, handler *, handler *) = dlsym ? dlsym(RTLD_DEFAULT, "pthread_atfork") : NULL;
	if (at_fork)
		at_fork(before_fork, after_fork_in_parent, after_fork_in_child);
}

#else

UNTRACED void innards_follow_forks(void) { pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child); }

#endif

/* The child of vfork borrows its parent's thread-local variables, so the parent's writer is
 * put away meanwhile. Signals are blocked until each side has its own. */
static THREAD_LOCAL struct {
	struct writer writer;
	uint64_t mask;
	unsigned depth; /* a child's own vfork is not followed */
} lender;

__attribute__((used)) UNTRACED void innards_before_vfork(void)
{
	uint64_t mask = block_signals();
	lender.depth++;
	if (lender.depth == 1) {
		set_stream_aside(true);
		lender.writer = self.writer;
	}
	lender.mask = mask;
}

__attribute__((used)) UNTRACED int innards_after_vfork(long result)
{
	self.guarded = true;
	bool running = LOAD(tracer.mode) == RUNNING;
	bool in_child = result == 0;
	if (!in_child)
		lender.depth--;
	if (in_child && lender.depth == 1 && running) {
		innards_begin_child_stream(innards_add_process());
	} else if (!in_child && lender.depth == 0) {
		self.writer = lender.writer;
		if (running)
			innards_check_pid(); /* in case it was the child that began the recording */
	}
	self.child_stream = 0;
	leave_guard(lender.mask);
	if (result >= 0)
		return result;
	errno = -result;
	return -1;
}

/* vfork returns twice on one stack, so it can keep nothing there and cannot be written in C. */
__asm__(".pushsection .text\n"
	".weak vfork\n"
	".type vfork, %function\n"
	".p2align 2\n"
	"vfork: .cfi_startproc\n"
#ifdef __x86_64__
	"	endbr64\n"
	"	push %rax; .cfi_adjust_cfa_offset 8\n"
	"	call innards_before_vfork\n"
	"	pop %rax; .cfi_adjust_cfa_offset -8\n"
	"	pop %rdi; .cfi_adjust_cfa_offset -8; .cfi_register %rip, %rdi\n"
	"	mov $58, %eax\n" /* vfork */
	"	syscall\n"
	"	push %rdi; .cfi_adjust_cfa_offset 8; .cfi_offset %rip, -8\n"
	"	mov %rax, %rdi\n"
	"	jmp innards_after_vfork\n"
#else
	"	hint 34\n" /* bti c */
	"	str x30, [sp, -16]!; .cfi_adjust_cfa_offset 16; .cfi_offset x30, -16\n"
	"	bl innards_before_vfork\n"
	"	ldr x30, [sp], 16; .cfi_adjust_cfa_offset -16; .cfi_restore x30\n"
	"	mov x0, 0x4111\n" /* CLONE_VM | CLONE_VFORK | SIGCHLD */
	"	mov x1, 0\n"
	"	mov x8, 220\n" /* clone */
	"	svc 0\n"
	"	b innards_after_vfork\n"
#endif
	".cfi_endproc\n"
	".size vfork, . - vfork\n"
	".popsection");
