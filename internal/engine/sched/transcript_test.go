package sched

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"tend/resource"
)

func id(name string) resource.ID { return resource.ID{Kind: "test", Name: name} }

// TestTranscripts plays the files in testdata. Each line holds events,
// separated by ";", then "=>" and all that the scheduler does in answer.
func TestTranscripts(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no transcripts: %v", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			p := &player{t: t, Scheduler: New(Limits{Quick: 3, Slow: 2, Urgent: 2}), stored: map[resource.ID]bool{}}
			for number, line := range strings.Split(string(text), "\n") {
				if line == "" || line[0] == '#' {
					continue
				}
				events, want, _ := strings.Cut(line, "=>")
				if got := p.play(events); got != strings.TrimSpace(want) {
					t.Fatalf("%s:%d: %s\n got: %s\nwant:%s", path, number+1, events, got, want)
				}
			}
		})
	}
}

type player struct {
	*Scheduler
	t       *testing.T
	runs    []*Run
	stored  map[resource.ID]bool
	answers []string
}

func (p *player) play(events string) string {
	p.answers = nil
	for event := range strings.SplitSeq(events, ";") {
		words := strings.Fields(event)
		p.event(words[0], words[1:])
	}
	runs := p.Dispatch()
	for _, mark := range p.Marks() {
		if p.stored[mark.ID] != mark.Pending {
			p.stored[mark.ID] = mark.Pending
			p.answer("%s %s", map[bool]string{true: "mark", false: "unmark"}[mark.Pending], mark.ID.Name)
		}
	}
	for _, run := range runs {
		var names []string
		for _, item := range run.Items {
			names = append(names, item.ID.Name+strings.Repeat("!", count(item.Refresh)))
		}
		p.answer("run %s", strings.Join(names, "+"))
	}
	p.runs = append(p.runs, runs...)
	return strings.Join(p.answers, ", ")
}

func (p *player) answer(format string, args ...any) {
	p.answers = append(p.answers, fmt.Sprintf(format, args...))
}

func (p *player) event(verb string, args []string) {
	byName := map[string]func(resource.ID){"remove": p.Remove, "notice": p.Notice, "refresh": p.Refresh, "release": p.Release, "resume": p.Resume}
	switch verb {
	case "put", "retask":
		for name := range strings.SplitSeq(args[0], ",") {
			p.Put(id(name), p.task(args[1:]), verb == "put")
		}
	case "link":
		for i := 0; i+2 < len(args); i += 2 {
			p.Link(id(args[i]), id(args[i+2]), args[i+1] == "~>")
		}
	case "unlink":
		p.Unlink(id(args[0]), id(args[1]))
	case "wait":
		p.Advance(p.now + p.duration(args[0]))
	case "altered":
		p.finish(args[0], Result{Changed: true, Novel: true})
	case "kept", "changed", "failed", "lacked", "audited", "reported", "parked":
		p.finish(args[0], Result{Changed: verb == "changed", Failed: verb == "failed" || verb == "lacked", Lacking: verb == "lacked", RefreshLeft: verb == "audited" || verb == "parked", Withhold: verb == "reported", Parked: verb == "parked"})
	case "status":
		p.status(args)
	default:
		byName[verb](id(args[0]))
	}
}

func (p *player) status(args []string) {
	switch {
	case len(args) == 0 && p.Converged():
		p.answer("converged")
	case len(args) == 0:
		p.answer("idle=%v retrying=%v", p.Idle(), p.Retrying())
	case p.Blockers()[id(args[0])] != resource.ID{}:
		p.answer("blocked by %s", p.Blockers()[id(args[0])].Name)
	default:
		p.answer("flapping=%v", p.Status(id(args[0])).Flapping)
	}
}

func (p *player) finish(name string, result Result) {
	i := slices.IndexFunc(p.runs, func(run *Run) bool { return run.Items[0].ID.Name == name })
	if i < 0 {
		p.t.Fatalf("%s is not running", name)
	}
	p.Finish(p.runs[i], slices.Repeat([]Result{result}, len(p.runs[i].Items)))
	p.runs = slices.Delete(p.runs, i, i+1)
}

func (p *player) task(options []string) Task {
	task := Task{Refreshable: true, Retries: -1, LockCount: 1}
	for _, option := range options {
		name, text, _ := strings.Cut(option, "=")
		number, _ := strconv.Atoi(text)
		map[string]func(){
			"relay":    func() { task.Relay, task.Refreshable = true, false },
			"undo":     func() { task.Undo = true },
			"plain":    func() { task.Refreshable = false },
			"blank":    func() { task.Blank = true },
			"held":     func() { task.Hold = HeldFailed },
			"monitor":  func() { task.Monitor = true },
			"yields":   func() { task.Yields = true },
			"paused":   func() { task.Paused = true },
			"urgent":   func() { task.Urgent = true },
			"slow":     func() { task.Slow = true },
			"batch":    func() { task.Batch.Key = text },
			"limit":    func() { task.Batch.Limit = number },
			"whole":    func() { task.Batch.Whole = true },
			"lock":     func() { task.Lock = text },
			"count":    func() { task.LockCount = number },
			"retries":  func() { task.Retries = number },
			"debounce": func() { task.Debounce = p.duration(text) },
			"poll":     func() { task.Poll = p.duration(text) },
			"resync":   func() { task.Resync = p.duration(text) },
		}[name]()
	}
	return task
}

func (p *player) duration(text string) time.Duration {
	d, err := time.ParseDuration(text)
	if err != nil {
		p.t.Fatal(err)
	}
	return d
}
