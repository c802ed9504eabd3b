//go:build system

package cluster

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/vishvananda/netns"

	"tend/integration/internal/rig"
)

// gauge is something that must not grow for as long as a node runs. Those before database are of the process.
type gauge int

const (
	goroutines gauge = iota
	descriptors
	watches
	liveHeap
	privateMemory
	database
	raftLog
	snapshots
	otherState
	stateEntries
	gaugeCount
)

// reading has a value for each gauge.
type reading [gaugeCount]float64

func (r reading) String() string {
	var parts []string
	for g, value := range r {
		parts = append(parts, fmt.Sprintf("%s=%.4g", allowances[g].name, value))
	}
	return strings.Join(parts, " ")
}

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
