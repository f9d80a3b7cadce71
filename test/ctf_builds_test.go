package test

import (
	"strings"
	"testing"
)

const deviceTypes = "struct dev { int MORE; long b; }; struct bus { struct dev *first; };\n"

func TestRawChildRefusesAnotherBuildOfItsParent(t *testing.T) {
	s := newShell(t)
	s.Write("k.c", deviceTypes+"struct bus bus;")
	s.Write("m.c", deviceTypes+"struct mod { struct dev d; } m;")
	s.sh("mkdir other; gcc -g -DMORE=a -c k.c m.c; gcc -g -DMORE=z,y,a -c k.c -o other/k.o")
	s.innards("ctf convert -l v1 k.o")
	s.innards("ctf convert -l v1 other/k.o")
	s.innards("ctf convert --raw -d k.o -o m.ctf m.o")
	wantContains(t, s.innards("types m.ctf mod"), "struct dev d;")
	s.innards("ctf dump -p k.o m.ctf")
	s.says(1, "ctf dump -p other/k.o m.ctf", "another build")
	s.Do("cp m.ctf other")
	s.says(1, "types other/m.ctf mod", "another build")
	s.says(1, "ctf diff m.ctf other/m.ctf", "another build")

	// The release wrote no record.
	data := s.Read("m.ctf")
	s.Write("bare.ctf", string(data[:len(data)-20]))
	wantContains(t, s.innards("types bare.ctf mod"), "struct dev d;")
}

func TestDiffOfModulesOfAnAdditiveKernel(t *testing.T) {
	s := newShell(t)
	s.Write("k.c", deviceTypes+"struct bus bus;")
	s.Write("m.c", deviceTypes+"int use(struct bus *b) { return b->first->a; }")
	for i, more := range []string{"a", "z,y,a", "x,w,z,y,a"} {
		n := string(rune('1' + i))
		s.Do("gcc -g -c k.c m.c -DMORE=" + more)
		if i == 0 {
			s.innards("ctf convert -l v1 -o kern k.o")
		} else {
			s.sh("mv kern old; cp k.o kern")
			s.innards("ctf merge -a -w old -o kern k.o -l v" + n)
		}
		s.innards("ctf convert -S -d kern m.o -o m" + n)
	}
	for modules, want := range map[string]string{
		"m1 m2": "grew from 16 to 24", "m2 m3": "grew from 24 to 32", "m1 m3": "grew from 16 to 32", "m3 m2": "shrank from 32 to 24",
	} {
		if out := s.try("ctf diff " + modules).Stdout; !strings.Contains(out, want) || strings.Count(out, "size ") != 1 {
			t.Errorf("%s: want only %q, got\n%s", modules, want, out)
		}
	}
}
