package test

import (
	"strings"
	"testing"
)

// In these programs a pointer comes from outside, so that only types limit a call, and one unit describes its types poorly.

const untypedHeader = `#define DEEP { volatile char room[5000]; room[0] = 0; room[room[0]] = 1; }
	struct driver { long unit; void (*poll)(void); };
`

func TestMembersHoldWhatIsStoredWithNoType(t *testing.T) {
	const caller = untypedHeader + `static void idle(void) {}
		struct driver null = {0, idle};
		int root(struct driver *d) { d->poll(); return 1; }`
	for name, c := range map[string]struct{ flags, source string }{
		"first value":    {"-g0", "struct driver radio = {1, deep};"},
		"line tables":    {"-g1", "struct driver radio = {1, deep};"},
		"store":          {"-g0", "void attach(struct driver *d) { d->poll = deep; }"},
		"thread-local":   {"-g", "__thread struct driver radio = {1, deep};"},
		"literal":        {"-g", "void *radio = &(struct driver){1, deep};"},
		"bare literal":   {"-g0", "void *radio = &(struct driver){1, deep};"},
		"reserved name":  {"-g0", "struct driver __radio = {1, deep};"},
		"flexible array": {"-g", "struct { long count; struct driver all[]; } __radios = {1, {{1, deep}}};"},
		"assembly": {"-g", `static void deep(void) __attribute__((used));
			__asm__(".data; .balign 8; .globl __radio; .type __radio, %object; __radio: .dc.a 1, deep; .size __radio, . - __radio; .text");`},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShell(t)
			s.Write("a.c", caller)
			s.Write("b.c", untypedHeader+"static void deep(void) DEEP\n"+c.source)
			s.Do("gcc -O1 -fPIC -c b.c " + c.flags)
			s.Do("gcc -O1 -g -fPIC -shared -nostdlib -o prog a.c b.o")
			wantContains(t, s.innards("stack -v -e root prog"), "(type)", "deep: ")
		})
	}
}

// musl has no types. It keeps a function and its argument for exit, and that argument may be a function too.
func TestCallThatIsLostPassesAFunctionThatIsLost(t *testing.T) {
	const user = untypedHeader + `int __cxa_atexit(void *, void *, void *); void trampoline();
		static void deep(void) DEEP
		int main(void) { return __cxa_atexit(trampoline, deep, 0); }`
	for name, flags := range map[string]string{
		"no types": "-g0 -DPARAMETER=void*", "void pointer": "-g -DPARAMETER=void*", "integer": "-g -DPARAMETER=long",
	} {
		t.Run(name, func(t *testing.T) {
			s := newShell(t)
			s.Write("a.c", user)
			s.Write("b.c", "void trampoline(PARAMETER p) { ((void (*)(void))p)(); }")
			s.Write("c.c", "void (*typed)(int);")
			s.Do("musl-gcc -O1 -c b.c " + flags)
			s.Do("musl-gcc -O1 -c c.c -g")
			s.Do("musl-gcc -O1 -static -o prog a.c b.o c.o")
			if got := s.configured("", "-e trampoline prog"); got.Bytes < 5000 {
				t.Errorf("got %d bytes, %s, without the 5000 of deep", got.Bytes, got.Verdict)
			}
		})
	}
}

// The register that a call goes through may be that of the first argument, so that the callee may be given its own address.
func TestRouteOfAFunctionThatIsPassedItself(t *testing.T) {
	s := newShell(t)
	s.buildAtZero(`static void again(void *self) { ((void (*)(void))self)(); }
		__attribute__((noipa)) static void jump(void (*f)(void *)) { f(f); }
		struct hook { void (*run)(void *); } hook = {again};
		int root(struct hook *h) { jump(h->run); return 1; }`)
	report := s.try("stack -v -e root prog").Stdout
	wantContains(t, report, "again: the initial value of hook.run of hook, loaded in root", "passed to again")
	if strings.Contains(report, "taken in") {
		t.Errorf("no code forms an address, but:\n%s", report)
	}
}

func TestNamesOfClassesHideNoOverride(t *testing.T) {
	const header = untypedHeader + `enum Mode { Slow, Fast };
		template <class T, unsigned N, Mode M> struct Ring { virtual void drain() {} };
		using Base = Ring<unsigned long, 3, Fast>;
	`
	const caller = header + `namespace { struct Own : Base { void drain() override {} }; }
		Base *first() { return new Own; }
		extern "C" int root(Base *b) { b->drain(); return 1; }`
	for name, c := range map[string]struct{ compiler, source string }{
		"namesake": {"g++", `namespace { struct Tag { virtual void tag() {} }; struct Own : Tag, virtual Base { void drain() override DEEP }; }
			Base *second() { return new Own; }`},
		"spelling": {"clang -g", "struct Other : Base { void drain() override DEEP }; Base *second() { return new Other; }"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShell(t)
			s.Write("a.cc", caller)
			s.Write("b.cc", header+c.source)
			s.Do(c.compiler + " -O1 -fPIC -c b.cc")
			s.Do("g++ -O1 -g -fno-devirtualize -fPIC -shared -nostdlib -Wl,-Bsymbolic -o prog a.cc b.o")
			wantContains(t, s.innards("stack -v -e root prog"), "(vtable)")
			s.wantFigure(s.configured("", "-e root prog"), "assumed", 4800, 5300)
		})
	}
}

func TestProgramWithNoTypesSetsTheWriterOfAStream(t *testing.T) {
	const cc = "arm-none-eabi-gcc -mthumb -mcpu=cortex-m3 --specs=nano.specs --specs=nosys.specs "
	withEach(t, []string{cc + "-O0", cc + "-O2"}, func(s shell, cc string) {
		s.Write("a.c", "#include <stdio.h>\n"+untypedHeader+`
			int quiet(struct _reent *r, void *cookie, const char *text, int size) { return size; }
			int serial(struct _reent *r, void *cookie, const char *text, int size) { DEEP return size; }
			__typeof__(quiet) *writers[] = {quiet, serial};
			volatile int chosen;
			int main(void) { stdout->_write = writers[chosen]; return puts("up"); }`)
		s.Do(cc + " -Wl,--no-warnings -o prog a.c")
		s.wantFigure(s.configured("", "-e main prog"), "assumed", 5000, 5600)
	})
}

// buildAtZero links for a Cortex-M whose flash starts at 0, where small numbers look like the addresses of functions.
func (s shell) buildAtZero(source string) {
	s.Write("a.c", untypedHeader+"static void idle(void) {}\n"+source)
	s.Do("arm-none-eabi-gcc -mthumb -mcpu=cortex-m3 -O1 -g -nostdlib -Wl,-Ttext=0x100,-e,root -o prog a.c")
}

func TestTableOfNumbersFillsNoMember(t *testing.T) {
	const source = `static void deep(void) DEEP
		struct driver null = {0, idle};
		const int codes[] = {(int)deep, NUMBERS}, *volatile shared = codes;
		int root(struct driver *d) { d->poll(); return 1; }
		int by_index(int i) { ((void (*)(void))shared[i])(); return 1; }`
	t.Run("many numbers", func(t *testing.T) {
		s := newShell(t)
		s.buildAtZero("#define NUMBERS [1 ... 30] = 2\n" + source)
		s.wantFigure(s.configured("", "-e root prog"), "assumed", 0, 100)
		s.wantFigure(s.configured("", "-e by_index prog"), "assumed", 5000, 5100)
	})
	t.Run("one that may be cast to a struct", func(t *testing.T) {
		s := newShell(t)
		s.buildAtZero("#define NUMBERS 2, 4\n" + source)
		s.wantFigure(s.configured("", "-e root prog"), "assumed", 5000, 5100)
	})
}

func TestPointerInUnionKeepsItsPrototype(t *testing.T) {
	s := newShell(t)
	s.buildAtZero(`static void deep(int a, int b) DEEP
		struct port { union { void (*poll)(void); struct driver *driver; }; } null = {{idle}};
		void (*never_called)(int, int);
		void keep(void) { never_called = deep; }
		int root(struct port *p) { p->poll(); return 1; }`)
	s.wantFigure(s.configured("", "-e root prog"), "assumed", 0, 100)
}

// A handler in assembly fits every prototype, and the calls of ThreadX's entry function keep all that is followed to them.
func TestTrapVectorFillsNoMember(t *testing.T) {
	s := newShell(t)
	s.copyFolder(taskSources)
	s.Write("a.c", `#include "threadx.c"
		__asm__(".text; .balign 4; .type trap, @function; trap: addi sp, sp, -2000; addi sp, sp, 2000; mret; .size trap, . - trap");
		void trap(void);
		__attribute__((noipa)) void _tx_thread_schedule(void) { device = 1; }
		void reset(void) { __asm__ volatile("csrw mtvec, %0" : : "r"(trap)); _start(); _tx_thread_schedule(); }
		void lose(void) { *(volatile void **)0x40000000 = &_tx_thread_current_ptr; }
		void root(void) { _tx_thread_current_ptr->notify(0, 0); }`)
	s.Do("riscv64-unknown-elf-gcc -march=rv32imac_zicsr -mabi=ilp32 -Os -g -ffreestanding -nostdlib -Wl,-e,reset -o prog a.c")
	text := s.innards("stack -v -e root prog")
	wantContains(t, text, "hook: ")
	if strings.Contains(text, "trap: ") {
		t.Errorf("the handler is a target:\n%s", text)
	}
}

func TestTypesOfALibraryEmptyNoCallOfTheProgram(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", untypedHeader+`void deep(void) DEEP
		void (*kept)(void) = deep;
		struct driver radio;
		__attribute__((noipa)) void poll(struct driver *d) { d->poll(); d->unit++; }
		int root(void) { poll(&radio); return 1; }`)
	s.Write("b.c", "struct file { int (*close)(int); } file; int shut(struct file *f) { return f->close(1) + 1; }")
	const gcc = "arm-none-eabi-gcc -mthumb -mcpu=cortex-m3 -O1 "
	s.Do(gcc + "-g -c b.c")
	s.Do(gcc + "-nostdlib -e root -o prog a.c b.o")
	wantContains(t, s.innards("stack -v -e root prog"), "(address-taken)", "deep")
}

func TestSmallUnalignedAddressesInALocalStruct(t *testing.T) {
	const source = `static void deep(void) DEEP
		void *memcpy(void *to, const void *from, unsigned n) { while (n--) ((char *)to)[n] = ((char *)from)[n]; return to; }
		const struct driver radio = {1, deep}, null = {0, idle};
		struct __attribute__((packed)) job { char kind; MEMBER; short rest[40]; } other = {1, OTHER};
		__attribute__((noipa)) void start(struct job *j) { j->CALL(); j->kind++; }
		int root(void) { struct job j = {1, FIRST, {[0 ... 39] = 7}}; other.FIELD = OTHER; start(&other); start(&j); return 1; }`
	for name, words := range map[string]*strings.Replacer{
		"function": strings.NewReplacer("MEMBER", "void (*poll)(void)", "FIELD", "poll", "OTHER", "idle", "CALL", "poll", "FIRST", "deep", "{1, deep}", "{1}"),
		"object":   strings.NewReplacer("MEMBER", "const struct driver *d", "FIELD", "d", "OTHER", "&null", "CALL", "d->poll", "FIRST", "&radio"),
	} {
		t.Run(name, func(t *testing.T) {
			s := newShell(t)
			s.buildAtZero(words.Replace(source))
			s.Do("arm-none-eabi-strip -g prog")
			if got := s.configured("", "-e root prog"); got.Bytes < 5000 {
				t.Errorf("got %d bytes, %s, without the 5000 of deep", got.Bytes, got.Verdict)
			}
		})
	}
}
