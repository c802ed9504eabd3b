package safefile

import (
	"fmt"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	accessACL = "system.posix_acl_access"
	// nfsACL is on every file of an NFSv4 mount, and spells out the mode too.
	nfsACL = "system.nfs4_acl"
	// xfsACLs begins the names under which XFS shows root its ACLs a second time.
	xfsACLs = "trusted.SGI_ACL_"
)

func isACL(name string) bool { return name == accessACL || name == nfsACL }

// xattrs holds an inode's extended attributes by name.
type xattrs map[string][]byte

func readXattrs(fd int) (xattrs, error) {
	list, err := sized(func(buffer []byte) (int, error) { return unix.Flistxattr(fd, buffer) })
	if is(err, unix.ENOTSUP) {
		return nil, nil
	}
	if err != nil || len(list) == 0 {
		return nil, err
	}
	found := xattrs{}
	for name := range strings.SplitSeq(strings.TrimSuffix(string(list), "\x00"), "\x00") {
		// The first two sign the old content, and would condemn the new.
		if name == "security.ima" || name == "security.evm" || strings.HasPrefix(name, xfsACLs) {
			continue
		}
		data, err := sized(func(buffer []byte) (int, error) { return unix.Fgetxattr(fd, name, buffer) })
		if err == nil {
			found[name] = data
		} else if !is(err, unix.ENODATA) {
			return nil, fmt.Errorf("attribute %s: %w", name, err)
		}
	}
	return found, nil
}

// sized asks a call how much room it needs, and then gives it that.
func sized(call func(buffer []byte) (int, error)) ([]byte, error) {
	for {
		size, err := call(nil)
		if err != nil || size == 0 {
			return nil, err
		}
		buffer := make([]byte, size)
		if size, err = call(buffer); err == nil {
			return buffer[:size], nil
		} else if !is(err, unix.ERANGE) {
			return nil, err
		}
	}
}

// impose gives a new inode these attributes, and takes away an ACL that it only inherited.
func (x xattrs) impose(fd int) error {
	if x[accessACL] == nil {
		if err := unix.Fremovexattr(fd, accessACL); err != nil && !is(err, unix.ENODATA, unix.ENOTSUP) {
			return fmt.Errorf("inherited ACL: %w", err)
		}
	}
	// The ACL goes last, since it may take away the write permission that the others need.
	for _, acl := range []bool{false, true} {
		for name, data := range x {
			if isACL(name) != acl {
				continue
			}
			if err := unix.Fsetxattr(fd, name, data, 0); err != nil && !is(err, unix.ENOTSUP) {
				return fmt.Errorf("attribute %s: %w", name, err)
			}
		}
	}
	return nil
}

// xattrs reads the attributes of a file or a directory.
func (d *dir) xattrs(name string, found info) (xattrs, error) {
	fd, err := d.open(name, found, unix.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer release(fd)
	attributes, err := readXattrs(fd)
	return attributes, d.failed("read the attributes of", name, err)
}
