package test

import (
	"os"
	"strings"
	"testing"
)

// buildShapes builds testdata/stack/ada at an optimization level, into the folder "obj"+level.
func (s shell) buildShapes(level string) {
	s.t.Helper()
	if err := os.CopyFS(s.Root, os.DirFS("testdata/stack/ada")); err != nil {
		s.t.Fatal(err)
	}
	s.Do("gprbuild -q -p -P shapes -XOPTIMIZE=" + level)
}

func TestStackAdaDispatching(t *testing.T) {
	for _, level := range []string{"0", "2"} {
		t.Run("O"+level, func(t *testing.T) {
			s := newShell(t)
			s.buildShapes(level)
			project, shapes := "-P shapes -X OPTIMIZE="+level, "obj"+level+"/shapes shapes.adb:"
			roots := s.ciRoots(project + " -e shapes.draw_any,shapes.draw_square,shapes.move_circle,shapes.print_any")
			drawAny := []string{shapes + "48:", shapes + "12:"}
			if level == "0" {
				drawAny = append(drawAny, shapes+"43:")
			}
			s.wantUsage(roots["shapes.draw_any"], drawAny...)
			s.wantUsage(roots["shapes.draw_square"], shapes+"54:", shapes+"18:") // not Circle's, which is larger
			s.wantUsage(roots["shapes.move_circle"], shapes+"60:", shapes+"6:")  // inherited; not Tile's
			s.wantUsage(roots["shapes.print_any"], shapes+"66:", shapes+"36:")   // through the interface
			wantContains(t, s.innards("stack "+project), "dispatching to", "shapes__printable'Class, slot 1")

			roots = s.ciRoots(project)
			printer := s.usage("obj"+level+"/workers workers.adb:10:4:Printer", shapes+"66:", shapes+"36:")
			if len(roots) != 3 || roots["workers.printer"].Bytes != printer || roots["workers.painter"].Bytes < s.usage(drawAny...) ||
				roots["main"].Bytes < s.usage(drawAny...) {
				t.Errorf("want main and both tasks, the printer with %d bytes; got %+v", printer, roots)
			}
			s.says(1, "stack -P shapes -X OPTIMIZE=3", "shapes.gpr:3", `cannot be "3"`)
		})
	}
}

// GNAT records nothing about an inherited operation that implements an interface.
func TestStackAdaInheritedImplementation(t *testing.T) {
	s := newShell(t)
	s.Write("m.adb", `with Ada.Finalization;
procedure M is
   package P is
      type Face is interface;
      procedure Show (X : Face) is abstract;
      type Base is tagged null record;
      procedure Other (X : Base);
      procedure Show (X : Base);
      type Both is new Base and Face with null record;
      type Guard is new Ada.Finalization.Controlled with null record;
   end P;
   package body P is
      procedure Other (X : Base) is S : String (1 .. 9000) with Volatile; begin S (1) := 'x'; end;
      procedure Show (X : Base) is S : String (1 .. 3000) with Volatile; begin S (1) := 'x'; end;
   end P;
   generic procedure Any (X : P.Face'Class);
   procedure Any (X : P.Face'Class) is begin X.Show; end;
   procedure By_Face is new Any;
   procedure By_Guard (X : in out P.Guard'Class) is begin X.Initialize; end;
   B : P.Both;
   G : P.Guard;
begin
   By_Face (B);
   By_Guard (G);
end M;
`)
	s.Do("gnatmake -q -c -gnatp m.adb -cargs" + ciFlags)
	roots := s.ciRoots("-e m.by_face,m.by_guard m.ci")
	const thunk = 64 // at most
	if got, least := roots["m.by_face"], s.usage("m By_Face", "m m.adb:14:"); got.Bytes < least || got.Bytes > least+thunk || got.Verdict != "assumed" {
		t.Errorf("want %d bytes and a thunk, got %+v", least, got)
	}
	s.wantUnknown(roots["m.by_guard"], "indirect-call", "m.by_guard") // the run-time library's Initialize
}

func TestStackProjectSwitchesAndRuntime(t *testing.T) {
	s := newShell(t)
	s.compileWithCI("gcc", "a.c", "void vendor(void), runtime(void);\nvoid start(void) { vendor(); }\nint main(void) { runtime(); }",
		"r.c", "void runtime(void) { USE(700); }")
	s.Write("p/obj/a.ci", string(s.Read("a.ci")))
	s.Write("p/notes.ci", `node: { title: "vendor" label: "96 bytes" }`)
	const project = `project P is
   for Object_Dir use "obj";
   package Stack is
      for Switches use ("-e", "start", "notes.ci");
   end Stack;
end P;`
	s.Write("p/p.gpr", project)
	if got, want := s.ciRoots("-P p/p")["start"].Bytes, s.usage("a :start$")+96; got != want {
		t.Errorf("start needs %d bytes, want %d", got, want)
	}

	s.Write("rts/adalib/r.ali", "")
	s.says(0, "stack -P p/p --RTS rts", "rts/adalib", "no .ci files")
	s.says(0, "stack -P p/p --target no-such-elf", "no-such-elf-gnatls is not on PATH")
	s.Write("rts/adalib/r.ci", string(s.Read("r.ci")))
	s.wantUsage(s.ciRoots("-P p/p -e main --RTS rts")["main"], "a :main$", "r :runtime$")
	s.Write("p/p.gpr", strings.Replace(project, "is\n", "is\nfor Runtime (\"Ada\") use \"../rts\";\n", 1))
	s.wantUsage(s.ciRoots("-P p/p -e main")["main"], "a :main$", "r :runtime$")

	s.Write("p/p.gpr", strings.Replace(project, `"obj"`, `"unbuilt"`, 1))
	s.says(1, "stack -P p/p", "no .ci files", "-fcallgraph-info")
}

// A renaming is recorded under another name or slot, and a thunk may not name the operation that it calls.
func TestStackAdaRenamingsAndThunks(t *testing.T) {
	s := newShell(t)
	s.Write("p.ads", `package P is
   type Face is interface;
   procedure Show (X : Face) is abstract;
   type Base (L : Natural) is tagged record S : String (1 .. L); end record;
   procedure Big (X : Base);
   procedure Show (X : Base) renames Big;
   procedure Step (X : Base);
   type Both is new Base and Face with null record;
   type Last is new Both with null record;
   procedure Huge (X : Last);
   overriding procedure Step (X : Last) renames Huge;
   procedure By_Face (X : Face'Class);
   procedure By_Base (X : Base'Class);
end P;`)
	s.Write("p.adb", `package body P is
   procedure Big (X : Base) is S : String (1 .. 9000) with Volatile; begin S (1) := 'x'; end;
   procedure Huge (X : Last) is S : String (1 .. 3000) with Volatile; begin S (1) := 'x'; end;
   procedure Step (X : Base) is null;
   procedure By_Face (X : Face'Class) is begin X.Show; end;
   procedure By_Base (X : Base'Class) is begin X.Step; end;
end P;`)
	s.Do("gnatmake -q -c -gnatp p.adb -cargs" + ciFlags)
	roots := s.ciRoots("-e p.by_face,p.by_base p.ci")
	s.wantUsage(roots["p.by_face"], "p p.adb:5:", "p p.ads:8:9:T", "p p.adb:2:")
	s.wantUsage(roots["p.by_base"], "p p.adb:6:", "p p.adb:3:")
}
