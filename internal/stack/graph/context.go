package graph

// Context is a function as it runs for some of its callers, with fewer targets than it has for all of them together.
// So qsort has a context for each comparator, and a caller is charged only with its own.
type Context struct {
	Function ID
	Sites    []ContextSite
	Calls    []ContextCall
}

// ContextID is an index into Graph.Contexts, plus one. Zero is a function as it runs for any caller.
type ContextID int32

// SameContext is that of the caller, for a function that calls itself.
const SameContext ContextID = -1

// ContextSite takes the place of the targets that were found for the sites at an address, but not of the user's.
type ContextSite struct {
	At      uint64
	Targets SetID
	// IsExact says that Targets hold even if the site has fewer of its own.
	IsExact bool
	// Into, if not 0, is the context in which the one target runs.
	Into ContextID
}

// ContextCall says which context the direct calls to a function from an address lead to.
type ContextCall struct {
	At      uint64
	To      ID
	Context ContextID
}
