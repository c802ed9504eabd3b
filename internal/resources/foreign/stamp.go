package foreign

import (
	"fmt"
	"hash/maphash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// stamp sums up a text, and the state of some paths and all beneath them. It is never zero.
func stamp(seed maphash.Seed, text string, paths ...string) uint64 {
	var sum maphash.Hash
	sum.SetSeed(seed)
	_, _ = io.WriteString(&sum, text)
	for _, root := range paths {
		if resolved, err := filepath.EvalSymlinks(root); err == nil {
			root = resolved
		}
		// What cannot be read counts as absent.
		_ = filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error {
			if info, err := os.Lstat(path); err == nil {
				stat := info.Sys().(*syscall.Stat_t)
				fmt.Fprintln(&sum, path, stat.Ino, stat.Size, stat.Mode, stat.Uid, stat.Gid, stat.Ctim)
			}
			return nil
		})
	}
	return sum.Sum64() | 1
}
