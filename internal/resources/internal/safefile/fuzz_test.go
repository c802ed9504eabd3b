package safefile

import "testing"

func FuzzModeSettles(f *testing.F) {
	f.Add("u=rwX,go=u-w,+t", uint16(0o4750), false)
	f.Add("u=g,g=o", uint16(0o123), true)
	f.Add("02755", uint16(0), true)
	f.Fuzz(func(t *testing.T, text string, bits uint16, isFolder bool) {
		mode, err := ParseMode(text)
		if err != nil {
			return
		}
		typ := File
		if isFolder {
			typ = Folder
		}
		once := mode.apply(uint32(bits)&allBits, typ)
		if twice := mode.apply(once, typ); twice != once || once > allBits {
			t.Fatalf("%q makes %04o, and then %04o", text, once, twice)
		}
	})
}
