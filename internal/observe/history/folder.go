package history

import (
	"context"
	"math"
	"path/filepath"
	"time"
)

const pollInterval = 200 * time.Millisecond

// Folder is a Reader for a state folder, with or without a daemon in it. It writes nothing.
type Folder struct{ StateDir string }

func (f Folder) find(ctx context.Context, query Query, end tip) (Page, error) {
	return (&search{filter: newFilter(query, end.seq), tip: end}).run(ctx, filepath.Join(f.StateDir, folderName))
}

// Events implements Reader.
func (f Folder) Events(ctx context.Context, query Query) (Page, error) {
	if _, err := readMark(f.StateDir); err != nil {
		return Page{}, err
	}
	return f.find(ctx, query, tip{seq: math.MaxUint64})
}

// Follow implements Reader. It goes by the mark, which moves only once events are durable.
func (f Folder) Follow(ctx context.Context, query Query, each func(Event) error) error {
	newest, err := f.Events(ctx, Query{Limit: 1})
	if err != nil {
		return err
	}
	var start tip
	for _, event := range newest.Events {
		start.seq = event.Seq
	}
	if query.After != nil {
		query.After = new(min(*query.After, start.seq))
	}
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	return follow(query, start, func(q Query, end tip) (Page, error) { return f.find(ctx, q, end) }, func(end tip) (tip, error) {
		for {
			select {
			case <-ctx.Done():
				return end, ctx.Err()
			case <-poll.C:
			}
			if m, err := readMark(f.StateDir); err != nil || m.Seq > end.seq {
				return tip{seq: m.Seq}, err
			}
		}
	}, each)
}
