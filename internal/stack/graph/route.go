package graph

import "slices"

// Routes says why functions are the targets of indirect calls. It has one route for each, of the many that there may be.
// The routes of one function branch from the places where its address is taken, and share their hops up to there.
type Routes struct {
	Hops []Hop
	Ends map[Arrival]HopID
}

// Arrival is a target of the sites at an address.
type Arrival struct {
	At     uint64
	Target ID
}

// HopID is an index into Routes.Hops, plus one. Zero is no hop.
type HopID int32

// Hop is one step of an address on its way to a call.
type Hop struct {
	Kind     HopKind
	Function ID     // or NoFunction
	Name     string // of a variable, a member or some other memory
	At       Place  // may be empty
	Previous HopID
}

// HopKind is what a Hop does. Its text is in the JSON report, and so never changes.
type HopKind string

// The kinds.
const (
	Taken     HopKind = "taken"     // in the code of Function
	Initial   HopKind = "initial"   // it is a first value of the variable Name
	Passed    HopKind = "passed"    // to Function
	Returned  HopKind = "returned"  // by Function
	Stored    HopKind = "stored"    // in Name
	Copied    HopKind = "copied"    // to Name
	Cast      HopKind = "cast"      // a cast or a copy makes the member Name one with the last
	Untyped   HopKind = "untyped"   // it is stored with no type, and so may be in any member of its prototype
	Fits      HopKind = "fits"      // it has the prototype of a member that is given a value from nobody knows where
	Relative  HopKind = "relative"  // it is in a table of offsets
	Overrides HopKind = "overrides" // it is in that slot of the vtable of a class that is constructed
	Method    HopKind = "method"    // a pointer to a member function of that class may name it
	Loaded    HopKind = "loaded"    // in the code of Function
)

// Add appends a hop.
func (r *Routes) Add(hop Hop) HopID {
	r.Hops = append(r.Hops, hop)
	return HopID(len(r.Hops))
}

// End returns the last hop of a target on its way to a site, or 0. The Routes may be nil.
func (r *Routes) End(site *Site, target ID) HopID {
	if r == nil || !site.Rule.IsFollowed() {
		return 0
	}
	return r.Ends[Arrival{site.At.Address, target}]
}

// To returns the hops of a target on its way to a site, if they are known.
func (r *Routes) To(site *Site, target ID) (hops []Hop) {
	for id := r.End(site, target); id != 0; id = r.Hops[id-1].Previous {
		hops = append(hops, r.Hops[id-1])
	}
	slices.Reverse(hops)
	return hops
}
