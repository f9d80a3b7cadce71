/*
 * parent.o and child.o are a stored format, and must never be regenerated:
 *
 *   gcc -g -c -o parent.o family.c && innards ctf convert -S -l v1 parent.o
 *   gcc -g -c -DCHILD -o child.o family.c && innards ctf convert -S -d parent.o child.o
 */
enum state { IDLE = -1, BUSY };

struct device {
	enum state state : 2;
	char name[6];
	int (*probe)(struct device *, ...);
} root;

#ifdef CHILD
struct disk {
	struct device device;
	long blocks;
} disk;
#endif
