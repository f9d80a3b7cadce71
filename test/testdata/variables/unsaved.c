/* Assembly takes the register in which its caller has a variable, and its call frame information does not say so. */
void careless(void);

#define STEP(text) text "\n.cfi_adjust_cfa_offset 8\n"
__asm__(".text\n.type fall, @function\nfall: .cfi_startproc\nud2\n.cfi_endproc\n.size fall, .-fall\n"
	".type careless, @function\ncareless: .cfi_startproc\n"
#if defined PUSHED
	STEP("push %rbx") "mov $1, %ebx\ncall fall\n"
#elif defined JUMPS
	"mov $1, %ebx\njmp fall\n"
#elif defined LATER
	STEP("push %rax") "call fall\nmov $1, %ebx\n"
#else
	STEP("push %rax") "mov $1, %ebx\ncall fall\n"
#endif
	"ud2\n.cfi_endproc\n.size careless, .-careless\n");

volatile int given = 77;

__attribute__((noipa)) int between(void)
{
	careless();
	return given;
}

int main(void)
{
	int count = given;
	return between() * count;
}
