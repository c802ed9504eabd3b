package litter

import "context"

// Sync has the notes so far outlast a power cut. It is for litter that the next check would not come upon:
// a temporary folder, or a file in a tree. A failure is no reason to leave the host as it is, so none is given.
func Sync(ctx context.Context) {
	l, _ := ctx.Value(contextKey{}).(*Ledger)
	if l == nil {
		return
	}
	l.mu.Lock()
	file := l.file
	l.mu.Unlock()
	_ = file.Sync()
}
