package crash

import (
	"errors"
	"fmt"
	"os"
	"os/exec"

	"golang.org/x/sys/unix"

	"tend/integration/internal/rig"
)

// These are from the kernel's ext4.h. After either shutdown, nothing more reaches the disk.
const (
	shutdownRequest = 0x8004587d
	// afterJournal has the names and sizes written, but no content that was not synced.
	afterJournal, atOnce = 1, 2
)

// disk is an ext4 in a file, which can lose its power.
type disk struct{ image, folder string }

func newDisk(image, folder string) (*disk, error) {
	own, ownErr := os.Readlink("/proc/self/ns/mnt")
	parents, err := os.Readlink(fmt.Sprintf("/proc/%d/ns/mnt", os.Getppid()))
	if err != nil || ownErr != nil || own == parents {
		return nil, errors.Join(errors.New("power cuts need a mount namespace of their own, as make power-cuts gives"), ownErr, err)
	}
	d := &disk{image, folder}
	if err := errors.Join(os.Mkdir(folder, 0o755), run("mkfs.ext4", "-q", "-b", "4096", image, "1G")); err != nil {
		return nil, err
	}
	return d, d.mount()
}

// mount turns off the ordering and the guesses with which ext4 covers for programs that do not sync.
func (d *disk) mount() error {
	return run("mount", "-o", "loop,data=writeback,noauto_da_alloc", d.image, d.folder)
}

// unmount waits, since a child that another test has just forked holds our descriptors until it executes.
func (d *disk) unmount() error {
	return rig.WaitFor(func() error { return unix.Unmount(d.folder, 0) })
}

// cutPower drops all that is only in memory, and then recovers the disk as a boot does.
func (d *disk) cutPower(when int) error {
	root, err := os.Open(d.folder)
	if err != nil {
		return err
	}
	if err := errors.Join(unix.IoctlSetPointerInt(int(root.Fd()), shutdownRequest, when), root.Close()); err != nil {
		return fmt.Errorf("shutting the disk down: %w", err)
	}
	if err := d.unmount(); err != nil {
		return err
	}
	return d.mount()
}

func (d *disk) flush() error { return run("sync", "--file-system", d.folder) }

func run(name string, args ...string) error {
	if output, err := exec.Command(name, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", name, err, output)
	}
	return nil
}
