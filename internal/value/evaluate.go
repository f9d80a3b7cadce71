package value

import (
	"slices"

	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/target"
)

// Result is the outcome of one expression: a Value, or else an Error.
type Result struct {
	Expression string `json:"expression"`
	// Origin is the full name of the variable that the expression starts from,
	// if that is private to a library or a function, and so may not be the one meant.
	Origin string `json:"origin,omitempty"`
	// Assumed says that nothing proves the variable's file to be the one that ran, and Doubt why it may not be.
	Assumed bool   `json:"file_assumed,omitempty"`
	Doubt   string `json:"uncertain,omitempty"`
	Error   string `json:"error,omitempty"`
	Value   *Value `json:"value,omitempty"`

	operand operand
}

// Evaluate reads all the expressions at one moment. A live process is stopped
// twice, to list its modules and to read the values, and runs while types load.
func Evaluate(o target.Options, from Viewpoint, expressions []*Expression, limits Limits) ([]Result, error) {
	t, err := target.Open(o)
	if err != nil {
		return nil, err
	}
	if from.AddThreads != nil && (from.TID != 0 || (from.FindFrame != nil && len(t.Threads) > 0)) {
		from.AddThreads(t, o.Log)
	}
	s := newScope(t, o.Log)
	isStill := o.Core != "" || t.Board != nil
	s.isCore = isStill
	defer func() {
		if t != nil {
			t.Close()
		}
	}()
	t.Resume()
	// The stack of a process that runs is not to be trusted. This only loads what will be needed if the thread stays where it was.
	if err := s.look(from); err != nil && (isStill || from.FindFrame == nil) {
		return nil, err
	}
	results := s.bindAll(expressions)
	if !isStill && (from.FindFrame != nil || slices.ContainsFunc(results, func(r Result) bool { return r.Error == "" })) {
		t, err = t.Reopen(o)
		if err != nil {
			return nil, err
		}
		isChanged := t != s.target
		if isChanged {
			s = newScope(t, status.Log{})
		}
		if err := s.look(from); err != nil {
			return nil, err
		}
		if isChanged || from.FindFrame != nil {
			results = s.bindAll(expressions)
		}
	}
	for i := range results {
		results[i].read(s.memory(), limits)
	}
	t.Resume()
	for _, r := range results {
		if r.Value != nil {
			s.symbolize(r.Value)
		}
	}
	return results, t.Err()
}

func (s *scope) bindAll(expressions []*Expression) []Result {
	results := make([]Result, len(expressions))
	for i, e := range expressions {
		b := binder{scope: s}
		x, err := b.bind(e.root)
		results[i] = Result{Expression: e.text, Origin: b.origin, Assumed: b.assumed, Doubt: b.doubt, operand: x}
		if err != nil {
			results[i].Error = err.Error()
		}
	}
	return results
}

func (r *Result) read(memory source, limits Limits) {
	if r.Error != "" {
		return
	}
	var err error
	r.Value, err = evaluate(r.operand, memory, limits)
	if err != nil {
		r.Error = err.Error()
	}
}
