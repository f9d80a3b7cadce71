package file

import (
	"encoding/binary"

	"github.com/innards-dev/innards/internal/binio"
)

// The arguments of a call come just before its entry, in the same block: opArguments, a length, the ID of
// a list of parameters, and three strings for each of those. They are text, so a reader needs no types.
const (
	opArguments      = opRare + 1
	parametersRecord = 31
)

// Parameter is one of a function's.
type Parameter struct {
	Name string
	Type string

	IsUncertain bool // nothing but the debug information vouches for its values
}

// Argument is what one call got for a parameter. It has a Value, or else an Error.
type Argument struct {
	Parameter
	Value  string
	Error  string
	Target string // the struct that it points to
}

// Text returns the value with its target and its mark, or the error in angle brackets.
func (a *Argument) Text() string {
	if a.Error != "" {
		return "<" + a.Error + ">"
	}
	text := a.Value
	if a.Target != "" {
		text += " -> " + a.Target
	}
	if a.IsUncertain {
		text += " (?)"
	}
	return text
}

// Arguments gives those of a call. It is asked only if the call is written, which with a MinTime few are.
type Arguments func() []Argument

// parametersID adds the parameters of some arguments, unless an earlier call had the same.
func (w *Writer) parametersID(arguments []Argument) uint64 {
	names := make([]string, 0, 2*len(arguments))
	marks := make([]uint64, 0, len(arguments))
	for i := range arguments {
		names = append(names, arguments[i].Name, arguments[i].Type)
		marks = append(marks, asNumber(arguments[i].IsUncertain))
	}
	key := string(appendNumbers(appendStrings(nil, names...), marks...))
	if w.parameters[key] == 0 {
		w.parameters[key] = uint64(len(w.parameters) + 1)
		w.record(parametersRecord, names, append([]uint64{w.parameters[key]}, marks...)...)
	}
	return w.parameters[key]
}

func (c *record) parameters() (list []Parameter) {
	for i := 0; i < len(c.strings); i += 2 {
		list = append(list, Parameter{c.string(i), c.string(i + 1), c.number(1+i/2) != 0})
	}
	return list
}

// Attach gives arguments to the call that Enter opens next.
func (s *StackWriter) Attach(a Arguments) { s.arguments = a }

func (s *StackWriter) writeArguments() {
	arguments := s.arguments()
	encoded := appendNumbers(nil, s.w.parametersID(arguments))
	for _, a := range arguments {
		encoded = appendStrings(encoded, a.Value, a.Error, a.Target)
	}
	s.data = append(binary.AppendUvarint(append(s.data, opArguments), uint64(len(encoded))), encoded...)
	s.arguments, s.w.Watched = nil, arguments
}

// readArguments returns the number that the next event is to have for its Arguments.
func (d *decoder) readArguments() uint16 {
	if d.raw[d.at] != opArguments {
		return 0
	}
	start := d.at
	d.at++
	size := d.number()
	if d.at >= len(d.raw) || size >= uint64(len(d.raw)-d.at) { // an event must follow
		d.at = start // where readEvent refuses it
		return 0
	}
	d.arguments = append(d.arguments, d.raw[d.at:][:size])
	d.at += int(size)
	return uint16(len(d.arguments))
}

// ArgumentsOf returns the arguments of one of a batch's entries, or nil if none were recorded.
func (t *Trace) ArgumentsOf(b *Batch, e Event) []Argument {
	if e.Arguments == 0 || int(e.Arguments) > len(b.Arguments) {
		return nil
	}
	r := binio.Reader{Data: b.Arguments[e.Arguments-1]}
	var parameters []Parameter
	if id := r.ULEB(); id < uint64(len(t.parameters)) {
		parameters = t.parameters[id]
	}
	text := func() string { return string(r.Bytes(r.ULEB())) }
	arguments := []Argument{}
	for r.Len() > 0 && r.Err == nil {
		a := Argument{Parameter{Name: unknownName}, text(), text(), text()}
		if len(arguments) < len(parameters) {
			a.Parameter = parameters[len(arguments)]
		}
		arguments = append(arguments, a)
	}
	return arguments
}
