//go:build system

package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/vishvananda/netns"

	"tend/integration/internal/rig"
)

// metricsAddress is in each node's own namespace.
const metricsAddress = "127.0.0.1:9740"

const megabyte = 1 << 20

func (n *node) glob(pattern string) []string {
	paths, _ := filepath.Glob(n.path(pattern))
	return paths
}

// gauge reads the node's daemon and its state folder.
func (n *node) gauge() reading {
	n.Helper()
	var metrics string
	n.await(func() (err error) {
		metrics, err = n.scrape()
		return err
	})
	metric := func(name string) (value float64) {
		_, rest, _ := strings.Cut(metrics, "\n"+name+" ")
		if _, err := fmt.Sscan(rest, &value); err != nil {
			n.Fatalf("%s has no metric %s: %v", n.name, name, err)
		}
		return value
	}
	r := reading{
		goroutines: metric("go_goroutines"), descriptors: metric("process_open_fds"), watches: metric("tend_watches"),
		// The goal is twice what the last collection left, so it has no garbage in it.
		liveHeap:      metric("go_memstats_next_gc_bytes") / 2 / megabyte,
		privateMemory: rig.MemoryMB(n, n.daemon.Process.Pid, "RssAnon"),
	}
	n.await(func() error { return r.weigh(n.path("state")) })
	return r
}

func (n *node) scrape() (string, error) {
	client := http.Client{Transport: &http.Transport{DialContext: n.dialInside, DisableKeepAlives: true}, Timeout: rig.Patience}
	response, err := client.Get("http://" + metricsAddress + "/metrics")
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return string(text), err
}

// dialInside connects from the network namespace of the node's daemon.
func (n *node) dialInside(ctx context.Context, network, address string) (connection net.Conn, err error) {
	space, err := netns.GetFromPid(n.daemon.Process.Pid)
	if err != nil {
		return nil, err
	}
	defer space.Close()
	dialled := make(chan struct{})
	go func() {
		defer close(dialled)
		// The thread stays locked, so that it ends here and runs nothing else.
		runtime.LockOSThread()
		if err = netns.Set(space); err == nil {
			connection, err = new(net.Dialer).DialContext(ctx, network, address)
		}
	}()
	<-dialled
	return connection, err
}

// weigh sorts a state folder's files by what bounds them. It fails if one goes meanwhile.
func (r *reading) weigh(folder string) error {
	r[database], r[raftLog], r[snapshots], r[otherState], r[stateEntries] = 0, 0, 0, 0, 0
	return filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		size := float64(info.Size()) / megabyte
		switch path = strings.TrimPrefix(path, folder); {
		case path == "/history":
			return fs.SkipDir
		case strings.HasSuffix(path, "/member/snap/db"):
			// The file is sparse, and its length goes up in steps of 16 MB.
			r[database] += float64(info.Sys().(*syscall.Stat_t).Blocks) * 512 / megabyte
		case strings.Contains(path, "/member/"):
			r[raftLog] += size
		case strings.HasPrefix(path, "/cluster/snapshots/"):
			r[snapshots] += size
		case entry.IsDir():
			r[stateEntries]++
		default:
			r[stateEntries]++
			r[otherState] += size
		}
		return nil
	})
}

// flatSince compares a fresh reading of each daemon that has lasted with its first.
func (s *soak) flatSince(gauges ...gauge) error {
	var rises []error
	for _, n := range s.spared {
		for _, g := range gauges {
			rises = append(rises, g.flat(n.name, s.gauged[n][0][g], n.gauge()[g]))
		}
	}
	return errors.Join(rises...)
}

func (s *soak) isComparable(n *node, g gauge) bool {
	if g == snapshots {
		// The others take them only while they stand in as coordinator, and so have yet to fill their shelves.
		return n == s.steady
	}
	// A daemon that was killed has started afresh, but its state folder has not.
	return g >= database || slices.Contains(s.spared, n)
}

// judgeLevels compares the end of a long run with its middle.
func (s *soak) judgeLevels() {
	s.Helper()
	for _, n := range s.all(s.guest) {
		early, late := levels(s.gauged[n])
		s.Logf("%s early: %v\n%s late:  %v", n.name, early, n.name, late)
		for g := range gaugeCount {
			if err := g.flat(n.name, early[g], late[g]); err != nil && s.isComparable(n, g) {
				s.Error(err)
			}
		}
	}
	if s.Failed() {
		// Their stacks, in the logs that -artifacts keeps, tell what has piled up.
		for _, n := range s.spared {
			n.signal(syscall.SIGQUIT)
			_ = n.awaitExit()
		}
		s.FailNow()
	}
}
