package faults

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"tend/internal/host/durable"
	"tend/internal/testkit/testns"
)

// hang covers a folder with a FUSE mount that nobody serves, so every call on it blocks.
func (h *host) hang(folder string) (end func()) {
	h.Helper()
	device, err := unix.Open("/dev/fuse", unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err == nil {
		err = unix.Mount("hung", h.path(folder), "fuse", 0, fmt.Sprintf("fd=%d,rootmode=40000,user_id=0,group_id=0", device))
	}
	if err != nil {
		h.Skipf("FUSE cannot be mounted here: %v", err)
	}
	end = sync.OnceFunc(func() { h.must(errors.Join(unix.Unmount(h.path(folder), unix.MNT_DETACH), unix.Close(device))) })
	h.Cleanup(end)
	return end
}

// onHostWithShare runs a test on a host whose program, which version writes, manages one file in the folder share and reads another.
func onHostWithShare(t *testing.T, test func(h *host, version func(text string))) {
	t.Helper()
	if !testns.Mount(t) {
		return
	}
	h := newHost(t)
	h.must(os.Mkdir(h.path("share"), 0o700))
	h.must(os.Symlink("share/input", h.path("link")))
	h.write("share/input", "one")
	test(h, func(text string) {
		h.program(fmt.Sprintf(`for name in ["a", "share/file", "z"] { file "${root}/${name}" { content = %q } }
			file "${root}/copy" { content = fs.read("${root}/link") ?? "none" }`, text))
	})
}

func TestAMountThatHangsHoldsUpOnlyWhatIsOnIt(t *testing.T) {
	t.Parallel()
	onHostWithShare(t, func(h *host, version func(string)) {
		version("v1")
		h.start()
		end := h.hang("share")
		h.awaitLog("a mount does not answer")
		h.awaitStatus("share does not answer")
		h.expectRepair("a", "v1")
		h.awaitContent("copy", "one")

		end()
		h.write("share/input", "two")
		h.awaitContent("copy", "two")
		h.expectRepair("share/file", "v1")
		h.awaitWell()
		h.stop()
	})
}

func TestAStartAndAReloadGoOnBesideAMountThatHangs(t *testing.T) {
	t.Parallel()
	onHostWithShare(t, func(h *host, version func(string)) {
		end := h.hang("share")
		version("v1")
		h.launch()
		h.awaitReported(`share/file"]`, "has stalled", "share does not answer")
		h.expectRepair("a", "v1")
		version("v2")
		h.expectRepair("z", "v2")

		end()
		h.awaitContent("share/file", "v2")
		h.awaitContent("copy", "one")
		h.awaitWell()
		h.stop()
	})
}

func TestTheSweepAfterACrashGoesPastAMountThatHangs(t *testing.T) {
	t.Parallel()
	onHostWithShare(t, func(h *host, _ func(string)) {
		temporary := "/" + durable.TempName("left")
		h.must(errors.Join(os.Mkdir(h.path("state"), 0o700), os.Mkdir(h.path("share2"), 0o700)))
		h.write("share2"+temporary, "")
		ledger := "format 1"
		for _, place := range []string{"share", "share/a", "share/b", "share2"} {
			ledger += "\n" + strconv.Quote(h.path(place))
		}
		h.write("state/litter", ledger)
		end := h.hang("share")
		h.program(bystander)
		h.launch()
		h.await(func() error {
			if _, err := os.Stat(h.path("share2" + temporary)); err == nil {
				return errors.New("the temporary file is still there")
			}
			return nil
		})
		end()
		h.expectRepair("bystander", "b")
		h.stop()
	})
}
