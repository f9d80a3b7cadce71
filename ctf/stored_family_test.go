package ctf_test

import (
	"strings"
	"testing"

	"github.com/innards-dev/innards/ctf"
)

func TestStoredChildKnowsItsParent(t *testing.T) {
	open := func(name string) *ctf.Binary {
		b, err := ctf.Open("testdata/" + name)
		if err != nil {
			t.Fatal(err)
		}
		return b
	}
	child, impostor := open("child.o"), open("parent.o")
	device, _ := impostor.Types.Lookup("struct device")
	impostor.Types.Type(device).Members[1].Offset += 8
	if err := child.SetParent(impostor.File); err == nil || !strings.Contains(err.Error(), "another build") {
		t.Errorf("a parent with a moved member gave %v", err)
	}
	if err := child.SetParent(open("parent.o").File); err != nil {
		t.Fatal(err)
	}
	disk, err := child.Symbol("disk")
	if err != nil {
		t.Fatal(err)
	}
	if inherited, err := child.Types.Member(disk.Type, "device"); err != nil || inherited.Type != device {
		t.Errorf("disk.device is %+v, %v", inherited, err)
	}
}
