#define KEEP __attribute__((noinline, used))

struct item { int value; };
struct node { struct node *next; struct item *item; };
struct pair { struct item *item; char *text; };
struct plain { int a, b; };

extern volatile int count;
void touch(void *what);
__attribute__((cold)) void fail(char *why);
