package symname

import "slices"

// Entry is what one function or variable is called.
type Entry struct {
	Name    string   // the link name; statics of different files may share one
	Aliases []string // other link names
	Label   string   // the name in the source, where demangling would not give it
	Unit    string   // the source file of a static
	Object  string   // the linked file that has it, where there are several
	// Ada says that the names follow GNAT's rules, and that case does not matter in them.
	Ada bool
	// IsDemangled says that Name is already the name in the source, and the link name is lost.
	IsDemangled bool
}

// appendLinkNames appends the symbols, and what they were called before any renaming.
func (e *Entry) appendLinkNames(names []string) []string {
	start := len(names)
	names = append(names, e.Name)
	names = append(names, e.Aliases...)
	for _, link := range names[start:] {
		if plain := Unrenamed(link); plain != link {
			names = append(names, plain)
		}
	}
	return names
}

// appendFullNames appends the link names, and then the names in the source with their parameters.
// A name that has a return type is listed both with and without it.
func (e *Entry) appendFullNames(names []string) []string {
	start := len(names)
	names = e.appendLinkNames(names)
	links := names[start:]
	if e.Label != "" {
		names = append(names, e.Label)
	}
	for _, link := range links {
		source := link
		if !e.IsDemangled {
			source = Source(link, e.Ada)
		}
		names = appendIfOther(names, source, link)
		plain := withoutABITags(Unversioned(source))
		names = appendIfOther(names, plain, source)
		names = appendIfOther(names, Unversioned(link), link)
	}
	for _, name := range names[start:] {
		names = appendIfOther(names, WithoutResult(name), name)
	}
	return names
}

// appendShortNames appends those of the full names that have parameters, without them.
func appendShortNames(names, full []string) []string {
	for _, name := range full {
		names = appendIfOther(names, WithoutParameters(name), name)
	}
	return names
}

// AppendNames appends every name that the entry answers to, its link names first. Some may be repeated.
func (e *Entry) AppendNames(names []string) []string {
	start := len(names)
	names = e.appendFullNames(names)
	return appendShortNames(names, names[start:])
}

// forPattern returns the full names that a pattern may fit, and their short forms. It may reuse the slice.
// A wildcard never stands for a return type, unless the pattern has a place for one.
func forPattern(full []string, withResults bool) []string {
	if !withResults {
		full = slices.DeleteFunc(full, func(name string) bool { return WithoutResult(name) != name })
	}
	return appendShortNames(full, full)
}

func appendIfOther(names []string, name, listed string) []string {
	if name == listed {
		return names
	}
	return append(names, name)
}

// origins returns an entry with the names of what a clone was made from, or false if e is no clone.
func (e *Entry) origins() (Entry, bool) {
	from := appendAncestors(nil, e.Name)
	for _, alias := range e.Aliases {
		from = appendAncestors(from, alias)
	}
	if from == nil {
		return Entry{}, false
	}
	return Entry{Name: from[0], Aliases: from[1:], Unit: e.Unit, Object: e.Object, Ada: e.Ada, IsDemangled: e.IsDemangled}, true
}
