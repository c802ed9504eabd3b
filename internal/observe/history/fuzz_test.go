package history

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"os"
	"slices"
	"testing"
	"time"
)

// Any change to a segment's events is found out, and neither it nor a forged index stops a query or a start.
func FuzzDamage(f *testing.F) {
	sample := newRig(f, smallStore)
	sample.add(3)
	sample.close()
	s := sample.segments()[0]
	text, err := s.read(0)
	sample.must(err)
	f.Add(uint16(200), uint16(1), []byte("x"), []byte(nil))
	f.Add(uint16(0), uint16(0), []byte(nil), make([]byte, entrySize+4))
	f.Add(uint16(9999), uint16(0), []byte("{\"seq\":9,\"hash\":\"\"}\n"), []byte(nil))
	f.Fuzz(func(t *testing.T, at, drop uint16, added, index []byte) {
		r := &rig{TB: t, config: sample.config}
		from := min(int(at), len(text))
		changed := slices.Concat(text[:from], added, text[min(from+int(drop), len(text)):])
		index = slices.Concat([]byte(indexMagic), index)
		// Writing over a file would wait for the disk.
		r.must(s.remove())
		r.must(os.WriteFile(s.path(), changed, fileMode))
		r.must(os.WriteFile(s.indexPath(), binary.LittleEndian.AppendUint32(index, crc32.ChecksumIEEE(index)), fileMode))

		verdict, err := r.folder().Verify(t.Context())
		if errors.Is(err, errNewerFormat) {
			return
		}
		if r.must(err); len(verdict.Faults) == 0 && !bytes.HasPrefix(changed, text) {
			t.Fatalf("the change goes unnoticed:\n%s", changed)
		}
		r.events(Query{})
		end, err := inspect(s, 3)
		if r.must(err); !end.damaged && end.index.covered > int64(len(changed)) {
			t.Fatalf("a writer would go on at %d, of %d bytes", end.index.covered, len(changed))
		}
	})
}

func FuzzSpellings(f *testing.F) {
	for _, text := range []string{"1y2w3d4h", "90m ago", "2026-03-01 14:30", "03:15", "1.5GiB"} {
		f.Add(text)
	}
	now := time.Unix(1e9, 0).UTC()
	f.Fuzz(func(t *testing.T, text string) {
		if span, err := ParseSpan(text); err == nil {
			if at, err := ParseTime(text, now); span < 0 || err != nil || now.Sub(at) != span {
				t.Errorf("%q is the span %s, and the time %s: %v", text, span, at, err)
			}
		}
		if at, err := ParseTime(text, now); err == nil && at.After(now) && !bytes.ContainsRune([]byte(text), '-') {
			t.Errorf("%q has no date, and is in the future", text)
		}
		if size, err := ParseSize(text); err == nil && size < 1 {
			t.Errorf("%q is the size %d", text, size)
		}
	})
}
