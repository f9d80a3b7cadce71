/* The source of the files beside it. They stand for what users have stored:
 * add files for a new format, and never regenerate these.
 *
 *   gcc -g -ffile-prefix-map=$PWD=. -c list.c
 *   innards ctf convert -l 1.0 --raw -o v2-little.ctf list.o
 *   innards ctf convert -l 1.0 -S list.o
 *   powerpc-linux-gnu-gcc -g -c -o big.o list.c
 *   innards ctf convert -l 1.0 --raw --ctf-version 3 --compress -o v3-big-zlib.ctf big.o
 */
enum state { IDLE, BUSY, FAILED = -1 };

typedef struct node {
	struct node *next;
	const char *name;
	enum state state;
	unsigned int urgent : 1, retries : 3;
	union {
		int count;
		float ratio;
	};
	short grid[2][3];
	struct owner *owner;
} node_t;

node_t head;
static int total;

int push(node_t *n, ...)
{
	n->next = head.next;
	head.next = n;
	return ++total;
}
