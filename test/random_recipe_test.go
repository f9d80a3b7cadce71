package test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// The kinds of random program.
const (
	fromCsmith     = "csmith"
	withPointers   = "pointers"
	withSetjmp     = "setjmp"
	withClasses    = "classes"
	withExceptions = "exceptions"
)

// recipe is all that a seed decides, but for the text of the program.
type recipe struct {
	Seed         uint64
	Kind, Target string
	Compiler     string // "gcc" or "clang"
	Linker       string // "bfd", "gold" or "lld"
	Flags        string // for the compiler, which under gcc's LTO runs at the link too
	LinkFlags    string
	IsStripped   bool
}

func (r recipe) String() string {
	text := fmt.Sprintf("seed %d: %s for %s, %s %s, %s%s", r.Seed, r.Kind, r.Target, r.Compiler, r.Flags, r.Linker, r.LinkFlags)
	if r.IsStripped {
		text += ", stripped"
	}
	return text
}

// randomTargets adds RISC-V with glibc, for its C++ library and dynamic linker, and the Thumb of ARMv4T, whose libraries have A32.
func randomTargets() []paintedTarget {
	return append(paintedTargets(), paintedTarget{
		"rv64-linux", "riscv64-linux-gnu-gcc", "clang --target=riscv64-linux-gnu", "qemu-riscv64 -L /usr/riscv64-linux-gnu", true,
	}, paintedTarget{
		"thumb-v4t", "arm-none-eabi-gcc -mthumb -mcpu=arm7tdmi", "clang --target=arm-none-eabi -mthumb -fshort-enums -mcpu=arm7tdmi", "qemu-arm", false,
	})
}

func (r recipe) target() paintedTarget {
	targets := randomTargets()
	return targets[slices.IndexFunc(targets, func(t paintedTarget) bool { return t.name == r.Target })]
}

func (r recipe) isThumb1() bool { return r.Target == "thumb-v6m" || r.Target == "thumb-v4t" }

func (r recipe) needsLibc() bool { return r.Kind == withSetjmp || r.Kind == withExceptions }

const seedsInRange = 100_000

// targetsOfSeeds gives the targets that the seeds of each range take in turn, by the range's first seed.
// A new processor gets a new range, so that every other seed keeps its program.
func targetsOfSeeds() map[uint64][]string {
	return map[uint64][]string{
		0: {
			"x86-64", "thumb-v7m", "aarch64", "rv32", "thumb-v6m", "rv64-linux", "x86-64",
			"thumb-v7em-fpu", "rv32-save-restore", "aarch64", "rv64", "x86-64", "thumb-v6m", "rv64-save-restore",
		},
		100_000: {"a32-v7-neon", "a32-v4t", "a32-v7-neon", "a32-v4t", "thumb-v4t"},
		200_000: {"powerpc"},
		300_000: {"i386"},
		400_000: {"xtensa-call0", "xtensa-windowed"},
	}
}

// newRecipe goes through the targets in turn, so that a few seeds cover them all, and draws the rest.
func newRecipe(seed uint64, drawKind func(*rand.Rand, paintedTarget) string) recipe {
	random := rand.New(rand.NewPCG(seed, 0))
	oneOf := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	oneIn := func(n int) bool { return random.IntN(n) == 0 }
	targets := targetsOfSeeds()[seed/seedsInRange*seedsInRange]
	r := recipe{
		Seed: seed, Target: targets[seed%uint64(len(targets))], Compiler: oneOf("gcc", "clang"),
		Flags: oneOf("-O0", "-O1", "-O2", "-O2", "-O3", "-Os", "-Os"), IsStripped: oneIn(4),
	}
	target := r.target()
	r.Kind = drawKind(random, target)
	isWholeProgram, folds := oneIn(5), oneIn(4)
	if target.clang == "" { // nor is there lld
		r.Compiler, folds = "gcc", false
	}
	if r.Target == "xtensa-windowed" { // no C library is built for it, and with LTO its macros would be read twice
		r.Kind, isWholeProgram = strings.Replace(r.Kind, withSetjmp, withPointers, 1), false
	}
	switch {
	case r.Compiler == "clang":
		r.Linker = "lld"
	case !folds:
		r.Linker = "bfd"
	case r.Target == "x86-64" || r.Target == "i386" || r.Target == "aarch64" || r.Target == "powerpc":
		r.Linker = "gold"
	default:
		r.Linker, isWholeProgram = "lld", false // it cannot read gcc's intermediate code
	}
	if isWholeProgram {
		r.Flags += " -flto"
	}
	collects := oneIn(3)
	if folds || collects {
		r.Flags += " -ffunction-sections -fdata-sections"
	}
	if folds {
		r.LinkFlags += " -Wl,--icf=all"
	}
	if collects {
		r.LinkFlags += " -Wl,--gc-sections"
	}
	if oneIn(3) && r.Target != "xtensa-windowed" {
		r.Flags += oneOf(" -fPIC", " -fPIE")
		if r.isThumb1() && r.Compiler == "gcc" && r.Linker == "lld" {
			// lld makes an even address of the one in gcc's C++ thunks, and the program crashes.
			r.Linker, r.LinkFlags = "bfd", strings.Replace(r.LinkFlags, " -Wl,--icf=all", "", 1)
		}
	}
	if oneIn(6) {
		r.Flags += r.probeFlag()
	}
	if oneIn(4) {
		r.Flags += " -fno-omit-frame-pointer"
	}
	if oneIn(4) && r.Kind != withExceptions {
		r.Flags += " -fno-asynchronous-unwind-tables -fno-unwind-tables"
	}
	if r.Kind == fromCsmith && !oneIn(3) {
		r.Flags += " -fno-inline-functions"
	}
	return r
}

// drawKind seldom chooses the kinds that need a C library, which cost several times as much.
func drawKind(random *rand.Rand, target paintedTarget) string {
	switch n := random.IntN(100); {
	case n < 25:
		return fromCsmith
	case n < 68:
		return withPointers
	case n < 76:
		return withSetjmp
	case n < 82 && hasLibc(target):
		return withExceptions
	}
	return withClasses
}

// probeFlag is -fstack-check, or what the compiler has in its place.
func (r recipe) probeFlag() string {
	switch {
	case r.Compiler == "gcc" && !r.isThumb1():
		return " -fstack-check"
	case r.Compiler == "clang" && r.target().linux:
		return " -fstack-clash-protection"
	}
	return ""
}

// isPIE is true of position-independent code that is loaded anywhere. With a C library it is linked static.
func (r recipe) isPIE() bool {
	return r.target().linux && !r.needsLibc() && strings.Contains(r.Flags, "-fPI")
}
