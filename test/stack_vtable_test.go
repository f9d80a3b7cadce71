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

// The vtables of the C++ library keep their symbols here, while those of the program lose them or are split.
func TestVTablesWithNoSymbols(t *testing.T) {
	const source = `volatile int sink;
		struct Reader { virtual void read() { sink = 1; } };
		struct Writer { virtual void write() { sink = 2; } };
		struct Pipe : Reader { void read() override { sink = 3; } };
		struct File : Reader, Writer {
			void read() override { volatile char room[4000]; room[sink] = 1; }
			void write() override { volatile char room[4000]; room[sink] = 2; }
		};
		Reader reader; Writer writer; Pipe pipe; File file;
		Reader *volatile readers[] = {&reader, &pipe, &file}; Writer *volatile writers[] = {&writer, &file};
		extern "C" __attribute__((noinline)) void first(Reader *r) { r->read(); sink = 0; }
		extern "C" __attribute__((noinline)) void second(Writer *w) { w->write(); sink = 0; }
		int main() { first(readers[sink]); second(writers[sink]); }`
	const clang = "clang++ -O2 -g -static -flto -fvisibility=hidden -fwhole-program-vtables -fuse-ld=lld a.cc -o prog"
	const gcc = "g++ -O2 -g -fno-devirtualize a.cc -o prog"
	builds := []string{clang, gcc + " && objcopy -N _ZTV4File prog", gcc + " -fno-rtti && objcopy --redefine-sym _ZTV4File=table prog"}
	withEach(t, builds, func(s shell, build string) {
		s.Write("a.cc", source)
		for _, command := range strings.Split(build, " && ") {
			s.Do(command)
		}
		roots := s.stackFigures("-e first,second prog").Roots
		if len(roots) != 2 || roots[0].Bytes < 3800 || roots[1].Bytes < 3800 {
			s.t.Errorf("got %+v; want a frame of File in both", roots)
		}
	})
}
