package store

import (
	"errors"
	"fmt"
)

// Format is the newest that this tend knows of the cluster as a whole: its keys, its records and its calls.
const Format = 1

// ErrNewer matches the errors of Epoch.Known.
var ErrNewer = errors.New("use a newer tend")

// Known refuses a store of a later format. A node that wrote to it would drop from each record what it does not know.
func (e Epoch) Known() error {
	if e.Format > Format {
		return fmt.Errorf("the cluster has format %d, and this tend knows only format %d; %w", e.Format, Format, ErrNewer)
	}
	return nil
}
