// Package symname spells the names of functions and variables, and finds what a user means by one.
//
// A symbol, or link name, is the name in the source with up to three things added:
//
//	_ZL6helperi .isra.0 .lto_priv.1 @@V1
//	mangling    suffixes            version
//
// [Demangle] undoes the first, [Origin] and [Unrenamed] the second, and [Unversioned] the third.
package symname
