package tasks

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/tasks/exact"
	"github.com/innards-dev/innards/internal/symname"
)

// model does to a path what a well-known function does, and returns its result.
type model func(m *exact.Machine, c *exact.Call) exact.Value

func (f *finder) findModels() {
	f.models, f.tooFewSteps = map[graph.ID]model{}, map[graph.ID]int{}
	for id := range graph.ID(len(f.Graph.Functions)) {
		for _, link := range linkNames(&f.Graph.Functions[id]) {
			if found := modelOf(symname.Unrenamed(link)); found != nil {
				f.models[id] = found
				f.ReadsAll(id)
			}
		}
	}
}

func modelOf(name string) model {
	switch strings.TrimRight(name, "48") {
	case "memcpy", "memmove", "__memcpy_chk", "__aeabi_memcpy", "__aeabi_memmove":
		return func(_ *exact.Machine, c *exact.Call) exact.Value {
			c.Copy(c.Argument(1), c.Argument(2), c.Argument(3))
			return c.Argument(1)
		}
	case "memset", "__memset_chk":
		return func(_ *exact.Machine, c *exact.Call) exact.Value {
			c.Fill(c.Argument(1), c.Argument(2), c.Argument(3))
			return c.Argument(1)
		}
	case "__aeabi_memclr":
		return func(m *exact.Machine, c *exact.Call) exact.Value {
			c.Fill(c.Argument(1), m.Number(0), c.Argument(2))
			return exact.Value{}
		}
	case "printf", "iprintf":
		return printer{format: 1}.print
	case "__printf_chk":
		return printer{format: 2}.print
	case "sprintf", "siprintf":
		return printer{format: 2, buffer: 1}.print
	case "__sprintf_chk":
		return printer{format: 4, buffer: 1}.print
	case "snprintf", "sniprintf":
		return printer{format: 3, buffer: 1, size: 2}.print
	case "__snprintf_chk":
		return printer{format: 5, buffer: 1, size: 2}.print
	case "puts", "strlen", "strcmp", "strncmp", "memcmp", "free", "vPortFree",
		"__cxa_atexit", "__aeabi_atexit", "__cxa_guard_acquire", "__cxa_guard_release":
		return func(*exact.Machine, *exact.Call) exact.Value { return exact.Value{} }
	}
	if found := modelOfAllocator(name); found != nil {
		return found
	}
	return modelOfSetter(name)
}

// printer has the numbers of the arguments of a function like printf, or 0 for none.
type printer struct{ format, buffer, size int }

// storesCount finds the conversion %n.
var storesCount = regexp.MustCompile(`%[^a-zA-Z%]*[hljztqL]*n`)

func (p printer) print(m *exact.Machine, c *exact.Call) exact.Value {
	var size exact.Value
	if p.size != 0 {
		size = c.Argument(p.size)
	}
	format, isKnown := textAt(m, c.Path, c.Argument(p.format), math.MaxInt16)
	if p.buffer != 0 {
		c.Spoil(c.Argument(p.buffer), size)
	}
	if !isKnown || len(format) == math.MaxInt16 || storesCount.Match(format) {
		c.Clobber()
	}
	return exact.Value{}
}

// The most steps that a call is given, if it does not itself lead to a creator, and the most bytes of its function.
const (
	constructorSteps = 200_000
	helperSteps      = 6000
	helperBytes      = 4096
	getterSteps      = 200
	getterBytes      = 160
	deepestHelper    = 10
)

// effort is how much a run does besides following the calls that lead to a creator. Each includes those before it.
type effort uint8

const (
	doubtsMemory effort = iota // and so reads only constants
	skipsHelpers
	runsHelpers     // which are handed a pointer that matters
	runsGetters     // which are small
	remembersStores // to variables, until a call is skipped
	readsVariables  // as the survey found them
)

// pass does any call but those that lead to a creator.
func (f *finder) pass(m *exact.Machine, c *exact.Call, matters func(exact.Value) bool, depth effort) {
	if found := f.models[c.Callee]; found != nil {
		c.Return(found(m, c))
		return
	}
	if creator := f.creators[c.Callee]; creator != nil {
		f.readerOf(m, c, creator).finish(c)
		return
	}
	steps := 0
	switch {
	case depth <= skipsHelpers || c.Callee == graph.NoFunction || c.Depth() >= deepestHelper || isActive(c.Path, c.Callee):
	case f.isConstructor(c.Callee) && isHanded(c, matters):
		steps = constructorSteps
	case f.Size(c.Callee) <= helperBytes && isHanded(c, matters):
		steps = helperSteps
	case depth >= runsGetters && f.wrapsAllocator(c.Callee, deepestWrapper):
		steps = helperSteps
	case f.Size(c.Callee) <= getterBytes && depth != runsHelpers:
		steps = getterSteps
	}
	if steps > min(f.tooFewSteps[c.Callee], helperSteps) {
		// A run that is short of steps itself says nothing of the callee.
		hasEnough := m.Fuel >= 2*steps
		if c.Try(c.Callee, steps) {
			return
		}
		if hasEnough {
			f.tooFewSteps[c.Callee] = steps
		}
	}
	c.Skip()
}

func isHanded(c *exact.Call, matters func(exact.Value) bool) bool {
	for v := range c.Passed() {
		if matters(v) {
			return true
		}
	}
	return false
}

func isActive(p *exact.Path, id graph.ID) bool {
	for caller := range p.Callers() {
		if caller == id {
			return true
		}
	}
	return p.Function() == id
}

// isConstructor may be true of other C++ functions too.
func (f *finder) isConstructor(id graph.ID) bool {
	if id == graph.NoFunction {
		return false
	}
	name := f.Graph.Functions[id].Name
	for _, mark := range []string{"C1E", "C2E", "C1I", "C2I", "C1B", "C2B", "CI1", "CI2"} {
		if strings.HasPrefix(name, "_Z") && strings.Contains(name, mark) {
			return true
		}
	}
	return false
}

// constructsGlobal is also true of a constructor that an initializer calls, since a clone may have its object built in.
func (f *finder) constructsGlobal(id graph.ID) bool {
	return f.isInitializer(id) || (f.isConstructor(id) && slices.ContainsFunc(f.callersOf(id), func(s site) bool { return f.isInitializer(s.function) }))
}

func (f *finder) isInitializer(id graph.ID) bool { return IsInitializer(f.Graph.Functions[id].Name) }

// IsInitializer reports whether a function constructs the global objects of a C++ file.
func IsInitializer(name string) bool {
	return strings.Contains(name, "_sub_I_") || strings.Contains(name, "__static_initialization_and_destruction_") ||
		strings.HasPrefix(name, "__cxx_global_var_init")
}

func (f *finder) isFunction(m *exact.Machine, v exact.Value) bool {
	address, isKnown := m.Uint(v)
	if !isKnown || address == 0 {
		return false
	}
	_, isFunction := f.FunctionAt(address)
	return isFunction
}

// isVirtualTable reports whether a value is a pointer that a constructor puts into its object.
func (f *finder) isVirtualTable(m *exact.Machine, v exact.Value) bool {
	address, isKnown := m.Uint(v)
	if !isKnown {
		return false
	}
	object := f.Symbols.Objects().Around(address)
	return object != nil && strings.HasPrefix(object.Name, "_ZTV")
}
