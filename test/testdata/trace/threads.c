/* Of two threads, one returns and one leaves by pthread_exit. A destructor then runs in each. */
#include <pthread.h>

#include "case.h"

static pthread_key_t key;

CALLED void destroy(void *value) {
	char large[512];
	KEEP(large);
	KEEP(value);
}

CALLED void in_thread(void *leaves) {
	if (leaves)
		pthread_exit(0);
}

CALLED void *run(void *leaves) {
	pthread_setspecific(key, &key);
	in_thread(leaves);
	return 0;
}

int main(void) {
	pthread_key_create(&key, destroy);
	for (long leaves = 0; leaves < 2; leaves++) {
		pthread_t thread;
		pthread_create(&thread, 0, run, (void *)leaves);
		pthread_join(thread, 0);
	}
}
