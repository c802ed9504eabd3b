package control

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"tend/internal/host/safepath"
)

var errImpostor = errors.New("nothing was sent to it")

// vetDaemon fails unless the other end is ours or root's, or is the user's whose folder root has named.
// A request may hold a program or a key, and the answer is believed.
func vetDaemon(conn *net.UnixConn, stateDir string) error {
	uid, err := peerUID(conn)
	if err != nil || safepath.Trusted(uint32(uid)) || os.Geteuid() == 0 && wasGivenTo(uid, stateDir) {
		return err
	}
	return fmt.Errorf("the socket in %s is another user's (uid %d), who may have planted it, so %w", stateDir, uid, errImpostor)
}

// wasGivenTo reports whether a folder is a user's, and not just a name that they took where anyone can, as in /tmp.
func wasGivenTo(uid int, dir string) bool {
	dir, err := filepath.Abs(dir)
	isTheirs := false
	for ; err == nil; dir = filepath.Dir(dir) {
		var self, above unix.Stat_t
		if unix.Lstat(dir, &self) != nil || unix.Stat(filepath.Dir(dir), &above) != nil {
			return false
		}
		if isTheirs = isTheirs || int(self.Uid) == uid; int(self.Uid) == uid && above.Mode&unix.S_IWOTH != 0 {
			return false
		}
		if dir == "/" {
			break
		}
	}
	return isTheirs
}

func peerUID(conn *net.UnixConn) (int, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	var credentials *unix.Ucred
	controlErr := raw.Control(func(fd uintptr) {
		credentials, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
	})
	if err := errors.Join(controlErr, err); err != nil {
		return 0, err
	}
	return int(credentials.Uid), nil
}
