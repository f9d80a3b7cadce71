// Package symname spells the names of functions and variables, and finds what a user means by one.
//
// A symbol, or link name, is the name in the source with up to three things added:
//
//	_ZL6helperi .isra.0 .lto_priv.1 @@V1
//	mangling    suffixes            version
//
// [Demangle] undoes the first, [Origin] and [Unrenamed] the second, and [Unversioned] the third.
//
// An [Entry] lists what one function or variable is called, and so which names it
// answers to. An [Index] finds entries in a list, and a [Pattern] tests them one at a
// time. Both take the forms that "Naming functions" in docs/stack-config.md describes.
// What to do with no match, or with several, is left to each command.
package symname
