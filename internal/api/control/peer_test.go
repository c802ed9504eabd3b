package control

import (
	"errors"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"
)

const stranger = 54321

// as runs do on a thread that has another effective user, which is what the other end of a socket is told.
func as(uid uintptr, do func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // The thread ends with the goroutine.
		const unchanged = ^uintptr(0)
		if _, _, errno := unix.RawSyscall(unix.SYS_SETRESUID, unchanged, uid, unchanged); errno != 0 {
			done <- errno
			return
		}
		// Modes are not under test.
		done <- errors.Join(unix.Setfsuid(0), do())
	}()
	return <-done
}

// strangersFolder gives a folder of another user's, within one of that mode.
func strangersFolder(t *testing.T, above fs.FileMode, name string) string {
	dir := filepath.Join(t.TempDir(), name)
	if err := errors.Join(os.Mkdir(dir, 0o700), os.Chown(dir, stranger, stranger)); err != nil {
		t.Skip("needs root, to be another user")
	}
	if err := os.Chmod(filepath.Dir(dir), above); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestNothingIsSentToAPlantedSocket(t *testing.T) {
	for above, isAsked := range map[fs.FileMode]bool{0o755: true, fs.ModeSticky | 0o777: false} {
		dir := strangersFolder(t, above, "state")
		var socket *listener
		if err := as(stranger, func() (err error) { socket, err = listen(dir); return err }); err != nil {
			t.Fatal(err)
		}
		var asked atomic.Bool
		server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			asked.Store(true)
			_, _ = io.WriteString(w, "{}")
		})}
		go func() { _ = server.Serve(socket) }()
		_, err := Client{StateDir: dir}.Status(t.Context())
		if asked.Load() != isAsked || errors.Is(err, errImpostor) == isAsked {
			t.Errorf("within a folder of mode %s: asked %t, with the error %v", above, asked.Load(), err)
		}
		server.Close()
	}
}

func TestASocketWithALongPathAdmitsNoOtherUser(t *testing.T) {
	dir := strangersFolder(t, 0o755, strings.Repeat("long", 40))
	socket, err := listen(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close()
	for _, uid := range []uintptr{stranger, 0} {
		err := withSocket(dir, func(address string) error {
			return as(uid, func() error {
				conn, err := net.Dial("unix", address)
				if err == nil {
					t.Cleanup(func() { conn.Close() })
				}
				return err
			})
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	conn, err := socket.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if uid, err := peerUID(conn.(*net.UnixConn)); uid != 0 || err != nil {
		t.Errorf("user %d was let in: %v", uid, err)
	}
}
