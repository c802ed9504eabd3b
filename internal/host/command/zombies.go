package command

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// hasOnlyZombies reports whether /proc shows members of a process group, and all are dead.
// Where init does not reap orphans, as in many containers, such a group lasts for ever.
func hasOnlyZombies(group int) bool {
	// The places of fields in a stat file, counted from the end of the program's name.
	const stateField, groupField, threadsField = 0, 2, 17
	found := false
	paths, _ := filepath.Glob("/proc/[0-9]*/stat") // The pattern is sound.
	for _, path := range paths {
		stat, _ := os.ReadFile(path) // A process that has gone has no fields.
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(fields) <= threadsField || fields[groupField] != strconv.Itoa(group) {
			continue
		}
		// A process whose first thread has ended shows as a zombie too.
		if fields[stateField] != "Z" || fields[threadsField] != "1" {
			return false
		}
		found = true
	}
	return found
}
