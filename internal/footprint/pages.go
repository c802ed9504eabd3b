package footprint

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// dropProgramPages unmaps the pages of the binary that the start has touched: the initialisers of every
// library, the command line, the compiler. They stay in the page cache, and what is used again comes back
// with a minor fault. So this frees no memory by itself. It lowers the resident size, to the pages that
// are really in use, and lets the kernel reclaim the rest first.
func dropProgramPages() {
	program, _ := os.Readlink("/proc/self/exe")
	smaps, _ := os.ReadFile("/proc/self/smaps")
	for _, pages := range cleanMappings(string(smaps), program) {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, pages.start, pages.end-pages.start, unix.MADV_DONTNEED)
	}
}

type mapping struct{ start, end uintptr }

// cleanMappings lists the read-only mappings of a file that hold nothing but what is in it.
// One with pages of its own, from relocations or a debugger's breakpoints, would lose them.
func cleanMappings(smaps, path string) (clean []mapping) {
	var last mapping
	readOnly := false
	for line := range strings.Lines(smaps) {
		switch fields := strings.Fields(line); {
		case len(fields) < 2:
		case !strings.HasSuffix(fields[0], ":"):
			_, err := fmt.Sscanf(fields[0], "%x-%x", &last.start, &last.end)
			readOnly = err == nil && path != "" && strings.HasSuffix(line, " "+path+"\n") && strings.HasPrefix(fields[1], "r-")
		case fields[0] == "Anonymous:" || fields[0] == "Swap:":
			if readOnly = readOnly && fields[1] == "0"; readOnly && fields[0] == "Swap:" {
				clean = append(clean, last)
			}
		}
	}
	return clean
}
