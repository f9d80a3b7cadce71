package test

import (
	"bytes"
	"debug/elf"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/innards-dev/innards/internal/stack/steplog"
	"github.com/innards-dev/innards/internal/testkit"
)

// randomBuild is what is known of a random program without innards.
type randomBuild struct {
	Recipe  recipe
	Address uint64 // of the case, in the file
	Painted int64
	Steps   *steplog.Observation
}

// harnesses compiles the harness for each target when it is first needed.
type harnesses struct {
	folder string
	lock   sync.Mutex
	isMade map[string]bool
}

func (h *harnesses) objectsFor(p painter) string {
	h.lock.Lock()
	defer h.lock.Unlock()
	s := shell{testkit.NewDir(p.t), p.t}
	s.Root = filepath.Join(h.folder, p.target.name)
	if !h.isMade[p.target.name] {
		_ = os.RemoveAll(s.Root) // what a skipped test left
		s.copyPainted()
		s.Do(p.target.gcc + " -O1 -c harness.c memory.c system.S")
		h.isMade[p.target.name] = true
	}
	return s.Root
}

// randomBuilder makes the program of one recipe in its folder, as prog.
type randomBuilder struct {
	painter
	recipe
	harness string // the folder of its objects
}

// buildAndRun tries further programs of Csmith's, some of which do next to nothing, or never end.
func (b randomBuilder) buildAndRun() randomBuild {
	attempts, minSteps, maxSteps, mode := 1, int64(0), int64(2_000_000), ""
	if b.Kind == fromCsmith {
		attempts, minSteps, maxSteps, mode = 40, 150, 20_000, "once" // it is valid only from its initial state
	}
	random := rand.New(rand.NewPCG(b.Seed, 1))
	for range attempts {
		b.compileSource(random)
		b.linkProgram()
		steps := b.logStepsUpTo(maxSteps)
		if steps.IsCut || steps.Steps < minSteps {
			continue
		}
		if b.IsStripped {
			b.Do(b.gnuTool("strip") + " -o stripped prog")
		}
		return randomBuild{b.recipe, b.addressOf("random_case"), b.runWith(mode)[0].bytes, steps}
	}
	b.t.Fatalf("none of %d programs ran for %d to %d instructions", attempts, minSteps, maxSteps)
	return randomBuild{}
}

func (b randomBuilder) compileSource(random *rand.Rand) {
	headers, err := filepath.Abs("testdata/stack/random")
	if err != nil {
		b.t.Fatal(err)
	}
	args := "-o random.o -I" + headers + " -I" + b.harness
	inC := func() []pattern { return readPatterns(b.t, "pointers", "gotos") }
	inCxx := func() []pattern { return readPatterns(b.t, "classes", "classes", "pointers") }
	switch b.Kind {
	case fromCsmith:
		b.Write("random.c", b.csmithProgram(random, headers+"/csmith-odds.txt"))
		// An optimizer that takes every loop to end would make a crash of one that does not.
		b.compile(args + " -fno-finite-loops -ffreestanding -I" + csmithHeaders + " random.c")
	case withPointers:
		b.Write("random.c", patternProgram(random, inC(), inC()))
		b.compile(args + " random.c")
	case withSetjmp:
		b.Write("random.c", patternProgram(random, readPatterns(b.t, "setjmp"), inC()))
		b.compile(args + " random.c")
	case withClasses:
		b.gnuTool("g++")
		b.Write("random.cc", patternProgram(random, readPatterns(b.t, "classes"), inCxx()))
		b.compile(args + " -fno-exceptions -fno-rtti -fno-threadsafe-statics random.cc")
	case withExceptions:
		b.gnuTool("g++")
		b.Write("random.cc", patternProgram(random, readPatterns(b.t, "exceptions"), inCxx()))
		b.compile(args + " random.cc")
	}
}

// gnuTool returns the path of one of the target's programs.
func (b randomBuilder) gnuTool(name string) string {
	driver, _, _ := strings.Cut(b.painter.target.gcc, " ")
	return testkit.Tool(b.t, strings.TrimSuffix(driver, "gcc")+name)
}

const csmithHeaders = "/usr/include/csmith"

// csmithProgram passes over the programs that are too small to make calls, or slow to compile.
// The odds are those of each kind of statement. Ours have no early return, so that more of a program runs.
func (b randomBuilder) csmithProgram(random *rand.Rand, odds string) string {
	const options = "--nomain --concise --no-checksum --max-funcs 6 --max-block-depth 2 --max-block-size 4 " +
		"--max-expr-complexity 6 --max-array-dim 2 --max-array-len-per-dim 12 --max-struct-fields 8"
	aligned := ""
	if strings.HasPrefix(b.Target, "xtensa") { // which traps at a pointer into a packed struct
		aligned = " --no-packed-struct"
	}
	if _, err := os.Stat(csmithHeaders + "/safe_math.h"); err != nil {
		testkit.Missing(b.t, "libcsmith-dev")
	}
	for {
		source := b.Do(fmt.Sprintf("csmith --seed %d --probability-configuration %s %s%s", random.Uint32(), odds, options, aligned))
		if len(source) > 8_000 && len(source) < 40_000 {
			return "#include \"painted.h\"\nvoid random_case(void);\nPAINT(random_case, \"honest\");\n" + source + "void random_case(void) { func_1(); }\n"
		}
	}
}

func (b randomBuilder) linkProgram() {
	target := b.painter.target
	testkit.Tool(b.t, "ld."+b.Linker)
	args := withLLD(b.t, target.gcc+" -fuse-ld="+b.Linker) + " -w -o prog" + b.LinkFlags
	if b.Compiler == "gcc" {
		args += " -fno-pie " + b.Flags
	}
	if b.Linker == "lld" {
		args += " -Wl,-z,nostart-stop-gc,--threads=1" // the first keeps the list of cases
	}
	if b.Linker == "lld" && target.thumb() {
		args += " -Wl,--target2=rel" // as GNU ld has it for bare metal
	}
	if source, _ := filepath.Glob(b.Path("random.c*")); strings.HasPrefix(target.name, "xtensa") && bytes.Contains(b.Read(source[0]), []byte("__stop_")) {
		args += " -Wl,--no-relax" // or it takes the two ends of a section for one literal
	}
	args += fmt.Sprintf(" %[1]s/harness.o %[1]s/system.o random.o ", b.harness)
	b.Do(args + b.libraries())
}

func (b randomBuilder) libraries() string {
	target, cxx := b.painter.target, ""
	if b.Kind == withExceptions {
		cxx = b.installed("libsupc++.a", "libstdc++ for "+target.name)
	}
	bare := "-nostdlib " + b.harness + "/memory.o -lgcc"
	switch {
	case target.thumb():
		return "-nostdlib -Wl,--start-group " + cxx + " -lc -lnosys -lgcc -Wl,--end-group"
	case b.isPIE():
		return "-pie " + bare
	case !b.needsLibc():
		return "-static " + bare
	case b.Kind == withExceptions:
		// random.h says why these are wrapped.
		wraps := "--wrap=__register_frame_info,--wrap=__deregister_frame_info"
		if isI386(target) {
			wraps += ",--wrap=__register_frame_info_bases,--wrap=__deregister_frame_info_bases"
		}
		return "-static -Wl,--eh-frame-hdr," + wraps + " " + cxx
	case target.linux:
		return "-static"
	}
	if strings.HasPrefix(target.name, "xtensa") {
		return bare + " " + b.installed("/usr/lib/xtensa-lx106-elf/lib/libc.a", "picolibc") + " -lgcc"
	}
	variant := strings.TrimSpace(b.Do(target.gcc + " -print-multi-directory"))
	return bare + " " + b.installed("/usr/lib/picolibc/riscv64-unknown-elf/lib/"+variant+"/libc.a", "picolibc") + " -lgcc"
}

// installed returns the path of a library.
func (b randomBuilder) installed(library, what string) string {
	path := library
	if !filepath.IsAbs(path) {
		path = strings.TrimSpace(b.Do(b.painter.target.gcc + " -print-file-name=" + library))
	}
	if _, err := os.Stat(path); err != nil {
		testkit.Missing(b.t, what)
	}
	return path
}

// addressOf is not the one that the harness prints, which has the load address in it.
func (b randomBuilder) addressOf(name string) uint64 {
	f, err := elf.Open(b.Path("prog"))
	if err != nil {
		b.t.Fatal(err)
	}
	defer f.Close()
	symbols, _ := f.Symbols()
	i := slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == name })
	if i < 0 {
		b.t.Fatal("prog has no symbol " + name)
	}
	if f.Machine == elf.EM_ARM {
		return symbols[i].Value &^ 1
	}
	return symbols[i].Value
}
