/* A key's destructor sets its value again in each round. All its calls are of the one thread. */
#include <pthread.h>

#include "case.h"

static pthread_key_t key;

CALLED void destroy(void *value) { pthread_setspecific(key, value); }

CALLED void *run(void *value) {
	pthread_setspecific(key, value);
	return 0;
}

int main(void) {
	pthread_t thread;
	pthread_key_create(&key, destroy);
	pthread_create(&thread, 0, run, &key);
	return pthread_join(thread, 0);
}
