package test

import (
	"os"
	"slices"
	"testing"
)

const versatile = "versatilepb -cpu "

func (s shell) rootOfPort(name string) stackFigure {
	roots := s.stackFigures("image").Roots
	i := slices.IndexFunc(roots, func(root stackFigure) bool { return root.Name == name })
	if i < 0 {
		s.t.Fatalf("%s is no root", name)
	}
	return roots[i]
}

func TestATaskHoldsWhatExceptionsPutOnItsMode(t *testing.T) {
	const a9, arm9 = "-mcpu=cortex-a9 ", "-mcpu=arm926ej-s -DUSER_LIST "
	t.Parallel()
	for name, c := range map[string]portCase{
		"System mode":                    {flags: a9 + "-Os -mthumb", board: versatile + "cortex-a9"},
		"NEON":                           {flags: a9 + "-O2 -mfloat-abi=hard -mfpu=neon", board: versatile + "cortex-a9"},
		"Supervisor mode":                {flags: a9 + "-O0 -DTHREADX -DLEAVES", board: versatile + "cortex-a9"},
		"the user's registers in a list": {flags: arm9 + "-O2", board: versatile + "arm926"},
		"a context of no constant size":  {flags: a9 + "-O2 -DVARIABLE", board: versatile, isUnknown: true},
		"a stack pointer that is reread": {flags: a9 + "-O2 -DRELOADED", board: versatile, isUnknown: true},
		"interrupts that nest":           {flags: a9 + "-O2 -DNESTS", board: versatile, isUnknown: true},
	} {
		t.Run(name, func(t *testing.T) { c.check(newShell(t)) })
	}
}

// These builds cannot run on the board, so each is held against one that is painted above.
func TestATaskHoldsExceptionsThatAreNotItsVectorsSwitch(t *testing.T) {
	s := newShell(t)
	figure := func(flags string) stackFigure {
		if err := os.RemoveAll(s.Root); err != nil {
			t.Fatal(err)
		}
		portCase{flags: "-O2 " + flags, board: versatile, isUnknown: true}.paint(s)
		return s.rootOfPort("counts")
	}
	for flags, more := range map[[2]string]int64{
		{"-mcpu=cortex-a9", " -DFAST=48"}:               48,
		{"-mcpu=arm926ej-s -DUSER_LIST", " -DVECTORED"}: 0,
	} {
		if plain, got := figure(flags[0]), figure(flags[0]+flags[1]); got.Verdict != "assumed" || got.Bytes != plain.Bytes+more {
			t.Errorf("with %s the task is %+v, want %d + %d", flags, got, plain.Bytes, more)
		}
	}
}

func TestAHandlerBehindAPointerMayUseATasksStack(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ flags, caller, target, verdict string }{
		"unknown targets":            {flags: "-DDISPATCH=LOADS", verdict: "unknown"},
		"in a function":              {flags: "-DDISPATCH=ASKS -DTHREADX -DLEAVES -mthumb", verdict: "unknown"},
		"no change of mode":          {flags: "-DDISPATCH=LOADS -DSTAYS", verdict: "assumed"},
		"the user's target":          {"-DDISPATCH=ASKS", "ask", "device", "unknown"},
		"the user's at the vector":   {"-DDISPATCH=LOADS", "dispatch", "device", "unknown"},
		"the user's harmless target": {"-DDISPATCH=LOADS", "dispatch", "harmless", "assumed"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShell(t)
			portCase{flags: "-mcpu=cortex-a9 -O2 " + c.flags, board: versatile, isUnknown: true}.paint(s)
			if c.caller != "" {
				config := "[functions." + c.caller + "]\ncalls = [\"" + c.target + "\"]\n"
				if err := os.WriteFile(s.Root+"/innards.toml", []byte(config), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			if got := s.rootOfPort("counts"); got.Verdict != c.verdict {
				t.Errorf("the task is %+v, want %s", got, c.verdict)
			}
		})
	}
}
