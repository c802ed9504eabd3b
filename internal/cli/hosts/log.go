package hosts

import (
	"slices"
	"strings"
	"sync"

	"tend/internal/model/report"
)

// Log holds the first lines of a log.
type Log struct {
	mu    sync.Mutex
	lines []string
	total int
}

func (l *Log) Write(p []byte) (int, error) {
	const most = 200
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.total++; l.total <= most {
		l.lines = append(l.lines, string(p))
	}
	return len(p), nil
}

func (l *Log) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	lines := slices.Clone(l.lines)
	if left := l.total - len(lines); left > 0 {
		lines = append(lines, "and "+report.Plural(left, "more line")+"\n")
	}
	return strings.Join(lines, "")
}
