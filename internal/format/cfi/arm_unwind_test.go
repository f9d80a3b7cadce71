package cfi

import (
	"encoding/hex"
	"fmt"
	"testing"
)

func TestARMInstructions(t *testing.T) {
	for code, want := range map[string]string{
		"b0b0b0":       "r13+0",
		"97048409":     "r7+32 r4@-12 r7@-8 r14@-4",
		"b281018400":   "r13+1036 r14@-4",
		"c981a9":       "r13+28 r4@-12 r5@-8 r14@-4",
		"b108d0a803b0": "r13+36 r3@-36 r4@-24 r14@-20",
		"9b408480":     "r11+4 r11@-8 r14@-4",
		"8000":         "refused", // it must not be unwound
		"8200":         "refused", // it pops the stack pointer
		"a897":         "refused",
		"84":           "refused",
		"ff":           "refused",
	} {
		bytes, _ := hex.DecodeString(code)
		got := "refused"
		if s, ok := runARM(bytes); ok {
			got = fmt.Sprintf("r%d%+d", s.CFA.Register, s.CFA.Offset)
			for _, rule := range s.Rules {
				got += fmt.Sprintf(" r%d@%d", rule.Register, rule.Offset)
			}
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", code, got, want)
		}
	}
}

func FuzzARMInstructions(f *testing.F) {
	f.Add([]byte{0x97, 0x04, 0xb2, 0x81, 0x01, 0xc9, 0x81, 0x84, 0x09})
	f.Fuzz(func(t *testing.T, code []byte) {
		if s, ok := runARM(code); ok && (len(s.Rules) > armPC || s.CFA.Register >= armPC) {
			t.Errorf("got %+v", s)
		}
	})
}
