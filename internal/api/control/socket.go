// Package control is how commands talk to a running daemon: HTTP over a Unix socket in its state folder.
package control

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"

	"tend/internal/base/syscalls"
)

const socketName = "control.sock"

// withSocket gives use an address for the socket. It goes through a
// descriptor of the folder, since addresses are limited to about 100 bytes.
func withSocket(stateDir string, use func(address string) error) error {
	address := filepath.Join(stateDir, socketName)
	if len(address) < len(unix.RawSockaddrUnix{}.Path) {
		return use(address)
	}
	folder, err := os.Open(stateDir)
	if err != nil {
		return err
	}
	defer folder.Close()
	return use(syscalls.ProcPath(int(folder.Fd())) + "/" + socketName)
}

// listen opens the socket. The caller holds the folder's lock, so any socket there is stale.
func listen(stateDir string) (*listener, error) {
	l := &listener{path: filepath.Join(stateDir, socketName)}
	if err := os.Remove(l.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	err := withSocket(stateDir, func(address string) (err error) {
		l.UnixListener, err = net.ListenUnix("unix", &net.UnixAddr{Name: address, Net: "unix"})
		return err
	})
	if err != nil {
		return nil, err
	}
	l.SetUnlinkOnClose(false)
	if err := os.Chmod(l.path, 0o600); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

// listener admits only its owner and root, whatever the modes of the socket and its folder.
type listener struct {
	*net.UnixListener
	path string
	// spare is given up when the process has run out of descriptors, which is when its status is wanted. It belongs to Accept.
	spare  *os.File
	closed sync.Once
}

func (l *listener) isInPlace() bool {
	info, err := os.Lstat(l.path)
	return !errors.Is(err, fs.ErrNotExist) && (err != nil || info.Mode().Type() == fs.ModeSocket)
}

func (l *listener) accept() (*net.UnixConn, error) {
	if l.spare == nil {
		l.spare, _ = os.Open(os.DevNull) // The next call tries again.
	}
	conn, err := l.AcceptUnix()
	if err != nil && l.spare != nil {
		l.spare.Close()
		if l.spare = nil; errors.Is(err, unix.EMFILE) {
			return l.AcceptUnix()
		}
	}
	return conn, err
}

func (l *listener) Accept() (net.Conn, error) {
	for {
		conn, err := l.accept()
		if err != nil {
			return nil, err
		}
		if uid, err := peerUID(conn); err == nil && (uid == 0 || uid == os.Geteuid()) {
			return conn, nil
		}
		conn.Close()
	}
}

// Close acts only once, since by the second time the path may be another listener's.
func (l *listener) Close() (err error) {
	l.closed.Do(func() {
		if l.isInPlace() {
			err = os.Remove(l.path)
		}
		err = errors.Join(err, l.UnixListener.Close())
	})
	return err
}

// lackOfRoom says why a daemon may be running with no socket, or nothing.
func lackOfRoom(stateDir string) string {
	var disk unix.Statfs_t
	if unix.Statfs(stateDir, &disk) != nil || disk.Flags&unix.ST_RDONLY == 0 && (disk.Files == 0 || disk.Ffree > 0) {
		return ""
	}
	return ", or one is and has no socket, since that disk is read-only or out of inodes; see its log"
}
