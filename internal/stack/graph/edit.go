package graph

import "slices"

// SetFrame replaces a function's size with the user's, which closes the gaps that are about its size.
// Every call but a tail call is then taken to be made at that depth.
func (f *Function) SetFrame(bytes int64) {
	f.IsUnread = f.IsUnread || f.Source == External || f.Has(Undecodable)
	f.Frame, f.Source = bytes, FromUser
	f.Reasons = slices.DeleteFunc(f.Reasons, func(r Reason) bool { return r.Kind.IsFrameGap() })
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

// SetTargets gives the user's targets to the sites that have no better ones. A function
// whose code we cannot see, such as an external qsort, gets a site for them.
func (f *Function) SetTargets(targets SetID) (changed bool) {
	for i := range f.Sites {
		if site := &f.Sites[i]; site.Rule.IsOpen() {
			site.Rule, site.Targets, site.Detail, changed = ByUser, targets, "", true
		}
	}
	if f.Source == External || f.Source == FromUser || f.Has(Undecodable) || f.Has(MissingCalls) {
		f.Sites, changed = append(f.Sites, Site{Rule: ByUser, Targets: targets, Depth: f.Frame}), true
	}
	return changed
}

// IsTracingHook reports whether the function is one of the two that -finstrument-functions calls.
func (f *Function) IsTracingHook() bool {
	return f.Name == "__cyg_profile_func_enter" || f.Name == "__cyg_profile_func_exit"
}

// Has reports whether the function has a reason of that kind.
func (f *Function) Has(kind Kind) bool {
	return slices.ContainsFunc(f.Reasons, func(r Reason) bool { return r.Kind == kind })
}
