package test

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
)

const randomPrelude = `#include "painted.h"
#include <stdarg.h>
struct three { int word[3]; };
struct forty { int word[40]; };
struct three three;
struct forty forty;
volatile long long wide = -0x123456789abcdef, wide_result;
volatile double real = 1.5, real_result;
volatile float single = 2.5f, single_result;
`

// callSignature is what a generated function takes after its first parameter, `way`.
type callSignature struct {
	parameters, arguments string
	use                   string // statements that read the parameters
}

// randomFunction is a generated function. Calls with every way below ways run all of its code.
type randomFunction struct {
	name       string
	signature  callSignature
	ways       int
	cost       int  // calls made by all those runs
	isIndirect bool // it or a callee calls through a pointer
}

// callGenerator writes programs whose calls form a DAG, and in which every path runs.
type callGenerator struct {
	source strings.Builder
	random *rand.Rand
	done   []randomFunction // of the current program
	// maxCost keeps the runs short, as every call site tries all the ways of its callee.
	maxCost int
	// otherStatement, if not nil, writes the statements in place of the method statement.
	otherStatement func(f *randomFunction) string
}

func (g *callGenerator) oneOf(choices ...string) string {
	return choices[g.random.IntN(len(choices))]
}

func (g *callGenerator) signature() callSignature {
	switch g.random.IntN(8) {
	case 0:
		var s callSignature
		for i := range 3 + g.random.IntN(10) {
			s.parameters += fmt.Sprintf(", %s p%d", g.oneOf("int", "int", "char", "long long", "double"), i)
			s.arguments += ", " + g.oneOf("zero", "way", "7")
			s.use += fmt.Sprintf("sink = *(volatile char *)&p%d; ", i)
		}
		return s
	case 1:
		name := g.oneOf("three", "forty")
		return callSignature{", int i, struct " + name + " s", ", zero, " + name, "sink = s.word[i];"}
	case 2:
		return callSignature{", ...", ", zero, 2.0, 3LL", `va_list list; va_start(list, way); sink = va_arg(list, int);
	real_result = va_arg(list, double); wide_result = va_arg(list, long long); va_end(list);`}
	}
	return callSignature{}
}

// callee picks an earlier function, most likely a late one, if f can still afford it.
func (g *callGenerator) callee(f *randomFunction) (randomFunction, bool) {
	if len(g.done) == 0 {
		return randomFunction{}, false
	}
	callee := g.done[max(g.random.IntN(len(g.done)), g.random.IntN(len(g.done)))]
	if f.cost+callee.cost > g.maxCost {
		return randomFunction{}, false
	}
	f.cost += callee.cost
	f.isIndirect = f.isIndirect || callee.isIndirect
	return callee, true
}

func (f randomFunction) call(way string) string {
	return f.name + "(" + way + f.signature.arguments + ")"
}

func everyWay(ways int, call string) string {
	return fmt.Sprintf("for (int w = zero; w < %d; w++) kept += %s;", ways, call)
}

func (g *callGenerator) directCall(f *randomFunction) string {
	callee, ok := g.callee(f)
	switch {
	case !ok:
		return fmt.Sprintf("sink = kept * %d;", g.random.IntN(1000))
	case callee.ways == 1:
		return "kept += " + callee.call("zero") + ";"
	}
	return everyWay(callee.ways, callee.call("w"))
}

func (g *callGenerator) tableCall(f *randomFunction) string {
	var names []string
	ways := 0
	for range 5 {
		if callee, ok := g.callee(f); ok && callee.signature == (callSignature{}) {
			names, ways = append(names, callee.name), max(ways, callee.ways)
		}
	}
	if len(names) < 2 {
		return g.directCall(f)
	}
	return fmt.Sprintf("{ static int (*const table[])(int) = {%s};\n\tfor (unsigned t = zero; t < %d; t++) %s }",
		strings.Join(names, ", "), len(names), everyWay(ways, "table[t](w)"))
}

func (g *callGenerator) switchStatement(f *randomFunction) string {
	arms := 4 + g.random.IntN(9)
	text := fmt.Sprintf("for (int arm = zero; arm <= %d; arm++) switch (arm + zero) {\n", arms)
	for arm := range arms {
		body := fmt.Sprintf("sink = %d; kept ^= sink + %d;", arm, g.random.IntN(100))
		if g.random.IntN(4) == 0 {
			body = g.directCall(f)
		}
		text += fmt.Sprintf("\tcase %d: %s %s\n", arm, body, g.oneOf("break;", "break;", "break;", ""))
	}
	return text + "\t}"
}

func (g *callGenerator) array() string {
	size := 1 + g.random.IntN(1<<(3+g.random.IntN(11)))
	if g.random.IntN(10) > 0 {
		return fmt.Sprintf("HOLD(%d);", size)
	}
	return fmt.Sprintf("{ _Alignas(%s) volatile char aligned[%d]; aligned[(unsigned)zero] = 1; }", g.oneOf("16", "32", "64"), size)
}

// arithmetic is what small processors call libgcc for.
func (g *callGenerator) arithmetic() string {
	return g.oneOf("wide_result = wide / (sink | 1);", "wide_result = (unsigned long long)wide % 1000003;",
		"real_result = real / 3 + kept;", "single_result = single * single - kept;", "kept += sink / (zero + 3);")
}

func (g *callGenerator) statement(f *randomFunction) string {
	if g.otherStatement != nil {
		return g.otherStatement(f)
	}
	switch g.random.IntN(10) {
	case 0, 1:
		return g.array()
	case 2:
		return g.switchStatement(f)
	case 3:
		return g.tableCall(f)
	case 4:
		return g.arithmetic()
	}
	return g.directCall(f)
}

// function adds one that may leave early, so that it is shrink-wrapped, and may end in a tail call.
func (g *callGenerator) function(name string) {
	f := randomFunction{name: name, signature: g.signature(), ways: 1, cost: 1}
	body := f.signature.use
	for range 1 + g.random.IntN(4) {
		body += "\n\t" + g.statement(&f)
	}
	result := "kept + zero"
	if g.random.IntN(3) == 0 {
		if callee, ok := g.callee(&f); ok {
			f.ways, result = callee.ways, callee.call("way")
			body += "\n\tsink = kept;"
		}
	}
	if g.random.IntN(4) == 0 {
		body = fmt.Sprintf("if (way == %d) return zero;\n\t%s", f.ways, body)
		f.ways++
	}
	f.cost *= f.ways
	fmt.Fprintf(&g.source, "%sint %s(int way%s)\n{\n\tunsigned kept = way;\n\t%s\n\treturn %s;\n}\n",
		g.oneOf("APART ", "APART ", "static APART ", "static "), name, f.signature.parameters, body, result)
	g.done = append(g.done, f)
}

// program adds a case, which calls the last few of its functions.
func (g *callGenerator) program(name string) {
	g.done = nil
	for i := range 6 + g.random.IntN(6) {
		g.function(fmt.Sprintf("%s_f%d", name, i))
	}
	fmt.Fprintf(&g.source, "CASE(%s)\n{\n\tunsigned kept = 0, way = zero;\n", name)
	for _, f := range g.done[len(g.done)-2:] {
		fmt.Fprintf(&g.source, "\t%s\n", everyWay(f.ways, f.call("w")))
	}
	g.source.WriteString("\tsink = kept;\n}\n")
}

// Each target and build gets programs of its own. INNARDS_PAINTED_ROUNDS=N tries N times as many.
func TestPaintedRandomPrograms(t *testing.T) {
	const programsPerRound = 5
	rounds, _ := strconv.Atoi(os.Getenv("INNARDS_PAINTED_ROUNDS"))
	withPainters(t, anyTarget, usualBuilds(), func(p painter) {
		stream := fnv.New64a()
		stream.Write([]byte(p.target.name + p.build))
		var source strings.Builder
		for seed := range programsPerRound * max(rounds, 1) {
			g := callGenerator{random: rand.New(rand.NewPCG(uint64(seed), stream.Sum64())), maxCost: 400}
			g.program(fmt.Sprint("seed", seed))
			source.WriteString(g.source.String())
		}
		p.Write("random.c", randomPrelude+source.String())
		p.compile("random.c")
		p.linkBare("random.o")
		p.check()
	})
}
