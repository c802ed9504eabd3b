package command

import (
	"bytes"
	"os"
	"strconv"
	"strings"
)

// stat is a process's stat file, from the end of the program's name on. It is nil for one that has gone.
type stat []string

// The places of fields in a stat.
const stateField, groupField, threadsField, startField = 0, 2, 17, 19

func readStat(path string) stat {
	text, _ := os.ReadFile(path)
	if fields := strings.Fields(string(text[bytes.LastIndexByte(text, ')')+1:])); len(fields) > startField {
		return fields
	}
	return nil
}

// isZombie also counts the threads, since a process whose first thread has ended shows as a zombie too.
func (s stat) isZombie() bool { return s[stateField] == "Z" && s[threadsField] == "1" }

// Birth tells a live process from every other that has had its id, in any boot. It is "" if none lives.
func Birth(pid int) string {
	s := readStat("/proc/" + strconv.Itoa(pid) + "/stat")
	if s == nil || s.isZombie() {
		return ""
	}
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // Without it, the time alone must do.
	return string(bytes.TrimSpace(boot)) + "/" + s[startField]
}
