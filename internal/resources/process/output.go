package process

import (
	"bytes"
	"fmt"
	"log/slog"
	"strings"
	"sync"

	"tend/internal/host/command"
	"tend/resource"
)

const (
	longestLine = 8 << 10
	// keptLines is how many lines are kept to explain a failed start.
	keptLines = 10
)

// output logs what a child writes.
type output struct {
	log *slog.Logger
	// withheld is set when the child knows a secret, which it might write in any form.
	withheld bool

	mu   sync.Mutex
	last []string
}

func newOutput(env *resource.Env) *output {
	return &output{log: env.Log, withheld: len(env.Secrets) > 0}
}

func (o *output) record(stream, line string) {
	o.log.Info("output", stream, line)
	o.mu.Lock()
	defer o.mu.Unlock()
	o.last = append(o.last[max(0, len(o.last)-keptLines+1):], line)
}

// explain adds the last lines to err.
func (o *output) explain(err error) error {
	if o.withheld {
		return fmt.Errorf("%w; its output is withheld, as it has a secret", err)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	return command.Result{Stdout: strings.Join(o.last, "\n")}.Explain(err)
}

// stream cuts one of a child's streams into lines.
type stream struct {
	output  *output
	name    string
	partial []byte
}

func (o *output) stream(name string) *stream { return &stream{output: o, name: name} }

func (s *stream) Write(p []byte) (int, error) {
	if s.output.withheld {
		return len(p), nil
	}
	for line := range bytes.Lines(p) {
		text, ended := bytes.CutSuffix(line, []byte("\n"))
		s.partial = append(s.partial, text...)
		for len(s.partial) > longestLine {
			s.output.record(s.name, string(s.partial[:longestLine]))
			s.partial = s.partial[longestLine:]
		}
		if ended {
			s.flush()
		}
	}
	return len(p), nil
}

// flush logs the line so far, unless it is empty.
func (s *stream) flush() {
	if line := strings.TrimSuffix(string(s.partial), "\r"); line != "" {
		s.output.record(s.name, line)
	}
	s.partial = s.partial[:0]
}
