package cli

import (
	"fmt"
	"io"
	"time"

	"tend/internal/base/style"
	"tend/internal/engine"
)

const (
	// Where the line cannot be redrawn, progress gets a line after firstProgress, and then one every progressEvery.
	firstProgress, progressEvery = 2 * time.Second, 10 * time.Second
	progressWidth                = 78
	eraseLine                    = "\r\x1b[K"
)

// progress tells how a long pass is going.
type progress struct {
	out      io.Writer
	redraws  bool
	started  time.Time
	nextLine time.Duration
	drawn    bool
}

func newProgress(out io.Writer) *progress {
	return &progress{out: out, redraws: style.CanRedraw(out), started: time.Now(), nextLine: firstProgress}
}

func (p *progress) show(state engine.Progress) {
	line := fmt.Sprintf("%d of %d resources done after %s", state.Done, state.Total, p.elapsed())
	if len(state.Running) > 0 {
		line += "; running " + state.Running[0].String()
	}
	if len(state.Running) > 1 {
		line += fmt.Sprintf(" and %d more", len(state.Running)-1)
	}
	p.draw(line)
}

func (p *progress) elapsed() time.Duration { return time.Since(p.started).Round(time.Second) }

func (p *progress) draw(line string) {
	switch elapsed := time.Since(p.started); {
	case p.redraws:
		p.drawn = true
		fmt.Fprintf(p.out, "%s%.*s\r", eraseLine, progressWidth, line)
	case elapsed >= p.nextLine:
		p.nextLine = elapsed + progressEvery
		fmt.Fprintln(p.out, line)
	}
}

func (p *progress) clear() {
	if p.drawn {
		fmt.Fprint(p.out, eraseLine)
	}
}
