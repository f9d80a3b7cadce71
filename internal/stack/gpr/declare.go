package gpr

import (
	"maps"
	"slices"
	"strings"
)

// file reads the imports and the project.
func (p *parser) file() {
	for p.sees("with") || p.sees("limited") {
		p.imports()
	}
	p.project.abstract, p.project.aggregate = p.take("abstract"), p.take("aggregate")
	_ = p.take("library") || p.take("standard") || p.take("configuration")
	p.expect("project")
	p.project.name = p.dottedName()
	p.project.attributes[attributeKey{name: "name"}] = single(p.project.name)
	if p.take("extends") {
		p.take("all")
		p.project.extended = p.importProject(p.literal())
	}
	p.expect("is")
	p.declarations()
	p.end(p.project.name)
	if p.peek().kind != endOfFile {
		p.failAt(p.peek(), "found %s after the end of the project", p.peek())
	}
}

func (p *parser) end(name string) {
	p.expect("end")
	if p.dottedName() != name {
		p.fail("expected \"end %s\"", name)
	}
	p.expect(";")
}

func (p *parser) imports() {
	limited := p.take("limited")
	p.expect("with")
	for more := true; more; more = p.take(",") {
		if name := p.literal(); limited {
			p.project.limited = append(p.project.limited, p.findProject(name))
		} else if imported := p.importProject(name); imported != nil {
			p.project.imports = append(p.project.imports, imported)
		}
	}
	p.expect(";")
}

func (p *parser) findProject(name string) string {
	if p.err != nil {
		return ""
	}
	path, found := p.find(name, p.project.folder())
	if !found {
		p.fail("cannot find the project %q (add its folder to GPR_PROJECT_PATH)", name)
	}
	return path
}

func (p *parser) importProject(name string) *project {
	path := p.findProject(name)
	if p.err != nil {
		return nil
	}
	imported, err := p.load(path)
	if err != nil {
		p.stop(err)
	} else if !imported.complete {
		p.fail("%q imports this project in turn (one of the imports must be \"limited with\")", name)
		return nil
	}
	return imported
}

func (p *parser) declarations() {
	defer p.nest()()
	for p.peek().kind != endOfFile && !p.sees("end") && !p.sees("when") {
		switch {
		case p.take("null"):
			p.expect(";")
		case p.take("type"):
			p.typeDeclaration()
		case p.take("for"):
			p.attributeDeclaration()
		case p.take("case"):
			p.caseConstruction()
		case p.take("package"):
			p.packageDeclaration()
		default:
			p.variableDeclaration()
		}
	}
}

func (p *parser) typeDeclaration() {
	name := p.identifier()
	p.expect("is")
	p.expect("(")
	var values []string
	for more := true; more; more = p.take(",") {
		values = append(values, p.literal())
	}
	p.expect(")")
	p.expect(";")
	p.project.types[name] = values
}

func (p *parser) variableDeclaration() {
	name := strings.ToLower(p.expectKind(word, "a declaration"))
	declared := p.last
	var allowed []string
	if p.take(":") {
		allowed = p.typeValues(p.dottedName())
	}
	p.expect(":=")
	v := p.expression()
	p.expect(";")
	// A branch that is not taken still declares its variables, as empty ones.
	if _, exists := p.scope.variables[name]; p.skipped && !exists {
		p.scope.variables[name] = value{list: v.list}
	}
	if p.skipped {
		return
	}
	if allowed != nil && (v.list || !slices.Contains(allowed, v.text())) {
		p.failAt(declared, "%s cannot be %q (its values are %s)", declared.text, v.text(), strings.Join(allowed, ", "))
	}
	p.scope.variables[name] = v
}

func (p *parser) typeValues(name string) []string {
	prefix, simple := cutLast(name)
	for _, owner := range p.owners(prefix) {
		if values := owner.types[simple]; values != nil {
			return values
		}
	}
	p.fail("unknown type %q", name)
	return nil
}

func (p *parser) attributeDeclaration() {
	key := p.attributeKey()
	p.expect("use")
	v := p.expression()
	p.expect(";")
	if v.list && p.scope == &p.project.scope && slices.Contains(outputFolders(), key.name) {
		p.fail("%s must be a string, not a list", key.name)
	}
	if !p.skipped {
		v.line = p.last.line
		p.scope.attributes[key] = v
	}
}

// attributeKey reads an attribute's name and index.
func (p *parser) attributeKey() attributeKey {
	key := attributeKey{name: p.identifier()}
	if !p.take("(") {
		return key
	}
	if !p.take("others") {
		key.index = p.literal()
		p.unitIndex()
	}
	if key.name != "external" { // whose index is a variable of the environment
		key.index = strings.ToLower(key.index)
	}
	p.expect(")")
	return key
}

// unitIndex skips "at 2", which picks a unit in a file of several.
func (p *parser) unitIndex() {
	if p.take("at") {
		p.expectKind(word, "a number")
	}
}

// caseConstruction parses every branch. All but the first that matches are read with p.skipped set, which keeps them from assigning.
func (p *parser) caseConstruction() {
	selector := p.reference().text()
	p.expect("is")
	wasSkipped, chosen := p.skipped, false
	for p.take("when") {
		matches := p.take("others")
		for more := !matches; more; more = p.take("|") {
			matches = p.literal() == selector || matches
		}
		p.expect("=>")
		p.skipped = wasSkipped || chosen || !matches
		chosen = chosen || matches
		p.declarations()
	}
	p.skipped = wasSkipped
	p.expect("end")
	p.expect("case")
	p.expect(";")
}

func (p *parser) packageDeclaration() {
	if p.scope != &p.project.scope {
		p.fail("a package cannot be inside another (is an \"end\" missing?)")
	}
	name, declared := p.identifier(), newScope()
	p.project.packages[name] = &declared
	renames := p.take("renames")
	if renames || p.take("extends") {
		original := p.dottedName()
		if from := p.findScope(original); from == nil {
			p.fail("unknown package %q", original)
		} else {
			maps.Copy(declared.variables, from.variables)
			maps.Copy(declared.attributes, from.attributes)
		}
	}
	if renames {
		p.expect(";")
		return
	}
	p.expect("is")
	p.scope = &declared
	p.declarations()
	p.scope = &p.project.scope
	p.end(name)
}
