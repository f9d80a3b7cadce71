// Package ci reads and writes the call graphs of GCC's -fcallgraph-info, and the
// annotations that people write in the same form.
//
// Parse reads one text, and FromGraph takes a graph from elsewhere. Link joins the graphs of many
// as the linker joined their code. Annotate applies their annotations to a graph from any source.
package ci

import (
	"fmt"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/stack/graph"
)

// placeholder is the target of every indirect call.
const placeholder = "__indirect_call"

// File is the text of one file or section: any number of graphs, and of annotations,
// which are the records outside a graph.
type File struct {
	Name string
	// Symbols is the symbol table of the object that holds the graphs' code, if it is at hand.
	Symbols *Symbols
	// InArchive says that the linker may have left the object out.
	InArchive bool
	// IsStale says that the object beside the file has other functions.
	IsStale bool

	text  string
	units []*unit
	nodes []node // annotations
	edges []edge

	optional map[int]bool // by offset: the annotations that may name a function of another program

	lineEnds []int // made for the first message
}

// IsEmpty reports whether the file is a .ci with not even a comment, as a compiler that was killed leaves one.
func (f *File) IsEmpty() bool {
	return !f.HasGraph() && strings.HasSuffix(f.Name, ".ci") && strings.Trim(f.text, "\x00 \t\r\n") == ""
}

// HasGraph reports whether the file has more than annotations.
func (f *File) HasGraph() bool { return len(f.units) > 0 }

// position returns "name:line" for an offset in the text. Lines are counted only for a message.
func (f *File) position(offset int) string {
	if f.lineEnds == nil {
		for i := range len(f.text) {
			if f.text[i] == '\n' {
				f.lineEnds = append(f.lineEnds, i)
			}
		}
		f.lineEnds = append(f.lineEnds, len(f.text))
	}
	before, _ := slices.BinarySearch(f.lineEnds, offset)
	return fmt.Sprintf("%s:%d", f.Name, before+1)
}

func (f *File) errorf(offset int, format string, args ...any) error {
	return fmt.Errorf("%s: %w", f.position(offset), fmt.Errorf(format, args...))
}

// unit is one graph: a source file, an LTO partition, or the whole program from Write or FromGraph.
type unit struct {
	title      string
	text       string
	bodies     []node
	declared   []node // functions that are only called here
	aliases    []alias
	edges      []edge
	sets       map[string][]string // by title: those of the members. Only a written graph has them.
	contexts   []context
	numbered   int // how many of those have a title
	classes    []class
	dispatches []dispatch
}

// written reports whether the graph came from Write or FromGraph, so that its names are linked already.
func (u *unit) written() bool { return u.title == writtenTitle }

type node struct {
	title  string
	name   string // in the source
	place  graph.Place
	frame  int64
	sized  bool
	offset int
	*nodeExtras
}

// nodeExtras is what few nodes have.
type nodeExtras struct {
	aliases []string
	reasons []graph.Reason
}

func (n *node) extras() *nodeExtras {
	if n.nodeExtras == nil {
		n.nodeExtras = new(nodeExtras)
	}
	return n.nodeExtras
}

type edge struct {
	source, target string
	at             graph.Place
	body           int // index of source in the unit's bodies
	offset         int
	*edgeExtras
}

// edgeExtras is what only a written graph has.
type edgeExtras struct {
	rule    graph.Rule
	detail  string
	set     string // the title of the set of targets, if the edge stands for them all
	likely  string // and of the set of those that were seen to reach the call
	field   string // the member that the pointer is loaded from
	depth   int64  // negative for the caller's frame
	tail    bool
	address uint64 // by which a context names the edge
}

// class is an Ada tagged type or interface.
type class struct {
	name       string
	parents    []string // the first is the one whose table it extends
	operations []operation
}

// slot is an entry of a class's dispatch table. Predefined operations have negative numbers.
type slot struct {
	number int
	class  string
}

// operation is a primitive that a class declares or overrides.
type operation struct {
	number    int
	symbol    string
	overrides []slot
}

// dispatch is a dispatching call through a slot, on an object of class static or a descendant.
type dispatch struct {
	slot
	static string
	source string
	at     graph.Place
}
