package test

import "testing"

// Only a constant leads to deep, whose frame is over 3000 bytes.
const overlapSource = `
	#define IN(name) __attribute__((section(name), used))
	volatile int at;
	void shallow(void) { at = 0; }
	void deep(void) { volatile char held[3000]; held[at] = 1; }
	struct driver { int id; void (*run)(void); };
	IN(".title") const char title[16] = "title";
	IN(".first") const struct driver fixed = {1, deep};
	IN(".second") const struct driver other = {2, shallow};
	struct driver plain = {3, shallow}, spare;
	__thread int own[64];
	const struct driver *volatile chosen = &plain;
	__attribute__((noipa)) void through(void) { chosen->run(); at = 1; }
	__attribute__((noipa)) void straight(void) { const struct driver *p = &other; __asm__("" : "+r"(p)); p->run(); at = 1; }
	void _start(void) { through(); chosen = &fixed; through(); straight(); }`

func TestSectionsThatShareAddresses(t *testing.T) {
	const (
		apart     = ".title 0x30000 : { *(.title) } .first : { *(.first) } .second : { *(.second) } "
		variables = " .bss 0x50000 : { *(.bss) } "
		tls       = " .tbss 0x60000 : { *(.tbss) } "
		rest      = variables + tls
	)
	s := newShell(t)
	s.Write("a.c", overlapSource)
	s.Do("gcc -O1 -g -fno-pie -fno-stack-protector -c a.c")
	link := func(sections string) {
		s.Write("a.ld", "SECTIONS { .text 0x10000 : { *(.text*) } .eh_frame : { *(.eh_frame) } .data 0x40000 : { *(.data*) } "+
			sections+" /DISCARD/ : { *(.note*) } }")
		s.Do("ld --no-check-sections -T a.ld -o prog a.o")
	}
	for _, c := range []struct {
		name, sections string
		isOverlay      bool
	}{
		{"dummy around", apart + rest + ".pad 0x2f000 (NOLOAD) : { . += 0x2000; }", false},
		{"dummy from the start", ".pad 0x30000 (NOLOAD) : { . += 0x2000; } " + apart + rest, false},
		{"dummy over a part", apart + rest + ".pad 0x2f000 (NOLOAD) : { . += 0x1014; }", false},
		{"dummies over everything", apart + rest + ".pad 0x8000 (NOLOAD) : { . += 0x50000; } .pad2 0x9000 (NOLOAD) : { . += 0x28000; }", false},
		{"thread-local", apart + variables + ".tbss 0x30000 : { *(.tbss) }", false},
		{"two constants", ".title 0x30000 : { *(.title) } .first 0x30010 : { *(.first) } .second 0x30010 : { *(.second) }" + rest, true},
		{"one within another", ".first 0x30000 : { *(.title) *(.first) } .second 0x30000 : { *(.second) }" + rest, true},
		{"variables over constants", apart + tls + ".scratch 0x30020 (NOLOAD) : { *(.bss) }", true},
	} {
		link(c.sections)
		if got := s.stackFigures("-e through prog").Roots[0]; got.Bytes < 2800 {
			t.Errorf("%s: the call to deep is lost: %+v", c.name, got)
		}
		if got := s.stackFigures("-e straight prog").Roots[0]; (got.Bytes > 2800) != c.isOverlay {
			t.Errorf("%s: a constant is to be trusted unless it is in an overlay: %+v", c.name, got)
		}
	}
	link(".title 0x10000 : { *(.title) } .first 0x30000 : { *(.first) *(.second) }" + rest)
	s.says(1, "stack -e through prog", "share addresses")
}
