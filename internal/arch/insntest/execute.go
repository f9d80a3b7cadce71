package insntest

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/testkit"
)

// Each instruction runs on a record of its own: a word for each register by DWARF number, a word
// for the flags, and then the memory that it may use.
const (
	recordsAddress = 0x1000_0000
	recordSize     = 1024
	memoryOffset   = 320
)

// Emulator is how to run single instructions on a processor that we did not write.
type Emulator struct {
	Command string // a user-mode qemu with its flags
	// Frame is assembly that loads the registers from the record at {record}, runs {code}, and puts them back.
	Frame string
	// Finish is assembly that writes {size} bytes at {record} to the standard output, and exits.
	Finish string
	// Linker is "" for lld.
	Linker string
	// Flags returns the flags word after comparing a with b. It is nil if there are no flags.
	Flags func(a, b uint64) uint64
}

// trial is one instruction with the record that it starts from, and what the decoder says becomes of it.
type trial struct {
	line    Line
	decoded string
	before  []byte
	after   *model
}

// Execute runs each line that goes straight on, with random registers and memory, and checks that
// whatever its operations claim came true, and that nothing else changed.
func (a Arch) Execute(t *testing.T, e Emulator, lines []Line) {
	t.Helper()
	random := rand.New(rand.NewPCG(1, 2))
	var trials []trial
	var in insn.Inst
	for _, line := range lines {
		line.Follows = false
		if !a.decode(line, &in) || in.Flow != insn.Next || in.NextMode != 0 {
			continue
		}
		if before, after := a.prepare(e, &in, recordsAddress+uint64(len(trials)*recordSize), recordSize, random); after != nil {
			trials = append(trials, trial{line, a.Format(&in), before, after})
		}
	}
	if len(trials) < len(lines)/2 {
		t.Fatalf("only %d of %d instructions can be run", len(trials), len(lines))
	}
	records := a.run(t, e, trials, nil)
	reported := map[string]bool{}
	for i, trial := range trials {
		at := trial.after.difference(records[i*recordSize:][:recordSize])
		if mnemonic := trial.line.Mnemonic(); at >= 0 && !reported[mnemonic] {
			reported[mnemonic] = true
			t.Errorf("%s: word %d of the record is not as %q says", trial.line.Text, at/a.Machine.WordSize, trial.decoded)
		}
	}
	t.Logf("ran %d of %d instructions", len(trials), len(lines))
}

// prepare finds a record on which the instruction stays within its memory, or returns nil.
func (a Arch) prepare(e Emulator, in *insn.Inst, address uint64, size int, random *rand.Rand) (before []byte, after *model) {
	start := a.newModel(address, make([]byte, size))
	for i := range start.record {
		start.record[i] = byte(random.Uint32())
	}
	start.set(a.Machine.SP, start.get(a.Machine.SP)&^15, true)
	if e.Flags != nil {
		start.set(flagsReg, e.Flags(random.Uint64(), random.Uint64()), true)
	}
	for range 2 {
		after = a.newModel(address, slices.Clone(start.record))
		stray, at := after.run(in.Ops, e.Flags)
		if stray == nil {
			return start.record, after
		}
		middle := address + (memoryOffset+recordSize)/2&^63
		start.set(stray.A, start.get(stray.A)+middle-at, true)
	}
	return nil, nil
}

// run returns the records as the emulator leaves them. If there are other records, it runs again on those and appends them.
func (a Arch) run(t *testing.T, e Emulator, trials []trial, others []byte) []byte {
	var source, records strings.Builder
	fmt.Fprintf(&source, "%s\n.data\n.incbin \"records\"\n.text\n.global _start\n_start:\n", a.Preamble)
	for _, trial := range trials {
		code := ".byte " + strings.ReplaceAll(fmt.Sprintf("% #x", trial.line.Code), " ", ",")
		source.WriteString(strings.NewReplacer("{record}", fmt.Sprint(recordsAddress+records.Len()), "{code}", code).Replace(e.Frame))
		records.Write(trial.before)
	}
	source.WriteString(strings.NewReplacer("{record}", fmt.Sprint(recordsAddress), "{size}", fmt.Sprint(records.Len())).Replace(e.Finish))

	dir := testkit.NewDir(t)
	dir.Write("records", records.String())
	dir.Write("run.s", source.String())
	dir.Do(a.Assembler + " -o run.o run.s")
	dir.Do(fmt.Sprintf("%s -Tdata=%#x -o run run.o", cmp.Or(e.Linker, "ld.lld"), recordsAddress))
	output := dir.Do(e.Command + " ./run")
	if len(output) != records.Len() {
		t.Fatalf("the emulator wrote %d bytes of %d", len(output), records.Len())
	}
	if others != nil {
		dir.Write("run", strings.Replace(string(dir.Read("run")), records.String(), string(others), 1))
		output += dir.Do(e.Command + " ./run")
	}
	return []byte(output)
}

// RandomWords returns count seeded encodings, each with the bits of mask set as in value.
func RandomWords(count int, mask, value uint32) []uint32 {
	random := rand.New(rand.NewPCG(uint64(mask), uint64(value)))
	words := make([]uint32, count)
	for i := range words {
		word := random.Uint32()
		for range i % 4 { // many instructions need a field to be all zeros or all ones
			field := uint32(1<<(3+random.IntN(5))-1) << random.IntN(29)
			word = word&^field | field*random.Uint32N(2)
		}
		words[i] = word&^mask | value
	}
	return words
}

// Sample keeps at most limit lines of each mnemonic.
func Sample(lines []Line, limit int) []Line {
	seen := map[string]int{}
	random := rand.New(rand.NewPCG(3, 4))
	var kept []Line
	for _, i := range random.Perm(len(lines)) {
		seen[lines[i].Mnemonic()]++
		if seen[lines[i].Mnemonic()] <= limit {
			kept = append(kept, lines[i])
		}
	}
	return kept
}
