package test

import (
	"crypto/sha256"
	"debug/elf"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"os"
	"slices"
	"strings"
	"testing"
)

const (
	pumpBoard = "qemu-system-arm -M mps2-an385 -display none -serial null -monitor none -nic none -kernel pump.elf " +
		"-chardev file,id=out,path=printed.txt -semihosting-config enable=on,target=native,chardev=out"
	pumpRAM    = " -e pump.elf --memory 0x20000000=ram.bin "
	pumpFrames = "per_stroke meter reset"
)

func (s shell) buildPump(flags string) {
	s.t.Helper()
	if _, err := os.Stat(s.Path("pump.c")); err != nil {
		if err := os.CopyFS(s.Root, os.DirFS("testdata/dumps")); err != nil {
			s.t.Fatal(err)
		}
	}
	s.Do("arm-none-eabi-gcc -mcpu=cortex-m3 -mthumb -g -O1 -nostdlib -T pump.ld pump.c -o pump.elf " + flags)
}

// dumpPump has gdb save all that it can of the firmware once that has faulted.
func (s shell) dumpPump() {
	s.t.Helper()
	s.buildPump("")
	s.Do("qemu-system-arm --version")
	s.Write("dump.gdb", "target remote | exec timeout 60 "+pumpBoard+" -S -gdb stdio\nbreak halt\ncontinue\ninfo registers\nbacktrace\n"+
		"dump binary memory ram.bin 0x20000000 0x20000400\ndump binary memory scb.bin 0xe000ed28 0xe000ed3c\ngcore core\nkill\n")
	s.Env = append(s.Env, "DEBUGINFOD_URLS=")
	s.Write("gdb.txt", s.Try("gdb-multiarch", "-nx", "-batch", "-x", "dump.gdb", "pump.elf").Stdout)
}

// wantPumpFault checks the frames from the one that faulted, and the kind of the cause unless that is "".
func (s shell) wantPumpFault(args, kind string) {
	s.t.Helper()
	var report struct {
		Cause   struct{ Kind string }
		Threads []struct{ Frames []struct{ Function string } }
	}
	if err := json.Unmarshal([]byte(s.innards("backtrace --json "+args)), &report); err != nil {
		s.t.Fatal(err)
	}
	var names []string
	for _, f := range report.Threads[0].Frames {
		names = append(names, f.Function)
	}
	if got := strings.Join(names, " "); !strings.HasSuffix(got, pumpFrames) || (kind != "" && report.Cause.Kind != kind) {
		s.t.Errorf("%s: got %s and %q, want %s and %q", args, got, report.Cause.Kind, pumpFrames, kind)
	}
}

func (s shell) wantPumpGlobals(args string) {
	s.t.Helper()
	got := s.innards("print " + args + " inlet.state inlet.trim inlet.stuck inlet.litres inlet.label inlet.twin->label curve")
	wantContains(s.t, got, "state = OPEN\n", "trim = -9\n", "stuck = 3\n", "litres = -6000000000\n", `"inlet"`, `"drain"`, "{-5, 40, 900}")
}

func appendWords(b []byte, words ...uint32) []byte {
	b, _ = binary.Append(b, binary.LittleEndian, words)
	return b
}

// pumpAsZephyr packs the RAM, and the exception's frame in it, as Zephyr does.
func (s shell) pumpAsZephyr() []byte {
	var lowest uint32
	ram := s.Read("ram.bin")
	if _, err := fmt.Sscanf(strings.TrimSpace(string(s.Read("printed.txt"))), "addr: %x", &lowest); err != nil {
		s.t.Fatal(err)
	}
	const divisionByZero = 30
	dump := appendWords([]byte("ZE\x01\x00\x03\x00\x05\x00"), divisionByZero)
	dump = append(append(dump, "A\x01\x00\x24\x00"...), ram[lowest-0x20000000-32:][:32]...)
	dump = append(appendWords(dump, lowest-32), "M\x01\x00"...)
	return append(appendWords(dump, 0x20000000, 0x20000400), ram...)
}

func TestFirmwareDumps(t *testing.T) {
	s := newShell(t)
	s.dumpPump()
	zephyr := s.pumpAsZephyr()
	s.Write("zephyr.bin", string(zephyr))
	lines := []string{"E: #CD:BEGIN#"}
	for chunk := range slices.Chunk(zephyr, 32) {
		lines = append(lines, fmt.Sprintf("\x1b[1;31m<err> coredump: #CD:%x\x1b[0m", chunk))
	}
	lines = append(lines, "E: #CD:END#")
	s.Write("zephyr.txt", strings.Join(lines, "\r\n"))

	s.Do("gzip -k core")
	s.Write("inlet.state", "not a dump")
	for _, inputs := range []string{pumpRAM, "-e pump.elf core.gz", "-e pump.elf core", "-e pump.elf zephyr.bin", "-e pump.elf --log zephyr.txt"} {
		s.wantPumpGlobals(inputs)
	}
	s.says(1, "print"+pumpRAM+"resets", "0x20200000", "not in the dump")
	wantContains(t, s.innards("print -e pump.elf core resets"), "resets = 5")
	wantContains(t, s.innards("info core -e pump.elf"), "firmware", "the build that ran")
	wantContains(t, s.innards("info zephyr.bin"), "Zephyr", "-e")

	s.wantPumpFault("-e pump.elf core", "")
	for _, inputs := range []string{"core --memory 0xe000ed28=scb.bin", "zephyr.bin", "--log zephyr.txt", "--log printed.txt", "core --log printed.txt"} {
		s.wantPumpFault("-e pump.elf "+inputs, "arithmetic")
	}
	s.wantPumpFault(pumpRAM+"--memory 0xe000ed28=scb.bin --log gdb.txt", "arithmetic")
	wantContains(t, s.innards("backtrace --args --locals -e pump.elf core"), "volume = -27", "count = 0", "{7, -8, 3}", "later = 8589934593")
	wantContains(t, s.innards("print -e pump.elf zephyr.bin --frame 1 samples[1]"), "= -8")

	s.Write("cut.bin", string(s.Read("ram.bin")[:8]))
	s.says(1, "print -e pump.elf --memory 0x20000000=cut.bin inlet.twin", "truncated")
	s.Write("cut.core", string(s.Read("core")[:600]))
	s.Write("cut.zephyr", string(zephyr[:500]))
	s.Write("cut.txt", strings.Join(lines[:20], "\n"))
	for _, inputs := range []string{"cut.core", "cut.zephyr", "--log cut.txt"} {
		s.says(0, "print -e pump.elf "+inputs+" curve", "truncated")
	}
	s.Write("gap.txt", strings.Join(slices.Delete(lines, 4, 5), "\n"))
	wantContains(t, s.try("print -e pump.elf --log gap.txt inlet.litres").Stderr, "lines are missing", "not in the dump")
	s.says(1, "print core curve", "-e")
	s.says(1, "backtrace -e pump.elf zephyr.txt", "--log")
	s.says(1, "print -e pump.elf --log pump.ld curve", "no registers")
	wantContains(t, s.try("print -e pump.elf --memory 20000000=ram.bin curve").Stderr, "ADDRESS=FILE")

	s.buildPump("-DRESETS=4")
	s.says(1, "print -e pump.elf core curve", "another build")
	s.Write("first.c", "int first(int x) { return x * x + 77; }")
	s.Do("arm-none-eabi-gcc -mcpu=cortex-m3 -mthumb -g -O1 -nostdlib -T pump.ld first.c pump.c -o pump.elf")
	s.says(0, "print"+pumpRAM+"curve", "another build")
}

func TestBigEndianFirmware(t *testing.T) {
	s := newShell(t)
	s.buildPump("-mbig-endian")
	s.Do("arm-none-eabi-objcopy -O binary -j .data pump.elf ram.bin")
	wantContains(t, s.innards("print"+pumpRAM+"drain.label curve hooks"), `"drain"`, "{-5, 40, 900}", "halt")
}

func TestESPDumps(t *testing.T) {
	s := newShell(t)
	s.Write("fw.c", "int level = 1; void _start(void) { for (;;) level++; }")
	s.Do("riscv64-unknown-elf-gcc -march=rv32imc -mabi=ilp32 -g -nostdlib -Wl,-Tdata=0x3fc80000 fw.c -o fw.elf")
	hash := fmt.Sprintf("%x", sha256.Sum256(s.Read("fw.elf")))
	note := append(appendWords(nil, 19, 16, 8266), "ESP_CORE_DUMP_INFO\x00\x00\x02\x01\x05\x00"+hash[:9]+"\x00\x00\x00"...)
	const headers = 52 + 2*32
	dump := appendWords(nil, uint32(24+headers+4+len(note)+4), 0x5_0102, 0, 0, 0, 0)
	for _, part := range []any{
		elf.Header32{
			Ident: [16]byte{0x7f, 'E', 'L', 'F', 1, 1, 1}, Type: uint16(elf.ET_CORE), Machine: uint16(elf.EM_RISCV),
			Version: 1, Phoff: 52, Ehsize: 52, Phentsize: 32, Phnum: 2,
		},
		elf.Prog32{Type: uint32(elf.PT_LOAD), Off: headers, Vaddr: 0x3fc80000, Filesz: 4, Memsz: 4},
		elf.Prog32{Type: uint32(elf.PT_NOTE), Off: headers + 4, Filesz: uint32(len(note))},
		uint32(77), note,
	} {
		dump, _ = binary.Append(dump, binary.LittleEndian, part)
	}
	dump = appendWords(dump, crc32.ChecksumIEEE(dump))
	s.Write("partition", string(dump)+strings.Repeat("\xff", 100))
	text := "I (9) boot\n=========== CORE DUMP START ===========\n"
	for chunk := range slices.Chunk(dump, 47) {
		text += base64.StdEncoding.EncodeToString(chunk) + "\n"
	}
	s.Write("uart.txt", text+"=========== CORE DUMP END ===========\n")
	for _, inputs := range []string{"partition", "--log uart.txt"} {
		wantContains(t, s.innards("print -e fw.elf "+inputs+" level"), "level = 77")
	}
	lines := strings.SplitAfter(text, "\n")
	s.Write("gap.txt", strings.Join(slices.Delete(lines, 5, 6), "")+"=========== CORE DUMP END ===========\n")
	s.says(1, "print -e fw.elf --log gap.txt level", "lines are missing")
	s.Write("cut", string(dump[:60]))
	s.says(1, "print -e fw.elf cut level", "truncated")
	dump[24+headers]++
	s.Write("damaged", string(dump))
	s.says(1, "print -e fw.elf damaged level", "checksum")
	s.Do("riscv64-unknown-elf-gcc -march=rv32imc -mabi=ilp32 -g -O1 -nostdlib fw.c -o fw.elf")
	s.says(1, "print -e fw.elf partition level", "another build", hash[:9])
}
