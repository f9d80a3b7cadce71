package gpr

import (
	"slices"
	"strings"
)

// maxValue bounds the bytes of a string and the items of a list, which a few lines can double many times.
const maxValue = 1 << 20

// value is a string or a list of strings. The zero value is "".
type value struct {
	items []string
	list  bool
	line  int // of an attribute's declaration
}

func single(text string) value { return value{items: []string{text}} }

func (v value) text() string {
	if len(v.items) == 0 {
		return ""
	}
	return v.items[0]
}

func (p *parser) expression() value {
	defer p.nest()()
	v := p.term()
	for p.take("&") {
		if right := p.term(); v.list || right.list {
			v = value{items: slices.Concat(v.items, right.items), list: true}
		} else {
			v = single(v.text() + right.text())
		}
		if len(v.items) > maxValue || len(v.text()) > maxValue {
			p.fail("the value is longer than %d", maxValue)
		}
	}
	return v
}

func (p *parser) term() value {
	switch {
	case p.peek().kind == literal:
		text := p.literal()
		p.unitIndex()
		return single(text)
	case p.sees("("):
		return value{items: p.arguments(), list: true}
	case p.peek().kind != word:
		p.failAt(p.peek(), "expected a string, a list or a name, found %s", p.peek())
		return value{}
	case p.tokens[1].kind == delimiter && p.tokens[1].text == "(":
		return p.call(p.identifier())
	}
	return p.reference()
}

func (p *parser) arguments() (items []string) {
	p.expect("(")
	for more := !p.sees(")"); more; more = p.take(",") {
		items = append(items, p.expression().text())
	}
	p.expect(")")
	return items
}

func (p *parser) call(function string) value {
	arguments := p.arguments()
	switch n := len(arguments); {
	case function == "external" && (n == 1 || n == 2):
		if text, found := p.external(arguments[0]); found {
			return single(text)
		}
		if n == 1 && !p.skipped {
			p.fail("the scenario variable %s has no value (give -X%[1]s=VALUE)", arguments[0])
		}
		return single(arguments[n-1]) // the default
	case function == "external_as_list" && n == 2:
		text, _ := p.external(arguments[0])
		return split(text, arguments[1])
	case function == "split" && n == 2:
		return split(arguments[0], arguments[1])
	}
	p.fail("unknown function %q of %d arguments", function, len(arguments))
	return value{}
}

func split(text, separator string) value {
	return value{items: slices.DeleteFunc(strings.Split(text, separator), func(item string) bool { return item == "" }), list: true}
}

// reference reads a variable, such as Common.Compiler.Flags, or an attribute, such as Common'Object_Dir.
func (p *parser) reference() value {
	name := p.dottedName()
	if p.take("'") {
		return p.attributeReference(name, p.attributeKey())
	}
	prefix, simple := cutLast(name)
	scopes := []*scope{p.scope}
	if prefix != "" {
		scopes = []*scope{p.findScope(prefix)}
	}
	for _, owner := range p.owners(prefix) {
		scopes = append(scopes, &owner.scope)
	}
	for _, s := range scopes {
		if s == nil {
			continue
		}
		if v, found := s.variables[simple]; found {
			return v
		}
	}
	p.fail("unknown variable %q", name)
	return value{}
}

func (p *parser) attributeReference(owner string, key attributeKey) value {
	if project := p.findOwner(owner); project != nil {
		return p.projectAttribute(project, key)
	}
	s := p.findScope(owner)
	if s == nil {
		p.fail("unknown project or package %q", owner)
		return value{}
	}
	if v, found := s.attributes[key]; found {
		return v
	}
	return unset(key.name)
}

// unset returns the value of an attribute that has no declaration. Only whether it is a list matters.
func unset(attribute string) value {
	plural := strings.HasSuffix(attribute, "s") || attribute == "main" || attribute == "project_path"
	return value{list: plural}
}

func cutLast(name string) (prefix, simple string) {
	dot := strings.LastIndexByte(name, '.')
	return name[:max(dot, 0)], name[dot+1:]
}

// findOwner returns the project that a name means here, or nil.
func (p *parser) findOwner(name string) *project {
	if name == "project" {
		return p.project
	}
	for _, visible := range append([]*project{p.project}, p.project.imports...) {
		for ; visible != nil; visible = visible.extended {
			if visible.name == name {
				return visible
			}
		}
	}
	return nil
}

// owners returns the projects in which a variable or type with this prefix may be declared.
// With none, they are this project, those that it extends, and its parent if it is a child.
func (p *parser) owners(prefix string) (projects []*project) {
	first := []*project{p.findOwner(prefix)}
	if prefix == "" {
		first = []*project{p.project}
		for parent, _ := cutLast(p.project.name); parent != ""; parent, _ = cutLast(parent) {
			first = append(first, p.findOwner(parent))
		}
	}
	for _, project := range first {
		for ; project != nil; project = project.extended {
			projects = append(projects, project)
		}
	}
	return projects
}

// findScope returns the package that "Compiler" or "Common.Compiler" means, or nil.
func (p *parser) findScope(name string) *scope {
	prefix, simple := cutLast(name)
	if prefix == "" {
		return p.project.findPackage(simple)
	}
	return p.findOwner(prefix).findPackage(simple)
}
