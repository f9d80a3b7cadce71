package body

import (
	"path"
	"slices"
	"strconv"

	"github.com/innards-dev/innards/internal/codemap"
	"github.com/innards-dev/innards/internal/format/dwarf"
)

// Function is a function that has code, with all that was inlined into it.
type Function struct {
	Unit *Unit
	// Start is its entry point, and Body the end of its prologue.
	Start, Body uint64
	FrameBase   []dwarf.Location
	// ListsTailCalls says that it makes no tail calls but those of TailCalls.
	ListsTailCalls bool
	TailCalls      []TailCall

	entry     Entry
	root      *scope
	calls     map[uint64]dwarf.Offset // by return address
	instances map[Entry][]instance    // the variables, by their origins
	levels    map[uint64][][]*Variable
	frames    map[uint64][]codemap.Frame
}

// scope is a function, an inlined call or a block.
type scope struct {
	parent    *scope
	origin    Entry
	isCall    bool
	hasCode   bool // a block without is a part of the scope around it
	ranges    []dwarf.Range
	variables []dwarf.Offset
	children  []*scope
}

type instance struct {
	offset dwarf.Offset
	in     *scope
}

func (s *scope) holds(address uint64) bool {
	return slices.ContainsFunc(s.ranges, func(r dwarf.Range) bool { return r.Low <= address && address < r.High })
}

func (f *Function) read(e Entry) error {
	c, err := e.seek()
	if err != nil {
		return err
	}
	f.entry, f.frames = e, map[uint64][]codemap.Frame{}
	f.FrameBase, f.ListsTailCalls = c.AppendLocations(nil, fieldFrameBase), c.Flag(fieldAllCalls) || c.Flag(fieldAllTailCalls)
	f.root, f.instances = &scope{origin: f.Unit.ref(fieldOrigin), isCall: true, hasCode: true, ranges: c.AppendRanges(nil)}, map[Entry][]instance{}
	// open has the scope of each entry around the current one, or nil for one whose children are of no interest.
	for top, open := c.Depth, []*scope{f.root}; c.Next() && c.Depth > top; {
		open = open[:c.Depth-top]
		if len(open) > mostDepth {
			c.Failf("scopes are nested more than %d deep", mostDepth)
		}
		var inner *scope
		if outer := open[len(open)-1]; outer != nil {
			inner = f.readChild(outer)
		}
		open = append(open, inner)
	}
	return c.Err()
}

// IsOldStyle reports whether it is in C and has no prototype, so that a float is passed to it as a double.
func (f *Function) IsOldStyle() (isC bool) {
	for at, steps := f.entry, 0; at.Unit != nil && steps < mostSteps; at, steps = at.Unit.ref(fieldOrigin), steps+1 {
		if c, err := at.seek(); err != nil || c.Flag(fieldPrototyped) {
			return false
		}
		isC = at.Unit.isC
	}
	return isC
}

// readChild returns the scope of the current entry's own children.
func (f *Function) readChild(outer *scope) *scope {
	switch c := f.Unit.cursor; c.Tag {
	case dwarf.TagVariable, dwarf.TagFormalParameter:
		c.Decode()
		outer.variables = append(outer.variables, c.Offset())
		if origin := f.Unit.ref(fieldOrigin); origin.Unit != nil {
			f.instances[origin] = append(f.instances[origin], instance{c.Offset(), outer})
		}
	case dwarf.TagGNUParameterPack:
		return outer
	case dwarf.TagCallSite, dwarf.TagGNUCallSite:
		f.noteCall()
	case dwarf.TagInlinedSubroutine, dwarf.TagLexicalBlock, dwarf.TagTryBlock, dwarf.TagCatchBlock:
		c.Decode()
		s := &scope{
			parent: outer, origin: f.Unit.ref(fieldOrigin), isCall: c.Tag == dwarf.TagInlinedSubroutine,
			hasCode: c.Has(fieldLowPC) || c.Has(fieldRanges), ranges: c.AppendRanges(nil),
		}
		outer.children = append(outer.children, s)
		return s
	}
	return nil
}

// descend returns the blocks below s that an address is in, innermost first, and the inlined call that it is in, if any.
func (s *scope) descend(address uint64) (blocks []*scope, call *scope) {
	for _, child := range s.children {
		if child.isCall {
			if call == nil && child.holds(address) {
				call = child
			}
			continue
		}
		inner, innerCall := child.descend(address)
		if innerCall != nil || !child.hasCode || child.holds(address) {
			blocks = append(append(blocks, inner...), child)
		}
		if call == nil {
			call = innerCall
		}
	}
	return blocks, call
}

// VariablesAt returns those in scope at an address: for each inlined call from the innermost on, and last for the function.
// Each list has the parameters in order, and then the locals from the innermost block outwards.
func (f *Function) VariablesAt(address uint64) ([][]*Variable, error) {
	levels, err := f.NamesAt(address)
	levels = slices.Clone(levels)
	for i := range levels {
		levels[i] = slices.DeleteFunc(slices.Clone(levels[i]), func(v *Variable) bool { return v.IsDeclaration })
	}
	return levels, err
}

// NamesAt is VariablesAt with the declarations too, each of which hides those of its name in the blocks around it.
func (f *Function) NamesAt(address uint64) ([][]*Variable, error) {
	if levels, isKnown := f.levels[address]; isKnown {
		return levels, nil
	}
	if f.Unit.hasOnlyLines() || f.FrameBase == nil { // clang's -gline-tables-only gives no frame base
		return nil, ErrOnlyLines
	}
	var levels [][]*Variable
	for call := f.root; call != nil; {
		blocks, next := call.descend(address)
		variables, err := f.variablesOf(append(blocks, call))
		if err != nil {
			return nil, err
		}
		levels, call = append(levels, variables), next
	}
	slices.Reverse(levels)
	f.levels[address] = levels
	return levels, nil
}

// IsDeclaredLater reports whether a local is declared below the line of a frame. DWARF gives it the whole of its block.
func (f *Function) IsDeclaredLater(v *Variable, address uint64, level int) bool {
	code := f.Unit.reader.code
	frames, isKnown := f.frames[address]
	if !isKnown {
		frames, _ = code.AppendFrames(nil, address) // with no line, nothing is later
		f.frames[address] = frames
	}
	if v.IsParameter || level >= len(frames) || frames[level].Line == 0 || v.Line <= uint64(frames[level].Line) {
		return false
	}
	if v.declaredIn != f.Unit { // as after link-time optimization
		return path.Base(v.declaredIn.Name) == path.Base(frames[level].File)
	}
	return code.IsFileOfUnit(address, frames[level].File, uint32(v.file))
}

// variablesOf takes the order, and the variables that an instance leaves out, from the scopes' origins.
func (f *Function) variablesOf(scopes []*scope) ([]*Variable, error) {
	own, byOrigin := make([][]*Variable, len(scopes)), map[Entry]*Variable{}
	for i, s := range scopes {
		for _, offset := range s.variables {
			v, err := Entry{f.Unit, offset}.Variable()
			if err != nil {
				return nil, err
			}
			own[i], byOrigin[v.root] = append(own[i], v), v
		}
	}
	var parameters, locals []*Variable
	listed := map[*Variable]bool{}
	for i, s := range scopes {
		declared, err := s.origin.declaredVariables()
		if err != nil {
			return nil, err
		}
		for _, v := range append(declared, own[i]...) {
			if placed := byOrigin[v.root]; placed != nil && !slices.Contains(own[i], v) {
				v = placed
			}
			switch {
			case !listed[v] && v.Name == "" && v.IsParameter && v.Unit != nil: // as are those of a pack, from gcc
				numbered := *v
				numbered.Name = "#" + strconv.Itoa(len(parameters)+1)
				parameters = append(parameters, &numbered)
			case listed[v] || v.Name == "":
			case v.IsParameter:
				parameters = append(parameters, v)
			default:
				locals = append(locals, v)
			}
			listed[v] = true
		}
	}
	return append(parameters, locals...), nil
}

// declaredVariables returns the children of the origin of a scope.
func (e Entry) declaredVariables() (variables []*Variable, _ error) {
	if e.Unit == nil {
		return nil, nil
	}
	c, err := e.seek()
	if err != nil {
		return nil, err
	}
	if c.Has(fieldLowPC) || c.Has(fieldRanges) { // its variables' locations are for other code
		return nil, nil
	}
	var offsets []dwarf.Offset
	for top, isInPack := c.Depth, false; c.Next() && c.Depth > top; {
		if c.Depth == top+1 {
			isInPack = c.Tag == dwarf.TagGNUParameterPack
		}
		if (c.Depth == top+1 || isInPack) && (c.Tag == dwarf.TagVariable || c.Tag == dwarf.TagFormalParameter) {
			offsets = append(offsets, c.Offset())
		}
	}
	if err := c.Err(); err != nil {
		return nil, err
	}
	for _, offset := range offsets {
		v, err := Entry{e.Unit, offset}.Variable()
		if err != nil {
			return nil, err
		}
		variables = append(variables, v)
	}
	return variables, nil
}

// Instance returns the variable that an expression at an address means by an entry, which may be an abstract one.
func (f *Function) Instance(e Entry, address uint64) (*Variable, error) {
	for _, i := range f.instances[e] {
		s := i.in
		for !s.isCall {
			s = s.parent
		}
		if s.holds(address) {
			return Entry{f.Unit, i.offset}.Variable()
		}
	}
	return e.Variable()
}
