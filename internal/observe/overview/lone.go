package overview

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"tend/internal/host/durable"
	"tend/internal/model/fleet"
	"tend/internal/observe/inventory"
	"tend/internal/observe/summary"
)

// loneLife stands for a sign of life, which a node needs none of to believe itself.
const loneLife = "alone"

// Lone is how a node in no cluster knows itself. It keeps a timeline only once it has been asked for one.
type Lone struct {
	Tracker *summary.Tracker
	summary.Source
	// Dir holds the timeline.
	Dir string

	mu      sync.Mutex
	stop    context.CancelFunc
	keeping sync.WaitGroup
}

func (l *Lone) posted() posted {
	// Neither has anything that JSON cannot hold.
	facts, _ := json.Marshal(summary.FactSheet{Version: summary.Version, Facts: inventory.Posted()})
	p := posted{alive: true, life: loneLife, summary: l.Tracker.Now(l.Look()), facts: facts}
	p.summary.Life = loneLife
	return p
}

// AttendAlone goes on with a lone node's timeline, if it has one. stop also ends one that is started later.
func (o *Overview) AttendAlone() (stop func()) {
	l := o.config.Lone
	if _, err := os.Stat(l.Dir); err == nil {
		o.keepAlone()
	}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.stop != nil {
			l.stop()
		}
		l.stop = func() {}
		l.keeping.Wait()
	}
}

func (o *Overview) keepAlone() {
	l := o.config.Lone
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stop != nil {
		return
	}
	if err := durable.MakeFolder(l.Dir); err != nil {
		o.config.Log.Warn("cannot keep the fleet's timeline", "error", err)
	}
	ctx, stop := context.WithCancel(context.Background())
	l.stop = stop
	record := sync.OnceFunc(func() { l.keeping.Go(func() { o.record(ctx) }) })
	l.keeping.Go(func() {
		l.Tracker.Run(ctx, l.Source, func(s summary.Summary) {
			o.mirror.mu.Lock()
			defer o.mirror.mu.Unlock()
			o.mirror.change(o.config.Node, func(p *posted) {
				p.alive, p.life, s.Life = true, loneLife, loneLife
				p.note(s)
			})
			record()
		})
	})
}

// folder is a shelf for one writer, with a file for each key.
type folder string

func (f folder) path(key string) string {
	return filepath.Join(string(f), strings.ReplaceAll(strings.TrimPrefix(key, timelinePrefix), "/", "-"))
}

func (f folder) Get(_ context.Context, key string) (fleet.Entry, error) {
	text, err := durable.Read(f.path(key))
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return fleet.Entry{Key: key, Value: text}, err
}

func (f folder) List(ctx context.Context, prefix string) (entries []fleet.Entry, err error) {
	files, err := os.ReadDir(string(f))
	for _, file := range files {
		if slot, ok := strings.CutPrefix(file.Name(), filepath.Base(f.path(prefix))); ok {
			entry, err := f.Get(ctx, prefix+slot)
			if err != nil {
				return nil, err
			}
			entries = append(entries, entry)
		}
	}
	return entries, err
}

func (f folder) Commit(_ context.Context, _ []fleet.Guard, writes ...fleet.Write) (landed bool, err error) {
	for _, write := range writes {
		if err := durable.Write(f.path(write.Key), write.Value, 0o600); err != nil {
			return false, err
		}
	}
	return true, nil
}
