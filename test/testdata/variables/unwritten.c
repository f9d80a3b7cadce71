/* Optimized, these have slots in their frames that are filled late or never. Each parameter keeps the value that main passes. */
#define APART __attribute__((noipa))

struct three { int a, b, c; };
struct floats { float x, y, z; };
struct bytes { char a, b; };

volatile int sink;

APART void soil(void) { volatile char used[512]; for (int i = 0; i < 512; i++) used[i] = 0x55; }
APART void look(const void *p) { sink = p != 0; }

APART int late(struct three v) { look(&v); return v.c; }
APART int dead(struct three v) { look(0); return v.a + v.b; }
APART float leaf(struct floats f) { return f.x; }
APART int narrow(struct bytes s) { unsigned a = (unsigned char)s.a; look(0); sink = a; look(0); return a; }
APART void old(k) float k; { volatile float copy = k; look(0); sink = copy; }
APART void local(void) { look(0); struct three own = {1, 2, 3}; look(&own); }

APART void all(void)
{
	soil(); sink = late((struct three){1, 2, 3});
	soil(); sink = dead((struct three){1, 2, 3});
	soil(); sink = leaf((struct floats){1, 2, 3});
	soil(); sink = narrow((struct bytes){1, 2});
	soil(); old(1.5);
	soil(); local();
}

int main(void) { all(); return 0; }
