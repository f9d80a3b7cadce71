package record

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/trace/calls"
	"github.com/innards-dev/innards/internal/trace/file"
	"github.com/innards-dev/innards/internal/trace/raw"
	"github.com/innards-dev/innards/internal/value"
)

// argumentReader turns sites into plans for the hooks, and what the hooks copied into values.
// The planner and the packer share one.
type argumentReader struct {
	debug program.Options

	mu      sync.Mutex
	modules map[moduleKey]*value.HookedModule
	hooks   map[hookKey]*hookReader
}

type hookKey struct {
	module moduleKey
	site   value.HookSite
}

// hookReader serves one call of an entry hook, as reached from one caller.
type hookReader struct {
	*value.Hook        // nil if nothing is known of the parameters
	why         string // that is
	saved       savedRegisters
	plan        *raw.Plan // nil until it is asked for
}

// savedRegisters lists those that the runtime's struct saved has, by their DWARF numbers.
type savedRegisters struct {
	sp               uint32
	general, vectors []uint32
}

func savedOn(p *arch.Processor) savedRegisters {
	const firstVector, vectors = 72, 8 // AArch64's d8 to d15
	saved := savedRegisters{sp: p.Machine.SP.DWARF()}
	if p.Machine.Link == 0 {
		saved.general = []uint32{3, 6, 12, 13, 14, 15} // rbx, rbp, r12 to r15
		return saved
	}
	saved.general = []uint32{19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29}
	for i := range uint32(vectors) {
		saved.vectors = append(saved.vectors, firstVector+i)
	}
	return saved
}

func newArgumentReader(o calls.Options) *argumentReader {
	return &argumentReader{
		debug:   program.Options{DebugDirs: o.Debug.DebugDirs}, // the builder warns of what is wrong with a file
		modules: map[moduleKey]*value.HookedModule{}, hooks: map[hookKey]*hookReader{},
	}
}

func (r *argumentReader) close() {
	for _, m := range r.modules {
		m.Close()
	}
}

// hookOf is given the module of the site's hook. It expects the lock to be held.
func (r *argumentReader) hookOf(site *raw.Site, m *raw.Module, entered calls.Entered) *hookReader {
	if m == nil {
		return &hookReader{why: "no debug information, as the code is in no file"}
	} else if entered.IsFolded {
		return &hookReader{why: "not known: several functions were folded into this code"}
	}
	linked := func(i int) uint64 {
		if site.Modules[i] != site.Modules[2] {
			return 0
		}
		return site.Addresses[i] - m.Bias
	}
	key := hookKey{keyOf(m), value.HookSite{Name: entered.Name, Function: linked(0), Caller: linked(1), Return: linked(2), IsMerged: entered.IsMerged}}
	if r.hooks[key] == nil {
		h, err := r.newHook(key)
		if err != nil {
			h = &hookReader{why: err.Error()}
		}
		r.hooks[key] = h
	}
	return r.hooks[key]
}

func (r *argumentReader) newHook(key hookKey) (*hookReader, error) {
	if r.modules[key.module] == nil {
		f, err := key.module.open()
		if err != nil {
			return nil, err
		}
		r.modules[key.module] = value.NewHookedModule(f, r.debug)
	}
	m := r.modules[key.module]
	hook, err := m.Hook(key.site)
	return &hookReader{Hook: hook, saved: savedOn(m.Processor())}, err
}

// planFor returns what the hook is to copy at a site.
func (r *argumentReader) planFor(site *raw.Site, m *raw.Module, entered calls.Entered) *raw.Plan {
	r.mu.Lock()
	defer r.mu.Unlock()
	h := r.hookOf(site, m, entered)
	if h.Hook == nil {
		return &raw.Plan{}
	}
	if h.plan == nil {
		h.plan = h.saved.encode(h.Plan())
	}
	return h.plan
}

// encode leaves out the copies that there is no room for, whose bytes are then shown as not copied.
func (s savedRegisters) encode(copies []value.Copy) *raw.Plan {
	bases := []value.Base{{Kind: value.FromReturn}, {Kind: value.FromRegister, Register: s.sp}}
	for _, number := range slices.Concat(s.general, s.vectors) {
		bases = append(bases, value.Base{Kind: value.FromRegister, Register: number})
	}
	var steps []raw.Step
	for i, c := range copies {
		base := slices.Index(bases, c.Base)
		if base < 0 {
			continue
		}
		step := raw.Step{Kind: raw.CopyBytes, Base: uint8(base), Offset: c.Offset, Size: uint16(c.Size)}
		if c.IsString {
			step.Kind = raw.CopyString
		}
		if c.IsParameter {
			step.IsParameter = 1
		}
		steps = append(steps, step)
		for _, later := range copies[i+1:] {
			if b := later.Base; b.Kind == value.FromWord && b.Copy == i && len(bases) < raw.MostBases && !slices.Contains(bases, b) {
				bases, steps = append(bases, b), append(steps, raw.Step{Kind: raw.AddBase, Offset: int64(b.At)})
			}
		}
	}
	var plan raw.Plan
	copy(plan[:], steps)
	return &plan
}

// read returns a value for each parameter of the site's hook.
func (r *argumentReader) read(site *raw.Site, m *raw.Module, entered calls.Entered, sp uint64, data raw.ArgumentData) (h *hookReader, _ []value.Argument) {
	r.mu.Lock()
	defer r.mu.Unlock()
	h = r.hookOf(site, m, entered)
	if h.Hook == nil {
		return h, nil
	}
	registers, copies, isWhole := data.Decode(len(h.saved.general) + len(h.saved.vectors))
	if !isWhole {
		return h, slices.Repeat([]value.Argument{{Error: "overwritten in the ring"}}, len(h.Parameters))
	}
	c := value.Capture{Bias: m.Bias}
	c.Registers.Set(h.saved.sp, sp)
	for i, word := range registers {
		if i < len(h.saved.general) {
			c.Registers.Set(h.saved.general[i], word)
		} else {
			c.Vectors = c.Vectors.With(h.saved.vectors[i-len(h.saved.general)], binary.LittleEndian.AppendUint64(nil, word))
		}
	}
	for _, part := range copies {
		c.Memory = append(c.Memory, value.Copied(part))
	}
	values := h.Read(&c)
	for i := range values {
		if registers == nil && values[i].Error != "" {
			values[i].Error = "not known (compile the runtime with -O2)"
		}
	}
	return h, values
}

// unknownParameters stands for those of a function of which nothing is known.
var unknownParameters = []value.Parameter{{Name: "..."}}

// takeWithArguments packs the entry that follows a track's argument data.
func (p *packer) takeWithArguments(t *track, batch *calls.Batch, due uint64) (taken int, mustWait bool) {
	batch.Slots = batch.Slots[:1]
	entry, found := batch.Event(0)
	if !found {
		return 0, false
	}
	e, _ := batch.Slots[0].Event()
	site, data := p.folder.Site(e.Site()), t.argumentData
	if entry.IsExit { // in a damaged folder
		t.argumentData = nil
		return 0, false
	}
	entered := p.builder.Entered(entry.Site)
	if !t.thread.TakeWith(batch, func() []file.Argument { return p.argumentsOf(site, entered, entry.SP, data) }, due) {
		return 0, true
	}
	t.argumentData, t.last = nil, entry.Time
	t.process.last = max(t.process.last, t.last)
	p.events++
	return 1, false
}

func (p *packer) argumentsOf(site *raw.Site, entered calls.Entered, sp uint64, data raw.ArgumentData) []file.Argument {
	h, values := p.arguments.read(site, p.folder.Module(site.Modules[2]), entered, sp, data)
	parameters := unknownParameters
	if h.Hook != nil {
		parameters = h.Parameters
	} else {
		values = []value.Argument{{Error: h.why}}
	}
	arguments := make([]file.Argument, len(values))
	for i, v := range values {
		parameter := file.Parameter{Name: parameters[i].Name, Type: parameters[i].Type, IsUncertain: v.IsUncertain}
		arguments[i] = file.Argument{Parameter: parameter, Value: v.Value, Error: v.Error, Target: v.Target}
	}
	return arguments
}
