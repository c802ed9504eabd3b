package revision

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAPrunedCopyLosesItsNameBeforeAnyOfItsFiles(t *testing.T) {
	cache := &Cache{Dir: t.TempDir()}
	folder := filepath.Join(cache.Dir, strings.Repeat("a", 64))
	must(t, os.Mkdir(folder, 0o700))
	must(t, os.WriteFile(filepath.Join(folder, manifestName), nil, 0o600))
	events, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	must(t, err)
	defer unix.Close(events)
	_, err = unix.InotifyAddWatch(events, folder, unix.IN_MOVE_SELF|unix.IN_DELETE)
	must(t, err)

	must(t, cache.Prune())
	var buffer [1024]byte
	_, err = unix.Read(events, buffer[:])
	must(t, err)
	if first := binary.NativeEndian.Uint32(buffer[4:]); first != unix.IN_MOVE_SELF {
		t.Errorf("the first event is %#x, and no move", first)
	}
	if left, err := os.ReadDir(cache.Dir); err != nil || len(left) > 0 {
		t.Errorf("left are %v (%v)", left, err)
	}
}
