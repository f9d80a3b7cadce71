package test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// randomUnit declares a few tags. Most that it defines are as every other unit
// has them, some differ, and the rest stay forwards.
func randomUnit(random *rand.Rand, unit int) string {
	const tags = 6
	var b strings.Builder
	for tag := range tags {
		fmt.Fprintf(&b, "struct t%d; typedef struct t%[1]d t%[1]d_t;\n", tag)
	}
	for tag := range tags {
		if random.IntN(3) == 0 {
			fmt.Fprintf(&b, "t%d_t *pointer%d_%[1]d;\n", tag, unit)
			continue
		}
		scalar := "int"
		if random.IntN(8) == 0 {
			scalar = "double"
		}
		fmt.Fprintf(&b, "struct t%d { %s value; struct t%d *left; t%d_t *(*right)(void); };\n", tag, scalar, (tag+1)%tags, tag*tag%tags)
		fmt.Fprintf(&b, "t%d_t value%d_%[1]d; __attribute__((used)) static struct t%[1]d same_name%[1]d[2];\n", tag, unit)
	}
	return b.String()
}

// contents lists a file's types without their IDs.
func contents(b typed) (lines []string) {
	for id, t := range b.Types.All() {
		lines = append(lines, b.spell(id))
		if t.Kind.IsTagged() {
			lines[len(lines)-1] += b.layout(id)
		}
	}
	slices.Sort(lines)
	return lines
}

func TestMergeProperties(t *testing.T) {
	t.Parallel()
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			s, random := newShell(t), rand.New(rand.NewPCG(seed, 1))
			var objects []string
			for unit := range 4 {
				s.Write(fmt.Sprintf("u%d.c", unit), randomUnit(random, unit))
				s.compileAndConvert("gcc", fmt.Sprintf("u%d.c", unit))
				objects = append(objects, fmt.Sprintf("u%d.o", unit))
			}
			merge := func(out, flags string, linked, given []string) typed {
				s.Do("gcc -r -o " + out + " " + strings.Join(linked, " "))
				s.innards("ctf merge " + flags + " -o " + out + " " + strings.Join(given, " "))
				return s.openFamily(out)
			}
			same := func(property string, a, b typed, sameTypes bool) {
				if err := sameLayouts(a, b); err != nil || (sameTypes && !slices.Equal(contents(a), contents(b))) {
					t.Errorf("%s: %v\n%q\n%q", property, err, contents(a), contents(b))
				}
			}
			plain := merge("plain", "", objects, objects)
			same("idempotence", plain, merge("twice", "", objects, []string{"plain"}), true)

			shuffled := slices.Clone(objects)
			random.Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
			same("order", plain, merge("shuffled", "", objects, shuffled), true)
			s.innards("ctf diff --all plain shuffled")

			parent := merge("parent", "-l v1", objects[:2], objects[:2])
			same("child plus parent", plain, merge("child", "-d parent", objects, objects), false)
			s.innards("ctf diff plain child")
			if child := merge("empty", "-d parent", objects[:2], objects[:2]); child.Types.Len() != 0 {
				t.Errorf("a child of its own objects holds %q", contents(child))
			}

			added := merge("added", "-l v2 -w parent", objects, shuffled)
			wantKept(parent, added)
			same("additive merge", plain, added, false)
			if again := merge("again", "-w added", objects, objects); again.Types.Len() != added.Types.Len() {
				t.Errorf("adding the same objects again took %d types to %d", added.Types.Len(), again.Types.Len())
			}
		})
	}
}
