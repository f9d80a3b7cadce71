package graph

import "slices"

// SetFrame replaces a function's size with the user's, which closes the gaps that are about its size.
// Every call but a tail call is then taken to be made at that depth.
func (f *Function) SetFrame(bytes int64) {
	f.Frame, f.Source = bytes, FromUser
	f.Reasons = slices.DeleteFunc(f.Reasons, func(r Reason) bool {
		return r.Kind == DynamicFrame || r.Kind == StackSwitch || r.Kind == Undecodable || r.Kind == Unbalanced ||
			r.Kind == MissingFrame
	})
	for i := range f.Calls {
		if !f.Calls[i].Tail {
			f.Calls[i].Depth = bytes
		}
	}
	for i := range f.Sites {
		if !f.Sites[i].Tail {
			f.Sites[i].Depth = bytes
		}
	}
}

// Has reports whether the function has a reason of that kind.
func (f *Function) Has(kind Kind) bool {
	return slices.ContainsFunc(f.Reasons, func(r Reason) bool { return r.Kind == kind })
}
