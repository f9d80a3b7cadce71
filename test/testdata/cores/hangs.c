/* Hangs in many ways at once. Each thread says "NAME TID LOCK", and the process then says "ready".
   With an argument it aborts instead. Thread X2 holds what X1 waits for, and the other way round. */
#define _GNU_SOURCE
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

pthread_mutex_t normal[2], recursive[2], checked[2], robust[2], inherit[2], timed[2], own, orphan, joined, guard;
pthread_rwlock_t shared[2] = {PTHREAD_RWLOCK_INITIALIZER, PTHREAD_RWLOCK_INITIALIZER};
int lookalike[10] = {2, 0, 0, 1};
static pthread_barrier_t all_hold;
static pthread_t joinee;
static FILE *roles;

static void arrive(void *lock)
{
	char name[16];

	pthread_barrier_wait(&all_hold);
	pthread_getname_np(pthread_self(), name, sizeof name);
	fprintf(roles, "%s %ld %p\n", name, syscall(SYS_gettid), lock);
	pthread_barrier_wait(&all_hold);
}

static void *first(void *p) { pthread_mutex_t *m = p; pthread_mutex_lock(m); arrive(m + 1); pthread_mutex_lock(m + 1); return 0; }
static void *second(void *p) { pthread_mutex_t *m = p; pthread_mutex_lock(m + 1); arrive(m); pthread_mutex_lock(m); return 0; }
static void *twice(void *m) { pthread_mutex_lock(m); arrive(m); pthread_mutex_lock(m); return 0; }
static void *behind(void *m) { arrive(m); pthread_mutex_lock(m); return 0; }
static void *leave(void *m) { pthread_mutex_lock(m); return 0; }
static void *join(void *m) { pthread_mutex_lock(m); arrive(0); pthread_join(joinee, 0); return 0; }
static void *reader(void *p) { pthread_rwlock_wrlock(shared); arrive(shared + 1); pthread_rwlock_rdlock(shared + 1); return p; }
static void *writer(void *p) { pthread_rwlock_wrlock(shared + 1); arrive(shared); pthread_rwlock_wrlock(shared); return p; }
static void *semaphore(void *p) { sem_t s; sem_init(&s, 0, 0); arrive(0); sem_wait(&s); return p; }

static void *patient(void *p)
{
	pthread_mutex_t *m = p;
	struct timespec limit = {time(0) + 1000, 0};

	pthread_mutex_lock(m + 1);
	arrive(m);
	pthread_mutex_timedlock(m, &limit);
	return 0;
}

static void *condition(void *m)
{
	pthread_cond_t never = PTHREAD_COND_INITIALIZER;

	pthread_mutex_lock(m);
	arrive(0);
	pthread_cond_wait(&never, m);
	return 0;
}

static void *bare(void *p)
{
	lookalike[2] = syscall(SYS_gettid);
	arrive(0);
	syscall(SYS_futex, lookalike, 128, 2, 0);
	return p;
}

static pthread_t start(const char *name, void *(*run)(void *), void *argument)
{
	pthread_attr_t small;
	pthread_t thread;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 1 << 17);
	pthread_create(&thread, &small, run, argument);
	pthread_setname_np(thread, name);
	return thread;
}

static void cross(const char *name, pthread_mutex_t *m, int type, int robustness, int protocol)
{
	pthread_mutexattr_t a;
	char full[16];

	pthread_mutexattr_init(&a);
	pthread_mutexattr_settype(&a, type);
	pthread_mutexattr_setrobust(&a, robustness); /* QEMU has no robust lists */
	pthread_mutexattr_setprotocol(&a, protocol);
	for (int i = 0; i < 2; i++)
		if (pthread_mutex_init(m + i, &a)) {
			pthread_mutexattr_setrobust(&a, 0);
			pthread_mutex_init(m + i, &a);
		}
	sprintf(full, "%s1", name);
	start(full, first, m);
	sprintf(full, "%s2", name);
	start(full, m == timed ? patient : second, m);
}

int main(int argc, char **argv)
{
	roles = fopen("roles", "w");
	pthread_barrier_init(&all_hold, 0, 23);
	pthread_join(start("gone", leave, &orphan), 0);
	cross("normal", normal, PTHREAD_MUTEX_NORMAL, 0, 0);
	cross("recursive", recursive, PTHREAD_MUTEX_RECURSIVE, 0, 0);
	cross("checked", checked, PTHREAD_MUTEX_ERRORCHECK, 0, 0);
	cross("robust", robust, PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_ROBUST, 0);
	cross("inherit", inherit, PTHREAD_MUTEX_NORMAL, 0, PTHREAD_PRIO_INHERIT);
	cross("timed", timed, PTHREAD_MUTEX_ERRORCHECK, 0, 0);
	start("shared1", reader, 0);
	start("shared2", writer, 0);
	joinee = start("joined2", behind, &joined);
	start("joined1", join, &joined);
	start("own", twice, &own);
	start("behind", behind, checked);
	start("orphan", behind, &orphan);
	start("condition", condition, &guard);
	start("semaphore", semaphore, 0);
	start("bare", bare, 0);
	pthread_barrier_wait(&all_hold);
	pthread_barrier_wait(&all_hold);
	fclose(roles);
	/* Every other thread must be asleep, twice running. */
	for (int calm = 0; calm < 2; usleep(20000)) {
		char path[64], line[256];
		int tid, awake = 0;

		for (roles = fopen("roles", "r"); fscanf(roles, "%*s %d %*s", &tid) == 1;) {
			sprintf(path, "/proc/self/task/%d/stat", tid);
			FILE *stat = fopen(path, "r");
			awake |= stat && fgets(line, sizeof line, stat) && !strstr(line, ") S ");
			if (stat)
				fclose(stat);
		}
		fclose(roles);
		calm = awake ? 0 : calm + 1;
	}
	if (argc > 1)
		abort();
	write(1, "ready\n", 6);
	return read(0, argv, 1);
}
