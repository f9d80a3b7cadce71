//go:build linux

package test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestKilledWhileWriting(t *testing.T) {
	withEach(t, []string{"ctf convert prog", "ctf merge -a -o prog a.o b.o main.o", "embed --strip prog"}, func(s shell, command string) {
		s.writeAll(program)
		s.Write("ballast.c", "char ballast[16 << 20] = { 1 };")
		s.Do("gcc -g -c a.c b.c main.c")
		s.Do("gcc -o prog a.o b.o main.o ballast.c")
		original := s.Read("prog")
		before, _ := os.ReadDir(s.Root)
		for tries := 0; !s.killWhileWriting(command, int64(len(original))/2); tries++ {
			if tries == 200 {
				s.t.Fatal("it was never caught writing")
			}
			s.Write("prog", string(original))
		}
		if after, _ := os.ReadDir(s.Root); !bytes.Equal(s.Read("prog"), original) || len(after) != len(before) {
			s.t.Fatalf("prog was changed, or a file was left behind: %v", after)
		}
		s.innards(command)
		s.open("prog").wantSymbols(map[string]string{"use_a": "func() int"})
	})
}

// killWhileWriting reports whether the command was killed with fewer than limit bytes written. If not, it has finished.
func (s shell) killWhileWriting(args string, limit int64) bool {
	command := exec.Command(innards, strings.Fields(args)...)
	command.Dir = s.Root
	if err := command.Start(); err != nil {
		s.t.Fatal(err)
	}
	defer func() { _ = command.Wait() }()
	pid := command.Process.Pid
	for s.draftSize(pid) == 0 && processState(pid) != 'Z' {
	}
	_ = command.Process.Signal(syscall.SIGSTOP)
	for state := byte(0); state != 'T' && state != 'Z'; {
		state = processState(pid)
	}
	if size := s.draftSize(pid); size == 0 || size >= limit {
		_ = command.Process.Signal(syscall.SIGCONT)
		return false
	}
	return command.Process.Kill() == nil
}

// draftSize returns how much is in a file of the folder that the process has open for writing.
func (s shell) draftSize(pid int) int64 {
	root, _ := filepath.EvalSymlinks(s.Root)
	links, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	for _, link := range links {
		target, _ := os.Readlink(link)
		access, linkErr := os.Lstat(link)
		if file, err := os.Stat(link); err == nil && linkErr == nil && access.Mode()&0o200 != 0 && strings.HasPrefix(target, root) {
			return file.Size()
		}
	}
	return 0
}

func processState(pid int) byte {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 'Z'
	}
	return stat[bytes.LastIndexByte(stat, ')')+2]
}
