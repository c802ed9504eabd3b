package show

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

// Progress tells how a long pass is going.
type Progress struct {
	out      io.Writer
	redraws  bool
	started  time.Time
	nextLine time.Duration
	drawn    bool
}

// NewProgress starts the clock.
func NewProgress(out io.Writer) *Progress {
	return &Progress{out: out, redraws: style.CanRedraw(out), started: time.Now(), nextLine: firstProgress}
}

// Pass shows how far the engine has come.
func (p *Progress) Pass(state engine.Progress) {
	line := fmt.Sprintf("%d of %d resources done after %s", state.Done, state.Total, p.Elapsed())
	if state.Total == 0 {
		// There are only undos.
		line = fmt.Sprint("still at work after ", p.Elapsed())
	}
	if len(state.Running) > 0 {
		line += "; running " + state.Running[0].String()
	}
	if len(state.Running) > 1 {
		line += fmt.Sprintf(" and %d more", len(state.Running)-1)
	}
	p.Draw(line)
}

// Elapsed is the time since the start, in whole seconds.
func (p *Progress) Elapsed() time.Duration { return time.Since(p.started).Round(time.Second) }

// Draw replaces the line, or where that cannot be done, adds one now and then.
func (p *Progress) Draw(line string) {
	switch elapsed := time.Since(p.started); {
	case p.redraws:
		p.drawn = true
		fmt.Fprintf(p.out, "%s%.*s\r", eraseLine, progressWidth, line)
	case elapsed >= p.nextLine:
		p.nextLine = elapsed + progressEvery
		fmt.Fprintln(p.out, line)
	}
}

// Clear erases the line.
func (p *Progress) Clear() {
	if p.drawn {
		fmt.Fprint(p.out, eraseLine)
	}
}
