package test

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

// TestPaintedObjects runs the cases once they are linked, and analyses them before.
func TestPaintedObjects(t *testing.T) {
	builds := []string{"gcc -O2", "clang -O2 -fPIC", "gcc -Os -g -ffunction-sections -fdata-sections", "clang -Os", "gcc -O2 -fPIC"}
	withPainters(t, anyTarget, builds, func(p painter) {
		p.buildOwnCases()
		runs := p.run()
		// What the linked program gets is the most that can be asked for.
		linked := p.stackFigures("-a prog").Roots
		p.Do(p.target.gcc + " -r -nostdlib -o whole.o cases.o " + p.common.Path("routines.o") + " " + p.common.Path("memory.o") + " -lgcc")
		roots := p.stackFigures("-a whole.o " + p.common.Path("harness.o")).Roots
		for _, r := range runs {
			isCase := func(root stackFigure) bool { return root.Name == r.name }
			i, j := slices.IndexFunc(roots, isCase), slices.IndexFunc(linked, isCase)
			if i < 0 || j < 0 {
				continue // it shares its code with another
			}
			if r.want != "tight" || linked[j].Verdict != "bound" || slices.ContainsFunc(roots[i].Assumptions, func(a stackReason) bool { return a.Kind == "weak-kept" }) {
				r.want = "honest"
			}
			if fault := r.fault(roots[i], p.target.unseenBytes()); fault != "" {
				p.t.Errorf("%s: %s: it used %d, and innards says %+v", r.name, fault, r.bytes, roots[i])
			}
		}
	})
}

func TestObjectsKeepTheirRecords(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", holding+"HOLD(helper, 1000) int main(int n) { return helper(n) + 1; }")
	s.Do("x86_64-linux-gnu-gcc -w -O1 -c -fcallgraph-info=su,da a.c")
	s.Do("x86_64-linux-gnu-gcc -o prog a.o")
	s.Do("x86_64-linux-gnu-objcopy --add-section .GNU.callgraph=a.ci a.o recorded.o")
	for inputs, verdict := range map[string]string{
		"a.o": "bound", "a.o a.ci": "assumed", "recorded.o": "assumed", "--source code recorded.o": "bound", "a.o prog": "bound",
	} {
		if got := s.stackFigures(inputs).Roots[0]; got.Verdict != verdict || got.Bytes < 900 {
			t.Errorf("%s: want %s, got %+v", inputs, verdict, got)
		}
	}
	s.says(1, "stack --source compiler a.o", "no call graph")
}

func TestPointersMayComeFromOtherObjects(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", holding+`static HOLD(own, 100) struct port { int (*hook)(int); } port = {own};
		int fire(struct port *p) { return p->hook(0) + 1; }
		static int (*volatile kept)(int) = own;
		int private(void) { return kept(0) + 1; }`)
	for _, flags := range []string{"", "-g"} {
		s.Do("x86_64-linux-gnu-gcc -O2 -c a.c " + flags)
		for _, root := range s.stackFigures("-e fire,private a.o").Roots {
			if root.isUnknownFor("indirect-call", "fire") != (root.Name == "fire") || (root.Name == "private" && root.Verdict == "unknown") {
				t.Errorf("%q: %+v", flags, root)
			}
		}
	}
}

func TestRelocationThatIsNotModelled(t *testing.T) {
	s := newShell(t)
	s.Write("a.s", `.globl odd, plain; .type odd, @function; .type plain, @function
		odd: mov $0, %eax; .reloc . - 4, R_X86_64_SIZE32, plain; ret; .size odd, . - odd
		plain: ret; .size plain, 1`)
	s.Do("x86_64-linux-gnu-gcc -c a.s")
	roots := s.stackFigures("-e odd,plain a.o").Roots
	for _, root := range roots {
		if root.isUnknownFor("undecodable", "odd") != (root.Name == "odd") {
			t.Errorf("%+v", root)
		}
	}
}

func TestObjectOutOfReachOfItsROM(t *testing.T) {
	s := newShell(t)
	const thumb = "arm-none-eabi-gcc -mthumb -mcpu=cortex-m3 -O2 -nostdlib "
	s.Write("rom.c", holding+"HOLD(serve, 700)")
	s.Write("a.c", "int serve(int); int main(void) { return serve(0) + 1; }")
	s.Do(thumb + "-Wl,-Ttext=0x1000,-e,serve -o rom.elf rom.c")
	s.Do(thumb + "-c a.c")
	if got := s.stackFigures("a.o rom.elf").Roots[0]; got.Verdict != "bound" || got.Bytes < 700 {
		t.Errorf("%+v", got)
	}
}

func TestKernelModule(t *testing.T) {
	s := newShell(t)
	source, _ := filepath.Abs("testdata/stack/module.S")
	for _, featureBytes := range []string{"2", "4"} {
		s.Do("x86_64-linux-gnu-gcc -c -o example.ko -DFEATURE_BYTES=" + featureBytes + " " + source)
		sized := 0
		for _, root := range s.stackFigures("-a example.ko").Roots {
			want, err := strconv.ParseInt(root.Name[strings.LastIndexByte(root.Name, '_')+1:], 10, 64)
			if err == nil && (root.Bytes != want || root.Verdict != "assumed") {
				t.Errorf("with %s bytes of features: %+v", featureBytes, root)
			} else if err == nil {
				sized++
			}
		}
		if sized != 7 {
			t.Errorf("%d functions have their sizes", sized)
		}
	}
	if got := s.stackFigures("-e static_call example.ko").Roots[0]; !got.isUnknownFor("indirect-call", "__SCT__hook") {
		t.Errorf("%+v", got)
	}
	s.Write("data.c", `__attribute__((section(".modinfo"))) const char name[] = "name=data";`)
	s.Do("x86_64-linux-gnu-gcc -c -o data.ko data.c")
	wantContains(t, s.innards("stack -a --html data.html data.ko"), "no functions")
	s.Do("xz -k example.ko")
	if got := s.stackFigures("example.ko.xz").Roots; len(got) != 1 || !got[0].isUnknownFor("external", "kernel_service") {
		t.Errorf("%+v", got)
	}

	s.Write("kernel.c", holding+`static HOLD(inner, 2000) HOLD(kernel_secret, 10) HOLD(never_reached, 10)
		int kernel_service(int i) { return inner(i) + 1; }
		__attribute__((section("__ksymtab"), used)) static const int __ksymtab_kernel_service = 0;`)
	s.Do("x86_64-linux-gnu-gcc -O2 -nostdlib -static -fno-pie -mcmodel=kernel -mno-red-zone -Wl,-Ttext-segment=0xffffffff81000000,-e,0 -o vmlinux kernel.c")
	roots := s.stackFigures("-e init_module,unexported example.ko vmlinux").Roots
	if roots[0].Verdict != "assumed" || roots[0].Bytes < 2000 || !roots[1].isUnknownFor("external", "kernel_secret") {
		t.Errorf("%+v", roots)
	}
	s.says(1, "stack -e never_reached example.ko vmlinux", "no function is called")
}

// Each round uses the results of the two before it, and the loop leads back to the first.
func TestRoundsOfAHashAreLiftedQuickly(t *testing.T) {
	s := newShell(t)
	const round = "lea (%rdx,%rax), %rcx; mov %rdx, %rax; mov %rcx, %rdx\n"
	s.Write("a.s", ".globl main; .type main, @function; main: mov $main, %r8d; 1: "+strings.Repeat(round, 64)+
		"dec %r9; jnz 1b; jmp *(%rdx); .size main, . - main")
	s.Do("x86_64-linux-gnu-gcc -c a.s")
	wantContains(t, s.innards("stack a.o"), "main")
}

// orcFrames returns, for each function of a module for x86-64, the deepest that objtool saw the stack pointer in it.
// Its key is all its names. A cold part counts for its function, and names that several functions share are left out.
func orcFrames(t *testing.T, path string) map[string]int64 {
	const entrySize, relocationSize, fromSP = 6, 24, 5
	f, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	frames := map[string]int64{}
	if f.Section(".orc_unwind") == nil {
		return frames
	}
	symbols, _ := f.Symbols()
	entries, _ := f.Section(".orc_unwind").Data()
	relocations, _ := f.Section(".rela.orc_unwind_ip").Data()
	count, bySection := map[string]int{}, map[elf.SectionIndex][]elf.Symbol{}
	for _, s := range symbols {
		if elf.ST_TYPE(s.Info) == elf.STT_FUNC {
			count[s.Name]++
			bySection[s.Section] = append(bySection[s.Section], s)
		}
	}
	namesOf := map[string]string{}
	for _, functions := range bySection {
		at := map[uint64]string{}
		for _, s := range functions {
			at[s.Value] += s.Name + " "
		}
		for _, s := range functions {
			namesOf[s.Name] = at[s.Value]
		}
	}
	for r := range slices.Chunk(relocations, relocationSize) {
		entry, base := entries[binary.LittleEndian.Uint64(r)/4*entrySize:], symbols[binary.LittleEndian.Uint32(r[12:])-1]
		at := base.Value + binary.LittleEndian.Uint64(r[16:])
		for i := 0; entry[4]&15 == fromSP && i < len(bySection[base.Section]); i++ {
			if s := &bySection[base.Section][i]; at-s.Value < s.Size {
				if name, _, _ := strings.Cut(s.Name, ".cold"); count[name] == 1 {
					frames[namesOf[name]] = max(frames[namesOf[name]], int64(int16(binary.LittleEndian.Uint16(entry))))
				}
			}
		}
	}
	return frames
}

func TestRealModulesAgainstORC(t *testing.T) {
	const oneIn, returnAddress = 20, 8
	folder := testkit.RealInput(t, "usr/lib/debug/lib/modules/*")[0]
	s := newShell(t)
	var seen, read, compared int
	_ = filepath.WalkDir(folder, func(path string, _ fs.DirEntry, _ error) error {
		if filepath.Ext(path) != ".ko" {
			return nil
		}
		seen++
		if seen%oneIn != 0 && os.Getenv("INNARDS_ALL_MODULES") == "" {
			return nil
		}
		var report struct {
			Frames []struct {
				Function, Symbol string
				Bytes            int64
			} `json:"largest_frames"`
		}
		r := s.try("stack -a --json -l 100000 " + path)
		if isRead := json.Unmarshal([]byte(r.Stdout), &report) == nil; !isRead || r.Status != 0 || r.Stderr != "" {
			t.Errorf("%s: status %d: %s", path, r.Status, r.Stderr)
			return nil
		}
		read++
		ours := map[string]int64{}
		for _, f := range report.Frames {
			ours[cmp.Or(f.Symbol, f.Function)] = f.Bytes
		}
		for code, want := range orcFrames(t, path) {
			got := int64(returnAddress) // a function that only jumps has no frame to list
			for name := range strings.FieldsSeq(code) {
				got = max(got, ours[name])
			}
			if got < want {
				t.Errorf("%s: %s has %d bytes, but ORC says %d", filepath.Base(path), code, got, want)
			}
			compared++
		}
		return nil
	})
	t.Logf("%d modules were read, and %d frames compared", read, compared)
	if compared < 10*read {
		t.Error("too few frames were compared")
	}
}
