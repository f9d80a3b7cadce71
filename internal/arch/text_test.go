package arch

import "testing"

func TestSpell(t *testing.T) {
	if got := spellAMD64([]byte("\xf7\xf9"), 0); got != (Spelling{"idiv %ecx", true}) {
		t.Errorf("got %+v", got)
	}
	if got := spellARM64([]byte("\x02\x01\x00\x00"), 0); got.Text != "udf #258" {
		t.Errorf("got %+v", got)
	}
}

// A crashed thread may be at any bytes.
func FuzzSpell(f *testing.F) {
	for _, code := range []string{"", "\x48\x8b\x47\x10", "\x62\xf3\x7d\x20\x3f\x07\x00", "\xc5", "\x00\x04\x40\xf9"} {
		f.Add([]byte(code))
	}
	f.Fuzz(func(_ *testing.T, code []byte) {
		spellAMD64(code, 0x1000)
		spellARM64(code, 0x1000)
	})
}
