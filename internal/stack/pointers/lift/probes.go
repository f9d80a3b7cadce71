package lift

import (
	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/frame"
)

// probes indexes the Probes of a function.
type probes struct {
	all        []Probe
	byStart    map[uint64][]int32
	byRegister [insn.RegCount][]int32
}

type sighting struct {
	value
	probe int32
	slot  int64
	at    uint64
}

func (p *probes) reset(all []Probe) {
	p.all, p.byStart = all, frame.Emptied(p.byStart)
	for r := range p.byRegister {
		p.byRegister[r] = p.byRegister[r][:0]
	}
	for i, probe := range all {
		p.byStart[probe.Start] = append(p.byStart[probe.Start], int32(i))
		p.byRegister[probe.Register] = append(p.byRegister[probe.Register], int32(i))
	}
}

// probeStarts serves the probes whose range starts at the current instruction.
func (l *Lifter) probeStarts() {
	for _, i := range l.probes.byStart[l.at] {
		l.sightings = append(l.sightings, sighting{value: l.temporaries[l.probes.all[i].Register], probe: i, at: l.at})
	}
}

// probeBase serves the probes of a register that memory is accessed through. It may have changed since their ranges started.
func (l *Lifter) probeBase(r insn.Reg) {
	if r >= insn.T0 {
		return
	}
	for _, i := range l.probes.byRegister[r] {
		if probe := &l.probes.all[i]; l.at > probe.Start && l.at < probe.End {
			l.sightings = append(l.sightings, sighting{value: l.temporaries[r], probe: i, at: l.at})
		}
	}
}

func (l *Lifter) sightSlot(offset int64, v value, size uint8) {
	if l.probes.all != nil && int64(size) == l.word && v.id != saved {
		l.sightings = append(l.sightings, sighting{v, InSlot, offset, l.at})
	}
}
