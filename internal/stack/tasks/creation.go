package tasks

import (
	"unicode/utf8"

	"github.com/innards-dev/innards/internal/rtos"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/tasks/exact"
)

// mostArguments is how many a kernel passes to a task.
const mostArguments = 3

// creation is what one call of a creator is known to be given.
type creation struct {
	identity
	arguments [mostArguments]exact.Value
	block     exact.Value
	// turn is how many like it the path had made before, and ordinal how many with its entry.
	turn, ordinal int
	creator       *creator
	at            uint64 // the goal of the function that was run
	origin        uint64 // the call of the creator
	size          int64
	claimed       int64 // what the kernel is told, if that is more than the buffer has
	// These say that there is nothing more to learn of a value, be it that there is none.
	hasName, hasSize bool
	usesVariables    bool
	// mayRepeat says that what tells it from a like one, which another chain of calls leads to, is not known.
	mayRepeat bool
	isUnused  bool // nothing is seen to lead to it
	// wasCutOff says that only a run which doubts memory comes to it.
	wasCutOff bool
	// wasNotRun says that it was copied from a callee, so nothing counts how many there are.
	wasNotRun bool
	// lacksBuffer says that the caller supplies the stack, and that its address is not known.
	lacksBuffer bool
	// trustsBuffer says that the caller supplies the stack, and that it is not known where the buffer ends.
	trustsBuffer bool
	// buffers are where the caller may put the stack, as the run that is its source sees them. One may have an unknown start.
	buffers []extent
	source  *run
	// frames are the functions whose locals those may be.
	frames []graph.ID
	// twins are the other goals that make the same task on the same bytes, and isInLoop says that its own may, by turns that are not counted.
	twins    []site
	isInLoop bool
	// follows are the creations that a path has made before it.
	follows []made
	reasons []graph.Reason
	// otherEntries are what the program stores in the place of the entry.
	otherEntries []graph.ID
	// classes are the virtual tables of an argument that is a local object.
	classes []uint64
	doubt   string // why the entry is not known
}

// identity tells the tasks of one call apart, with their turn. Paths that differ in the rest make one task.
type identity struct {
	entry      graph.ID
	destructor graph.ID
	name       string
	onlyNames  bool
}

func unknownCreation(c *creator, at uint64, doubt string) creation {
	return creation{identity: identity{entry: graph.NoFunction, destructor: graph.NoFunction, onlyNames: c.OnlyNames}, creator: c, at: at, doubt: doubt}
}

// isDescribed reports whether all that is reported of the task is known.
func (c *creation) isDescribed() bool {
	if c.onlyNames {
		return c.hasName && c.block.IsKnown()
	}
	return c.entry != graph.NoFunction && c.hasName && c.hasSize
}

// reader reads the arguments of one call.
type reader struct {
	*finder
	*creator
	machine  *exact.Machine
	path     *exact.Path
	numbered func(number int) exact.Value
	planted  map[exact.Value][]uint64 // as in run; it may be nil
	painted  []extent                 // likewise
}

func (r *reader) value(a rtos.Argument) exact.Value {
	if a.Number == 0 {
		return exact.Value{}
	}
	v, word := r.numbered(a.Number), r.Convention.WordSize
	for _, index := range a.Words {
		v = r.load(v, int64(index*word), word)
	}
	if a.Member == "" {
		return v
	}
	switch m, exists := r.members[memberKey(a)]; {
	case !exists:
		return exact.Value{}
	case m.size == 0:
		return v.Plus(m.offset)
	default:
		return r.load(v, m.offset, m.size)
	}
}

// load gives zero for a null pointer, though firmware has memory there.
func (r *reader) load(pointer exact.Value, offset int64, size int) exact.Value {
	if pointer == r.machine.Number(0) {
		return pointer
	}
	return r.path.Load(pointer.Plus(offset), size)
}

// readEvent reads the thread that a struct sigevent asks for. For none, it returns what only names no task.
func (r *reader) readEvent() creation {
	const sigevThread = 2
	c, event, word := unknownCreation(r.creator, 0, ""), r.value(r.Event), int64(r.Convention.WordSize)
	if r.InRequest { // after three ints and two words
		event = event.Plus((12+word-1)/word*word + 2*word)
	}
	how := r.load(event, word+4, 4)
	if n, isKnown := r.machine.Uint(how); isKnown && n != sigevThread && !how.MayBeZero() {
		c.onlyNames, c.hasName, c.block = true, true, r.machine.Number(0)
		return c
	}
	c.entry, c.arguments[0], c.hasName = r.functionOf(r.load(event, word+8, int(word))), r.load(event, 0, int(word)), true
	r.readAttributes(&c, r.load(event, 2*word+8, int(word)))
	return c
}

func (r *reader) read() creation {
	if r.Event.Number != 0 {
		return r.readEvent()
	}
	c := unknownCreation(r.creator, 0, "")
	c.entry, c.arguments, c.block = r.entry(), r.arguments(), r.value(r.Block)
	if r.Destructor.Number != 0 {
		c.destructor = r.functionOf(r.value(r.Destructor))
		if c.destructor == graph.NoFunction {
			c.entry = graph.NoFunction
		}
	}
	if r.StartsMain {
		c.name, c.hasName, c.hasSize = "main", true, true
		if size := r.Symbols.Find(r.kernel.OwnStacks[0].Size); size != nil {
			c.size = int64(min(size.Address, largestStack))
		}
		return c
	}
	c.name, c.hasName = r.name()
	if r.Attributes.Number != 0 {
		r.readAttributes(&c, r.value(r.Attributes))
		return c
	}
	c.size, c.hasSize = r.size()
	buffer := r.value(r.Buffer)
	if r.Top.Number != 0 && !c.hasSize {
		buffer, c.size, c.hasSize = r.paintedBelow(r.value(r.Top))
	}
	c.lacksBuffer = r.Buffer.Number != 0 && !buffer.IsKnown()
	reserved := r.reservedBytes()
	inBuffer, isExact := r.roomAt(buffer, c.size+reserved)
	c.trustsBuffer = !isExact && (r.Buffer.Number != 0 || buffer.IsKnown())
	if room := max(inBuffer-reserved, 0); room < c.size {
		c.size, c.claimed = room, c.size
	}
	if top := r.value(r.Top); r.IsBare && top.IsKnown() {
		buffer, _ = r.machine.BlockOf(top)
	}
	if c.size > 0 && (buffer.IsKnown() || r.Buffer.Number != 0) {
		c.buffers = []extent{{buffer.OrZero(false), c.size}}
	}
	return c
}

func (r *reader) arguments() (all [mostArguments]exact.Value) {
	all[0] = r.value(r.Argument)
	for i := 1; i <= r.MoreArguments; i++ {
		all[i] = r.numbered(r.Argument.Number + i)
	}
	return all
}

func (r *reader) entry() graph.ID {
	pointer := r.value(r.Entry)
	// GNAT passes a nested body as the address of its frame and its code, marked by a low bit.
	for mark := int64(1); mark <= 2 && r.kernel.Name == rtos.Ada && pointer.IsLocal(); mark++ {
		if code := r.planted[pointer.Plus(int64(r.Convention.WordSize)-mark)]; len(code) == 1 {
			pointer = r.machine.Number(code[0])
		}
	}
	return r.functionOf(pointer)
}

func (r *reader) functionOf(pointer exact.Value) graph.ID {
	if address, isKnown := r.machine.Uint(pointer); isKnown && address != 0 {
		if id, isFunction := r.FunctionAt(address); isFunction {
			return id
		}
	}
	return graph.NoFunction
}

// largestStack is above any real one, and below the numbers that stand for a default.
const largestStack = 1<<31 - 1

func (r *reader) size() (bytes int64, isSettled bool) {
	if r.Top.Number != 0 {
		return r.sizeBelow(r.value(r.Top))
	}
	if r.Size.Number == 0 {
		return 0, true
	}
	return r.bytesOf(r.value(r.Size))
}

func (r *reader) bytesOf(size exact.Value) (bytes int64, isSettled bool) {
	if size.MayBeZero() {
		return 0, false
	}
	n, isKnown := r.machine.Uint(size)
	if !isKnown || n > largestStack || (r.kernel.Name == rtos.User && r.isAddress(n)) {
		return 0, isKnown
	}
	if r.InWords && !r.Symbols.Defines(r.kernel.CountsBytesIf) {
		n *= uint64(r.Convention.WordSize)
	}
	return int64(n), true
}

// isAddress reports whether a number is that of a variable, or of an end of a constant. A small one is more likely a size.
func (r *reader) isAddress(n uint64) bool {
	const least = 1 << 16
	if n < least || (!r.Image.Allocated.Holds(n) && !r.Image.Allocated.Holds(n-1)) {
		return false
	}
	return (!r.isHosted() && r.IsVariable(n)) || r.ObjectAt(n).Start == n || r.ObjectAt(n-1).End == n
}

// largestAlignment is the most that a port leaves between the end of a stack and its Top.
const largestAlignment = 16

// sizeBelow returns that of the allocated block which ends at about an address.
func (r *reader) sizeBelow(top exact.Value) (bytes int64, isKnown bool) {
	start, size := r.machine.BlockOf(top)
	offset, isInside := top.From(start)
	n, isKnown := r.machine.Uint(size)
	if !isInside || !isKnown || n > largestStack || offset > int64(n) || int64(n)-offset > largestAlignment {
		return 0, false
	}
	return int64(n), true
}

func (r *reader) name() (name string, isSettled bool) {
	const longest = 256
	text, length := r.value(r.Name), int64(longest)
	if r.Name.Number == 0 || text == r.machine.Number(0) {
		return "", true
	}
	if r.NameBounds.Number != 0 {
		bounds := r.value(r.NameBounds)
		first, hasFirst := r.machine.Uint(r.path.Load(bounds, 4))
		last, hasLast := r.machine.Uint(r.path.Load(bounds.Plus(4), 4))
		length = int64(last+1) - int64(first)
		if !hasFirst || !hasLast || length >= longest {
			return "", false
		}
	}
	bytes, isKnown := textAt(r.machine, r.path, text, length)
	if !isKnown {
		return "", false
	}
	if len(bytes) == longest || !utf8.Valid(bytes) {
		return "", true
	}
	return string(bytes), true
}

// textAt reads a string up to its zero, or up to some length.
func textAt(m *exact.Machine, p *exact.Path, text exact.Value, length int64) (bytes []byte, isKnown bool) {
	for i := range length {
		b, isKnown := m.Uint(p.Load(text.Plus(i), 1))
		if !isKnown || b == 0 {
			return bytes, isKnown
		}
		bytes = append(bytes, byte(b))
	}
	return bytes, true
}

func (f *finder) readerOf(m *exact.Machine, c *exact.Call, callee *creator) *reader {
	r := &reader{finder: f, creator: callee, machine: m, path: c.Path, numbered: c.Argument}
	if callee.instance != nil {
		r.numbered = func(number int) exact.Value { return callee.instance.argument(m, c.Path, c.Stack(), number) }
	}
	return r
}

// finish lets a path go on after the call of a creator.
func (r *reader) finish(c *exact.Call) {
	if r.kernel.Name == rtos.Ada || r.IsInternal || r.IfImported || r.Event.Number != 0 {
		c.Skip()
		return
	}
	for _, argument := range r.arguments() {
		c.Share(argument)
	}
	if r.kernel.Name == rtos.User { // of which only its code tells what it writes
		if isActive(c.Path, c.Callee) || !c.Try(c.Callee, helperSteps) {
			c.Skip()
		}
		return
	}
	if output := r.value(r.Output); output.IsKnown() {
		c.Store(output, exact.Value{}, r.Convention.WordSize)
	}
	if r.kernel.Name == rtos.Zephyr && r.Block.Number != 0 && !r.OnlyNames {
		c.Return(r.value(r.Block))
	} else {
		c.Return(exact.Value{})
	}
}
