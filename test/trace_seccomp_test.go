package test

import (
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"testing"
)

// The program forbids itself the optional system calls, and then either runs its arguments or makes calls.
const filteredProgram = `#include <linux/filter.h>
	#include <linux/seccomp.h>
	#define FORBID(call) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)
	void step(void) {}
	void round_of(int n) { while (n--) step(); }
	int main(int count, char **args) {
		struct sock_filter rules[] = {
			BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), FORBID(SYS_pwrite64), FORBID(SYS_process_vm_readv),
			FORBID(atoi(args[1]) ? SYS_futex : SYS_pwrite64), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		};
		if (atoi(args[1]) >= 0) {
			prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
			if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){sizeof rules / sizeof *rules, rules})) abort();
		}
		if (count > 2) execvp(args[2], args + 2);
		for (int i = 0; i < 5; i++) round_of(getenv("FEW") ? 5 : 9000), usleep(20000);
		puts("survived");
	}`

func TestTraceOptionsKeepWithinASeccompFilter(t *testing.T) {
	s := newLaunchShell(t, filteredProgram)
	for _, command := range []string{"RUN ./prog 1", "RUN ./prog 1 ./prog -1"} {
		for _, option := range []string{"--exclude step", "--prune", "--args round_of"} {
			s.behavesAlike(command, "survived", fmt.Sprintf(`"$0" trace record %s --`, option))
		}
		r := s.script(strings.ReplaceAll(command, "RUN", `FEW=1 "$0" trace run --live --`))
		wantContains(t, r.Stdout+r.Stderr, "step", "survived")
	}
	s.behavesAlike("./prog 0 RUN ./prog -1", "survived", `"$0" trace record --exclude step --`)
}

// One thread maps and unmaps a page, to which the other passes a pointer. The first argument is what the filter does.
const unmappingProgram = `#include <errno.h>
	#include <linux/filter.h>
	#include <linux/seccomp.h>
	#include <string.h>
	#include <sys/mman.h>
	char *page;
	void take(const char *text, int n) { volatile char frame[5000]; }
	void *flicker(void *unused) { for (;;) mprotect(page, 4096, PROT_NONE), mprotect(page, 4096, PROT_READ); }
	int main(int count, char **args) {
		struct sock_filter rules[] = {
			BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 0, 1),
			BPF_STMT(BPF_RET | BPF_K, *args[1] == 'k' ? SECCOMP_RET_KILL_PROCESS : SECCOMP_RET_ERRNO | EPERM),
			BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		};
		prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
		if (*args[1] != 'n' && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules})) abort();
		if (count > 2) execvp(args[2], args + 2);
		page = mmap(0, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		take(strdup("alone"), -1);
		pthread_t thread;
		pthread_create(&thread, NULL, flicker, NULL);
		take(strdup("together"), -2);
		for (int i = 0; i < 5000; i++) take(page, 0);
		puts("survived");
	}`

func TestTraceArgumentsThatAnotherThreadUnmaps(t *testing.T) {
	s := newLaunchShell(t, unmappingProgram)
	for command, want := range map[string]string{
		"RUN ./prog none":               `text="together", n=-2`,
		"./prog refuse RUN ./prog none": `text="together", n=-2`,
		"RUN ./prog kill":               `<not copied>, n=-2`,
	} {
		s.behavesAlike(command, "survived", `"$0" trace record --args take --`)
		wantContains(t, s.script(`"$0" trace replay | grep n=-`).Stdout, `text="alone", n=-1`, want)
	}
}

// The program prints how much of a coroutine's painted stack was used.
func TestTraceOptionsFitASmallStack(t *testing.T) {
	s := newLaunchShell(t, `#include <string.h>
		#include <ucontext.h>
		void step(const char *text) {}
		void unwanted(void) { step("/cart"); }
		void fiber(void) { for (int i = 0; i < 60000; i++) unwanted(), i % 15000 || usleep(20000); }
		int main(void) {
			static ucontext_t home, away;
			static char stack[1 << 14];
			getcontext(&away);
			away.uc_stack = (stack_t){.ss_sp = memset(stack, 'p', sizeof stack), .ss_size = sizeof stack};
			away.uc_link = &home;
			makecontext(&away, fiber, 0);
			swapcontext(&home, &away);
			printf("%zu", sizeof stack - strspn(stack, "p"));
		}`)
	for _, flags := range []string{"", "--ring 64K", "--args step", "--exclude unwanted", "--prune", "--ring 64K --args step --exclude unwanted"} {
		output := s.script(`LD_BIND_NOW=1 "$0" trace record ` + flags + ` -- ./prog`).Stdout
		t.Logf("%q: %s bytes", flags, output)
		if used, err := strconv.Atoi(output); err != nil || (used > 1024 && runtime.GOARCH == "amd64") {
			t.Errorf("%q uses %q bytes", flags, output)
		}
	}
}
