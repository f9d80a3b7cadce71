package fromdwarf

import (
	"cmp"
	"slices"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/typeinfo/canon"
	"github.com/innards-dev/innards/internal/typeinfo/dedup"
)

// declaration is an entry for a variable, a function or a function's parameter.
// What it does not say itself, its origin may.
type declaration struct {
	address, size     uint64 // size is that of a function's first range
	name, linkageName dedup.Name
	typ, origin       dedup.Ref // pending
	next              uint32    // a function's first parameter, or a parameter's next
	source            uint32
	flags             declarationFlags
	convention        ctype.Convention
}

type declarationFlags uint16

const (
	isFunction declarationFlags = 1 << iota
	isExternal
	isVariadic
	isLocated  // address is good
	isInstance // origin is an abstract instance, which has the true parameters
	isDefined  // it may be what a symbol stands for
	isPrototyped
	isOldStyle      // defined without a prototype, so its arguments are promoted
	isAbstract      // it describes inlined copies, and has no code of its own
	hasHiddenParams // beyond "this": those that only some variants of a constructor take
	isMisleading    // its code is not called as it declares, or it is not what its symbol holds
	isPlaced        // a parameter that has a location
	isCalled        // a call site names it
	hasClangsCode
	isHidden // a parameter that the source does not have, such as "this"
)

// definition is a variable or function with all that its origins say.
type definition struct {
	address, size uint64
	name          dedup.Name // as a symbol would have it
	file          dedup.Name
	slot, unit    uint32 // where its types are in the set; the DWARF unit
	typ           dedup.Ref
	params        span // of outcome.params
	flags         declarationFlags
	convention    ctype.Convention
}

type span struct{ first, end uint32 }

func (b *builder) addDeclaration(d declaration) uint32 {
	b.record(isDeclaration | target(len(b.decls)))
	b.decls = append(b.decls, d)
	return uint32(len(b.decls) - 1)
}

// declaration reads what variables and functions have in common.
func (b *builder) declaration() declaration {
	c := b.cursor
	d := declaration{typ: b.reference(fieldType), source: uint32(b.current)}
	b.noteTyped()
	if c.Has(fieldName) {
		d.name = b.name(fieldName)
	}
	if c.Has(fieldLinkageName) {
		d.linkageName = b.name(fieldLinkageName)
	}
	if c.Has(fieldAbstractOrigin) {
		d.origin, d.flags = b.reference(fieldAbstractOrigin), isInstance
	} else if c.Has(fieldSpecification) {
		d.origin = b.reference(fieldSpecification)
	}
	if c.Flag(fieldExternal) {
		d.flags |= isExternal
	}
	if !c.Flag(fieldDeclaration) {
		d.flags |= isDefined
	}
	return d
}

// noteTyped takes an entry that has a type, which may be in another unit, to show that this one is not the work of -g1.
func (b *builder) noteTyped() {
	if b.cursor.Has(fieldType) {
		b.sources[b.current].typed = true
	}
}

// locate takes an address unless it is one that linkers give to discarded code and data.
func (b *builder) locate(d *declaration, address uint64) {
	highest := uint64(1)<<(8*b.sources[b.current].unit.AddressSize) - 1
	if address > 1 && address < highest-1 {
		d.address = address
		d.flags |= isLocated
	}
}

func (b *builder) readVariable(top *scope) {
	c := b.cursor
	c.Decode()
	b.noteTyped()
	address, static := c.StaticAddress(fieldLocation)
	if !static {
		b.noteReshaped()
	}
	// A local without a location may be the origin of a static that has one.
	if top.inFunction && !static && (c.Has(fieldLocation) || c.Has(fieldAbstractOrigin)) {
		return
	}
	d := b.declaration()
	if b.byClang && b.scoped && c.Flag(fieldArtificial) { // a whole vtable, given as one pointer
		d.flags |= isMisleading
	}
	switch {
	case static:
		b.locate(&d, address)
	case top.inFunction:
		d.flags &^= isDefined
	case c.Has(fieldLocation) && !b.isThreadLocal(): // computed, as where clang stores only whether a static has changed
		d.flags |= isMisleading
	}
	b.addDeclaration(d)
}

// isThreadLocal reports whether the current variable's location ends by adding the address of its thread's block.
func (b *builder) isThreadLocal() bool {
	const formTLSAddress, gnuPushTLSAddress = 0x9b, 0xe0 // DW_OP_
	expr, _ := b.cursor.Block(fieldLocation)
	return len(expr) > 0 && (expr[len(expr)-1] == formTLSAddress || expr[len(expr)-1] == gnuPushTLSAddress)
}

func (b *builder) readFunction(inClass bool) {
	c := b.cursor
	c.Decode()
	d := b.declaration()
	d.flags, d.convention = d.flags|isFunction, b.convention()
	if c.Flag(fieldPrototyped) {
		d.flags |= isPrototyped
		b.sources[b.current].typed = true
	} else if !b.scoped && d.origin == 0 && (b.byGCC || b.byClang || b.sources[b.current].partial) { // others may never say
		d.flags |= isOldStyle
	}
	if d.convention != 0 && !b.detailed {
		d.flags |= isMisleading
	}
	const notCallable = 3 // DW_CC_nocall: the optimiser has changed its parameters
	convention, _ := c.Const(fieldCallingConvention)
	if isThunk := c.Flag(fieldArtificial) && d.name == 0 && d.origin == 0; isThunk || convention == notCallable {
		d.flags |= isMisleading
	}
	if c.Has(fieldInline) {
		d.flags |= isAbstract
	}
	b.ranges = c.AppendRanges(b.ranges[:0])
	if len(b.ranges) > 0 {
		entry := b.ranges[0]
		b.locate(&d, b.file.CodeAddress(entry.Low))
		d.size = entry.High - entry.Low
		if b.byClang {
			d.flags |= hasClangsCode
		}
	}
	decl := b.addDeclaration(d)
	if inClass && b.detailed {
		owner := b.scopes[len(b.scopes)-1].node
		b.noteMethod(owner, decl)
		b.noteSpecialMethod(owner, decl)
	}
	b.openScope(scope{kind: inFunction, decl: decl, lastParam: decl})
}

func (b *builder) readDeclaredParameter(function *scope, isEllipsis bool) {
	if isEllipsis {
		if f := &b.decls[function.decl]; b.scoped || f.flags&isPrototyped != 0 || f.next != 0 {
			f.flags |= isVariadic
		}
		return
	}
	b.cursor.Decode()
	b.sources[b.current].typed = true // -g1 gives no parameters; under LTO, only their origins have types
	param := declaration{typ: b.reference(fieldType)}
	if param.typ == 0 {
		param.origin = b.reference(fieldAbstractOrigin)
	}
	if b.cursor.Has(fieldLocation) {
		param.flags = isPlaced
	}
	if b.cursor.Flag(fieldArtificial) {
		param.flags |= isHidden
		if function.lastParam != function.decl {
			b.decls[function.decl].flags |= hasHiddenParams
		}
	}
	added := b.addDeclaration(param)
	b.decls[function.lastParam].next, function.lastParam = added, added
}

// maxOrigins bounds a chain of origins, which is three long in C++ under LTO.
const maxOrigins = 16

// origins returns d and those that it inherits from, nearest first. It reports
// false if the chain leads to something that was not read.
func (b *builder) origins(d *declaration, chain *[maxOrigins]*declaration) ([]*declaration, bool) {
	for i := range chain {
		chain[i] = d
		if d.origin == 0 {
			return chain[:i+1], true
		}
		t := b.index.find(d.origin)
		if t&isDeclaration == 0 {
			break
		}
		d = &b.decls[t&^isDeclaration]
	}
	return nil, false
}

func (b *builder) collectDefinitions() {
	b.markCallees()
	definitions, params := b.definitions[:0], b.params[:0]
	var buffer [maxOrigins]*declaration
	for i := range b.decls {
		d := &b.decls[i]
		if d.flags&isDefined == 0 {
			continue
		}
		chain, ok := b.origins(d, &buffer)
		if !ok {
			continue
		}
		def, signature := b.inherit(chain)
		// Without an address, only a symbol's name can find it.
		if (def.flags&isLocated == 0 && (def.name == 0 || def.name > b.lastSymbolName)) || !b.sources[signature.source].typed {
			continue
		}
		switch {
		case def.typ != 0:
			def.typ = b.finalTypeAt(def.typ)
		case def.flags&isFunction != 0:
			def.typ = b.voidType()
		default:
			continue
		}
		if def.flags&(isExternal|isVariadic) == 0 && b.mayTakeValuesForPointers(d, signature) {
			def.flags |= isMisleading
		}
		def.params.first = uint32(len(params))
		if def.flags&isFunction != 0 {
			params, ok = b.appendParams(params, signature, chain[len(chain)-1].flags&isOldStyle != 0)
		}
		def.params.end = uint32(len(params))
		if ok {
			definitions = append(definitions, def)
		}
	}
	b.collectReshaped()
	b.definitions, b.params = definitions, params
	b.out.definitions, b.out.params = slices.Clone(definitions), slices.Clone(params)
}

// inherit also returns the declaration whose parameters are the function's.
func (b *builder) inherit(chain []*declaration) (def definition, signature *declaration) {
	own := chain[0]
	source := &b.sources[own.source]
	def = definition{
		address: own.address, size: own.size, flags: own.flags & (isFunction | isLocated | isAbstract),
		file: source.file, slot: b.slot, unit: b.unitNumber(source.unit),
	}
	var name, linkageName dedup.Name
	for _, d := range slices.Backward(chain) {
		def.flags |= d.flags & (isExternal | isVariadic | isMisleading) // clang puts the ellipsis on the instance alone
		name, linkageName, def.typ = cmp.Or(d.name, name), cmp.Or(d.linkageName, linkageName), cmp.Or(d.typ, def.typ)
		def.convention = cmp.Or(d.convention, def.convention)
		// An instance may drop or reorder parameters. But a variant of a
		// constructor is an instance too, and its own list is the true one.
		if d.flags&isInstance == 0 || d.linkageName != 0 || signature == nil || signature.flags&(hasHiddenParams|isInstance) == hasHiddenParams {
			signature = d
		}
	}
	def.name = b.settled(cmp.Or(linkageName, name))
	return def, signature
}

// appendParams reports false if a parameter's type is not given.
func (b *builder) appendParams(params []dedup.Ref, function *declaration, promoted bool) ([]dedup.Ref, bool) {
	var buffer [maxOrigins]*declaration
	for p := function.next; p != 0; p = b.decls[p].next {
		chain, ok := b.origins(&b.decls[p], &buffer)
		if !ok || chain[len(chain)-1].typ == 0 {
			return params, false
		}
		typ := b.finalTypeAt(chain[len(chain)-1].typ)
		if promoted {
			typ = b.promote(typ)
		}
		params = append(params, typ)
	}
	return params, true
}

// promote gives the type in which an old-style function is passed a parameter. A narrow
// integer stays as it is, since it is passed in the place of an int anyway.
func (b *builder) promote(param dedup.Ref) dedup.Ref {
	const doubleSize = 8
	n := b.rewriter.Underlying(param)
	if n.Kind != ctype.Float || b.set.Text(n.Name) != "float" || arch.Of(b.file).C.HasShortDouble {
		return param
	}
	return b.types.Add(b.float("double", doubleSize, canon.Real))
}

func (b *builder) finalTypeAt(ref dedup.Ref) dedup.Ref { return b.rewriter.Final(b.typeAt(ref)) }
