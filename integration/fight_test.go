package integration

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"tend/integration/internal/rig"
	"tend/internal/model/report"
)

var fightTime = flag.Duration("fight.for", 0, "how long TestAFight lasts after both sides have reported it, and again after one is restarted")

// fightProgram is one side of four fights. The content is large, so that a write in place would be seen half done.
const fightProgram = `
let first = vars.side == "a"
file "${vars.arena}/content" { content = str.repeat(vars.side + "\n", %d) }
file "${vars.arena}/mode" { content = "either\n", mode = if first { "0640" } else { "0604" } }
line "side" { path = "${vars.arena}/line", match = "^side=", text = "side=${vars.side}" }
if first {
  file "${vars.arena}/presence" { content = str.repeat("here\n", %[1]d) }
} else {
  file "${vars.arena}/presence" { state = "absent" }
}
`

const (
	fightLines = 20_000
	fightCount = 4
	// fightPace is the longest that a flapping resource waits for its repair.
	fightPace = 10 * time.Second
)

// fighter is one of two daemons, which share an arena and nothing else.
type fighter struct {
	node
	side, arena string
	process     *daemonProcess
	began       time.Time
}

func (f *fighter) start() {
	f.write("main.tend", fmt.Sprintf(fightProgram, fightLines))
	f.began, f.process = time.Now(), unsettledDaemon(f.node, nil, "main.tend", "--var", "side="+f.side, "--var", "arena="+f.arena)
}

func countFlapping(status report.Report) (count int) {
	for _, r := range status.Resources {
		if r.Flapping {
			count++
		}
	}
	return count
}

// awaitComplaints waits until the status has every fight, and the log has warned of each.
func (f *fighter) awaitComplaints() {
	f.Helper()
	awaitStatus(f.node, "every fight", func(status report.Report) bool { return countFlapping(status) == fightCount })
	for _, name := range []string{`/content"]`, `/mode"]`, `["side"]`, `/presence"]`} {
		f.check(waitFor(func() error {
			for line := range strings.Lines(f.process.log()) {
				if strings.Contains(line, name) && strings.Contains(line, "WARN") && strings.Contains(line, "flapping=") {
					return nil
				}
			}
			return fmt.Errorf("%s has not warned of %s:\n%s", f.side, name, f.process.log())
		}))
	}
}

// checkEffort counts runs, where an unchecked fight has hundreds in a second. A slow machine only raises the limit.
func (f *fighter) checkEffort() (runs int) {
	f.Helper()
	log := f.process.log()
	runs = strings.Count(log, " repaired ") + strings.Count(log, " failed ")
	// Each fight has a burst, the doubling waits, and then a repair in each pace. One of the rival's runs may make three changes.
	if most := fightCount * 3 * (11 + 7 + int(time.Since(f.began)/fightPace)); runs > most {
		f.Errorf("%s has made %d runs in %v, and should make at most %d", f.side, runs, time.Since(f.began), most)
	}
	return runs
}

func lineFile(side string) string {
	filler := strings.Repeat("# filler\n", fightLines/2)
	return filler + "side=" + side + "\n" + filler
}

// spectate reads the files until ctx ends. It fails at the first that is not as one of the sides wants it.
func spectate(ctx context.Context, arena string) (reads int, err error) {
	whole := map[string][]string{
		"content":  {strings.Repeat("a\n", fightLines), strings.Repeat("b\n", fightLines)},
		"mode":     {"either\n"},
		"line":     {lineFile("a"), lineFile("b")},
		"presence": {strings.Repeat("here\n", fightLines)},
	}
	for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
		for name, versions := range whole {
			text, mode, err := readWithMode(filepath.Join(arena, name))
			switch reads++; {
			case name == "presence" && errors.Is(err, fs.ErrNotExist):
			case err != nil:
				return reads, err
			case !slices.Contains(versions, text):
				return reads, fmt.Errorf("%s was read with %d bytes that neither side wants", name, len(text))
			case name == "mode" && mode != 0o640 && mode != 0o604:
				return reads, fmt.Errorf("%s was read with the mode %v", name, mode)
			}
		}
	}
	return reads, nil
}

func readWithMode(path string) (string, fs.FileMode, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", 0, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", 0, err
	}
	text, err := io.ReadAll(file)
	return string(text), info.Mode(), err
}

func TestAFightIsSlowedAndReportedAndTearsNoFile(t *testing.T) {
	t.Parallel()
	arena := newNode(t)
	arena.write("line", lineFile("b"))
	a, b := &fighter{node: newNode(t), side: "a", arena: arena.folder}, &fighter{node: newNode(t), side: "b", arena: arena.folder}
	a.start()
	a.converged()

	ctx, leave := context.WithCancel(t.Context())
	watched := make(chan struct{})
	defer func() { leave(); <-watched }()
	go func() {
		defer close(watched)
		reads, err := spectate(ctx, arena.folder)
		if t.Log(reads, "reads"); err != nil || reads == 0 {
			t.Error("the spectator has failed:", err)
		}
	}()

	b.start()
	a.awaitComplaints()
	b.awaitComplaints()
	if *fightTime > 0 {
		fightOn(a, b)
		// A side that comes to a fight which has slowed down already has no burst to go by.
		b.check(b.process.end(syscall.SIGTERM))
		b.start()
		time.Sleep(8 * fightPace)
		a.awaitComplaints()
		b.awaitComplaints()
		fightOn(a, b)
	}
	t.Log("runs:", a.checkEffort(), b.checkEffort())
}

// fightOn makes sure that both go on reporting, and that neither has used 5% of a core since its start.
func fightOn(sides ...*fighter) {
	for began := time.Now(); time.Since(began) < *fightTime; time.Sleep(fightPace) {
		for _, f := range sides {
			if count := countFlapping(f.report("status")); count != fightCount {
				f.Errorf("after %v, %s reports %d of the fights", time.Since(f.began), f.side, count)
			}
		}
	}
	for _, f := range sides {
		used, lived := rig.ProcessorTime(f, f.process.Process.Pid), time.Since(f.began)
		percent := 100 * used.Seconds() / lived.Seconds()
		if f.Logf("%s: %v in %v is %.2f%% of a core, for %d runs", f.side, used, lived, percent, f.checkEffort()); percent >= 5 {
			f.Fail()
		}
	}
}
