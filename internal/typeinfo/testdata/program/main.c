/* Each way of keeping a variable: in registers, in the frame, in pieces, inlined, and in a cold part. */
#include "node.h"

struct node *head;
volatile int count;

static inline struct node *last(struct node *from)
{
	while (from->next) {
		struct node *next = from->next;
		touch(next);
		from = next;
	}
	return from;
}

KEEP struct node *walk(struct node *first, struct pair both, int steps)
{
	static struct item *seen;
	struct plain numbers = {steps, steps};
	struct node own = {first, both.item};

	touch(&numbers);
	for (int i = 0; i < steps; i++) {
		struct item *item = last(&own)->item;
		if (item == seen) {
			char *text = both.text + i;
			fail(text);
			touch(text);
			fail(text);
		}
		seen = item;
		touch(both.text);
	}
	return last(first);
}

int main(void)
{
	struct pair both = {head->item, (char *)head->next};

	head = walk(head, both, count);
	return head != 0;
}
