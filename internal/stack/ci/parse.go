package ci

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/innards-dev/innards/internal/stack/graph"
)

// unfilled is what a template has where the user must write something.
const unfilled = "XXX"

var errUnfilled = errors.New("the " + unfilled + " of the template is not filled in (replace it, or delete the line)")

// Parse reads a text. The name is for messages.
func Parse(name, text string) (*File, error) {
	p := parser{scanner: scanner{File: &File{Name: name, text: text}}}
	for !p.atEnd() {
		start := p.at
		kind := p.word()
		p.take(':')
		var err error
		switch kind {
		case "graph":
			err = p.graph(start)
		case "node", "edge":
			err = p.record(kind, start, p.annotation)
		default:
			p.at = start
			err = p.expected("graph, node or edge")
		}
		if err != nil {
			return nil, err
		}
	}
	return p.File, nil
}

type parser struct {
	scanner
	unit       *unit       // the graph being read
	attributes []attribute // of the record being read
}

type attribute struct{ key, value string }

func (p *parser) get(key string) string {
	for _, a := range p.attributes {
		if a.key == key {
			return a.value
		}
	}
	return ""
}

func (p *parser) inWrittenGraph() bool { return p.unit != nil && p.unit.written() }

// plain returns a string as it was before Write escaped it.
func (p *parser) plain(s string) string {
	if p.inWrittenGraph() {
		return unescape(s)
	}
	return s
}

func (p *parser) graph(start int) error {
	if !p.take('{') {
		return p.expected("{")
	}
	u := new(unit)
	p.unit = u
	if len(p.units) == 0 { // most files have one graph, and GCC's spelling
		first, _, _ := strings.Cut(p.text[p.at:], "graph:")
		u.edges = make([]edge, 0, strings.Count(first, "\nedge: { sourcename"))
		u.bodies = make([]node, 0, strings.Count(first, " bytes ("))
	}
	for !p.take('}') {
		offset := p.at
		var err error
		switch key, colon := p.word(), p.take(':'); {
		case key == "node" || key == "edge" || key == "class" || key == "set" || key == "context":
			err = p.record(key, offset, p.member)
		case key == "title" && colon:
			u.title, err = p.value(key)
		case key == "graph":
			err = p.errorf(offset, "a graph begins before the one above is closed (was that file cut short?)")
		default:
			p.at = offset
			err = p.expected("node, edge, class or the graph's closing }")
		}
		if err != nil {
			return err
		}
	}
	u.text, p.unit = p.text[start:p.at], nil
	p.units = append(p.units, u)
	return p.findSources(u)
}

// record reads the attributes between braces, and has add make sense of them.
func (p *parser) record(kind string, offset int, add func(kind string, offset int) error) error {
	if !p.take('{') {
		return p.expected("{ after " + kind)
	}
	p.attributes = p.attributes[:0]
	for !p.take('}') {
		start := p.at
		key := p.word()
		if key == "" || key == "node" || key == "edge" || !p.take(':') {
			p.at = start
			return p.expected("an attribute or the " + kind + "'s closing }")
		}
		value, err := p.value(key)
		if err != nil {
			return err
		}
		p.attributes = append(p.attributes, attribute{key, value})
	}
	if err := add(kind, offset); err != nil {
		return p.errorf(offset, "%w", err)
	}
	return nil
}

// member adds a record to the graph being read.
func (p *parser) member(kind string, offset int) error {
	u := p.unit
	switch {
	case kind == "class":
		c, err := parseClass(p.get("classname"), p.get("parent"), p.get("virtuals"))
		u.classes = append(u.classes, c)
		return err
	case kind == "set":
		return p.set()
	case kind == "context":
		return p.context()
	case kind == "edge" && len(u.aliases) > 0 && u.aliases[len(u.aliases)-1] == alias{title: p.get("sourcename")}:
		u.aliases[len(u.aliases)-1].target = p.get("targetname")
		return nil
	case kind == "edge" && isDispatch(p.get("targetname")):
		d, err := parseDispatch(p.get("targetname"))
		d.source, d.at = p.get("sourcename"), parsePlace(p.get("label"))
		u.dispatches = append(u.dispatches, d)
		return err
	case kind == "edge":
		e, err := p.edge(offset)
		e.body = len(u.bodies) - 1
		u.edges = append(u.edges, e)
		return err
	}
	n, err := p.node(offset)
	switch shape := p.get("shape"); {
	case shape == "" || n.sized:
		u.bodies = append(u.bodies, n)
	case shape == "triangle":
		u.aliases = append(u.aliases, alias{title: n.title})
	case n.title != placeholder:
		u.declared = append(u.declared, n)
	}
	return err
}

func (p *parser) set() error {
	title := p.get("title")
	if _, isTaken := p.unit.sets[title]; isTaken || title == "" {
		return errors.New("the set needs a title of its own")
	}
	members := []string{}
	for _, a := range p.attributes {
		if a.key == "member" {
			members = append(members, a.value)
		}
	}
	if p.unit.sets == nil {
		p.unit.sets = map[string][]string{}
	}
	p.unit.sets[title] = members
	return nil
}

// annotation is strict about attributes, since a misspelt "label" would widen an edge to every call.
func (p *parser) annotation(kind string, offset int) error {
	known := []string{"title", "label", "alias", "shape", "optional"}
	if kind == "edge" {
		known = []string{"sourcename", "targetname", "label", "optional"}
	}
	for _, a := range p.attributes {
		if !slices.Contains(known, a.key) {
			return fmt.Errorf("unknown attribute %q (a %s has %s)", a.key, kind, strings.Join(known, ", "))
		}
		if a.value == unfilled {
			return errUnfilled
		}
	}
	if p.get("optional") == "yes" {
		if p.optional == nil {
			p.optional = map[int]bool{}
		}
		p.optional[offset] = true
	}
	if kind == "edge" {
		e, err := p.edge(offset)
		p.edges = append(p.edges, e)
		return err
	}
	n, err := p.node(offset)
	if err == nil && !n.sized && p.get("alias") == "" {
		err = fmt.Errorf(`the label of %q has no size, such as "96 bytes"`, n.title)
	}
	p.nodes = append(p.nodes, n)
	return err
}

func (p *parser) node(offset int) (node, error) {
	n := node{title: p.get("title"), offset: offset}
	if n.title == "" {
		return n, errors.New("the node has no title")
	}
	for _, a := range p.attributes {
		if a.key == "alias" {
			n.extras().aliases = append(n.extras().aliases, p.plain(a.value))
		}
	}
	err := p.label(&n, p.get("label"))
	return n, err
}

func (p *parser) edge(offset int) (e edge, err error) {
	e = edge{source: p.get("sourcename"), target: p.get("targetname"), at: p.place(p.get("label")), offset: offset}
	if e.source == "" || e.target == "" {
		return e, errors.New("the edge needs a sourcename and a targetname")
	}
	rule, detail, set, depth, tail := p.get("rule"), p.get("detail"), p.get("set"), p.get("depth"), p.get("tail")
	likely, field, address := p.get("likely"), p.get("field"), p.get("address")
	if cmp.Or(rule, detail, set, depth, tail, likely, field, address) == "" {
		return e, nil
	}
	for _, title := range [...]string{set, likely} {
		if title != "" && p.unit.sets[title] == nil {
			return e, fmt.Errorf("no set above has the title %q", title)
		}
	}
	e.edgeExtras = &edgeExtras{detail: p.plain(detail), set: set, likely: likely, field: p.plain(field), depth: -1, tail: tail != ""}
	if depth != "" {
		e.depth, err = parseBytes(depth)
	}
	if address != "" && err == nil {
		e.address, err = strconv.ParseUint(address, 0, 64)
	}
	if rule != "" && err == nil {
		e.rule, err = parseRule(rule)
	}
	return e, err
}

func parseRule(name string) (graph.Rule, error) {
	for rule := graph.Unresolved; rule <= graph.ByAddressTaken; rule++ {
		if rule.String() == name && rule != graph.ByProvenFlow {
			return rule, nil
		}
	}
	return 0, fmt.Errorf("unknown rule %q", name)
}

// findSources ties each edge to its caller. GCC writes a function's edges right after it.
func (p *parser) findSources(u *unit) error {
	var byTitle map[string]int
	for i := range u.edges {
		e := &u.edges[i]
		if e.body >= 0 && u.bodies[e.body].title == e.source {
			continue
		}
		if byTitle == nil {
			byTitle = make(map[string]int, len(u.bodies))
			for i := range u.bodies {
				byTitle[u.bodies[i].title] = i
			}
		}
		var found bool
		e.body, found = byTitle[e.source]
		if !found {
			return p.errorf(e.offset, "the graph has no body for the caller %q (annotations go outside any graph)", e.source)
		}
	}
	return nil
}

// isDispatch tells "1:owner,static" from the name of a function.
func isDispatch(target string) bool {
	number, classes, _ := strings.Cut(target, ":")
	return isNumber(strings.TrimPrefix(number, "-")) && strings.Contains(classes, ",")
}

func parseDispatch(target string) (dispatch, error) {
	text, static, _ := strings.Cut(target, ",")
	s, err := parseSlot(text)
	return dispatch{slot: s, static: static}, err
}

func parseSlot(text string) (slot, error) {
	digits, name, _ := strings.Cut(strings.TrimSpace(text), ":")
	number, err := strconv.Atoi(digits)
	if err != nil || name == "" {
		return slot{}, fmt.Errorf("%q is not of the form SLOT:NAME", strings.TrimSpace(text))
	}
	return slot{number, name}, nil
}

func parseClass(name, parents, virtuals string) (class, error) {
	c := class{name: name, parents: strings.Fields(strings.ReplaceAll(parents, ",", " "))}
	if name == "" {
		return c, errors.New("the class has no classname")
	}
	if virtuals == "" {
		return c, nil
	}
	for entry := range strings.SplitSeq(virtuals, lineBreak) {
		var slots []slot
		for text := range strings.SplitSeq(entry, ",") {
			s, err := parseSlot(text)
			if err != nil {
				return c, err
			}
			slots = append(slots, s)
		}
		c.operations = append(c.operations, operation{slots[0].number, slots[0].class, slots[1:]})
	}
	return c, nil
}
