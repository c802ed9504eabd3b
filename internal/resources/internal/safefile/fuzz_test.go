package safefile

import (
	"testing"

	"tend/internal/model/confine"
	"tend/internal/model/schema"
	"tend/internal/model/value"
	"tend/resource"
)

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

// A collector reads a mode for itself, and must not read it otherwise.
func FuzzACollectorSeesEachSetID(f *testing.F) {
	for _, text := range []string{"u=rwxs", "g+r+s", "a-x,+Xts", "02755", "0755"} {
		f.Add(text)
	}
	collector := confine.NewPolicy(&schema.Kind{Kind: resource.Kind{Name: "file"}, Struct: &schema.Struct{}}, nil)
	f.Fuzz(func(t *testing.T, text string) {
		mode, err := ParseMode(text)
		raises := err == nil && mode.apply(newFolderMode, File)&(setuid|setgid) != 0
		if raises && len(collector.Lacks([]value.Entry{{Key: value.Str("mode"), Value: value.Str(text)}}, nil)) == 0 {
			t.Fatalf("%q is accepted", text)
		}
	})
}
