package fs_test

import (
	"encoding/binary"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

const accessACL = "system.posix_acl_access"

// readersACL is the kernel's form of u::rw, u:ourselves:r, g::-, m::r, o::-.
func readersACL() []byte {
	const none = ^uint32(0)
	acl := binary.LittleEndian.AppendUint32(nil, 2)
	for _, entry := range [][3]uint32{{0x01, 6, none}, {0x02, 4, uint32(os.Geteuid())}, {0x04, 0, none}, {0x10, 4, none}, {0x20, 0, none}} {
		acl = binary.LittleEndian.AppendUint32(acl, entry[0]|entry[1]<<16)
		acl = binary.LittleEndian.AppendUint32(acl, entry[2])
	}
	return acl
}

func (h host) acl(name string) string {
	buffer := make([]byte, 256)
	n, _ := unix.Getxattr(h.path(name), accessACL, buffer)
	return string(buffer[:max(n, 0)])
}

func TestReplacingNeitherLosesNorGainsAnACL(t *testing.T) {
	h := newHost(t)
	h.write("with", "old", 0o600)
	h.write("without", "old", 0o640)
	if err := unix.Setxattr(h.path("with"), accessACL, readersACL(), 0); err != nil {
		t.Skipf("needs ACLs: %v", err)
	}
	h.declare("file", "with", fields{"content": "new"}).MustConverge()
	h.must(unix.Setxattr(h.root, "system.posix_acl_default", readersACL(), 0))
	h.declare("file", "without", fields{"content": "new"}).MustConverge()
	h.expect(`with 640 "new", without 640 "new"`)
	same(t, h.acl("with"), string(readersACL()))
	same(t, h.acl("without"), "")
}

// XFS would make an ACL of it, even for a file that is to lose its own.
func TestXFSsSecondNameForAnACLIsNotCopied(t *testing.T) {
	const alias = "trusted.SGI_ACL_FILE"
	h := newHost(t)
	h.write("f", "old", 0o600)
	if err := unix.Setxattr(h.path("f"), alias, []byte("acl"), 0); err != nil {
		t.Skipf("needs root, and another filesystem than XFS: %v", err)
	}
	h.declare("file", "f", fields{"content": "new"}).MustConverge()
	_, err := unix.Getxattr(h.path("f"), alias, nil)
	same(t, err == nil, false)
}
