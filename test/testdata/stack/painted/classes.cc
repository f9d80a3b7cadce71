// Virtual calls, pointers to members and std::function, on objects that are lost.
#include "lost.h"

#include <functional>
#include <new>

namespace std {
void __throw_bad_function_call() { __builtin_trap(); }
}
extern "C" void __cxa_pure_virtual() { __builtin_trap(); }
void operator delete(void *, size_t) noexcept {}

#define TAKES(bytes) \
	{ \
		HOLD(bytes); \
		return zero; \
	}

template <class T> T *make()
{
	alignas(T) static char room[sizeof(T)];
	return static_cast<T *>(lose(new (room) T));
}

// It has the same slots as the others, and nothing else in common with them.
struct Decoy {
	virtual int first() TAKES(20000)
	virtual int second() TAKES(20010)
	APART int method() TAKES(20020)
};
int (Decoy::*volatile decoy_method)();
std::function<int(int, int)> *decoy_function;
extern "C" __attribute__((used)) OPAQUE int use_decoy()
{
	decoy_method = &Decoy::method;
	decoy_function = make<std::function<int(int, int)>>();
	*decoy_function = [](int, int) TAKES(20030);
	return make<Decoy>()->first() + (make<Decoy>()->*decoy_method)() + std::function<int(int, int)>(*decoy_function)(1, 2);
}

struct Shape {
	virtual int area() = 0;
	virtual int draw() TAKES(9000)
};
struct Square : Shape {
	int area() override TAKES(600)
};
OPAQUE void measure(Shape *s) { sink = s->area(); }

struct Reader {
	virtual int read() TAKES(16)
};
struct Writer {
	virtual int write() TAKES(16)
};
struct Port : Reader, Writer {
	int read() override TAKES(9010)
	int write() override TAKES(620)
};
OPAQUE void send(Writer *w) { sink = w->write(); }

struct Root {
	virtual int visit() TAKES(16)
	long number;
};
struct Left : virtual Root {
	virtual int left() TAKES(32)
};
struct Right : virtual Root {
	virtual int right() TAKES(48)
};
struct Diamond : Left, Right {
	int visit() override TAKES(640)
	int right() override TAKES(660)
	int left() override TAKES(680)
};
OPAQUE void visit_root(Root *r) { sink = r->visit(); }
OPAQUE void visit_right(Right *r) { sink = r->visit(); }
OPAQUE void go_left(Left *l) { sink = l->left(); }
OPAQUE void go_right(Right *r) { sink = r->right(); }

// Its virtual base is at its own start, so its vtable begins with several words that are 0.
struct Face {
	virtual int show() TAKES(16)
};
struct Clock : virtual Face {
	int show() override TAKES(780)
};
OPAQUE void show(Face *f) { sink = f->show(); }

struct Machine {
	int (Machine::*state)();
	APART int idle() TAKES(700)
};
OPAQUE void step(Machine *m) { sink = (m->*m->state)(); }

struct Panel {
	int (Panel::*action)();
	virtual int press() TAKES(16)
};
struct Keypad : Panel {
	int press() override TAKES(720)
};
OPAQUE void act(Panel *p) { sink = (p->*p->action)(); }

struct Job {
	virtual int run() TAKES(16)
};
struct Report : Job {
	int run() override TAKES(740)
};
OPAQUE void start(void *job) { sink = static_cast<Job *>(job)->run(); }
OPAQUE void spawn(Job *job) { start(job), sink = 0; }

// The first word of a Plug points to no vtable, but a Job goes through the same void pointer.
struct Plug;
struct Driver {
	int (*open)(Plug *);
	long vendor, product, version;
};
struct Plug {
	const Driver *driver;
};
int open_modem(Plug *) TAKES(900)
const Driver modem = {open_modem, 1, 2, 3};
OPAQUE void attach(void *any, bool isPlug) { sink = isPlug ? static_cast<Plug *>(any)->driver->open(static_cast<Plug *>(any)) : 0; }
OPAQUE void attach_both(Job *job, Plug *plug) { attach(job, false), attach(plug, true), sink = 0; }

OPAQUE void subscribe(std::function<int(int)> *slot, std::function<int(int)> f) { *slot = std::move(f); }
OPAQUE void publish(std::function<int(int)> *slot) { sink = (*slot)(1); }

extern "C" {
NARROWED(virtual_call) { measure(make<Square>()); }
NARROWED(second_base) { send(make<Port>()); }
NARROWED(virtual_base) { visit_root(make<Diamond>()); }
COVERED(through_virtual_base) { visit_right(make<Diamond>()); }
COVERED(first_of_diamond) { go_left(make<Diamond>()); }
COVERED(second_of_diamond) { go_right(make<Diamond>()); }
COVERED(empty_virtual_base) { show(make<Clock>()); }
COVERED(through_void_pointer) { spawn(make<Report>()); }

COVERED(no_class_through_void_pointer)
{
	Plug *plug = make<Plug>();
	plug->driver = &modem;
	attach_both(make<Job>(), plug);
}

NARROWED(pointer_to_member)
{
	Machine *m = make<Machine>();
	m->state = &Machine::idle;
	step(m);
}

NARROWED(pointer_to_virtual_member)
{
	Panel *p = make<Keypad>();
	p->action = &Panel::press;
	act(p);
}

NARROWED(std_function)
{
	auto *slot = make<std::function<int(int)>>();
	subscribe(slot, [](int) TAKES(760));
	publish(slot);
}
}
