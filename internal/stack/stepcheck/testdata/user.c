/* Calls work as a Linux program with no C library. */
void work(void);

void _start(void)
{
	work();
#if defined __x86_64__
	__asm__ volatile("mov $60, %eax; xor %edi, %edi; syscall");
#elif defined __aarch64__
	__asm__ volatile("mov x8, 93; mov x0, 0; svc 0");
#elif defined __arm__
	__asm__ volatile("movs r7, 1; movs r0, 0; svc 0");
#elif defined __riscv
	__asm__ volatile("li a7, 93; li a0, 0; ecall");
#endif
	__builtin_trap();
}
