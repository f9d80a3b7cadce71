package test

import (
	"strings"
	"testing"
)

// Each call here goes by way of an object's first word, as a virtual one does, in a file whose types describe another class.
func TestTableThatIsNoVTable(t *testing.T) {
	const typed = `struct Shape { virtual void draw() {} virtual void move() {} };
		Shape shape; Shape *volatile anyShape = &shape; void *volatile anything = &shape;
		void visit(void *object);
		void shapes(bool isDevice) { anyShape->draw(); visit(isDevice ? anything : &shape); }`
	const untyped = `struct Device; struct Entry { void (*run)(Device *); long id, flags, size; };
		struct Device { Entry *first, *last; };
		volatile int sink; extern void *volatile anything; void shapes(bool);
		void deep(Device *) { volatile char room[4000]; room[sink] = 1; }
		Entry entries[] = {{deep}, {deep}};
		Device device = {entries, entries + 2};
		void one(Device *d) { d->first->run(d); sink = 0; }
		void each(Device *d) { for (Entry *e = d->first; e != d->last; e++) e->run(d); }
		void visit(void *object) { if (sink) ((Device *)object)->first->run((Device *)object); sink = 0; }
		extern "C" void _start() { anything = &device; one((Device *)anything); each((Device *)anything); shapes(sink); for (;;); }`
	compilers := []string{"arm-none-eabi-g++ -mthumb -mcpu=cortex-m4", "x86_64-linux-gnu-g++", "x86_64-linux-gnu-g++ -g"}
	withEach(t, compilers, func(s shell, compiler string) {
		s.Write("typed.cc", typed)
		s.Write("untyped.cc", untyped)
		compiler += " -O2 -fno-inline -fno-exceptions -fno-rtti "
		s.Do(compiler + "-g -c typed.cc")
		s.Do(compiler + "-nostdlib -static typed.o untyped.cc -o prog")
		names := []string{"_Z3oneP6Device", "_Z4eachP6Device", "_Z5visitPv"}
		roots := s.stackFigures("-e " + strings.Join(names, ",") + " prog").Roots
		if len(roots) != len(names) {
			s.t.Fatalf("want a root for each of %v, got %+v", names, roots)
		}
		for _, root := range roots {
			if root.Bytes < 3800 {
				s.t.Errorf("got %+v; want the frame of deep in it", root)
			}
		}
	})
}
