/* Arguments that are hard to copy. The first word of the command line chooses some. */
#define _GNU_SOURCE
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define APART __attribute__((noinline))

struct request {
	int id;
	const char *path;
};

volatile long sink;

APART void take(const char *text) { sink = (long)text; }
APART void handle(struct request *r, void (*then)(const char *)) { sink = (long)r + (long)then; }

APART void serve(int id, const char *key)
{
	if (id == sink)
		usleep(30000);
	take(key);
}

static void pointers(void)
{
	long page = sysconf(_SC_PAGESIZE);
	char buffer[300], *pages = mmap(0, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	mprotect(pages + page, page, PROT_NONE);
	for (int i = 1; i <= 2; i++) {
		snprintf(buffer, sizeof buffer, "turn\t%d", i);
		take(buffer);
	}
	take(memcpy(pages + page - 4, "end", 4));
	take(memcpy(pages + page - 3, "cut", 3));
	take(pages + page);
	take((char *)-1);
	take(0);
	buffer[sizeof buffer - 1] = 0;
	take(memset(buffer, 'x', sizeof buffer - 1));
	handle(&(struct request){7, "/cart"}, take);
	handle((struct request *)(pages + page), 0);
}

static void forbid_reading(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules});
}

static void load(int requests)
{
	char key[32];
	for (int i = 0; i < requests; i++) {
		snprintf(key, sizeof key, "user:%d", i);
		sink = requests / 2;
		serve(i, key);
	}
}

int main(int argc, char **argv)
{
	if (argc > 2) {
		load(atoi(argv[2]));
		return 0;
	}
	if (argc > 1) {
		handle(&(struct request){1, strdup("before")}, 0);
		forbid_reading();
	}
	pointers();
	puts("unharmed");
}
