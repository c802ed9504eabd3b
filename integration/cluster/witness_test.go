//go:build system

package cluster

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"
)

// The folders of a node that a witness watches.
const (
	seatsFolder = "seats"
	inFolder    = "in"
)

// witness records every change to the leaders' files and the collected ones, as the kernel reports it.
type witness struct {
	*fsnotify.Watcher
	ended chan struct{}
	// The rest may be read once ended is closed. Nodes go by their folders.
	acted     []stint
	sightings []sighting
	err       error
}

func newWitness(l *lab) *witness {
	l.Helper()
	watcher, err := fsnotify.NewWatcher()
	l.check(err)
	w := &witness{Watcher: watcher, ended: make(chan struct{})}
	l.Cleanup(w.dismiss)
	go func() {
		defer close(w.ended)
		for {
			select {
			case event, open := <-w.Events:
				if !open {
					return
				}
				w.note(event)
			case err := <-w.Errors:
				w.err = errors.Join(w.err, err)
			}
		}
	}()
	return w
}

func (w *witness) watch(n *node) {
	n.Helper()
	for _, folder := range []string{seatsFolder, inFolder} {
		n.check(os.Mkdir(n.path(folder), 0o755))
		n.check(w.Add(n.path(folder)))
	}
}

func (w *witness) dismiss() {
	w.Close()
	<-w.ended
}

func (w *witness) note(event fsnotify.Event) {
	folder, name := filepath.Dir(event.Name), filepath.Base(event.Name)
	// Drafts are hidden, or have no name and are reported by their inode.
	if strings.ContainsAny(name[:1], ".#") || event.Op == fsnotify.Chmod {
		return
	}
	home, now, gone := filepath.Dir(folder), time.Now(), event.Has(fsnotify.Remove|fsnotify.Rename)
	number, err := readNumber(event.Name)
	if filepath.Base(folder) == inFolder {
		if gone {
			w.sightings = append(w.sightings, sighting{home, name, vanished, now})
		} else if err == nil {
			w.sightings = append(w.sightings, sighting{home, name, number, now})
		}
		return
	}
	if i := slices.IndexFunc(w.acted, func(s stint) bool { return s.node == home && s.election == name && s.to.IsZero() }); i >= 0 {
		w.acted[i].to = now
	}
	if !gone {
		if err == nil && number == 0 {
			w.err = errors.Join(w.err, errors.New(event.Name+" was written with no term at "+clock(now)))
		}
		w.acted = append(w.acted, stint{election: name, node: home, term: int64(number), from: now})
	}
}

// readNumber gives zero for a file that holds no number.
func readNumber(path string) (int, error) {
	text, err := os.ReadFile(path)
	number, _ := strconv.Atoi(string(text))
	return number, err
}

var claimLine = regexp.MustCompile(`(?m)^(\S+ \S+) (no longer )?leading election=(\S+) term=(\d+)(?:.* ended=(\S+))?`)

// claims gives the stints that the node has logged. One that a crash ended has no end.
func (n *node) claims() (all, cutShort []stint) {
	n.Helper()
	latest := map[string]int{}
	for _, line := range claimLine.FindAllStringSubmatch(n.log(), -1) {
		var err error
		if election := line[3]; line[2] != "" {
			all[latest[election]].to, err = time.Parse(time.RFC3339Nano, line[5])
			if strings.Contains(line[0], "ended its seat early") {
				cutShort = append(cutShort, all[latest[election]])
			}
		} else {
			s := stint{election: election, node: n.name, from: n.logTime(line[1])}
			s.term, err = strconv.ParseInt(line[4], 10, 64)
			latest[election], all = len(all), append(all, s)
		}
		n.check(err)
	}
	return all, cutShort
}

func (n *node) logTime(text string) time.Time {
	n.Helper()
	at, err := time.ParseInLocation("2006-01-02 15:04:05.000", text, time.Local)
	n.check(err)
	return at
}
