package raw

import "testing"

func FuzzArgumentData(f *testing.F) {
	whole := []byte("\x01regist.r" + "\x10\x00\x00\x00\x00\x00\x00\x00\x02\x80hi" + "\x15\x00\x00\x00\x00\x00\x00")
	if registers, copies, isWhole := ArgumentData(whole).Decode(1); !isWhole || len(registers) != 1 || string(copies[0].Data) != "hi" || !copies[0].IsFaulted {
		f.Errorf("got %x, %v and %v", registers, copies, isWhole)
	}
	if _, _, isWhole := ArgumentData(whole[bytesInMark:]).Decode(1); isWhole {
		f.Error("data that lacks its first mark is taken for whole")
	}
	f.Add(whole)
	f.Fuzz(func(_ *testing.T, data []byte) { ArgumentData(data).Decode(1) })
}
