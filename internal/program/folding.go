package program

import (
	"debug/elf"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/symname"
)

// Several names at one address may be one function: the forms of a C++ constructor, puts and
// _IO_puts, a default handler and its weak aliases. They may also be twins, which the compiler
// or the linker folded because their code came out the same:
//
//	static void log_fault(int)   and   static void log_sample(int)   are one address
//
// What is said of one twin does not hold for the other, so names count as twins
// unless something shows that they are not.

// Name is a link name of some code, as a symbol table has it.
type Name struct {
	Link    string
	Unit    string // the source file of a static
	Binding elf.SymBind
}

// AsName returns what Build.Classify needs of a symbol.
func (s *Symbol) AsName() Name { return Name{Link: s.Name, Unit: s.File, Binding: s.Bind()} }

// isCompiled reports whether a name has had a body: a clone has, and a static is hardly ever declared as an alias.
func (n Name) isCompiled() bool { return n.Unit != "" || symname.IsClone(n.Link) }

// SharedCode is a piece of code with several names, and what is known of it beyond them.
type SharedCode struct {
	Names     []Name
	IsAda     bool
	IsHandler bool // it is in a vector table, where the weak names of a default handler are expected
}

// Owner is one name of some code, with its other spellings.
type Owner struct {
	Names []Name
	// IsAlias says that it is known to have no body of its own in the source. That is never so of all owners.
	IsAlias bool
}

// Classify returns the owners of some code in the order of their first names, and
// whether those that are not aliases may be different functions of the source.
func (b *Build) Classify(code SharedCode) (owners []Owner, isFolded bool) {
	owners = b.groupSpellings(code.Names)
	isDescribed := slices.ContainsFunc(owners, b.definesOwner)
	var principals []Owner
	for i := range owners {
		owners[i].IsAlias = b.isAlias(code, owners[i], isDescribed)
		if !owners[i].IsAlias {
			principals = append(principals, owners[i])
		}
	}
	if len(principals) == 0 { // all are weak, so any may be the one that was written
		for i := range owners {
			owners[i].IsAlias = false
		}
		principals = owners
	}
	return owners, b.mayBeTwins(code, principals)
}

func (b *Build) groupSpellings(names []Name) (owners []Owner) {
	type key struct{ name, unit string }
	index := map[key]int{}
	for _, name := range names {
		plain, isDecorated := undecorated(name.Link)
		k := key{name: symname.Demangle(plain)}
		if !isDecorated {
			k.unit = name.Unit
		}
		i, found := index[k]
		// A program may have a __flush of its own beside its flush.
		if !found || (!isMangled(plain) && b.defines(name) && b.definesOwner(owners[i])) {
			i = len(owners)
			index[k] = i
			owners = append(owners, Owner{})
		}
		owners[i].Names = append(owners[i].Names, name)
	}
	return owners
}

// undecorated drops what toolchains and C libraries add to make another name for a function.
func undecorated(link string) (plain string, isDecorated bool) {
	plain, _ = symname.CutLocalAlias(symname.Unversioned(link))
	for _, prefix := range [...]string{"__GI_", "__libc_", "_IO_new_", "_IO_", "__new_", "__"} {
		plain = strings.TrimPrefix(plain, prefix)
	}
	return plain, plain != link
}

func isMangled(link string) bool { return symname.Demangle(link) != link }

func (b *Build) defines(name Name) bool {
	_, found := b.Definitions[symname.Stem(name.Link)]
	return found
}

func (b *Build) definesOwner(o Owner) bool { return slices.ContainsFunc(o.Names, b.defines) }

func (o Owner) isAll(binding elf.SymBind) bool {
	return !slices.ContainsFunc(o.Names, func(n Name) bool { return n.Binding != binding })
}

// isC reports whether an owner's name is as its source has it. Other languages have
// weak functions everywhere, and functions whose addresses need not differ.
func isC(code SharedCode, o Owner) bool { return !code.IsAda && !isMangled(o.Names[0].Link) }

// isAlias takes whether the debug information defines any owner of the code.
func (b *Build) isAlias(code SharedCode, o Owner, isDescribed bool) bool {
	if !isC(code, o) || b.definesOwner(o) || slices.ContainsFunc(o.Names, Name.isCompiled) {
		return false
	}
	// GCC folds only what it compiles together, and never makes a weak function an alias. A linker folds anything.
	if o.isAll(elf.STB_WEAK) {
		return !b.LinkerMayFold || isDescribed || code.IsHandler
	}
	return !b.LinkerMayFold && isDescribed
}

// mayBeTwins knows that GCC gives each global of C an address of its own.
func (b *Build) mayBeTwins(code SharedCode, principals []Owner) bool {
	if len(principals) == 1 {
		return false
	}
	return b.LinkerMayFold || slices.ContainsFunc(principals, func(o Owner) bool {
		return !isC(code, o) || o.isAll(elf.STB_LOCAL) || b.definesOwner(o)
	})
}
