// Package undorecord tells a way back that can be trusted from one that is damaged, or from a later release.
package undorecord

import (
	"errors"
	"fmt"
)

// ErrDamaged is for a record that no release has written.
var ErrDamaged = errors.New("the undo record is damaged")

// Check takes the version that was found in a record, the newest that is known, and the error from decoding it.
// A newer record may well fail to decode, so its version speaks first.
func Check(found, newest int, decoding error) error {
	switch {
	case found > newest:
		return fmt.Errorf("the undo record has version %d, and this release reads up to %d", found, newest)
	case decoding != nil:
		return fmt.Errorf("%w: %w", ErrDamaged, decoding)
	case found < 1:
		return ErrDamaged
	}
	return nil
}
