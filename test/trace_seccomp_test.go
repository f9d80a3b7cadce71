package test

import (
	"fmt"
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

func TestRingFitsASmallStack(t *testing.T) {
	s := newLaunchShell(t, `#include <sys/mman.h>
		#include <ucontext.h>
		void step(void) {}
		void fiber(void) { for (int i = 0; i < 60000; i++) step(); }
		int main(void) {
			static ucontext_t home, away;
			char *pages = mmap(0, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
			mprotect(pages, 4096, PROT_NONE);
			getcontext(&away);
			away.uc_stack = (stack_t){.ss_sp = pages + 4096, .ss_size = 1024};
			away.uc_link = &home;
			makecontext(&away, fiber, 0);
			swapcontext(&home, &away);
			puts("survived");
		}`)
	s.behavesAlike("LD_BIND_NOW=1 RUN ./prog", "survived", `"$0" trace record --ring 64K --`)
}
