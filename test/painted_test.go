package test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

// The painted tests hold innards stack against what programs really use. Each builds
// many cases into one program, which runs them on a painted stack and prints what it saw.

// paintedTarget is a processor, with the flags that choose it.
type paintedTarget struct {
	name       string
	gcc, clang string // clang is "" if it cannot build for the target
	emulator   string // "env" for the host
	linux      bool   // it has glibc
}

func paintedTargets() []paintedTarget {
	thumb := func(name, flags string) paintedTarget {
		return paintedTarget{name, "arm-none-eabi-gcc -mthumb " + flags,
			bareClang + "arm-none-eabi -fshort-enums " + flags, "qemu-arm", false}
	}
	a32 := func(name, flags string) paintedTarget {
		return paintedTarget{name, "arm-none-eabi-gcc -marm " + flags, bareClang + "arm-none-eabi -marm -fshort-enums " + flags, "qemu-arm", false}
	}
	riscv := func(name, bits, flags string) paintedTarget {
		// Small constants would go among the variables, where nothing shows that they are constant.
		return paintedTarget{name, "riscv64-unknown-elf-gcc -msmall-data-limit=0 " + flags,
			bareClang + "riscv" + bits + "-unknown-elf " + flags, "qemu-riscv" + bits, false}
	}
	// The assembler that reads windows.s knows no windows by itself. Only GNU ld links for Xtensa.
	windows, _ := filepath.Abs("testdata/stack/painted/windows.s")
	const xtensa = "xtensa-lx106-elf-gcc -mlongcalls -mtext-section-literals"
	return []paintedTarget{
		{"x86-64", "x86_64-linux-gnu-gcc", "clang --target=x86_64-linux-gnu", "env", true},
		{"aarch64", "aarch64-linux-gnu-gcc", "clang --target=aarch64-linux-gnu", "qemu-aarch64 -L /usr/aarch64-linux-gnu", true},
		thumb("thumb-v6m", "-mcpu=cortex-m0"),
		thumb("thumb-v7m", "-mcpu=cortex-m3"),
		thumb("thumb-v7em-fpu", "-mcpu=cortex-m4 -mfpu=fpv4-sp-d16 -mfloat-abi=hard"),
		riscv("rv32", "32", "-march=rv32imac -mabi=ilp32"),
		riscv("rv32-save-restore", "32", "-march=rv32imac -mabi=ilp32 -msave-restore"),
		riscv("rv64", "64", "-march=rv64imafdc -mabi=lp64d"),
		riscv("rv64-save-restore", "64", "-march=rv64imac -mabi=lp64 -msave-restore"),
		{"xtensa-call0", xtensa, "", "qemu-xtensa -cpu lx106", false},
		{"xtensa-windowed", xtensa + " -mabi=windowed -Wa," + windows, "", "qemu-xtensa -cpu dc233c", false},
		a32("a32-v4t", "-mcpu=arm7tdmi"),
		a32("a32-v7-neon", "-mcpu=cortex-a9 -mfpu=neon -mfloat-abi=hard"), // its libraries are Thumb
		{"i386", "i686-linux-gnu-gcc", "clang --target=i686-linux-gnu", "qemu-i386 -L /usr/i686-linux-gnu", true},
		{"powerpc", "powerpc-linux-gnu-gcc", "clang --target=powerpc-linux-gnu -msecure-plt", "qemu-ppc -L /usr/powerpc-linux-gnu", true},
	}
}

func (t paintedTarget) thumb() bool { return t.emulator == "qemu-arm" }

// unseenBytes is how far the stack pointer may go below the last write. libgcc's __riscv_save_4
// makes room for every saved register, and at once gives back what it does not need.
func (t paintedTarget) unseenBytes() int64 {
	switch t.name {
	case "rv32-save-restore":
		return 32
	case "rv64-save-restore":
		return 64
	case "xtensa-windowed": // the innermost frames may hold only windows, which are written when the registers run out
		return 128
	case "i386": // a frame that is realigned is taken to start aligned to only four bytes
		return 12
	}
	return 0
}

// ableTo leaves out the builds that the target's tools cannot make.
func (t paintedTarget) ableTo(builds []string) []string {
	return slices.DeleteFunc(slices.Clone(builds), func(build string) bool {
		return (t.clang == "" && strings.HasPrefix(build, "clang")) || (t.name == "xtensa-windowed" && strings.Contains(build, "-fPIC"))
	})
}

func anyTarget(paintedTarget) bool { return true }

// painter builds and runs programs for one target with one compiler.
type painter struct {
	shell
	target paintedTarget
	build  string // "gcc" or "clang", then flags
	common shell  // holds the objects that all builds for the target share
}

func usualBuilds() []string {
	return []string{"gcc -O0", "gcc -O2", "gcc -Os", "clang -O0", "clang -O2", "clang -Os"}
}

// withPainters runs a test for each build on each target that is wanted.
func withPainters(t *testing.T, wanted func(paintedTarget) bool, builds []string, test func(p painter)) {
	t.Parallel()
	for turn, target := range paintedTargets() {
		if !wanted(target) {
			continue
		}
		t.Run(target.name, func(t *testing.T) {
			s := newShell(t)
			s.copyPainted()
			s.Do(target.gcc + " -O1 -c harness.c memory.c system.S routines.S")
			for _, build := range testkit.Sweep(target.ableTo(builds), turn) {
				t.Run(build, func(t *testing.T) {
					p := painter{newShell(t), target, build, s}
					p.copyPainted()
					defer p.keepIfFailed()
					test(p)
				})
			}
		})
	}
}

func (s shell) copyPainted() {
	if err := os.CopyFS(s.Root, os.DirFS("testdata/stack/painted")); err != nil {
		s.t.Fatal(err)
	}
}

// compile makes an object of each source. Code is position-dependent unless the build says otherwise.
func (p painter) compile(args string) {
	p.t.Helper()
	compiler, flags, _ := strings.Cut(p.build, " ")
	command := p.target.gcc
	if compiler == "clang" {
		command = p.target.clang
	}
	p.Do(command + " -c -w -fno-pie " + flags + " " + args)
}

// link makes prog, with GNU ld after gcc and with lld after clang.
func (p painter) link(args string) {
	p.t.Helper()
	driver := p.target.gcc
	if strings.HasPrefix(p.build, "clang") {
		driver = withLLD(p.t, driver+" -fuse-ld=lld")
	}
	p.Do(driver + " -o prog " + p.common.Path("harness.o") + " " + p.common.Path("system.o") + " " + args)
}

// linkBare links with no start-up code, and with no C library but newlib.
func (p painter) linkBare(args string) {
	p.t.Helper()
	switch {
	case p.target.thumb():
		p.link("-nostdlib " + args + " -Wl,--start-group -lm -lc -lnosys -lgcc -Wl,--end-group")
	case p.target.linux && strings.Contains(p.build, "-fPIC"):
		p.link("-nostdlib -pie " + args + " " + p.common.Path("memory.o") + " -lgcc")
	default:
		p.link("-nostdlib -static " + args + " " + p.common.Path("memory.o") + " -lgcc")
	}
}

// linkWithLibc links with static glibc or newlib.
func (p painter) linkWithLibc(args string) {
	p.t.Helper()
	if p.target.linux {
		p.link("-static " + args + " -lm")
	} else {
		p.linkBare(args)
	}
}

// paintedRun is what the harness saw of one case. What is wanted of innards is one of:
//
//	tight         a bound, within 10% or 32 bytes of the run
//	bound         a bound; the worst path may not have run
//	assumed       that verdict
//	close         that verdict, with at most 1.5 times the run, and room for recursion that it did not need
//	close:calm    the same for the bytes without aborts
//	known         the verdict bound or assumed
//	near          the same, with at most 1.5 times the run, and room for recursion
//	covered       any verdict, and a figure that covers the run
//	honest        a figure that covers the run, or the verdict unknown
//	via:NAME      the same, and that function is among those that it reaches
//	unknown       that verdict
//	unknown:KIND  that verdict, with a reason of that kind
type paintedRun struct {
	name, want string
	label      string // for messages
	address    uint64
	bytes      int64
}

func (p painter) run() []paintedRun {
	p.t.Helper()
	return p.runWith("")
}

// runWith gives the harness an argument.
func (p painter) runWith(mode string) (runs []paintedRun) {
	p.t.Helper()
	for line := range strings.Lines(p.Do(p.target.emulator + " ./prog " + mode)) {
		var r paintedRun
		if _, err := fmt.Sscan(line, &r.name, &r.address, &r.bytes, &r.want); err != nil {
			p.t.Fatalf("the harness printed %q: %v", line, err)
		}
		r.label = r.name
		runs = append(runs, r)
	}
	if len(runs) == 0 {
		p.t.Fatal("the harness ran no case")
	}
	return runs
}

// stackFigure is a root, or the main stack, in a JSON report.
type stackFigure struct {
	Name, Verdict      string
	Bytes              int64
	BytesWithoutAborts int64 `json:"bytes_without_aborts"`
	Path               []struct {
		Function     string
		Bytes, Count int64
	}
	Assumptions, Unknowns []stackReason
}

type stackReason struct{ Kind, Function, Detail string }

type stackFigures struct {
	Roots     []stackFigure
	MainStack stackFigure `json:"main_stack"`
}

func (s shell) stackFigures(args string) (report stackFigures) {
	s.t.Helper()
	if err := json.Unmarshal([]byte(s.innards("stack --json "+args)), &report); err != nil {
		s.t.Fatal(err)
	}
	return report
}

// check runs prog and holds innards against every case.
func (p painter) check() []paintedRun {
	p.t.Helper()
	runs := p.run()
	p.compare(runs, "prog", "")
	return runs
}

// compare analyzes a file. To the configuration it adds that the cases are roots,
// which keeps the harness's pointers to them from counting.
func (p painter) compare(runs []paintedRun, file, config string) {
	p.t.Helper()
	for _, r := range runs {
		config += "[roots." + r.name + "]\n"
	}
	p.Write(file+".toml", config)
	roots := p.stackFigures("--config " + file + ".toml " + file).Roots
	for _, r := range runs {
		i := slices.IndexFunc(roots, func(root stackFigure) bool { return root.Name == r.name })
		if i < 0 {
			p.t.Errorf("%s is not among the roots", r.name)
			continue
		}
		if callee, isWanted := strings.CutPrefix(r.want, "via:"); isWanted {
			wantContains(p.t, p.innards("stack --dot --config "+file+".toml -e "+r.name+" "+file), `"`+callee+`\n`)
			r.want = "honest"
		}
		if p.fallsBack(r.name) {
			r.want = "covered"
		}
		if p.showsNoLimit(r.name) && r.want == "tight" && restsOnFoldedIndex(roots[i]) {
			r.want = "assumed"
		}
		if fault := r.fault(roots[i], p.target.unseenBytes()); fault != "" {
			root := roots[i]
			p.t.Errorf("%s: %s: it used %d, and innards says %d, %s\npath %v, assumptions %v, unknowns %v",
				r.label, fault, r.bytes, root.Bytes, root.Verdict, root.Path, root.Assumptions, root.Unknowns)
		}
	}
}

// fallsBack lists the calls through constant tables whose address the walk loses, as docs/stack-analysis.md describes.
func (p painter) fallsBack(name string) bool {
	switch name {
	case "table_of_structs":
		return strings.HasPrefix(p.target.name, "rv64") && p.build == "clang -O0"
	case "table_of_structs_searched":
		return strings.HasPrefix(p.build, "clang") && (p.target.linux || p.target.name == "thumb-v6m")
	case "seed1", "seed4":
		return p.target.name == "xtensa-call0" && p.build == "gcc -Os"
	case "switch_on_64_bits", "switch_without_default", "computed_goto", "computed_goto_by_offset":
		// After a jump with no limit no register is trusted, and these builds make each call through one.
		return p.target.name == "xtensa-windowed" || (p.target.name == "xtensa-call0" && strings.Contains(p.build, "-fPIC"))
	case "seed2":
		return p.fallsBack("seed1") || (p.target.name == "rv64-save-restore" && p.build == "gcc -O2")
	}
	return false
}

// showsNoLimit lists the calls through constant tables whose index has a limit that the walk cannot see.
func (p painter) showsNoLimit(name string) bool {
	switch name {
	case "table_with_unchecked_index":
		return (strings.HasPrefix(p.target.name, "rv") || p.target.name == "powerpc") && strings.HasPrefix(p.build, "clang -Oz")
	case "table_of_structs_searched":
		return (strings.HasPrefix(p.target.name, "thumb-v7") || strings.HasPrefix(p.target.name, "a32")) && p.build == "clang -O2"
	case "table_of_structs":
		return p.target.name == "thumb-v6m" && strings.HasPrefix(p.build, "gcc")
	case "table_in_tail_call":
		return p.target.name == "aarch64" && p.build == "clang -O0"
	}
	return strings.HasPrefix(name, "seed")
}

func restsOnFoldedIndex(root stackFigure) bool {
	return len(root.Assumptions) > 0 && !slices.ContainsFunc(root.Assumptions, func(a stackReason) bool { return a.Kind != "folded-index" })
}

// keepIfFailed puts the sources and programs where go test -artifacts keeps them.
func (p painter) keepIfFailed() {
	if p.t.Failed() {
		_ = os.CopyFS(filepath.Join(p.t.ArtifactDir(), strings.ReplaceAll(p.t.Name(), "/", "_")), os.DirFS(p.Root))
	}
}

// fault says how a figure falls short of what the case wants, or returns "".
func (r paintedRun) fault(root stackFigure, unseen int64) string {
	want, kind, _ := strings.Cut(r.want, ":")
	verdict := want
	switch want {
	case "tight":
		verdict = "bound"
	case "close":
		verdict = "assumed"
		if kind == "calm" && root.BytesWithoutAborts > 0 {
			root.Bytes = root.BytesWithoutAborts
		}
		kind = ""
	case "known", "near":
		verdict = root.Verdict
		if verdict == "unknown" {
			verdict = "bound or assumed"
		}
	case "covered", "honest":
		verdict = root.Verdict
	}
	switch {
	case root.Bytes < r.bytes && (root.Verdict != "unknown" || want == "covered"):
		return "TOO LOW"
	case root.Verdict != verdict:
		return "want the verdict " + verdict
	case kind != "" && !slices.ContainsFunc(root.Unknowns, func(u stackReason) bool { return u.Kind == kind }):
		return "want the reason " + kind
	case want == "tight" && root.Bytes-root.arithmeticBytes()-unseen-r.bytes > max(32, r.bytes/10),
		(want == "close" || want == "near") && root.Bytes > r.bytes*3/2+root.repeatedBytes():
		return "too high"
	}
	return ""
}

// repeatedBytes is the share of recursion in the worst path.
func (f stackFigure) repeatedBytes() (sum int64) {
	for _, step := range f.Path {
		if step.Count > 1 {
			sum += step.Bytes
		}
	}
	return sum
}

// arithmeticBytes is the share of libgcc's division and soft float in the worst path.
// Their way depends on the operands, so a case cannot be sure that the worst one runs.
func (f stackFigure) arithmeticBytes() (sum int64) {
	for _, step := range f.Path {
		if strings.HasPrefix(step.Function, "__") && !strings.HasPrefix(step.Function, "__riscv_") {
			sum += step.Bytes
		}
	}
	return sum
}

// bareClang keeps out the host's libc++, whose headers do not compile for bare hardware.
const bareClang = "clang -nostdinc++ -Qunused-arguments --target="
