// Members that are not stored in the object, and hide those of a base.
#include <cstdlib>

namespace shop {
struct Base { int limit = 1, rate = 2, mode = 3, size = 4, plain = 5; };
struct Derived : Base {
    static int limit;
    static constexpr int rate = 20;
    enum { mode = 30 } choice = mode;
    enum class Scoped { plain } scoped = Scoped::plain;
    int size() { return rate; }
};
struct Last : Derived {};
int Derived::limit = 10;
}

shop::Last last;

int main()
{
    last.size();
    abort();
}
