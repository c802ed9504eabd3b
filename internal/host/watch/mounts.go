package watch

import (
	"context"
	"fmt"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"tend/internal/base/syscalls"
	"tend/resource"
)

const mountInfo = "/proc/self/mountinfo"

// Mounts is the feed of mounts, unmounts and remounts. Each wakes all its watchers, whatever their topic.
type Mounts struct{}

func (Mounts) String() string { return "mounts" }

// Run implements resource.Feed.
func (Mounts) Run(ctx context.Context, publisher resource.Publisher) error {
	return pollPriority(ctx, mountInfo, publisher)
}

// Hostname is the feed of changes to the kernel's host name.
type Hostname struct{}

func (Hostname) String() string { return "hostname" }

// Run implements resource.Feed.
func (Hostname) Run(ctx context.Context, publisher resource.Publisher) error {
	return pollPriority(ctx, "/proc/sys/kernel/hostname", publisher)
}

// pollPriority publishes the changes of a file in /proc that signals them with POLLPRI.
func pollPriority(ctx context.Context, file string, publisher resource.Publisher) error {
	// Not an os.File: the runtime's poller would use up the events.
	table, err := unix.Open(file, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("open %s: %w", file, err)
	}
	defer unix.Close(table)
	ended, end, err := os.Pipe()
	if err != nil {
		return err
	}
	defer ended.Close()
	defer end.Close()
	defer context.AfterFunc(ctx, func() { end.Close() })()

	publisher.Ready()
	waits := []unix.PollFd{{Fd: int32(table), Events: unix.POLLPRI}, {Fd: int32(ended.Fd()), Events: unix.POLLIN}}
	for {
		err := syscalls.Uninterrupted(func() error {
			_, err := unix.Poll(waits, -1)
			return err
		})
		if err != nil || waits[1].Revents != 0 {
			return os.NewSyscallError("poll", err)
		}
		publisher.PublishAll()
	}
}

// mountTable describes what is mounted at each mount point.
type mountTable map[mountPoint]mounted

type mounted struct {
	description string
	// remote is for the topmost of the mounts there.
	remote bool
}

type mountPoint struct{ dir, name string }

func pointAt(at string) mountPoint { return mountPoint{path.Dir(at), path.Base(at)} }

func (p mountPoint) String() string { return path.Join(p.dir, p.name) }

func (m mountTable) has(dir, name string) bool { return m[mountPoint{dir, name}] != mounted{} }

func readMounts() (mountTable, error) {
	text, err := os.ReadFile(mountInfo)
	return parseMounts(string(text)), err
}

func parseMounts(text string) mountTable {
	const pointField, optionsField = 4, 5
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	table := mountTable{}
	for line := range strings.Lines(text) {
		if fields := strings.Split(line, " "); len(fields) > optionsField {
			point := pointAt(unescape.Replace(fields[pointField]))
			_, source, _ := strings.Cut(line, " - ")
			filesystem, _, _ := strings.Cut(source, " ")
			table[point] = mounted{table[point].description + strings.Join(fields[:optionsField+1], " ") + "\n", mayHang(filesystem)}
		}
	}
	return table
}

// remount takes in a new mount table.
func (t *trie) remount(now mountTable) {
	before := t.mounts
	t.mounts = now
	t.remotes.follow(now)
	t.remotes.assign(t.root)
	for point, mounted := range now {
		if before[point] != mounted {
			t.mountChanged(point)
		}
	}
	for point := range before {
		if !now.has(point.dir, point.name) {
			t.mountChanged(point)
		}
	}
	t.findLostWatches()
}

func (t *trie) mountChanged(point mountPoint) {
	if point.name == "/" {
		t.invalidate(t.root)
	} else if dir := t.find(point.dir); dir != nil && dir.isDir() {
		t.entryChanged(dir, point.name, replaced)
		if n := dir.children[point.name]; n != nil {
			t.invalidate(n)
		}
	}
}

// findLostWatches catches a mount that came and went, or went and came, between two readings of the table.
func (t *trie) findLostWatches() { t.stale = append(t.stale, t.kernel.lost()...) }
