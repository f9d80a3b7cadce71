package target

import (
	"bytes"
	"testing"

	"github.com/innards-dev/innards/internal/arch"
)

func TestSetFloatOnTheZeroValue(t *testing.T) {
	var v Vectors
	one := []byte{0, 0, 0x80, 0x3f}
	v.SetFloat(&arch.Processor{}, arch.FirstSingle, one)
	if !bytes.Equal(v[arch.FirstSingle], one) {
		t.Errorf("got %v", v)
	}
}
