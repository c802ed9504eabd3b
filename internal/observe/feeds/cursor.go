package feeds

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"tend/internal/host/durable"
	"tend/internal/observe/history"
)

const cursorVersion = 1

var errNewerCursor = errors.New("was written by a newer tend")

// cursor is the last event that a feed is done with. For a new feed it is only a time.
type cursor struct {
	Version int       `json:"version"`
	Seq     uint64    `json:"seq"`
	Time    time.Time `json:"time"`
}

func readCursor(path string) (c cursor, err error) {
	content, err := durable.Read(path)
	if err != nil {
		return cursor{}, err
	}
	switch err = json.Unmarshal(content, &c); {
	case c.Version > cursorVersion:
		return cursor{}, fmt.Errorf("%s %w", path, errNewerCursor)
	case err != nil || c.Version != cursorVersion:
		return cursor{}, fmt.Errorf("%s is damaged", path)
	}
	return c, nil
}

func (c cursor) write(path string) error {
	c.Version = cursorVersion
	content, err := json.Marshal(c)
	if err == nil {
		err = durable.MakeFolder(filepath.Dir(path))
	}
	if err != nil {
		return err
	}
	return durable.Write(path, append(content, '\n'), 0o600)
}

// place checks a stored cursor against the history. If that is not the one
// which the seq was taken from, as after a restore, the time says where to go on.
func (c cursor) place(ctx context.Context, reader history.Reader) (cursor, error) {
	if c.Seq > 0 {
		page, err := reader.Events(ctx, history.Query{After: new(c.Seq - 1), Limit: 1})
		if err != nil {
			return c, err
		}
		if found := page.Events; len(found) > 0 && (found[0].Seq > c.Seq || found[0].Seq == c.Seq && found[0].Time.Equal(c.Time)) {
			return c, nil
		}
	}
	newest, err := reader.Events(ctx, history.Query{Limit: 1})
	if err != nil {
		return c, err
	}
	later, err := reader.Events(ctx, history.Query{After: new(uint64(0)), Since: c.Time.Add(time.Nanosecond), Limit: 1})
	switch {
	case err != nil:
	case len(later.Events) > 0:
		c.Seq = later.Events[0].Seq - 1
	case len(newest.Events) > 0:
		c.Seq = newest.Events[0].Seq
	default:
		c.Seq = 0
	}
	return c, err
}
