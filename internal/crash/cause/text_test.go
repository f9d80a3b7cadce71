package cause

import (
	"strings"
	"testing"
)

func TestReasonThatOnlyRepeatsTheKind(t *testing.T) {
	found := Cause{Kind: StackOverflow, Detail: "of the task first", Message: "stack overflow"}
	if text := found.Text(); !strings.HasPrefix(text, "Cause: stack overflow, of the task first\n") {
		t.Error(text)
	}
}
