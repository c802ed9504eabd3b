package command

import (
	"path/filepath"
	"strconv"
)

// hasOnlyZombies reports whether /proc shows members of a process group, and all are dead.
// Where init does not reap orphans, as in many containers, such a group lasts for ever.
func hasOnlyZombies(group int) bool {
	found := false
	paths, _ := filepath.Glob("/proc/[0-9]*/stat") // The pattern is sound.
	for _, path := range paths {
		s := readStat(path)
		if s == nil || s[groupField] != strconv.Itoa(group) {
			continue
		}
		if !s.isZombie() {
			return false
		}
		found = true
	}
	return found
}
