/* Copying a call's arguments. The recorder has read the DWARF, and has left a plan that says which memory to copy.
 * The preserved registers and the copies go into the stream, as marks just before the entry:
 *
 *     whether the registers are known (1 byte), the registers (8 each),
 *     for each copy: its address (8), its size | HAS_FAULTED (2) and its bytes,
 *     and in a mark of its own, how many bytes all that is
 */
#include "runtime.h"

enum { BYTES_IN_MARK = 7 };

/* innards_save_registers(function, caller, hook, sp, leaving, next) calls next with the first five, and a struct saved. */
#if defined(__x86_64__)
__asm__(".pushsection .text\n"
	".globl innards_save_registers\n .hidden innards_save_registers\n .type innards_save_registers, @function\n"
	"innards_save_registers: .cfi_startproc\n"
	"sub $56, %rsp\n .cfi_adjust_cfa_offset 56\n"
	"mov %rbx, (%rsp)\n mov %rbp, 8(%rsp)\n mov %r12, 16(%rsp)\n mov %r13, 24(%rsp)\n mov %r14, 32(%rsp)\n mov %r15, 40(%rsp)\n"
	"mov %r9, %rax\n mov %rsp, %r9\n call *%rax\n"
	"add $56, %rsp\n .cfi_adjust_cfa_offset -56\n"
	"ret\n .cfi_endproc\n"
	".size innards_save_registers, . - innards_save_registers\n .popsection");
#else
__asm__(".pushsection .text\n .p2align 2\n"
	".globl innards_save_registers\n .hidden innards_save_registers\n .type innards_save_registers, %function\n"
	"innards_save_registers: .cfi_startproc\n"
	"sub sp, sp, 160\n .cfi_adjust_cfa_offset 160\n"
	"stp x19, x20, [sp]\n stp x21, x22, [sp, 16]\n stp x23, x24, [sp, 32]\n stp x25, x26, [sp, 48]\n stp x27, x28, [sp, 64]\n"
	"str x29, [sp, 80]\n stp d8, d9, [sp, 88]\n stp d10, d11, [sp, 104]\n stp d12, d13, [sp, 120]\n stp d14, d15, [sp, 136]\n"
	"str x30, [sp, 152]\n .cfi_offset 30, -8\n"
	"mov x16, x5\n mov x5, sp\n blr x16\n"
	"ldr x30, [sp, 152]\n .cfi_restore 30\n"
	"add sp, sp, 160\n .cfi_adjust_cfa_offset -160\n"
	"ret\n .cfi_endproc\n"
	".size innards_save_registers, . - innards_save_registers\n .popsection");
#endif

/* Bytes on their way into marks. */
struct packer {
	uint64_t word, count;
};

INLINE void put_mark(uint64_t data) { innards_append_guarded(MARK_GAP, ARGUMENT_DATA << 3, data); }

/* It has no frame of its own, which would be on the program's stack while a chunk is made. */
INLINE void put(struct packer *p, const void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		p->word |= (uint64_t)((const uint8_t *)bytes)[i] << 8 * (p->count % BYTES_IN_MARK);
		if (++p->count % BYTES_IN_MARK == 0) {
			put_mark(p->word);
			p->word = 0;
		}
	}
}

INLINE void follow_plan(struct packer *p, const struct plan *plan, uint64_t hook, uint64_t sp, const struct saved *saved)
{
	uint64_t *bases = self.room.bases, known = 3;
	uint8_t *copy = self.room.copy;
	unsigned count = 2 + SAVED_REGISTERS, copied = 0;
	bases[0] = hook;
	bases[1] = sp;
	for (unsigned i = 0; saved && i < SAVED_REGISTERS; i++) {
		bases[2 + i] = saved->registers[i];
		known |= (uint64_t)4 << i;
	}
	for (const struct plan_step *step = plan->steps; step < plan->steps + PLAN_STEPS && step->kind != STEP_END; step++) {
		if (step->kind == STEP_WORD && count < MOST_BASES) {
			if (step->offset < MOST_COPIED && step->offset + 8 <= copied) {
				copy_bytes((uint8_t *)&bases[count], copy + step->offset, 8);
				known |= (uint64_t)1 << count;
			}
			count++;
			continue;
		}
		copied = 0;
		if (step->base >= count || !(known >> step->base & 1))
			continue;
		uint64_t address = bases[step->base] + step->offset;
		uint16_t size = innards_peek(copy, address, step, sp);
		copied = size & ~HAS_FAULTED;
		put(p, &address, sizeof address);
		put(p, &size, sizeof size);
		put(p, copy, copied);
	}
}

INLINE void put_arguments(uint32_t plan, uint64_t hook, uint64_t sp, const struct saved *saved)
{
	/* The registers are the traced function's only if the hook had left by a jump, as it does when it is optimized. */
	bool are_known = (uint64_t)(saved + 1) == sp;
	struct packer p = {0};
	put(&p, &are_known, 1);
	put(&p, saved->registers, sizeof saved->registers);
	const struct plan *plans = LOAD(tracer.plans);
	if (plans)
		follow_plan(&p, &plans[plan - 1], hook, sp, are_known ? saved : NULL);
	if (p.count % BYTES_IN_MARK)
		put_mark(p.word);
	put_mark(p.count);
}

/* No handler's events may come between the arguments and their entry. */
UNTRACED void innards_append_with_arguments(uint64_t code, uint64_t hook, uint64_t sp, const struct saved *saved)
{
	const struct site *site = innards_record(SITES, code >> 1);
	if (!site || site->plan <= NO_PLAN) {
		innards_append(code, sp, 0);
		return;
	}
	uint64_t mask = block_signals();
	innards_release_deferred(); /* which a handler may have left */
	struct work work = innards_begin_work();
	self.writer.deferred += MOST_DEFERRED; /* keeps any hook out of the room */
	put_arguments(site->plan - NO_PLAN, hook, sp, saved);
	self.writer.deferred -= MOST_DEFERRED;
	innards_end_work(work);
	innards_append(code, sp, 0);
	restore_signals(mask);
}
