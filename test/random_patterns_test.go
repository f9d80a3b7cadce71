package test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// pattern is a statement with holes, and the declarations that it needs.
type pattern struct{ name, declarations, statement string }

func readPatterns(t *testing.T, topics ...string) (patterns []pattern) {
	for _, topic := range topics {
		text, err := os.ReadFile("testdata/stack/random/" + topic + ".txt")
		if err != nil {
			t.Fatal(err)
		}
		for _, entry := range strings.Split(string(text), "\n== ")[1:] {
			name, body, _ := strings.Cut(entry, "\n")
			declarations, statement, hasBoth := strings.Cut(body, "\n--\n")
			if !hasBoth {
				declarations, statement = "", body
			}
			patterns = append(patterns, pattern{name, declarations, statement})
		}
	}
	return patterns
}

// patternGenerator writes a program of one case, in which callGenerator's statements are mixed with patterns.
//
// In a file of patterns each begins with "== NAME", and a line "--" ends its declarations, if it has any.
// The statement may add to `kept`. A hole gets one value for each use of the pattern:
//
//	$A $B $C $D  a function of the type int(int)
//	$N           a number that makes names unique
//	$K           a number from 1 to 4
//	$GLOBAL      static, const, both or neither
//	$LOCAL       the same, inside a function
//	$CONST       const or not
//	$LINKAGE     what keeps a function from being inlined, or lets it be
//
// So "$GLOBAL fn t$N[] = {$A, $B};" may become "static const fn t3[] = {leaf4, f1};".
type patternGenerator struct {
	callGenerator
	patterns []pattern
	names    int // made so far
	// allowsCycles lets a function that calls through a pointer have its address taken.
	// The address-taken rule then finds a cycle, and the verdict says nothing.
	allowsCycles bool
}

// patternProgram returns a source that has at least one of the required patterns.
func patternProgram(random *rand.Rand, required, others []pattern) string {
	g := &patternGenerator{patterns: others, allowsCycles: random.IntN(20) == 0}
	g.callGenerator = callGenerator{random: random, maxCost: 40, otherStatement: g.statement}
	g.source.WriteString("#include \"random.h\"\n" + randomPrelude)
	for i := range 3 + random.IntN(2) {
		g.function(fmt.Sprint("f", i))
	}
	last := randomFunction{}
	body := g.fill(required[random.IntN(len(required))], &last)
	for _, f := range g.done {
		body += "\n\t" + everyWay(f.ways, f.call("w"))
	}
	fmt.Fprintf(&g.source, "CASE(random_case)\n{\n\tunsigned kept = 0, way = zero;\n\t%s\n\tsink = kept;\n}\n", body)
	return g.source.String()
}

func (g *patternGenerator) statement(f *randomFunction) string {
	switch g.random.IntN(12) {
	case 0, 1:
		return g.array()
	case 2:
		return g.switchStatement(f)
	case 3:
		return g.arithmetic()
	case 4, 5, 6:
		return g.directCall(f)
	}
	return g.fill(g.patterns[g.random.IntN(len(g.patterns))], f)
}

// fill adds a pattern's declarations to the source, and returns its statement.
func (g *patternGenerator) fill(p pattern, f *randomFunction) string {
	g.names++
	values := map[string]string{
		"$N":       strconv.Itoa(g.names),
		"$K":       strconv.Itoa(1 + g.random.IntN(4)),
		"$GLOBAL":  g.oneOf("static const", "static const", "const", "const", "static", ""),
		"$LOCAL":   g.oneOf("static const", "static const", "const", "static", ""),
		"$CONST":   g.oneOf("const", "const", ""),
		"$LINKAGE": g.oneOf("APART", "APART", "static APART", "static"),
	}
	holes := regexp.MustCompile(`\$[A-Z]+`)
	valueOf := func(hole string) string {
		if _, isChosen := values[hole]; !isChosen {
			values[hole] = g.target(f)
		}
		return values[hole]
	}
	declarations, statement := holes.ReplaceAllStringFunc(p.declarations, valueOf), holes.ReplaceAllStringFunc(p.statement, valueOf)
	g.source.WriteString(declarations + "\n")
	f.isIndirect = true
	return fmt.Sprintf("{ /* %s */\n%s\t}", p.name, statement)
}

// target is an earlier function or a new leaf, whose address nothing else then takes.
// Leaves come in a few sizes, so that some are identical and can be folded.
func (g *patternGenerator) target(f *randomFunction) string {
	callee, ok := g.callee(f)
	if ok && callee.signature == (callSignature{}) && (!callee.isIndirect || g.allowsCycles) {
		return callee.name
	}
	g.names++
	name := fmt.Sprint("leaf", g.names)
	fmt.Fprintf(&g.source, "%sHOLDER(%s, %d)\n", g.oneOf("static ", ""), name, 8+24*g.random.IntN(8)<<g.random.IntN(6))
	return name
}
