package target

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/binio"
)

// Floats is what is known of a board's floating-point registers. Arm's d0 to d15 are kept as s0 to s31.
type Floats struct {
	Values Vectors
	// Frame is where a Cortex-M's exception has made room for s0 to s15, or 0. It may have put off storing them.
	Frame uint64
}

// SetFloat gives one of a board's registers a value, or with nil makes it unknown. It is for building Vectors.
func (v *Vectors) SetFloat(p *arch.Processor, number uint32, value []byte) {
	if *v == nil {
		*v = Vectors{}
	}
	values := *v
	lower, isPair := arch.Singles(number)
	switch {
	case !isPair:
		values[number] = value
	case len(value) < 8:
		values[lower], values[lower+1] = nil, nil
	case p.Order == binio.Big:
		values[lower], values[lower+1] = value[4:], value[:4]
	default:
		values[lower], values[lower+1] = value[:4], value[4:]
	}
}

// Get returns nil for a register that is not known. On Arm an even single comes with the next, as gcc names a double by it.
func (v Vectors) Get(p *arch.Processor, number uint32) []byte {
	if p.Board() == nil || p.Board().Floats[arch.FirstSingle] == nil {
		return v[number]
	}
	lower, isPair := arch.Singles(number)
	if !isPair {
		lower = number
	}
	switch {
	case lower-arch.FirstSingle >= arch.FloatCount || lower%2 != 0 || len(v[lower]) == 0 || len(v[lower+1]) == 0:
		return v[number]
	case p.Order == binio.Big:
		return slices.Concat(v[lower+1], v[lower])
	}
	return slices.Concat(v[lower], v[lower+1])
}

// floatsAmong picks the floating-point registers out of those that have arch.Board's names.
func floatsAmong(p *arch.Processor, registers map[string]uint64) *Floats {
	values := Vectors{}
	for _, first := range []uint32{arch.FirstDouble, arch.FirstSingle, arch.FirstF} {
		for i, name := range p.Board().Floats[first] {
			if value, isKnown := registers[name]; isKnown {
				data := make([]byte, 8)
				if first == arch.FirstSingle {
					data = data[:4]
				}
				p.Order.Put(data, value)
				values.SetFloat(p, first+uint32(i), data)
			}
		}
	}
	return &Floats{Values: values}
}
