package safefile

import (
	"hash/fnv"
	"math/rand/v2"
	"strconv"

	"golang.org/x/sys/unix"

	"tend/internal/base/syscalls"
	"tend/internal/host/durable"
)

// tempName is the same in every run, so that the next finds what a crash left without listing the directory.
func tempName(name string) string {
	hash := fnv.New64a()
	hash.Write(bytesOf(name))
	return numberedTemp(hash.Sum64())
}

func numberedTemp(n uint64) string { return durable.TempName(strconv.FormatUint(n, 36)) }

// claimTemp has create make an entry under name's temporary name, or under a
// random one while another process is using that.
func (d *dir) claimTemp(name string, create func(temp string) error) (string, error) {
	temp := tempName(name)
	err := create(temp)
	if is(err, unix.EEXIST) && d.abandoned(temp, true) {
		err = create(temp)
	}
	if is(err, unix.EEXIST) {
		temp = numberedTemp(rand.Uint64())
		err = create(temp)
	}
	return temp, err
}

// abandoned reports whether temp was left by a process that died, and removes
// it if asked. A living writer holds a shared lock on its temporary file.
func (d *dir) abandoned(temp string, remove bool) bool {
	found, err := d.stat(temp)
	if err != nil || found.typ != File && found.typ != Link {
		return false
	}
	if found.typ == File {
		fd, err := d.open(temp, found, unix.O_RDONLY)
		if err != nil {
			return false
		}
		defer release(fd)
		if unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB) != nil {
			return false
		}
		// Its writer may have renamed it and let go since the first look.
		if now, err := d.stat(temp); err != nil || !now.same(found) {
			return false
		}
	}
	return !remove || d.remove(temp, found.typ) == nil
}

// candidate is a new file that is not yet in its place.
type candidate struct {
	dir  *dir
	name string
	fd   int
	// temp is empty while the file has no name, and so cannot outlive the process.
	temp string
}

func (d *dir) newCandidate(name string) (*candidate, error) {
	if procMounted() {
		fd, err := openAt(d.fd, ".", unix.O_TMPFILE|unix.O_RDWR, newSecretMode)
		if err == nil {
			return &candidate{dir: d, name: name, fd: fd}, nil
		}
		if !is(err, unix.ENOTSUP, unix.EISDIR, unix.EINVAL) {
			return nil, d.failed("write", name, err)
		}
	}
	return d.newNamedCandidate(name)
}

// newNamedCandidate serves filesystems that have no unnamed files.
func (d *dir) newNamedCandidate(name string) (*candidate, error) {
	c := &candidate{dir: d, name: name}
	var err error
	c.temp, err = d.claimTemp(name, func(temp string) (err error) {
		if c.fd, err = openAt(d.fd, temp, unix.O_CREAT|unix.O_EXCL|unix.O_RDWR, newSecretMode); err != nil {
			return err
		}
		// Until it is locked, another process may take it for abandoned, and reuse the name.
		if !durable.Hold(c.fd) {
			release(c.fd)
			return unix.EEXIST
		}
		return nil
	})
	if err != nil {
		return nil, d.failed("write", name, err)
	}
	return c, nil
}

func (c *candidate) link(name string) error {
	// Kernels before 6.10 keep the quicker way for root.
	if err := unix.Linkat(c.fd, "", c.dir.fd, name, unix.AT_EMPTY_PATH); !is(err, unix.ENOENT) {
		return err
	}
	return unix.Linkat(unix.AT_FDCWD, syscalls.ProcPath(c.fd), c.dir.fd, name, unix.AT_SYMLINK_FOLLOW)
}

// reveal gives the candidate its temporary name.
func (c *candidate) reveal() error {
	if c.temp != "" {
		return nil
	}
	durable.Hold(c.fd)
	temp, err := c.dir.claimTemp(c.name, c.link)
	if err == nil {
		c.temp = temp
	}
	return c.dir.failed("write", c.name, err)
}

// seal reveals the candidate and stops holding it open for writing, which would keep it from being run.
func (c *candidate) seal() error {
	if err := c.reveal(); err != nil {
		return err
	}
	self, err := statAt(c.fd, "")
	if err != nil {
		return c.dir.failed("examine", c.temp, err)
	}
	fd, err := c.dir.open(c.temp, self, unix.O_RDONLY)
	if err != nil {
		return err
	}
	durable.Hold(fd)
	release(c.fd)
	c.fd = fd
	return nil
}

// sync names the file first: not every filesystem makes an unnamed one durable.
func (c *candidate) sync() error {
	if err := c.reveal(); err != nil {
		return err
	}
	return c.dir.failed("sync", c.name, fsync(c.fd))
}

// install puts the candidate in its place, which was last seen vacant or not.
func (c *candidate) install(vacant bool) error {
	if vacant && c.temp == "" {
		if err := c.link(c.name); !is(err, unix.EEXIST) {
			return c.dir.failed("create", c.name, err)
		}
	}
	if err := c.reveal(); err != nil {
		return err
	}
	err := unix.Renameat(c.dir.fd, c.temp, c.dir.fd, c.name)
	if err == nil {
		c.temp = ""
	}
	return c.dir.failed("replace", c.name, err)
}

// close discards the candidate unless it was installed.
func (c *candidate) close() {
	if c.temp != "" {
		_ = c.dir.remove(c.temp, File) // the next run sweeps up what cannot go now
	}
	release(c.fd)
}
