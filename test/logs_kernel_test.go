package test

import (
	"debug/elf"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

// Debian's kernel boots under QEMU and loads a module in which one instruction was replaced. An illegal one gives an oops,
// and a jump to itself gives the watchdog's trace through an interrupt. Both end in a panic.

const moduleLoader = `#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>
int main(void) { return syscall(SYS_finit_module, open("/dummy.ko", O_RDONLY), "", 0); }
`

// initramfs returns a cpio archive of executable files, given as a name and the contents of each.
func initramfs(files ...string) (archive string) {
	pad := func(s string) string { return s + "\x00\x00\x00"[:-len(s)&3] }
	for file := range slices.Chunk(append(files, "TRAILER!!!", ""), 2) {
		header := "070701"
		for _, field := range []int{0, 0o100755, 0, 0, 1, 0, len(file[1]), 0, 0, 0, 0, len(file[0]) + 1, 0} {
			header += fmt.Sprintf("%08x", field)
		}
		archive += pad(header+file[0]+"\x00") + pad(file[1])
	}
	return archive
}

// withInstruction returns a module that has it in dummy_setup, just after its first call, and the offset of that place.
func (s shell) withInstruction(objdump, module, instruction string) (image string, offset uint64) {
	listing := s.Run(objdump, "--disassemble=dummy_setup", "--no-show-raw-insn", module)
	found := regexp.MustCompile(`(?s)(?:push|stp).*?\t(?:call|bl)\s[^\n]*\n *(\w+):`).FindStringSubmatch(listing)
	f, err := elf.Open(module)
	data, _ := os.ReadFile(module)
	if err != nil || found == nil {
		s.t.Fatal(err, listing)
	}
	defer f.Close()
	_, _ = fmt.Sscanf(found[1], "%x", &offset)
	copy(data[f.Section(".text").Offset+offset:], instruction)
	return string(data), offset - s.loggedSymbol(module, "dummy_setup").Value
}

func TestRealSymbolizeKernelOops(t *testing.T) {
	for _, machine := range []struct{ name, arch, folder, instruction, qemu, console, phrase string }{
		{"x86_64 oops", "x86_64", "", "\x0f\x0b", "", "ttyS0", "RIP: 0010:dummy_setup+"},
		{"x86_64 lockup", "x86_64", "", "\xeb\xfe", "", "ttyS0", "<IRQ>"},
		{"aarch64 lockup", "aarch64", "arm64/", "\x00\x00\x00\x14", "-M virt -cpu cortex-a57", "ttyAMA0", "el1h_64_irq+"},
		{"aarch64 oops", "aarch64", "arm64/", "\x00\x00\x00\x00", "-M virt -cpu cortex-a57", "ttyAMA0", "pc : dummy_setup+"},
	} {
		t.Run(machine.name, func(t *testing.T) {
			s := newShell(t)
			tools := machine.arch + "-linux-gnu-"
			kernel := testkit.RealInput(t, machine.folder+kernelPattern)[0]
			module := testkit.RealInput(t, machine.folder+"usr/lib/debug/lib/modules/*/kernel/drivers/net/dummy.ko")[0]
			s.Write("init.c", moduleLoader)
			s.Do(tools + "gcc -static -o init init.c")
			broken, trap := s.withInstruction(tools+"objdump", module, machine.instruction)
			s.Write("initramfs", initramfs("init", string(s.Read("init")), "dummy.ko", broken))
			image, watchdog := kernel, "nosoftlockup"
			if strings.HasSuffix(machine.name, "lockup") {
				watchdog = "watchdog_thresh=5 softlockup_panic=1"
			}
			if machine.folder != "" {
				image = "Image"
				s.Run(tools+"objcopy", "-O", "binary", kernel, image)
			}
			log := s.Run("timeout", slices.Concat([]string{"300", testkit.Tool(t, "qemu-system-"+machine.arch)}, strings.Fields(machine.qemu+
				" -nodefaults -display none -serial stdio -no-reboot -m 256 -initrd initramfs"),
				[]string{"-kernel", image, "-append", "panic=-1 loglevel=5 " + watchdog + " console=" + machine.console})...)
			wantContains(t, log, machine.phrase, " [dummy]", "Kernel panic")
			s.Write("log", log)
			s.Run(testkit.Tool(t, "ld.lld"), "-shared", "--noinhibit-exec", "-o", "linked", module) // gives each section its own addresses
			s.judgeKernelFrames(kernel, module, fmt.Sprintf("dummy_setup+%#x/", trap))
		})
	}
}

// judgeKernelFrames compares every frame of the log with llvm-symbolizer's. All are return addresses but the trap.
func (s shell) judgeKernelFrames(kernel, module, trap string) {
	log := string(s.Read("log"))
	places := regexp.MustCompile(`(\? |lr : )?([\w.]+)\+(0x\w+)/(0x\w+)( \[dummy)?`).FindAllStringSubmatch(log, -1)
	records := slices.Collect(strings.Lines(s.innards("symbolize --json log -e " + kernel + " -e " + module)))
	if len(records) != len(places) || len(places) < 10 {
		s.t.Fatalf("%d records for %d frames in:\n%s", len(records), len(places), log)
	}
	got, addresses := map[string][]string{}, map[string][]uint64{}
	for i, place := range places {
		var record struct {
			Inferred bool
			Frames   []struct{ File, Line any }
		}
		if err := json.Unmarshal([]byte(records[i]), &record); err != nil {
			s.t.Fatal(err)
		}
		var offset uint64
		_, _ = fmt.Sscan(place[3], &offset)
		isGuess, file := place[1] == "? ", kernel
		if isGuess && len(record.Frames) == 0 && (offset == 0 || place[3] == place[4]) { // a pointer to a function
			continue
		}
		if record.Inferred != isGuess || len(record.Frames) == 0 {
			s.t.Errorf("%s gave %s", place[0], records[i])
		}
		if place[5] != "" {
			file = "linked"
		}
		if place[1] == "lr : " || (offset != 0 && !strings.Contains(place[0], trap)) {
			offset--
		}
		var lines []string
		for _, f := range record.Frames {
			if f.Line != nil {
				lines = append(lines, fmt.Sprintf("%v:%v", f.File, f.Line))
			}
		}
		got[file] = append(got[file], strings.Join(lines, " "))
		addresses[file] = append(addresses[file], s.loggedSymbol(file, place[2]).Value+offset)
	}
	for file, list := range addresses {
		for i, frames := range s.llvmFrames(file, list) {
			for j, frame := range frames {
				frames[j] = frame[strings.Index(frame, " ")+1 : strings.LastIndex(frame, ":")]
			}
			if want := strings.Join(frames, " "); got[file][i] != want {
				s.t.Errorf("%#x of %s is at %q, want %q", list[i], file, got[file][i], want)
			}
		}
	}
}
