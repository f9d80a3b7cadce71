package fromdwarf

import "github.com/innards-dev/innards/ctype"

// Where a static function only reads through a pointer, clang may have its callers do that, and pass the value:
//
//	static int twice(int *p) { return 2 * *p; }     is called as twice(int)
//
// DWARF still has the pointer, and the only sign is that it has no location. Nor has an unused parameter of a
// callback, which is common. But clang changes only functions that are called by name.

func (b *builder) readCallSite() {
	if !b.byClang {
		return
	}
	b.cursor.Decode()
	field := fieldCallOrigin
	if !b.cursor.Has(field) { // before DWARF 5
		field = fieldAbstractOrigin
	}
	if offset, ok := b.cursor.Ref(field); ok && offset-b.start < b.length { // another unit is not worth reading for this
		b.callees = append(b.callees, b.reference(field))
	}
}

func (b *builder) markCallees() {
	for _, callee := range b.callees {
		if t := b.index.find(callee); t&isDeclaration != 0 {
			b.decls[t&^isDeclaration].flags |= isCalled
		}
	}
}

// mayTakeValuesForPointers takes a static function, and the declaration that has its parameters.
func (b *builder) mayTakeValuesForPointers(function, signature *declaration) bool {
	mayBeCalled := (function.flags|signature.flags)&isCalled != 0 || len(b.callees) == 0
	return function.flags&hasClangsCode != 0 && mayBeCalled && b.countPointers(function, isPlaced) < b.countPointers(signature, 0)
}

// countPointers counts a function's parameters that are pointers and have some flags.
func (b *builder) countPointers(function *declaration, flags declarationFlags) (count int) {
	var buffer [maxOrigins]*declaration
	for p := function.next; p != 0; p = b.decls[p].next {
		chain, ok := b.origins(&b.decls[p], &buffer)
		if !ok || chain[len(chain)-1].typ == 0 || b.decls[p].flags&flags != flags {
			continue
		}
		if b.rewriter.Underlying(b.finalTypeAt(chain[len(chain)-1].typ)).Kind == ctype.Pointer {
			count++
		}
	}
	return count
}
