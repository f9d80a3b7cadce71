// As followed.c, for C++.
#include "painted.h"

#include <functional>

#define HIDDEN __attribute__((noipa))
namespace std { void __throw_bad_function_call() { __builtin_trap(); } }
void operator delete(void *, size_t) noexcept {}

struct Shape { virtual void draw() { HOLD(8); } virtual void save() { HOLD(9000); } void move() { HOLD(16); } };
struct Polygon : Shape {};
struct Square : Polygon { void draw() override { HOLD(900); } };
struct Stream { virtual void flush() { HOLD(12000); } };
Shape shape;
Square square;
Stream stream;

HIDDEN void draw(Shape &s) { s.draw(); sink = 1; }
HIDDEN void flush(Stream &s) { s.flush(); sink = 1; }

struct Motor { virtual void spin() { HOLD(1300); } void stop() { HOLD(16); } } motor;
HIDDEN void drive(Motor &m, void (Motor::*action)()) { (m.*action)(); sink = 1; }

static APART void plain(int) { HOLD(1000); }
HIDDEN void notify(const std::function<void(int)> &f) { f(zero); sink = 1; }
HIDDEN void ask(const std::function<long(char)> &f) { sink = f(zero); }

extern "C" {
CASE_WANTING(overrides_of_one_method, "near") { draw(zero ? shape : square); }
CASE_WANTING(same_slot_of_another_class, "near") { flush(stream); }
CASE_WANTING(pointer_to_a_virtual_method, "near") { drive(motor, zero ? &Motor::stop : &Motor::spin); }
CASE_WANTING(function_in_a_wrapper, "near") { notify([](int) { HOLD(8); }); notify(plain); }
CASE_WANTING(other_wrapper, "near") { ask([](char) { HOLD(9000); return 1L; }); }
}
