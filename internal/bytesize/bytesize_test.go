package bytesize

import "testing"

func TestParse(t *testing.T) {
	for text, want := range map[string]uint64{
		"0": 0, "1024": 1024, "010": 10, "0x400": 1024, "0x1B": 27, "0x2K": 2048, "12B": 12,
		"4K": 4 << 10, "4kb": 4 << 10, "64 MiB": 64 << 20, "2Gi": 2 << 30, "0xffffffffffffffff": 1<<64 - 1,
	} {
		if got, err := Parse(text); got != want || err != nil {
			t.Errorf("%q gave %d, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "K", "0x", "lots", "-1", "1.5M", "4T", "4KK", "4BK", "17179869184G"} {
		if got, err := Parse(text); err == nil {
			t.Errorf("%q gave %d", text, got)
		}
	}
}
