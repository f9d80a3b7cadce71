package fromdwarf

import (
	"slices"

	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/typeinfo/dedup"
)

// Where functions keep their variables is read in a second walk over each unit, so
// that the first pays nothing for it, and a damaged location list costs no types.

// The attributes of the second walk.
const (
	localType dwarf.Field = iota
	localOrigin
	localLocation
	localFrameBase
	localLowPC
	localRanges
)

// localReader holds what the second walk finds in the units being read.
type localReader struct {
	cursor    *dwarf.Cursor
	bodies    []body
	variables []variable
	locals    []Local // without their types
	lost      faults

	// blocks is the functions and scopes around the current entry. Their spans are of ranges and frameBases.
	blocks     []block
	ranges     []dwarf.Range
	frameBases []frameBase

	locations []dwarf.Location // scratch
	places    []dwarf.Place
}

// body is an entry for a function that has code.
type body struct {
	entry       dedup.Ref // pending
	start, size uint64    // of its first range
}

// variable is an entry for a parameter or variable that has a place.
type variable struct {
	body        uint32
	typ, origin dedup.Ref // pending
	locals      span
}

type block struct {
	depth       int
	body        uint32
	code, scope span // the ranges of the function, which has none if it is abstract, and of the block
	frameBases  span
	// How long localReader's lists were before the block.
	outerRanges, outerBases int
}

type frameBase struct {
	dwarf.Location
	dwarf.Place
}

func newLocalReader() *localReader {
	return &localReader{cursor: dwarf.NewCursor(
		dwarf.AttrType, dwarf.AttrAbstractOrigin, dwarf.AttrLocation, dwarf.AttrFrameBase, dwarf.AttrLowPC, dwarf.AttrRanges,
	)}
}

// readLocals walks the current unit again.
func (b *builder) readLocals() {
	if b.locals == nil {
		b.locals = newLocalReader()
	}
	l, c := b.locals, b.locals.cursor
	defer func(first *dwarf.Cursor) { b.cursor = first }(b.cursor)
	b.cursor = c
	bodies, variables := len(l.bodies), len(l.variables)
	l.blocks, l.ranges, l.frameBases = append(l.blocks[:0], block{depth: -1}), l.ranges[:0], l.frameBases[:0]
	for c.Start(b.sources[b.current].unit); c.Next() && !b.entangled; {
		top := &l.blocks[len(l.blocks)-1]
		for c.Depth <= top.depth {
			l.ranges, l.frameBases, l.blocks = l.ranges[:top.outerRanges], l.frameBases[:top.outerBases], l.blocks[:len(l.blocks)-1]
			top = &l.blocks[len(l.blocks)-1]
		}
		inCode := top.code.first != top.code.end
		switch c.Tag {
		case dwarf.TagSubprogram:
			b.openBody()
		case dwarf.TagInlinedSubroutine, dwarf.TagLexicalBlock, dwarf.TagTryBlock, dwarf.TagCatchBlock:
			if inCode {
				b.openBlock(*top)
			}
		case dwarf.TagVariable, dwarf.TagFormalParameter:
			if inCode && c.Has(localLocation) {
				b.readLocal(top)
			}
		}
	}
	if err := c.Err(); err != nil {
		l.bodies, l.variables = l.bodies[:bodies], l.variables[:variables]
		l.lost.note(err)
	}
}

func (l *localReader) reset() {
	if l != nil {
		l.bodies, l.variables, l.locals, l.lost = l.bodies[:0], l.variables[:0], l.locals[:0], faults{}
	}
}

func (l *localReader) hasCode() bool { return l.cursor.Has(localLowPC) || l.cursor.Has(localRanges) }

func (b *builder) readCodeRanges() span {
	l := b.locals
	first := len(l.ranges)
	if l.hasCode() {
		l.cursor.Decode()
		l.ranges = l.cursor.AppendRanges(l.ranges)
	}
	for i, r := range l.ranges[first:] {
		l.ranges[first+i] = dwarf.Range{Low: b.file.CodeAddress(r.Low), High: b.file.CodeAddress(r.High)}
	}
	return span{uint32(first), uint32(len(l.ranges))}
}

func (b *builder) openBody() {
	l, c := b.locals, b.cursor
	s := block{depth: c.Depth, body: uint32(len(l.bodies)), outerRanges: len(l.ranges), outerBases: len(l.frameBases)}
	s.code = b.readCodeRanges()
	if code := l.ranges[s.code.first:]; len(code) > 0 {
		entry := pending | dedup.Ref(b.base+uint32(c.Offset()-b.start))
		l.bodies = append(l.bodies, body{entry, code[0].Low, code[0].High - code[0].Low})
		// A linker may discard a later part alone.
		kept := slices.DeleteFunc(code[1:], func(r dwarf.Range) bool { return r.Low <= 1 || r.High <= r.Low })
		s.code.end = s.code.first + 1 + uint32(len(kept))
		l.locations = c.AppendLocations(l.locations[:0], localFrameBase)
		for _, location := range l.locations {
			l.places = c.AppendPlaces(l.places[:0], location.Expr)
			if len(l.places) == 1 && l.places[0].Size == 0 && l.places[0].Kind != dwarf.AtFrameBase {
				l.frameBases = append(l.frameBases, frameBase{location, l.places[0]})
			}
		}
	}
	s.scope, s.frameBases = s.code, span{uint32(s.outerBases), uint32(len(l.frameBases))}
	l.blocks = append(l.blocks, s)
}

// openBlock takes a block that names no code for a part of the one around it, as gdb does.
func (b *builder) openBlock(s block) {
	l, c := b.locals, b.cursor
	if c.HasChildren && (l.hasCode() || c.Tag == dwarf.TagInlinedSubroutine) {
		s.depth, s.outerRanges, s.outerBases = c.Depth, len(l.ranges), len(l.frameBases)
		s.scope = b.readCodeRanges()
		l.blocks = append(l.blocks, s)
	}
}

func (b *builder) readLocal(in *block) {
	l, c := b.locals, b.cursor
	c.Decode()
	first := len(l.locals)
	l.locations = c.AppendLocations(l.locations[:0], localLocation)
	for _, location := range l.locations {
		l.places = c.AppendPlaces(l.places[:0], location.Expr)
		switch {
		case len(l.places) == 0:
		case !location.IsDefault:
			l.addPlaces(in, location.Range)
		case len(l.locations) == 1:
			for _, r := range l.ranges[in.scope.first:in.scope.end] {
				l.addPlaces(in, r)
			}
		}
	}
	if len(l.locals) > mostLocalsPerByte*int(b.base+uint32(b.length))+mostLocalsAnyway {
		c.Failf("its variables have more places than the limit of %d for each byte of the unit", mostLocalsPerByte)
	}
	if len(l.locals) > first {
		v := variable{body: in.body, typ: b.reference(localType), locals: span{uint32(first), uint32(len(l.locals))}}
		if v.typ == 0 {
			v.origin = b.reference(localOrigin)
		}
		l.variables = append(l.variables, v)
	}
}

// Entries may share a list, so a small file could otherwise ask for any amount of memory.
const mostLocalsPerByte, mostLocalsAnyway = 4, 1 << 20

// addPlaces notes that l.places hold during r, if that is in the function.
func (l *localReader) addPlaces(in *block, r dwarf.Range) {
	holds := func(code dwarf.Range) bool { return code.Low <= r.Low && r.Low <= r.High && r.High <= code.High }
	if !slices.ContainsFunc(l.ranges[in.code.first:in.code.end], holds) {
		return
	}
	for _, p := range l.places {
		local := Local{Start: r.Low, End: r.High, Piece: p.Piece, Size: p.Size, Register: p.Register, Offset: p.Offset}
		switch p.Kind {
		case dwarf.InRegister:
			local.Kind = InRegister
		case dwarf.AtRegister:
			local.Kind = AtRegister
		case dwarf.AtCFA:
			local.Kind = InFrame
		case dwarf.AtFrameBase:
			for _, base := range l.frameBases[in.frameBases.first:in.frameBases.end] {
				l.addInFrame(local, &base)
			}
			continue
		}
		l.locals = append(l.locals, local)
	}
}

// addInFrame adds a local whose Offset is from the frame base, for as long as that is the given one.
func (l *localReader) addInFrame(local Local, base *frameBase) {
	if !base.IsDefault {
		if local.Start >= base.High || max(local.End, local.Start+1) <= base.Low {
			return
		}
		local.Start, local.End = max(local.Start, base.Low), min(local.End, base.High)
	}
	local.Kind, local.Offset = InFrame, local.Offset+base.Offset
	if base.Kind != dwarf.AtCFA {
		local.Kind, local.Register, local.IsFrameBase = AtRegister, base.Register, true
	}
	l.locals = append(l.locals, local)
}
