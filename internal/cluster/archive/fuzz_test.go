package archive

import (
	"bytes"
	"slices"
	"testing"
)

// Any key and value come back, and any change to the file is refused.
func FuzzBackup(f *testing.F) {
	f.Add("/a\xff", []byte("\"\n\u2028"), int64(-7), uint16(150), uint16(1), []byte("\n"))
	f.Fuzz(func(t *testing.T, key string, content []byte, lease int64, at, drop uint16, added []byte) {
		header, _ := sample()
		text := written(t, header, []Entry{{Key: "/" + key, Value: content, Lease: lease}})
		_, entries, err := readAll(text)
		if err != nil || len(entries) != 1 || entries[0].Key != "/"+key || !bytes.Equal(entries[0].Value, content) || entries[0].Lease != lease {
			t.Fatalf("got %+v, %v", entries, err)
		}
		from := min(int(at), len(text))
		changed := slices.Concat(text[:from], added, text[min(from+int(drop), len(text)):])
		summed := text[:bytes.LastIndexByte(text[:len(text)-1], '\n')+1]
		if _, _, err := readAll(changed); err == nil && !bytes.HasPrefix(changed, summed) {
			t.Fatalf("the change goes unnoticed:\n%s", changed)
		}
	})
}
