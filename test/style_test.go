package test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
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

func TestOnlyArchAndFormatNameProcessors(t *testing.T) {
	t.Parallel()
	eachNode(t, func(path string, node ast.Node) string {
		if strings.HasSuffix(path, "_test.go") || strings.HasPrefix(path, "internal/arch/") || strings.HasPrefix(path, "internal/format/") {
			return ""
		}
		if name, ok := node.(*ast.SelectorExpr); ok && strings.HasPrefix(name.Sel.Name, "EM_") {
			return "what differs between processors is a field of arch.Processor"
		}
		return ""
	})
}
