package watch

import (
	"context"
	"fmt"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"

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
		err := retrying(func() error {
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
type mountTable map[mountPoint]string

type mountPoint struct{ dir, name string }

func (m mountTable) has(dir, name string) bool { return m[mountPoint{dir, name}] != "" }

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
			point := unescape.Replace(fields[pointField])
			table[mountPoint{path.Dir(point), path.Base(point)}] += strings.Join(fields[:optionsField+1], " ") + "\n"
		}
	}
	return table
}

// remount takes in a new mount table.
func (t *trie) remount(now mountTable) {
	before := t.mounts
	t.mounts = now
	for point, mounted := range now {
		if before[point] != mounted {
			t.mountChanged(point)
		}
	}
	for point := range before {
		if now[point] == "" {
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
