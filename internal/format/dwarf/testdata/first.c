/* Needs no headers, so that every cross compiler takes it. */
enum level { LOW = -3, HIGH = 70000 };
struct node {
	struct node *next;
	unsigned flags : 3, kind : 9;
	union { int i; double d; } value;
	char name[300];
	enum level level;
	int (*visit)(struct node *, ...);
};
struct node root;
int second(int);

static inline int sum(const struct node *n)
{
	int total = 0;
	for (; n; n = n->next)
		total += second(n->value.i) + n->kind;
	return total;
}

__attribute__((section(".text.apart"))) int apart(int n) { return second(n) + 1; }
int main(int argc, char **argv) { return argc > 1 ? sum(&root) + apart(argv[1][0]) : 0; }
