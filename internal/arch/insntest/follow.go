package insntest

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// LanesOffset is where Follow's records have the lanes, in order. The temporaries come after them.
const LanesOffset = recordSize

const (
	temporariesOffset = LanesOffset + 8*int(insn.Bulk+1-insn.FirstLane)
	wideRecordSize    = 2304
)

// WithMoves returns an Arch whose decoder gives Moves in place of Ops, for Table and Format.
func (a Arch) WithMoves() Arch {
	machine, set := *a.Machine, *a.Machine.Set
	plain := a.Machine.Set
	set.Decode = func(in *insn.Inst, code []byte, address uint64, mode insn.Mode) bool {
		known := plain.Decode(in, code, address, mode)
		if known {
			in.Ops = plain.Moves(nil, in, code, address, mode)
		}
		return known
	}
	machine.Set = &set
	a.Machine = &machine
	return a
}

// wellFormedMoves checks that no temporary is read before it is set.
func wellFormedMoves(in *insn.Inst, moves []insn.Op) error {
	var set insn.RegSet
	isSet := func(r insn.Reg) bool { return r < insn.T0 || (r >= insn.FirstLane && r <= insn.Bulk) || set.Has(r) }
	for _, op := range moves {
		readsDst := op.Kind == insn.Store || op.Kind == insn.Copy
		if !isSet(op.A) || !isSet(op.B) || (readsDst && !isSet(op.Dst)) || op.Dst > insn.Bulk {
			return errors.New("an operand of its moves has no value")
		}
		if !readsDst {
			set |= insn.Regs(op.Dst)
		}
	}
	if !isSet(in.Via) {
		return errors.New("its moves give the destination no value")
	}
	return nil
}

// number stands among sources for whatever a Clobber gives.
const number = -1

// sources says, for each word of a record that has been written, which of the first words may have gone into it.
type sources map[int][]int

func (s sources) of(word int) []int {
	if from, isWritten := s[word]; isWritten {
		return from
	}
	return []int{word}
}

// trace returns the sources of the words that ops write, and of the addresses that they use.
func (m *model) trace(ops []insn.Op, flags func(a, b uint64) uint64) (s sources, addresses []int) {
	s = sources{}
	of := func(r insn.Reg) []int {
		if r == insn.None {
			return nil
		}
		return s.of(m.offset(r) / m.wordSize)
	}
	for _, op := range ops {
		from := slices.Concat(of(op.A), of(op.B))
		at := int(extend(m.get(op.A)+m.get(op.B)<<op.Shift+uint64(op.Imm), m.wordSize, false) - m.address)
		first, last := at/m.wordSize, (at+int(op.Size)-1)/m.wordSize
		switch op.Kind {
		case insn.Store:
			addresses, from = append(addresses, from...), of(op.Dst)
			if op.Dst == insn.None {
				from = []int{number}
			}
			for word := first; word <= last; word++ {
				if int(op.Size) < m.wordSize || first != last {
					s[word] = slices.Concat(s.of(word), from)
				} else {
					s[word] = from
				}
			}
		case insn.Load:
			addresses, from = append(addresses, from...), slices.Concat(s.of(first), s.of(last))
		case insn.Insert:
			from = of(op.Dst)
		case insn.Clobber, insn.Fetch:
			from = []int{number}
		}
		if op.Kind != insn.Store && op.Dst != insn.None {
			s[m.offset(op.Dst)/m.wordSize] = from
		}
		m.step(op, flags)
	}
	maps.DeleteFunc(s, func(word int, _ []int) bool { return m.isTemporary(word * m.wordSize) })
	return s, addresses
}

// Follow runs each line twice, with a distinct random word in every register, lane and place in memory.
// It holds the line's Moves to three things. Values that they fix come true. A word that turns up
// somewhere has a way there. And a result stays the same when all but its sources are changed.
// The Frame must also load and save the lanes. Floating-point arithmetic, which isFloat tells by the mnemonic, may give back an operand.
func (a Arch) Follow(t *testing.T, e Emulator, lines []Line, isFloat func(string) bool) {
	t.Helper()
	a = a.WithMoves()
	random := rand.New(rand.NewPCG(5, 6))
	var trials []trial
	var traces []sources
	var watched []int
	var again []byte
	var in insn.Inst
	for _, line := range lines {
		line.Follows = false
		if !a.decode(line, &in) || in.Flow != insn.Next || in.NextMode != 0 || slices.ContainsFunc(in.Ops, cannotFollow) {
			continue
		}
		address := recordsAddress + uint64(len(trials)*wideRecordSize)
		before, after := a.prepare(e, &in, address, wideRecordSize, random)
		if after == nil {
			continue
		}
		after.set(flagsReg, 0, false)
		trace, kept := a.newModel(address, slices.Clone(before)).trace(in.Ops, e.Flags)
		word := after.flagsAt
		if written := slices.Sorted(maps.Keys(trace)); len(written) > 0 {
			word = written[random.IntN(len(written))]
		}
		changed := slices.Clone(before)
		kept = slices.Concat(kept, trace.of(word), []int{after.flagsAt, int(a.Machine.SP - 1)})
		for i := range changed {
			if !slices.Contains(kept, i/after.wordSize) {
				changed[i] = byte(random.Uint32())
			}
		}
		trials, again = append(trials, trial{line, a.Format(&in), before, after}), append(again, changed...)
		traces, watched = append(traces, trace), append(watched, word)
	}
	if len(traces) < len(lines)/2 {
		t.Fatalf("only %d of %d instructions can be run", len(traces), len(lines))
	}
	records, reported := a.run(t, e, trials, again), map[string]bool{}
	for i, trial := range trials {
		first, second := records[i*wideRecordSize:], records[len(again)+i*wideRecordSize:]
		err := trial.explain(traces[i], watched[i], first[:wideRecordSize], second[:wideRecordSize], isFloat(trial.line.Mnemonic()))
		if mnemonic := trial.line.Mnemonic(); err != nil && !reported[mnemonic] {
			reported[mnemonic] = true
			t.Errorf("% x: %s: %v, against %q", trial.line.Code, trial.line.Text, err, trial.decoded)
		}
	}
	t.Logf("followed %d of %d instructions", len(traces), len(lines))
}

func cannotFollow(op insn.Op) bool {
	return op.Kind > insn.Mix || op.A == insn.Bulk || op.B == insn.Bulk || op.Dst == insn.Bulk
}

func (t trial) explain(trace sources, watched int, first, second []byte, isFloat bool) error {
	size, flags := t.after.wordSize, t.after.flagsAt
	word := func(record []byte, i int) string { return string(record[i*size:][:size]) }
	if at := t.after.difference(first); at >= 0 {
		return fmt.Errorf("word %d is wrong", at/size)
	}
	for to, from := range trace {
		if isFloat && slices.Contains(from, number) {
			continue
		}
		for i := range len(first) / size {
			if i != flags && word(first, to) == word(t.before, i) && !slices.Contains(from, i) {
				return fmt.Errorf("word %d went to word %d", i, to)
			}
		}
	}
	if watched != flags && !slices.Contains(trace[watched], number) && word(first, watched) != word(second, watched) {
		return fmt.Errorf("word %d has another source", watched)
	}
	return nil
}
