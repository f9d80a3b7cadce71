package arch

import "testing"

func TestSpell(t *testing.T) {
	for code, want := range map[string]string{ // as objdump has them
		"\x0f\xb6\x04\x25\x00\x00\x00\x00": "movzbl 0x0,%eax", "\xc4\xe2\x65\x3b\x67\x61": "vpminud 0x61(%rdi),%ymm3,%ymm4",
		"\x49\x8b\x3c\x24": "mov (%r12),%rdi", "\x64\x48\x03\x04\x25\x00\x00\x00\x00": "add %fs:0x0,%rax",
	} {
		if got := spellAMD64([]byte(code), 0).Text; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if got := spellAMD64([]byte("\xf7\xf9"), 0); got != (Spelling{Text: "idiv %ecx", Divides: true}) {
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
