package watch

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func FuzzFanotifyEvents(f *testing.F) {
	name := slices.Concat([]byte{unix.FAN_EVENT_INFO_TYPE_DFID_NAME, 0}, binary.NativeEndian.AppendUint16(nil, 28),
		make([]byte, 8), binary.NativeEndian.AppendUint32(nil, 4), []byte("typehandabc\x00"))
	event, _ := binary.Append(nil, binary.NativeEndian, unix.FanotifyEventMetadata{Event_len: 52, Metadata_len: 24, Mask: unix.FAN_MODIFY, Pid: 7})
	f.Add(slices.Concat(event, name))
	f.Add(event)
	f.Add(slices.Concat(event, make([]byte, len(name))))
	f.Fuzz(func(t *testing.T, text []byte) {
		count := 0
		for event := range fanotifyEvents(slices.Clip(text)) {
			if count++; count*unix.FAN_EVENT_METADATA_LEN > len(text) || bytes.IndexByte(event.name, 0) >= 0 {
				t.Fatalf("event %d of %d bytes is %+v", count, len(text), event)
			}
		}
	})
}

func FuzzMountPoints(f *testing.F) {
	f.Add("1 1 8:1 / / rw - ext4 /dev/a rw\n", `a b\040`)
	f.Fuzz(func(t *testing.T, others, name string) {
		if name == "" || strings.Contains(name, "/") {
			return
		}
		escaped := strings.NewReplacer(" ", `\040`, "\t", `\011`, "\n", `\012`, `\`, `\134`).Replace(name)
		if !parseMounts(others+"\n2 1 0:9 / /mnt/"+escaped+" rw - tmpfs x rw\n").has("/mnt", name) {
			t.Fatalf("the mount at %q is not found", name)
		}
	})
}

func FuzzInotifyEvents(f *testing.F) {
	header, _ := binary.Append(nil, binary.NativeEndian, unix.InotifyEvent{Wd: 1, Mask: unix.IN_MODIFY, Len: 4})
	modified := slices.Concat(header, []byte("a\x00\x00\x00"))
	f.Add(modified)
	f.Add(header)
	f.Add(header[:3])
	f.Fuzz(func(t *testing.T, events []byte) {
		file := watchedName{1, "a"}
		w := &Writers{writtenAt: map[watchedName]time.Time{file: {}}}
		w.take(slices.Clip(events))
		if w.take(modified); len(w.writtenAt) != 1 || w.writtenAt[file].IsZero() {
			t.Fatalf("it knows of %v", w.writtenAt)
		}
	})
}
