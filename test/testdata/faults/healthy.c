/* Firmware that has no fault. It keeps floats in registers across a call and an exception. */
volatile float given, sink;
#define APART __attribute__((noipa))
APART void parked(void) { for (;;) __asm volatile(""); }
APART float twice(float f) { return f + f; }

#ifdef __riscv
#define TRAP "ecall"
#define FLOAT "f"
__attribute__((interrupt, aligned(4)))
#else
#define TRAP "svc 0"
#define FLOAT "t"
#endif
void on_call(void) {
#ifdef USES_FPU
  float own = twice(given);
  sink = twice(own) + own;
  parked();
  sink = own;
#else
  parked();
  __asm volatile("");
#endif
}

APART float leaf(float passed) {
  __asm volatile(TRAP "; nop" : : FLOAT(passed) : "memory");
  return passed;
}

APART void job(void) {
  float kept = given + 10;
  sink = leaf(given);
  sink = kept;
}

#ifdef __riscv
/* It leaves by mret, though no trap entered it. */
__attribute__((naked)) void launch(void) {
  __asm volatile("li sp, 0x80010c00; la t0, job; csrw mepc, t0; li t0, 0x1800; csrs mstatus, t0; launching: mret");
}
APART void begin(void) {
  __asm volatile("csrw mtvec, %0; csrs mstatus, %1" : : "r"(on_call), "r"(0x2000) : "memory");
  given = 35;
  launch();
  parked();
}
__attribute__((naked, section(".first"))) void start(void) { __asm volatile("la sp, __StackTop; call begin"); }
#else
void start(void) {
  *(volatile int *)0xe000ed88 = 0xf << 20;
  __asm volatile("dsb; isb" : : : "memory");
  given = 35;
  job();
  parked();
}
#ifdef LAUNCHES
/* As a kernel starts its first task: lr names the process stack before PSP is set. */
const unsigned fresh[] = {0xfffffffd};
unsigned frame[8] = {[6] = (unsigned)job, [7] = 1 << 24};
__attribute__((naked)) void launch(void) {
  __asm volatile("ldr r0, =fresh; ldr lr, [r0]; ldr r0, =frame; launching: msr psp, r0; bx lr");
}
#define on_call launch
#endif
extern char __StackTop[];
__attribute__((section(".first"), used)) void *const vectors[] = {__StackTop, start, [11] = on_call};
#endif
