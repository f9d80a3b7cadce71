package test

import "testing"

const renamedHeader = `
typedef void (*hook)(void);
#define KEPT __attribute__((noinline))
#define USE(bytes) volatile char room[bytes]; __asm volatile("" :: "r"(room)); room[0] = 1
extern volatile int input;
`

const freestanding = " -fno-stack-protector -nostdlib -static -e main -o prog "

func (s shell) wantStackStatus(config, args string, want int, phrases ...string) {
	s.t.Helper()
	s.Write("innards.toml", config)
	r := s.try("stack " + args)
	if r.Status != want {
		s.t.Errorf("stack %s: exit status %d, want %d, with:\n%s\n%s%s", args, r.Status, want, config, r.Stdout, r.Stderr)
	}
	wantContains(s.t, r.Stdout+r.Stderr, phrases...)
}

func TestRenamedStaticsKeepTheirNames(t *testing.T) {
	withEach(t, []string{"gcc -flto", "clang -flto -fuse-ld=lld", "clang -funique-internal-linkage-names"}, func(s shell, cc string) {
		s.Write("a.c", renamedHeader+`static char area[64]; char *volatile low = area;
			static void net_task(void) { USE(40); } volatile hook first = net_task;`)
		s.Write("b.c", renamedHeader+`static char area[9000]; char *volatile high = area;
			static void net_task(void) { USE(4000); } volatile hook second = net_task;
			extern volatile hook first; extern char *volatile low; volatile int input;
			int main(void) { first(); second(); input = *low + *high; return 0; }`)
		s.Do(cc + " -O2 -g" + freestanding + "a.c b.c")
		s.wantStackStatus("roots.'*_task'.budget = 500", "prog", 3)
		s.wantStackStatus("roots.'b.c:net_task'.budget = 500", "prog", 3)
		s.wantStackStatus("roots.'a.c:net_task'.budget = 500", "prog", 0)
		s.wantStackStatus("roots.net_task.budget = 500", "prog", 1, "fits 2 functions")
		s.wantStackStatus("functions.net_task.never_called = true", "prog", 1, "fits 2 functions")
		s.wantStackStatus("", "-e net_task prog", 1, "fits 2 functions")
		s.wantStackStatus("roots.main.budget = 'area'", "prog", 1, "several statics")
		s.wantFigure(s.configured("functions.main.calls = ['net_task']", "prog"), "assumed", 3800, 4200)
		if roots := s.stackFigures("-r _task$ prog").Roots; len(roots) != 2 {
			s.t.Errorf("-r found %d roots, want 2", len(roots))
		}
	})
}

func TestClonesAreHeldToBudgets(t *testing.T) {
	withEach(t, []string{"work.constprop.0", "work.part.0.isra.0", "work.specialized.1", "work.part.0.lto_priv.1"}, func(s shell, clone string) {
		s.Write("a.c", renamedHeader+`volatile int input;
			KEPT void work(void) { USE(40); } volatile hook pointer = work;
			KEPT void copy(void) __asm("`+clone+`"); void copy(void) { USE(4000); }
			KEPT void indirect(void) { pointer(); input = 0; }
			int main(void) { work(); copy(); indirect(); return 0; }`)
		s.Do("gcc -O1" + freestanding + "a.c")
		s.wantStackStatus("roots.work.budget = 500", "prog", 3)
		s.wantStackStatus("roots.'*ork'.budget = 500", "prog", 3)
		s.wantStackStatus("roots.work.budget = 500\nroots.'*'.budget = 9000", "prog", 3)
		s.wantStackStatus("roots.'"+clone+"'.budget = 9000\nroots.work.budget = 500", "prog", 0)
		s.wantStackStatus("", "-e work prog", 0, clone)
		s.wantStackStatus("", "-r ^work$ prog", 0, clone)
		s.wantFigure(s.configured("functions.indirect.calls = ['work']", "-e indirect prog"), "assumed", 3800, 4200)
		s.wantFigure(s.configured("functions.work.never_called = true", "prog"), "assumed", 3800, 4200)
		s.wantFigure(s.configured("functions.'"+clone+"'.never_called = true", "prog"), "assumed", 0, 300)
	})
}

const inlinedSource = renamedHeader + `volatile int input;
KEPT void small(void) { USE(40); }
KEPT void large(void) { USE(4000); }
KEPT void huge(void) { USE(20000); }
volatile hook near = small, far = large, unused = huge;
LINKAGE void inner(void) { far(); input = 1; }
KEPT void both(void) { near(); inner(); input = 2; }
KEPT void only(void) { input = 3; inner(); input = 4; }
KEPT void merged(void) {
	if (input) { near(); input = 1; }
	else inner();
}
int main(void) { if (input) near = far = unused; both(); only(); merged(); return 0; }
`

func TestCallsFollowInlinedCode(t *testing.T) {
	const inner = "functions.inner.calls = ['large']\n"
	withEach(t, []string{
		"gcc -O2 -DLINKAGE=", "gcc -O2 -DLINKAGE=static", "gcc -O2 -flto -DLINKAGE=", "clang -O2 -DLINKAGE=static",
	}, func(s shell, cc string) {
		s.Write("a.c", inlinedSource)
		s.Do(cc + " -g" + freestanding + "a.c")
		for _, outer := range []string{"both", "merged"} {
			s.wantFigure(s.configured(inner+"functions."+outer+".calls = ['small']", "-e "+outer+" prog"), "assumed", 3800, 4200)
		}
		s.wantFigure(s.configured(inner+"functions.only.calls = []", "-e only prog"), "assumed", 3800, 4200)
		s.wantFigure(s.configured(inner, "-e merged prog"), "assumed", 19000, 21000)
		s.wantStackStatus(inner, "-e only prog", 0, "closes no call in only")
		s.wantFigure(s.configured(inner, "-e both prog"), "assumed", 19000, 21000)
		s.wantFigure(s.configured("functions.both.calls = ['small', 'large']", "-e both prog"), "assumed", 3800, 4200)
		s.wantStackStatus("functions.inner.calls = ['nothing']", "prog", 1, "nothing")
	})
}

func TestMergedCallTakesTheListsOfItsFile(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", inlinedSource+"volatile hook taken = inner;")
	s.Do("clang -O2 -g -DLINKAGE=" + freestanding + "a.c")
	s.wantFigure(s.configured("functions.inner.calls = ['large']\nfunctions.merged.calls = ['small']", "-e merged prog"), "assumed", 3800, 4200)
}

func TestCallsOfInlinedCodeWithoutDebugInformation(t *testing.T) {
	const config = "functions.inner.calls = ['large']\nfunctions.both.calls = ['small']"
	s := newShell(t)
	s.Write("a.c", inlinedSource)
	s.Do("gcc -O2 -DLINKAGE=" + freestanding + "a.c")
	s.wantFigure(s.configured(config, "-e both prog"), "assumed", 3800, 4200)
	s.wantStackStatus(config, "prog", 0, "nothing calls inner")
	s.Do("gcc -O2 -DLINKAGE=static" + freestanding + "a.c")
	s.wantStackStatus(config, "prog", 1, "inner")
}
