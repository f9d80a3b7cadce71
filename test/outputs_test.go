package test

import (
	"bytes"
	"compress/gzip"
	"os"
	"strings"
	"testing"
)

// buildEveryKind makes the programs one and two, prog.o, prog.ci, innards.trace and extra.toml.
func (s shell) buildEveryKind() {
	s.Write("prog.c", "struct point { int x, y; } origin;\nint main(void) { return origin.x; }\n")
	s.Write("extra.toml", "[roots.main]\nextra = 64\n")
	s.Do("gcc -g -fcallgraph-info=su -c prog.c")
	s.Do("gcc -g -finstrument-functions -o one prog.c")
	s.Do("cp one two")
	s.innards("trace record -- ./one")
}

// The name of the output is forgotten, so the flag takes the first input for it.
func TestOutputsReplaceNoInput(t *testing.T) {
	s := newShell(t).withLinks()
	s.buildEveryKind()
	s.Write("notes.ciu", `node: { title: "main" label: "512 bytes" }`)
	s.Write("list", "prog.ci\nnotes.ciu\n")
	s.Do("cp innards.trace old.trace")
	for _, c := range []struct{ victim, command string }{
		{"notes.ciu", "tools/gnatstack -f notes.ciu prog.ci"},
		{"notes.ciu", innards + " stack --html notes.ciu @list"},
		{"list", innards + " stack --html list @list"},
		{"extra.toml", innards + " stack --html extra.toml prog.ci"},
		{"old.trace", innards + " trace export --format folded -o old.trace"},
		{"one", innards + " embed --gsym-out one two"},
		{"list", innards + " embed --gsym-out list two"},
		{"list", innards + " embed --debug-out list two"},
		{"list", innards + " ctf convert --raw -o list two"},
		{"list", innards + " trace export --format folded -o list"},
		{"list", innards + " stack --html list prog.ci"},
		{"list", "tools/ctfconvert -o list two"},
		{"prog.o", innards + " ctf convert --raw -o prog.o two"},
		{"prog.c", innards + " ctf convert -o prog.c two"},
	} {
		s.unchanged(c.victim, func() {
			r := s.Try("sh", "-c", c.command)
			wantContains(t, r.Stderr, c.victim, "would overwrite")
			if r.Status == 0 {
				t.Errorf("%s succeeded", c.command)
			}
		})
	}
}

func TestDashIsAStandardStream(t *testing.T) {
	s := newShell(t)
	s.buildEveryKind()
	for byName, byDash := range map[string]string{
		"ctf convert --raw -o out one; cat out; rm out": "ctf convert --raw -o - one",
		"ctf convert -o out one; cat out; rm out":       "ctf convert -o - - < one",
		"types one point":                   "types - point < one",
		"trace report innards.trace":        "trace report - < innards.trace",
		"stack --config extra.toml prog.ci": "stack --config - prog.ci < extra.toml",
		"stack prog.ci":                     "stack - < prog.ci",
	} {
		if want, got := s.sh(innards+" "+byName), s.sh(innards+" "+byDash); got != want || want == "" {
			t.Errorf("%s gives %.200q, and %s gives %.200q", byName, want, byDash, got)
		}
	}
	s.says(2, "runtime source -o -", "standard output")
	s.says(2, "links -", "standard output")
	if _, err := os.Lstat(s.Path("-")); err == nil {
		t.Error("there is a file named -")
	}
}

func TestRuntimeSourceSparesTheUsersFiles(t *testing.T) {
	s := newShell(t)
	s.innards("runtime source -o vendor")
	s.innards("runtime source -o vendor")
	s.Write("vendor/src/execinfo/crash.c", "/* patched */\n"+string(s.Read("vendor/src/execinfo/crash.c")))
	s.unchanged("vendor/src/execinfo/crash.c", func() { s.says(1, "runtime source -o vendor", "crash.c", "changed since") })
	s.Write("include/execinfo.h", "int backtrace(void **, int); /* mine */\n")
	for _, command := range []string{"source", "build"} {
		s.unchanged("include/execinfo.h", func() { s.says(1, "runtime "+command+" -o .", "include/execinfo.h", "did not write") })
	}
}

// Some inputs are not named, but found as the command works.
func TestOutputsReplaceNothingThatIsRead(t *testing.T) {
	s := newShell(t).withLinks()
	s.Write("a.c", "struct point { int x; long y; char *name[3]; struct point *next; } origin; int main(void) { return origin.x; }")
	s.sh(`gcc -g -o whole a.c; objcopy --only-keep-debug whole bare.debug; objcopy -g --add-gnu-debuglink=bare.debug whole bare
		cp whole full; objcopy -g --add-gnu-debuglink=full whole slim
		gcc -g -gsplit-dwarf -c a.c; gcc -o split a.o; ar rcs lib.a a.o
		cp whole x; cp whole y; dwz -m common x y
		gcc -g -c -o b.o a.c; ar rcsT thin.a b.o; cp whole kernel; cp whole module`)
	s.innards("ctf convert -l 1 kernel")
	s.innards("ctf convert -d kernel module")
	for _, command := range []string{"embed -o", "ctf convert -S -o"} {
		for _, files := range []string{"bare.debug bare", "full slim", "a.dwo split", "common x", "lib.a whole", "bare.debug whole", "a.dwo whole"} {
			victim, _, _ := strings.Cut(files, " ")
			s.unchanged(victim, func() { s.says(1, command+" "+files, victim, "would overwrite") })
		}
	}
	s.unchanged("a.dwo", func() { s.says(1, "embed --debug-out a.dwo whole", "another program") })
	s.sh("sed s/main/start/ a.c > l.c; gcc -g -shared -fPIC -o l.so l.c; cp l.so m.so; dwz -m theirs l.so m.so")
	s.unchanged("common", func() { s.says(1, "embed --debug-out common -o out.so l.so", "another program") })
	s.unchanged("a.dwo", func() { s.says(1, "ctf merge -a -o a.dwo b.o", "not the result of a link") })
	s.sh("echo 'int other;' > other.c; gcc -g -c other.c")
	s.unchanged("other.o", func() { s.says(1, "ctf convert -o other.o b.o", "other sources") })
	s.Write("ports.yaml", "http: 80\nhttps: 443\n")
	s.unchanged("ports.yaml", func() { s.says(2, "stack --html ports.yaml whole", "not a report") })
	var backup bytes.Buffer
	packer := gzip.NewWriter(&backup)
	_, _ = packer.Write([]byte("the only copy of a database"))
	_ = packer.Close()
	s.Write("backup.gz", backup.String())
	s.Write("index.tmpl", "<!doctype html>\n<html lang=\"en\">\n<head>\n<title>Mine</title>\n")
	for _, victim := range []string{"backup.gz", "index.tmpl"} {
		s.unchanged(victim, func() { s.says(2, "stack --html "+victim+" whole", "not a report") })
	}
	s.unchanged("kernel", func() { s.says(1, "embed -o kernel module", "kernel") })
	s.unchanged("b.o", func() { s.says(1, "ctf convert -o b.o thin.a", "would overwrite") })
	s.unchanged("full", func() {
		s.wantLine(s.Try("tools/ctfconvert", "-o", "full", "slim"), 1, "ctfconvert: ", "would overwrite")
	})
	s.innards("ctf convert -o whole ./whole")
	s.innards("ctf convert -o y whole")
	s.innards("ctf convert -o lib.a thin.a")
}

func TestOutputsReplaceThoseOfAnEarlierRun(t *testing.T) {
	s := newShell(t).withLinks()
	s.buildEveryKind()
	for _, format := range []string{"folded", "perfetto", "pprof", "html"} {
		s.innards("trace export -o report --format " + format)
	}
	s.Do("tools/gnatstack -p -f report prog.ci")
	s.innards("stack --html report prog.ci")
	s.sh("objcopy --only-keep-debug two two.debug; ar rcs lib.a prog.o")
	for _, command := range []string{
		"ctf convert -o out two", "ctf convert -S -o out two.debug", "embed -o out two", "ctf convert -S -o out prog.o",
		"ctf convert -o out.a lib.a", "ctf convert --raw -o raw two", "ctf dump -u plain raw", "embed -o out --gsym-out out.gsym two",
		"trace record -o calls ./one", "trace export --format pprof -o profile calls", "stack --html page prog.ci",
	} {
		first, second := s.try(command), s.try(command)
		if first.Status != 0 || second.Status != 0 {
			t.Errorf("%s: %s%s", command, first.Stderr, second.Stderr)
		}
	}
}

func TestTraceReplacesNoDataOfItsCommand(t *testing.T) {
	s := newShell(t)
	s.buildEveryKind()
	s.Write("script", "./one; cat data")
	for _, c := range []struct{ victim, command string }{
		{"data", "./one --input=data"}, {"data", "sh script"}, {"in.trace", "./one < in.trace"}, {"in.trace", "sh -c './one in.trace'"},
	} {
		s.Write(c.victim, "numbers\n")
		s.unchanged(c.victim, func() {
			s.wantLine(s.Try("sh", "-c", innards+" trace record -o "+c.victim+" -- "+c.command), 1, "innards: ", "not a trace")
		})
	}
	s.Write("empty", "")
	s.innards("trace record -o empty ./one")
	s.innards("trace record -o in.trace ./one")
}

func TestStrippingAParentKeepsItsLabel(t *testing.T) {
	s := newShell(t)
	s.sh("echo 'struct s { int a; } k;' > k.c; echo 'struct s { int a; } m;' > m.c; gcc -g -c k.c m.c")
	s.innards("ctf convert -l 1 k.o")
	s.innards("ctf convert -S -d k.o m.o")
	s.innards("ctf convert -S k.o")
	wantContains(t, s.innards("types m.o m"), "struct s")
}

func TestLiveCallsThatCannotBePrintedAreAnError(t *testing.T) {
	s := newShell(t)
	s.sh("echo 'int main(void) { return 0; }' > p.c; gcc -g -finstrument-functions -o p p.c")
	r := s.Try("sh", "-c", innards+" trace run --live ./p > /dev/full")
	if r.Status != 1 || !strings.Contains(r.Stderr, "no space left") {
		t.Errorf("got %+v", r)
	}
}
