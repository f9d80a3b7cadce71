package textfile

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

// writeChain writes the lists 1 to depth. Each names the next so many times, and the last names "leaf".
func writeChain(t *testing.T, depth, times int) {
	t.Helper()
	t.Chdir(t.TempDir())
	for i := 1; i <= depth; i++ {
		text := strings.Repeat(fmt.Sprintf("@%d\n", i+1), times)
		if i == depth {
			text = "leaf"
		}
		if err := os.WriteFile(fmt.Sprint(i), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

func TestListsNestAsDeepAsTheManualSays(t *testing.T) {
	for _, expand := range []func([]string) ([]string, []string, error){ExpandLists, ExpandResponseFiles} {
		writeChain(t, 16, 1)
		if got, lists, err := expand([]string{"a", "@1", "b"}); !slices.Equal(got, []string{"a", "leaf", "b"}) || len(lists) != 16 {
			t.Errorf("16 deep: %q from %q, %v", got, lists, err)
		}
		writeChain(t, 17, 1)
		if _, _, err := expand([]string{"@1"}); err == nil || !strings.Contains(err.Error(), "16 deep") {
			t.Errorf("17 deep: %v", err)
		}
		writeChain(t, 16, 10)
		if _, _, err := expand([]string{"@1"}); err == nil || !strings.Contains(err.Error(), "other lists") {
			t.Errorf("ten of each: %v", err)
		}
	}
}

func TestOnlyAResponseFileMayBeMissing(t *testing.T) {
	if got, _, err := ExpandResponseFiles([]string{"@absent"}); !slices.Equal(got, []string{"@absent"}) {
		t.Errorf("got %q, %v", got, err)
	}
	if _, _, err := ExpandLists([]string{"@absent"}); err == nil {
		t.Error("a missing list was passed over")
	}
}
