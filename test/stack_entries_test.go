package test

import (
	"os"
	"slices"
	"testing"
)

// entryBoard builds and runs a port in testdata/stack/ports whose interrupts start on a task's stack.
type entryBoard struct{ cc, qemu string }

var (
	pcBoard     = entryBoard{"i686-linux-gnu-gcc -mgeneral-regs-only i386.c", "qemu-system-i386"}
	bambooBoard = entryBoard{"powerpc-linux-gnu-gcc -mcpu=440 -msoft-float powerpc.c", "qemu-system-ppc -M bamboo"}
)

func TestATaskHoldsTheHandlersThatRunOnItsStack(t *testing.T) {
	// A task is charged for the report that ends the run, and on i386 for a return address that it has in its first frame.
	const slack = 96
	t.Parallel()
	for name, c := range map[string]struct {
		entryBoard
		flags     string
		idle      int64 // for a handler that does not run
		isUnknown bool
	}{
		"i386":                          {entryBoard: pcBoard, flags: "-O2"},
		"i386 with an interrupt stack":  {entryBoard: pcBoard, flags: "-O0 -DMOVES"},
		"i386 calling after the switch": {entryBoard: pcBoard, flags: "-Os -DRESUMES"},
		"i386 with a handler in C":      {entryBoard: pcBoard, flags: "-O2 -DOWN"},
		"i386 yielding in a handler":    {entryBoard: pcBoard, flags: "-O2 -DOWN -DYIELDS", isUnknown: true},
		"i386 nesting":                  {entryBoard: pcBoard, flags: "-O2 -DNESTS", isUnknown: true},
		"i386 with a variable frame":    {entryBoard: pcBoard, flags: "-O2 -DVARIABLE", isUnknown: true},
		"i386 chaining":                 {entryBoard: pcBoard, flags: "-O2 -DENDING=CHAINS"},
		"i386 chaining with no call":    {entryBoard: pcBoard, flags: "-O2 -DENDING=SAVES_NOTHING"},
		"i386 at a local label":         {entryBoard: pcBoard, flags: "-O2 -DENDING=CHAINS -DINSIDE"},
		"i386 chaining by ret":          {entryBoard: pcBoard, flags: "-O2 -DENDING=CHAINS_BY_RET"},
		"i386 chaining after a helper":  {entryBoard: pcBoard, flags: "-O2 -DENDING=CHAINS_AFTER_HELPER"},
		"i386 pushing its return":       {entryBoard: pcBoard, flags: "-O2 -DENDING=PUSHES_RETURN"},
		"i386 loading its return":       {entryBoard: pcBoard, flags: "-O2 -DENDING=LOADS_RETURN", isUnknown: true},
		"i386 ending in lret":           {entryBoard: pcBoard, flags: "-O2 -DENDING=RETURNS_FAR"},
		"i386 ending in ret":            {entryBoard: pcBoard, flags: "-O2 -DENDING=RETURNS_NEAR"},
		"i386 jumping by iret":          {entryBoard: pcBoard, flags: "-O2 -DENDING=JUMPS_BY_IRET", isUnknown: true},
		"i386 with __morestack":         {entryBoard: pcBoard, flags: "-O2 -DSPLITS -Wl,-u,__morestack -lgcc"},
		"i386 with a pc thunk":          {entryBoard: pcBoard, flags: "-O2 -DOWN -fPIC"},
		"PowerPC setting its link":      {entryBoard: bambooBoard, flags: "-O2 -DENDING=SETS_LINK"},
		"PowerPC going on by blr":       {entryBoard: bambooBoard, flags: "-O2 -DENDING=RETURNS_ONWARD"},
		"PowerPC asking where it is":    {entryBoard: bambooBoard, flags: "-O2 -DENDING=ASKS_WHERE"},
		"PowerPC loading its link":      {entryBoard: bambooBoard, flags: "-O2 -DENDING=LOADS_LINK", isUnknown: true},
		"PowerPC with a hidden start":   {entryBoard: bambooBoard, flags: "-O2 -DSHARES_END", isUnknown: true},
		"PowerPC":                       {entryBoard: bambooBoard, flags: "-O2 -g"},
		"PowerPC with a critical level": {entryBoard: bambooBoard, flags: "-O2 -DCRITICAL", idle: 160},
		"PowerPC nesting":               {entryBoard: bambooBoard, flags: "-O2 -DNESTS", isUnknown: true},
		"PowerPC with a hidden vector":  {entryBoard: bambooBoard, flags: "-O2 -DUNNAMED", isUnknown: true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShell(t)
			if err := os.CopyFS(s.Root, os.DirFS("testdata/stack/ports")); err != nil {
				t.Fatal(err)
			}
			s.Do(c.cc + " -fno-pie " + c.flags + " -w -nostdlib -ffreestanding -static -fno-stack-protector -fno-toplevel-reorder -T board.ld -o image" +
				" -Wl,--build-id=none,-z,noexecstack,--no-warn-rwx-segments,--defsym=FLASH=0x100000,--defsym=RAM=0x110000")
			painted, want := map[string]int64{}, 3
			if !c.isUnknown {
				painted, want = paintedStacks(s, c.qemu+" -no-reboot -serial stdio"), 0
			}
			roots := s.stackFigures("image").Roots
			for _, name := range []string{"counts", "scales"} {
				i := slices.IndexFunc(roots, func(root stackFigure) bool { return root.Name == name })
				if i < 0 {
					t.Fatalf("%s is no root", name)
				}
				switch got, least := roots[i], painted[name]+c.idle; {
				case c.isUnknown && (got.Verdict != "unknown" || !hasReason(got.Unknowns, "missing-context")):
					t.Errorf("%s is %+v, want missing-context", name, got)
				case !c.isUnknown && (got.Verdict != "assumed" || got.Bytes < least || got.Bytes > least+slack):
					t.Errorf("%s is %+v; it needs %d", name, got, least)
				}
			}
			if r := s.try("stack --check image"); r.Status != want {
				t.Errorf("--check exits with %d, want %d:\n%s", r.Status, want, r.Stdout)
			}
		})
	}
}
