package gpr

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

const common = `abstract project Common is
   type Mode_Type is ("debug", "release", "small");
   Mode : Mode_Type := external ("MODE", "debug");
   Tag := "";
   case Mode is
      when "debug" => Tag := "d";
      when "small" | "release" =>
         Tag := "r" & external ("SUFFIX", Mode);
      when others => null;
   end case;
   package Compiler is
      Flags := ("-fcallgraph-info=su") & external_as_list ("MORE", ",");
      for Default_Switches ("C") use Flags & "-O1";
   end Compiler;
end Common;`

// trees returns projects for gprbuild, each as names and texts with the root first. Each folder gets a C source.
func trees() map[string][]string {
	const c = ` for Languages use ("C"); package Compiler renames Common.Compiler; `
	return map[string][]string{
		"imports": {
			"app/app.gpr", `with "../common.gpr", "../lib/lib"; WITH "found";
				Project App Is` + c + `
				   M : Common.Mode_Type := Common.Mode;
				   for Object_Dir use Project'Project_Dir & "../out/" & Project'Name & "-" & Common.Tag & "-" & Lib'Object_Dir & "/" & Project'Target;
				end APP; -- the end`,
			"lib/lib.gpr", `with "../common"; limited with "../loop/ring";
				library project Lib is` + c + `for Library_Name use "x"; for Library_Dir use "lib"; for Object_Dir use "o" & Common.Mode; end Lib;`,
			"loop/ring.gpr", `with "../common"; with "../lib/lib"; project Ring is` + c + `end Ring;`,
			"path/found.gpr", `with "../common"; project Found is` + c + `for Object_Dir use "say ""hi"""; end Found;`,
		},
		"extends": {
			"new/newer.gpr", `project Newer extends "../old/older" is for Object_Dir use Where & Older'Object_Dir; end Newer;`,
			"old/older.gpr", `with "../common"; project Older is` + c + `Where := "w" & Common.Tag; for Object_Dir use "obj"; end Older;`,
		},
		"child": {
			"b/top-kid.gpr", `with "../a/top"; with "../common"; project Top.Kid is` + c + `for Object_Dir use Place & Top.Place; end Top.Kid;`,
			"a/top.gpr", `with "../common"; project Top is` + c + `Place := "p"; end Top;`,
		},
		"aggregate": {
			"whole.gpr", `aggregate project Whole is for Project_Files use ("one/one.gpr", "more/**/*.gpr");
				for External ("MODE") use "small"; for Project_Path use ("."); end Whole;`,
			"one/one.gpr", `with "common"; project One is` + c + `for Object_Dir use Common.Tag; end One;`,
			"more/deep/two.gpr", `with "common"; project Two is` + c + `for Object_Dir use "o" & Common.Mode; end Two;`,
		},
	}
}

func filesUnder(t *testing.T, root, extension string) (paths []string) {
	err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == extension {
			paths = append(paths, path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return paths
}

// The call graphs of a tree must be exactly those that gprbuild makes from it.
func TestFindsWhatGprbuildBuilds(t *testing.T) {
	configuration := "--autoconf=" + filepath.Join(t.TempDir(), "c.cgpr") // made once, as it takes most of the time
	for name, files := range trees() {
		for _, scenario := range []struct{ environment, flag string }{{"", ""}, {"release", ""}, {"debug", "release"}} {
			t.Run(name+"/"+scenario.environment, func(t *testing.T) {
				dir := testkit.NewDir(t)
				t.Setenv("GPR_PROJECT_PATH", dir.Path("path"))
				t.Setenv("SUFFIX", "env")
				t.Setenv("MODE", scenario.environment)
				dir.Write("common.gpr", common)
				for i := 0; i < len(files); i += 2 {
					dir.Write(files[i], files[i+1])
					if folder := filepath.Dir(files[i]); folder != "." {
						unit := "in_" + filepath.Base(folder)
						dir.Write(folder+"/"+unit+".c", "void "+unit+"(void) {}\n")
					}
				}
				arguments, variables := []string{"-q", "-p", "-c", configuration, "-P", files[0]}, map[string]string{}
				if scenario.flag != "" {
					arguments, variables["MODE"] = append(arguments, "-XMODE="+scenario.flag), scenario.flag
				}
				dir.Run("gprbuild", arguments...)
				want := filesUnder(t, dir.Root, ".ci")
				dir.Write("stray.ci", "") // beside the abstract and aggregate projects

				tree, err := Load(dir.Path(files[0]), Options{Scenario: variables})
				if err != nil {
					t.Fatal(err)
				}
				slices.Sort(tree.CallGraphs)
				if len(want) < 2 || !slices.Equal(tree.CallGraphs, slices.Sorted(slices.Values(want))) {
					t.Errorf("got %q, want %q", tree.CallGraphs, want)
				}
			})
		}
	}
}

func TestExtendingProjectReplacesUnits(t *testing.T) {
	dir := testkit.NewDir(t)
	dir.Write("old/a.gpr", `project A is package Stack is for Switches use ("-a"); end Stack; for Library_ALI_Dir use "ali"; end A;`)
	dir.Write("new/b.gpr", `project B extends "..\old\a" is end B;`)
	want := []string{dir.Write("new/x.ci", ""), dir.Write("old/y.ci", ""), dir.Write("old/ali/z.ci", "")}
	dir.Write("old/x.ci", "")
	tree, err := Load(dir.Path("new/b"), Options{})
	if err != nil || !slices.Equal(tree.CallGraphs, want) || !slices.Equal(tree.Switches, []string{"-a"}) {
		t.Errorf("got %+v, %v", tree, err)
	}
}

func TestSwitchesAsPeopleTypeThem(t *testing.T) {
	const project = `with "common";
project P is
   package Stack extends Common.Compiler is
      for Switches use Stack'Switches & "-p";
      for Switches use Stack'Switches & Common.Compiler.Flags & Common.Compiler'Default_Switches ("c");
   end Stack;
end P;`
	want := []string{"-p", "-fcallgraph-info=su", "a", "b", "-fcallgraph-info=su", "a", "b", "-O1"}
	for _, text := range []string{project, "\ufeff" + strings.NewReplacer("\n", " \t\r\n\r\n", "'", " ' ", " & ", "&").Replace(project)} {
		dir := testkit.NewDir(t)
		dir.Write("common.gpr", common)
		tree, err := Load(dir.Write("p.gpr", text), Options{Scenario: map[string]string{"MORE": "a,b,"}})
		if err != nil || !slices.Equal(tree.Switches, want) {
			t.Errorf("got %+v, %v", tree, err)
		}
	}
}

// gprbuild must reject each of these too.
func TestDamage(t *testing.T) {
	for text, want := range map[string]string{
		"project P is\nX := \"a\"\nend P;":                                   `p.gpr:2: expected ";"`,
		"project P is\nX := \"a;\nend P;":                                    "p.gpr:2: the string has no closing quote",
		"project P is\n\nX := Y;\nend P;":                                    `p.gpr:3: unknown variable "y"`,
		"project P is\nX := external (\"NOT_SET\");\nend P;":                 "p.gpr:2: the scenario variable NOT_SET has no value",
		"project P is\ntype T is (\"a\");\nX : T := \"b\";\nend P;":          `p.gpr:3: X cannot be "b"`,
		"project P is\nend Q;":                                               `p.gpr:2: expected "end p"`,
		"\nwith \"gone\";\nproject P is end P;":                              `p.gpr:2: cannot find the project "gone"`,
		"project P is\nfor Object_Dir use (\"a\");\nend P;":                  "p.gpr:2: object_dir must be a string",
		"project P is\npackage Compiler renames Q.Compiler;\nend P;":         `p.gpr:2: unknown package "q.compiler"`,
		"project P is\nX := \"a\" + \"b\";\nend P;":                          "p.gpr:2: unexpected character '+'",
		"with \"p\";\nproject P is end P;":                                   `p.gpr:1: "p" imports this project in turn`,
		"aggregate project P is\nfor Project_Files use (\"q.gpr\");\nend P;": `p.gpr:2: cannot find the project "q.gpr"`,
	} {
		dir := testkit.NewDir(t)
		if _, err := Load(dir.Write("p.gpr", text), Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
		if r := dir.Try("gprbuild", "-P", "p.gpr"); r.Status == 0 || !strings.Contains(r.Stdout+r.Stderr, "p.gpr:") {
			t.Errorf("%q: gprbuild says %+v", text, r)
		}
	}
}

func TestLimits(t *testing.T) {
	for _, body := range []string{"X := " + strings.Repeat("(", 1e5), `X := "x";` + strings.Repeat("X := X & X;", 64)} {
		if _, err := Load(testkit.NewDir(t).Write("p.gpr", "project P is "+body+" end P;"), Options{}); err == nil {
			t.Errorf("accepted %.30s...", body)
		}
	}
}

func TestRuntimeOfTheCompiler(t *testing.T) {
	want := strings.TrimSpace(testkit.NewDir(t).Do("gcc -print-file-name=adalib"))
	testkit.Tool(t, "gnatls")
	if _, folders, err := (Toolchain{}).RuntimeCallGraphs(); err != nil || !slices.Contains(folders, filepath.Clean(want)) {
		t.Errorf("got %q, %v; want %s", folders, err, want)
	}
	if _, _, err := (Toolchain{Runtime: "no-such"}).RuntimeCallGraphs(); err == nil {
		t.Error("found a run-time library that does not exist")
	}
}

func FuzzProject(f *testing.F) {
	f.Add(common)
	for _, files := range trees() {
		f.Add(files[1])
	}
	f.Setenv("PATH", "") // so that a missing import does not start gnatls
	path := filepath.Join(f.TempDir(), "p.gpr")
	f.Fuzz(func(t *testing.T, text string) {
		p := newProject(path)
		if err := newLoader(Options{}).evaluate(p, text); err != nil && !strings.Contains(err.Error(), ":") {
			t.Errorf("the error has no place: %v", err)
		}
	})
}
