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

// A delegate keeps an ordinary function where an object would be. The scope of the function's name makes no difference.
func TestStaticMemberIsAnOrdinaryFunction(t *testing.T) {
	const source = `volatile int sink;
		#define DEEP { volatile char room[4000]; room[sink] = 1; }
		struct Panel { int id; void show(Panel *); static void reset(Panel *); };
		void Panel::show(Panel *) { sink = id; }
		void Panel::reset(Panel *) DEEP
		namespace ui { void redraw(Panel *) DEEP }
		void loose(Panel *) DEEP
		void shallow(void *) { sink = 2; }
		typedef void (*Plain)(Panel *);
		struct Object;
		struct Adapter { void fire(Panel *p); };
		void Adapter::fire(Panel *p) { Plain f = (Plain)this; f(p); sink = 0; }
		typedef void (Object::*Method)(Panel *);
		struct Delegate { Object *target; Method method; };
		Delegate delegates[2]; void (Panel::*volatile method)(Panel *); Panel panel;
		__attribute__((noipa)) void send(Panel *p, void (Panel::*m)(Panel *)) { (p->*m)(p); sink = 0; }
		__attribute__((noipa)) void emit(Delegate *d) { (d->target->*d->method)(&panel); sink = 0; }
		extern "C" Delegate *lookUp(Delegate *) __asm__("getenv");
		int main() {
			delegates[0] = {(Object *)shallow, (Method)&Adapter::fire}; delegates[1] = {(Object *)CHOSEN, (Method)&Adapter::fire};
			method = &Panel::show; send(&panel, method);
			emit(lookUp(delegates));
			#ifdef ALSO_CALLED
			Plain volatile plain = CHOSEN; plain(&panel);
			#endif
		}`
	builds := []string{"g++ -DCHOSEN=Panel::reset", "g++ -DCHOSEN=ui::redraw", "g++ -DCHOSEN=loose -DALSO_CALLED"}
	withEach(t, builds, func(s shell, build string) {
		s.Write("a.cc", source)
		s.Do(build + " -O2 -g a.cc -o prog")
		if roots := s.stackFigures("-e _ZN7Adapter4fireEP5Panel prog").Roots; len(roots) != 1 || roots[0].Bytes < 3800 {
			s.t.Errorf("got %+v; want the frame of the function that was bound", roots)
		}
	})
}
