package safefile

import (
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"tend/internal/host/safepath"
)

// dir is a directory held by descriptor, so that what is done in it stays in it.
type dir struct {
	fd   int
	path string
	// first is what the directory was when it was first described.
	first *info
}

func openDir(at string) (*dir, error) {
	fd, err := safepath.Resolve(at, unix.O_DIRECTORY)
	if err != nil {
		return nil, failed("open", at, err)
	}
	return &dir{fd: fd, path: at}, nil
}

// makeDirs opens a directory, first creating what is missing of it.
func makeDirs(at string, mode Mode, durable bool) (*dir, error) {
	opened, err := openDir(at)
	if !is(err, unix.ENOENT) {
		return opened, err
	}
	above, name := split(at)
	parent, err := makeDirs(above, mode, durable)
	if err != nil {
		return nil, err
	}
	defer parent.close()
	if err := parent.makeFolder(name, Attrs{Mode: mode}); err != nil && !is(err, unix.EEXIST) {
		return nil, err
	}
	if durable {
		if err := parent.flush(".", fsync); err != nil {
			return nil, err
		}
	}
	return openDir(at)
}

// split parts a clean, absolute path into its directory and its name there.
func split(at string) (parent, name string) {
	parent, name = path.Split(at)
	switch {
	case name == "":
		return "/", "."
	case parent == "/":
		return parent, name
	}
	return parent[:len(parent)-1], name
}

func (d *dir) close() {
	if d != nil {
		release(d.fd)
	}
}

func (d *dir) join(name string) string { return path.Join(d.path, name) }

func (d *dir) failed(action, name string, err error) error {
	if err == nil {
		return nil
	}
	return failed(action, d.join(name), err)
}

func (d *dir) describe() (info, error) {
	if d.first == nil {
		self, err := d.stat("")
		if err != nil {
			return self, err
		}
		d.first = &self
	}
	return *d.first, nil
}

// stat finds nothing in a nil dir, which stands for one that does not exist yet.
func (d *dir) stat(name string) (info, error) {
	if d == nil {
		return info{typ: Absent}, nil
	}
	found, err := statAt(d.fd, name)
	return found, d.failed("examine", name, err)
}

// open opens the very entry that found describes.
func (d *dir) open(name string, found info, flags int) (int, error) {
	fd, err := openAt(d.fd, name, flags|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if is(err, unix.ENOENT, unix.ELOOP, unix.ENOTDIR) {
		err = errMoved
	}
	if err != nil {
		return -1, d.failed("open", name, err)
	}
	if now, err := statAt(fd, ""); err != nil || !now.same(found) {
		release(fd)
		return -1, d.failed("open", name, errMoved)
	}
	return fd, nil
}

// enter opens the subdirectory that found describes.
func (d *dir) enter(name string, found info) (*dir, error) {
	fd, err := d.open(name, found, unix.O_PATH|unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	return &dir{fd: fd, path: d.join(name), first: &found}, nil
}

// names lists the directory in order. A nil dir is empty.
func (d *dir) names() ([]string, error) {
	if d == nil {
		return nil, nil
	}
	fd, err := openAt(d.fd, ".", unix.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, failed("list", d.path, err)
	}
	listing := os.NewFile(uintptr(fd), d.path)
	defer listing.Close()
	names, err := listing.Readdirnames(0)
	slices.Sort(names)
	return names, err
}

func (d *dir) isEmpty(name string, found info) (bool, error) {
	sub, err := d.enter(name, found)
	if err != nil {
		return false, err
	}
	defer sub.close()
	names, err := sub.names()
	return len(names) == 0, err
}

// liesIn reports whether d is the directory that outer describes, or is beneath it.
func (d *dir) liesIn(outer info) bool {
	var below info
	for way := "."; d != nil; way += "/.." {
		here, err := statAt(d.fd, way)
		if err != nil || here.same(below) {
			break
		}
		if here.same(outer) {
			return true
		}
		below = here
	}
	return false
}

// planted reports whether found, an entry here, may be another user's hard link to a file that is not theirs.
func (d *dir) planted(found info) bool { return found.links > 1 && d.couldPlant(found) }

// couldPlant reports whether someone can write here to whom found does not belong.
func (d *dir) couldPlant(found info) bool {
	if found.typ == Folder {
		return false
	}
	self, err := d.describe()
	return err != nil || self.mode&0o022 != 0 || !safepath.Trusted(self.uid) && self.uid != found.uid
}

// withholds reports whether someone who can write here may not read found, a file here.
func (d *dir) withholds(found info) bool {
	if found.mode&unix.S_IROTH != 0 {
		return false
	}
	self, err := d.describe()
	return err != nil || safepath.Withheld(found.rights(), self.rights())
}

func (d *dir) remove(name string, typ Type) error {
	flags := 0
	if typ == Folder {
		flags = unix.AT_REMOVEDIR
	}
	if err := unix.Unlinkat(d.fd, name, flags); !is(err, unix.ENOENT) {
		return d.failed("remove", name, err)
	}
	return nil
}

// makeFolder creates a directory that is at no time more open than attrs ask, whatever the umask.
func (d *dir) makeFolder(name string, attrs Attrs) error {
	mode := attrs.Mode.apply(newFolderMode, Folder)
	initial := mode & 0o1777
	if attrs.Owner.set || attrs.Group.set {
		initial &= 0o700
	}
	if err := unix.Mkdirat(d.fd, name, initial); err != nil {
		return d.failed("create", name, err)
	}
	made, err := d.stat(name)
	if err != nil {
		return err
	}
	if made.typ != Folder {
		return d.failed("create", name, errMoved)
	}
	// A setgid bit inherited from the parent stays, unless the mode says otherwise.
	return d.setMetadata(name, made, attrs.over(made, newFolderMode|made.mode&setgid))
}

// flush runs fsync or syncfs on an entry, or on the directory itself for ".".
// What we may not open for reading cannot be flushed, and is passed over.
func (d *dir) flush(name string, call func(fd int) error) error {
	fd, err := openAt(d.fd, name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if is(err, unix.EACCES, unix.ENOENT) {
		return nil
	}
	if err == nil {
		err = call(fd)
		release(fd)
	}
	return d.failed("sync", name, err)
}
