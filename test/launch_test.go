package test

import (
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

// The oracle in this file is the same program, run alone.

var launchers = []string{`"$0" catch --`, `"$0" trace record --`}

// newLaunchShell has "prog", which can be caught and traced.
func newLaunchShell(t *testing.T, source string) execinfoShell {
	s := newExecinfoShell(t, cTargets()[0])
	s.Env = []string{"INNARDS_RUNTIME=" + s.runtime}
	s.Write("prog.c", `#define _GNU_SOURCE
		#include <fcntl.h>
		#include <pthread.h>
		#include <signal.h>
		#include <stdio.h>
		#include <stdlib.h>
		#include <sys/prctl.h>
		#include <sys/syscall.h>
		#include <unistd.h>
		`+source)
	s.Do("gcc -w -g -pthread -finstrument-functions -o prog prog.c")
	return s
}

// behavesAlike runs shell code with nothing, and then each launcher, in place of RUN.
func (s execinfoShell) behavesAlike(code, phrase string, launchers ...string) (last testkit.Result) {
	s.t.Helper()
	alone := s.script(strings.ReplaceAll(code, "RUN", ""))
	wantContains(s.t, alone.Stdout, phrase)
	for _, launcher := range launchers {
		last = s.script(strings.ReplaceAll(code, "RUN", launcher))
		if last.Stdout != alone.Stdout || last.Status != alone.Status {
			s.t.Errorf("%s with %s gives %+v, but alone %+v", code, launcher, last, alone)
		}
	}
	return last
}

func TestCommandInheritsIgnoredAndBlockedSignals(t *testing.T) {
	skipWithRaceDetector(t)
	s := newLaunchShell(t, `int main(void) {
		sigset_t mask;
		sigprocmask(SIG_BLOCK, NULL, &mask);
		for (int n = 1; n < NSIG; n++) {
			struct sigaction a = {0};
			sigaction(n, NULL, &a);
			printf("%d%s%s\n", n, a.sa_handler == SIG_IGN ? " ignored" : "", sigismember(&mask, n) > 0 ? " blocked" : "");
		}
		puts(getenv("GOGC"));
		return 5;
	}`)
	s.writeScript("bare-script", "exec ./prog")
	for settings, phrase := range map[string]string{
		"--ignore-signal=PIPE": "\n13 ignored\n", "--ignore-signal": "\n17 ignored\n",
		"--block-signal=TERM,URG,SEGV": "\n15 blocked\n", "--ignore-signal=SEGV,PROF --block-signal": "\n11 ignored blocked\n",
	} {
		s.behavesAlike("GOGC=77 env "+settings+" RUN ./prog", phrase, launchers...)
	}
	s.behavesAlike("GOGC=77 env --ignore-signal=PIPE RUN ./bare-script", "13 ignored", launchers[0])
	s.behavesAlike("env --ignore-signal=PIPE RUN ./prog.c; echo $?", "126", launchers[0])
}

func TestEachSignalReachesTheCommandOnce(t *testing.T) {
	// Real-time signals are queued, so a second one cannot hide behind the first.
	s := newLaunchShell(t, `int main(void) {
		sigset_t set;
		sigemptyset(&set);
		sigaddset(&set, 40);
		sigprocmask(SIG_BLOCK, &set, NULL);
		pid_t targets[] = {0, getpgrp(), 0};
		for (int i = 0; i < 3; i++) {
			kill(targets[i], 40);
			int count = sigtimedwait(&set, NULL, &(struct timespec){20}) > 0;
			while (sigtimedwait(&set, NULL, &(struct timespec){0, 500000000}) > 0)
				count++;
			printf("%d ", count);
		}
	}`)
	s.behavesAlike("setsid -w RUN ./prog", "1 1 1 ", launchers...)
}

func TestCatchLeavesRoomForHandlers(t *testing.T) {
	s := newLaunchShell(t, `
		void deep(int n) { volatile char b[2 << 20]; for (int i = sizeof b - 1; i >= 0; i -= 512) b[i] = 1; puts("handled"); }
		pthread_barrier_t installed;
		void *early(void *p) { pthread_barrier_wait(&installed); raise(SIGUSR1); return p; }
		int main(int count, char **args) {
			pthread_t thread;
			pthread_barrier_init(&installed, NULL, 2);
			if (count > 1) pthread_create(&thread, NULL, early, NULL);
			sigaction(SIGUSR1, &(struct sigaction){.sa_handler = deep, .sa_flags = SA_ONSTACK}, NULL);
			raise(SIGUSR1);
			if (count > 1) pthread_barrier_wait(&installed), pthread_join(thread, NULL);
		}`)
	s.behavesAlike("ulimit -s 8192; RUN ./prog && RUN ./prog thread", "handled\nhandled\nhandled\n", launchers[0])
}

func TestCatchReportsAfterAOneShotHandler(t *testing.T) {
	s := newLaunchShell(t, `
		int raises;
		void once(int n) { dprintf(1, "reset %d\n", signal(n, SIG_DFL) == SIG_DFL); }
		void last(int n) { if (raises) raise(n); }
		int main(int count, char **args) {
			struct sigaction now;
			sysv_signal(SIGBUS, once);
			raise(SIGBUS);
			raises = count > 1;
			if (raises) sysv_signal(SIGSEGV, last);
			else sigaction(SIGSEGV, &(struct sigaction){.sa_handler = last, .sa_flags = SA_RESETHAND}, NULL);
			sigaction(SIGSEGV, NULL, &now);
			dprintf(1, "own %d %#x\n", now.sa_handler == last, now.sa_flags);
			*(volatile int *)0 = 1;
		}`)
	for _, command := range []string{"RUN ./prog", "RUN ./prog raises"} {
		wantContains(t, s.behavesAlike(command, "reset 1\nown 1", launchers[0]).Stderr, "*** SIGSEGV", " main at ")
	}
}

func TestCatchKeepsOutOfDataFiles(t *testing.T) {
	s := newLaunchShell(t, `#include <sys/resource.h>
		int main(int count, char **args) {
			close(2);
			dprintf(open("data", O_CREAT | O_TRUNC | O_WRONLY, 0600), "kept\n");
			int most = atoi(args[1]);
			setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most});
			while (dup(0) >= 0) continue;
			abort();
		}`)
	wantContains(t, s.behavesAlike("RUN ./prog 20; cat data", "kept\n", launchers[0]).Stderr, "*** SIGABRT", " main at ")
	s.behavesAlike("RUN ./prog 0; cat data", "kept\n", launchers[0])
}

func TestTraceRecordLetsAProgramConfineItself(t *testing.T) {
	s := newLaunchShell(t, `
		void work(void) {}
		int main(int count, char **args) {
			work();
			int failed = count == 1 ? prctl(PR_SET_SECCOMP, 1) : count == 2 ? syscall(SYS_seccomp, 0, 0, 0) : prctl(PR_SET_TSC, 2);
			for (int i = 0; i < 100000; i++) work();
			write(1, failed ? "done, but free\n" : "done\n", failed ? 15 : 5);
			if (count < 3) syscall(SYS_exit, 0);
		}`)
	for _, command := range []string{"RUN ./prog", "RUN ./prog by-syscall", "RUN ./prog no counter"} {
		if r := s.behavesAlike(command, "done", launchers[1]); r.Stdout == "done\n" {
			wantContains(t, r.Stderr, "events were lost", "strict seccomp")
		}
	}
}

func TestTraceRecordKeepsATraceFromAnEmptyOne(t *testing.T) {
	s := newLaunchShell(t, "int main(void) {}")
	s.innards("trace record ./prog")
	before := string(s.Read("innards.trace"))
	s.says(1, "trace record --exclude * ./prog", "left out every call")
	if string(s.Read("innards.trace")) != before {
		t.Error("the earlier trace was replaced")
	}
}

func TestTraceAddsUpASplitStack(t *testing.T) {
	s := newLaunchShell(t, `
		int dive(int n) { volatile char b[30000]; b[0] = n; if (n) dive(n - 1); return b[0]; }
		void *run(void *p) { dive(5); dive(5); return p; }
		int main(void) { pthread_t thread; run(0); pthread_create(&thread, NULL, run, NULL); pthread_join(thread, NULL); }`)
	s.Do("gcc -w -g -pthread -finstrument-functions -fsplit-stack -o prog prog.c")
	s.innards("trace record ./prog")
	// Each thread has six arrays, and little else.
	if text := s.innards("trace report --stack"); strings.Count(text, "at least 180") != 2 || strings.Count(text, "at least") != 2 {
		t.Errorf("want two stacks of a little over 180000 bytes:\n%s", text)
	}
}
