package test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
)

type waitsFor struct {
	Kind, Lock, Symbol string
	Owner              int
	Absent             int `json:"absent_owner"`
	Timed              bool
}

type hangReport struct {
	Deadlocks [][]int
	Threads   []struct {
		TID         int
		Name, State string
		WaitsFor    waitsFor `json:"waits_for"`
	}
}

func (s shell) hangs(args string) (report hangReport) {
	s.t.Helper()
	r := s.try("backtrace --json " + args)
	if err := json.Unmarshal([]byte(r.Stdout), &report); err != nil {
		s.t.Fatalf("backtrace %s: %v\n%s", args, err, r.Stderr)
	}
	return report
}

// wantHangs compares a report with what hangs.c said of itself. outer gives the TIDs by name, if they are not those that it knows.
func (s shell) wantHangs(args string, isMusl bool, outer map[string]int) {
	s.t.Helper()
	tids, locks, names := map[string]int{}, map[string]string{}, map[int]string{}
	for line := range strings.Lines(string(s.Read("roles"))) {
		var name, lock string
		var tid int
		_, _ = fmt.Sscan(line, &name, &tid, &lock)
		if outer != nil {
			tid = outer[name]
		}
		tids[name], locks[name], names[tid] = tid, lock, name
	}
	owners, cycles := map[string]string{"behind": "checked1", "own": "own"}, []string{"own"}
	for _, pair := range []string{"checked", "inherit", "joined", "normal", "recursive", "robust", "shared", "timed"} {
		owners[pair+"1"], owners[pair+"2"], cycles = pair+"2", pair+"1", append(cycles, pair+"1 "+pair+"2")
	}
	unrecorded := []string{"timed"}
	if isMusl {
		unrecorded = append(unrecorded, "own", "normal", "shared", "joined")
		for _, name := range []string{"own", "normal1", "normal2", "shared1", "shared2", "joined2"} {
			delete(owners, name)
		}
		delete(locks, "shared1")
		delete(locks, "shared2")
	}
	cycles = slices.DeleteFunc(cycles, func(c string) bool {
		return slices.ContainsFunc(unrecorded, func(prefix string) bool { return strings.HasPrefix(c, prefix) })
	})
	report := s.hangs(args)
	for _, thread := range report.Threads {
		name, w := names[thread.TID], thread.WaitsFor
		lock := locks[name]
		if !strings.HasPrefix(lock, "0x") {
			lock = ""
		}
		isRight := w.Lock == lock && w.Owner == tids[owners[name]] && w.Timed == (name == "timed2") && (w.Absent != 0) == (name == "orphan" && !isMusl)
		if !isRight || (thread.State == "blocked") != (lock != "" || name == "joined1") || (name == "normal1" && w.Symbol != "normal+0x28" && w.Symbol != "normal+0x30") {
			s.t.Errorf("%s: %s is %s, waiting for %+v; want %q and %d", args, name, thread.State, w, lock, tids[owners[name]])
		}
		if thread.Name != name && name != "" && (thread.Name != "" || strings.HasPrefix(args, "-p")) {
			s.t.Errorf("%s: %s is named %q", args, name, thread.Name)
		}
	}
	var got []string
	for _, cycle := range report.Deadlocks {
		var members []string
		for _, tid := range cycle {
			members = append(members, names[tid])
		}
		slices.Sort(members)
		got = append(got, strings.Join(members, " "))
	}
	slices.Sort(got)
	slices.Sort(cycles)
	if !slices.Equal(got, cycles) {
		s.t.Errorf("%s: the deadlocks are %q, want %q", args, got, cycles)
	}
}

func TestBacktraceOfHangs(t *testing.T) {
	withEach(t, []string{"gcc -O2", "gcc -O2 -static", "musl-gcc -O2", "musl-gcc -O2 -static"}, func(s shell, cc string) {
		s.buildCrasher(cc, "hangs.c")
		isMusl, app := strings.HasPrefix(cc, "musl"), s.startHangs("./app")
		s.wantHangs(app.flag, isMusl, nil)
		s.wantHangs(app.flag, isMusl, nil) // the timed wait has been restarted
		text := s.innards("backtrace " + app.flag)
		top, _, _ := strings.Cut(text, "\n\n")
		wantContains(s.t, top, "\nDeadlock of 2 threads:\n", `"checked2" waits for mutex checked at 0x`)
		wantContains(s.t, text, `"semaphore"`, `"timed1" (with a time limit)`)
		s.gdb("-p", fmt.Sprint(app.Process.Pid), "-ex", "gcore dumped")
		s.wantHangs("dumped", isMusl, nil)
		_ = app.Process.Signal(syscall.SIGSTOP)
		app.awaitState(s.t, "T")
		if state := s.hangs(app.flag).Threads[0].State; state != "stopped" {
			s.t.Errorf("after SIGSTOP the main thread is %q", state)
		}
		s.kernelCore("abort", 256)
		s.wantHangs("core", isMusl, nil)
	})
}

func (s shell) startHangs(line string) running {
	words := strings.Fields(line)
	command := exec.Command(words[0], words[1:]...)
	command.Dir = s.Root
	return s.start(command)
}

func TestBacktraceOfHangsOnAArch64(t *testing.T) {
	s := newShell(t)
	s.buildCrasher("aarch64-linux-gnu-gcc -O2", "hangs.c")
	s.qemuCore("abort")
	s.wantHangs("core -e app --sysroot "+arm64Root, false, nil)
}

func TestBacktraceOfHangsInAPIDNamespace(t *testing.T) {
	withEach(t, []string{"gcc -O2", "musl-gcc -O2 -static"}, func(s shell, cc string) {
		const unshare = "unshare --pid --fork --kill-child --mount-proc "
		if s.Try("sh", "-c", unshare+"true").Status != 0 {
			s.t.Skip("a PID namespace is not allowed")
		}
		s.buildCrasher(cc, "hangs.c")
		parent := s.startHangs(unshare + "./app").Process.Pid
		child, err := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", parent))
		if err != nil {
			s.t.Skip(err)
		}
		pid, outer := strings.TrimSpace(string(child)), map[string]int{}
		tasks, _ := os.ReadDir("/proc/" + pid + "/task")
		for _, task := range tasks {
			var tid int
			name, _ := os.ReadFile("/proc/" + task.Name() + "/comm")
			_, _ = fmt.Sscan(task.Name(), &tid)
			outer[strings.TrimSpace(string(name))] = tid
		}
		s.wantHangs("-p "+pid, strings.HasPrefix(cc, "musl"), outer)
		s.gdb("-p", pid, "-ex", "gcore dumped")
		s.wantHangs("dumped", strings.HasPrefix(cc, "musl"), outer)
	})
}

func TestBacktraceOfAReaderBehindAQueuedWriter(t *testing.T) {
	s := newShell(t)
	s.Write("app.c", `
		#define _GNU_SOURCE
		#include <pthread.h>
		#include <unistd.h>
		pthread_rwlock_t table = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
		void *update(void *p) { pthread_rwlock_wrlock(&table); return p; }
		int main(void) {
			pthread_t writer;
			pthread_rwlock_rdlock(&table);
			pthread_create(&writer, 0, update, 0);
			while (!pthread_rwlock_tryrdlock(&table))
				pthread_rwlock_unlock(&table);
			write(1, "ready\n", 6);
			return pthread_rwlock_rdlock(&table);
		}`)
	s.Do("gcc -O2 -pthread -o app app.c")
	app := s.startApp()
	for range 200 {
		if strings.Count(s.innards("backtrace "+app.flag), "waiting for rwlock table") == 2 {
			return
		}
	}
	t.Errorf("not both wait in:\n%s", s.innards("backtrace "+app.flag))
}

func TestBacktraceOfStandardMutexesInAStrippedProgram(t *testing.T) {
	s := newShell(t)
	s.Write("app.cc", `
		#include <mutex>
		#include <thread>
		#include <unistd.h>
		int main() {
			auto *ledger = new std::mutex;
			std::lock_guard<std::mutex> held(*ledger);
			std::thread clerk([=] { write(1, "ready\n", 6); ledger->lock(); });
			clerk.join();
		}`)
	s.Do("g++ -static -s -pthread -o app app.cc")
	app := s.startApp()
	for range 200 {
		if cycles := s.hangs(app.flag).Deadlocks; len(cycles) == 1 && len(cycles[0]) == 2 {
			wantContains(t, s.innards("backtrace "+app.flag), "waits for the end of thread ", "waits for mutex at 0x")
			return
		}
	}
	t.Errorf("no deadlock in:\n%s", s.innards("backtrace "+app.flag))
}
