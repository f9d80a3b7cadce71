package test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// eachNode visits the syntax of every Go file in the project. Paths are relative to its root.
func eachNode(t *testing.T, visit func(path string, node ast.Node) (fault string)) {
	t.Helper()
	files, count := token.NewFileSet(), 0
	err := filepath.WalkDir("..", func(path string, d fs.DirEntry, err error) error {
		if err != nil || path == ".." {
			return err
		}
		if name := d.Name(); d.IsDir() && (name[0] == '.' || name == "testdata" || name == "build") {
			return filepath.SkipDir
		}
		if !strings.HasSuffix(path, ".go") {
			return nil
		}
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		count++
		for node := range ast.Preorder(file) {
			if fault := visit(filepath.ToSlash(path)[len("../"):], node); fault != "" {
				t.Errorf("%v: %s", files.Position(node.Pos()), fault)
			}
		}
		return nil
	})
	if err != nil || count == 0 {
		t.Fatalf("read %d files: %v", count, err)
	}
}

func TestHeadersChangeNoState(t *testing.T) {
	t.Parallel()
	eachNode(t, func(_ string, node ast.Node) string {
		var header ast.Stmt
		switch statement := node.(type) {
		case *ast.IfStmt:
			header = statement.Init
		case *ast.SwitchStmt:
			header = statement.Init
		}
		if assignment, ok := header.(*ast.AssignStmt); header == nil || (ok && assignment.Tok == token.DEFINE) {
			return ""
		}
		return "a header may declare what its condition tests, and do nothing else"
	})
}

func TestMixedConditionsHaveBrackets(t *testing.T) {
	t.Parallel()
	is := func(node ast.Node, operator token.Token) bool {
		binary, ok := node.(*ast.BinaryExpr)
		return ok && binary.Op == operator
	}
	eachNode(t, func(_ string, node ast.Node) string {
		if either, ok := node.(*ast.BinaryExpr); ok && is(either, token.LOR) && (is(either.X, token.LAND) || is(either.Y, token.LAND)) {
			return "&& meets || with no brackets"
		}
		return ""
	})
}

// textMatchers are the methods of a regular expression, and the functions of strings and bytes, that look inside text.
var textMatchers = regexp.MustCompile(`^(Contains|Has(Pre|Suf)fix|Trim(Pre|Suf)fix|Cut|(Last)?Index|EqualFold|Compare|Split|Fields|Replace|Match|Find)`)

// errorTexts is the variables that hold the text of an error.
type errorTexts map[string]bool

// include reports whether any of the expressions is err.Error(), fmt.Sprint(err) or such a variable.
func (texts errorTexts) include(expressions ...ast.Expr) bool {
	return slices.ContainsFunc(expressions, func(e ast.Expr) bool {
		spelt := types.ExprString(e)
		return texts[spelt] || strings.HasSuffix(spelt, ".Error()") || spelt == "fmt.Sprint(err)"
	})
}

// matchesErrorText reports whether a function compares or searches the text of an error.
func matchesErrorText(function ast.Node) bool {
	texts := errorTexts{}
	for node := range ast.Preorder(function) {
		matches := false
		switch n := node.(type) {
		case *ast.AssignStmt:
			if len(n.Lhs) == len(n.Rhs) {
				for i, variable := range n.Lhs {
					texts[types.ExprString(variable)] = texts.include(n.Rhs[i])
				}
			}
		case *ast.BinaryExpr:
			matches = (n.Op == token.EQL || n.Op == token.NEQ) && texts.include(n.X, n.Y)
		case *ast.SwitchStmt:
			matches = n.Tag != nil && texts.include(n.Tag)
		case *ast.CallExpr:
			callee, isQualified := n.Fun.(*ast.SelectorExpr)
			matches = isQualified && textMatchers.MatchString(callee.Sel.Name) && texts.include(n.Args...)
		}
		if matches {
			return true
		}
	}
	return false
}

func TestErrorsAreToldApartByType(t *testing.T) {
	t.Parallel()
	for body, want := range map[string]bool{
		`return strings.Contains(err.Error(), "gone")`:               true,
		`return a.Error() == b.Error()`:                              true,
		`text := err.Error(); return strings.HasSuffix(text, "EOF")`: true,
		`switch err.Error() {}`:                                      true,
		`return pattern.MatchString(fmt.Sprint(err))`:                true,
		`log.Say("warning: " + err.Error())`:                         false,
	} {
		function, err := parser.ParseExpr("func() {" + body + "}")
		if err != nil || matchesErrorText(function) != want {
			t.Errorf("the rule is wrong about %s (%v)", body, err)
		}
	}
	eachNode(t, func(path string, node ast.Node) string {
		if _, isFunction := node.(*ast.FuncDecl); isFunction && !strings.HasSuffix(path, "_test.go") && matchesErrorText(node) {
			return "it goes by the text of an error: give the error a type or a sentinel"
		}
		return ""
	})
}
