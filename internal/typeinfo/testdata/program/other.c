#include "node.h"

void *volatile sink;

KEEP void touch(void *what)
{
	struct node *node = what;

	while (count--) {
		struct item *item = node->item;
		sink = item;
		count = item->value;
		node = node->next;
	}
}

KEEP void fail(char *why)
{
	touch(why);
	sink = why;
}
