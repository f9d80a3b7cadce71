/* A load that faults in code which was put in RAM. An A32 processor with no MMU aborts only if it is misaligned. */
unsigned copied[] = {0xe1a00000, 0xe8900006, 0xe12fff1e}; /* nop; ldm r0, {r1, r2}; bx lr */
__attribute__((naked)) void parked(void) { __asm__ volatile("b parked"); }
__attribute__((naked)) void on_fetch(void) { __asm__ volatile("b on_fetch"); }
void job(void)
{
	__asm__ volatile("mrc p15, 0, r0, c1, c0, 0; orr r0, #2; mcr p15, 0, r0, c1, c0, 0" : : : "r0");
	((void (*)(unsigned))copied)(0x20001);
}
__asm__(".section .first, \"ax\"; .global start; start: b 1f; b on_fetch; b on_fetch; b on_fetch; b parked; 1: ldr sp, =__StackTop; bl job; .ltorg; .text");
