package agentless

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"path"
	"slices"
	"sync"
	"time"

	"tend/internal/deploy/revision"
	"tend/internal/model/deploy"
)

// Settings say how hosts are reached.
type Settings struct {
	// Config and Options are for ssh's -F and -o.
	Config  string
	Options []string
	// Binaries are preferred to this process's own, on hosts of their architectures.
	Binaries []string
	// Dir, if set, is where tend makes its folder on a host.
	Dir string
	// A SudoPassword implies Sudo. It is sent only to a host whose sudo asks for it.
	Sudo         bool
	SudoPassword []byte

	Parallel int
	// ConnectTimeout bounds the login, and Timeout all that is done for one host.
	ConnectTimeout, Timeout time.Duration
}

// Stage is how far a host has come.
type Stage int

// The stages.
const (
	Waiting Stage = iota
	Connecting
	Preparing
	// Working is from when the host may have its task.
	Working
	Answered
)

// Result is what came of one host. It may have both an answer and an error, if it was stopped.
type Result[Answer any] struct {
	Host   string
	Stage  Stage
	Answer Answer
	Err    error
	// Copied is set if the host lacked the binary.
	Copied bool
}

// Job is one task for many hosts.
type Job[Task, Answer any] struct {
	Settings
	Hosts []string
	Task  Task
	// Program may be nil.
	Program *revision.Revision
	// OnProgress is called a few times a second, from the goroutine of Run.
	OnProgress func(done int, busy []string)
}

// cargo is what hosts may need to be sent.
type cargo struct {
	executables executables
	revision    deploy.RevisionID
	archive     func() ([]byte, error)
}

// Run gives a result for each host, in order. When ctx ends, it stops those at work and starts no more.
func (j *Job[Task, Answer]) Run(ctx context.Context) ([]Result[Answer], error) {
	load, err := j.prepare()
	if err != nil {
		return nil, err
	}
	results := make([]Result[Answer], len(j.Hosts))
	finished := make(chan string)
	progress := time.NewTicker(250 * time.Millisecond)
	defer progress.Stop()
	var busy []string
	for next := 0; next < len(j.Hosts) || len(busy) > 0; {
		if next < len(j.Hosts) && len(busy) < j.Parallel {
			result := &results[next]
			result.Host = j.Hosts[next]
			busy, next = append(busy, result.Host), next+1
			go func() {
				result.Err = (&visit[Task, Answer]{Job: j, cargo: load, result: result}).run(ctx)
				finished <- result.Host
			}()
			continue
		}
		select {
		case host := <-finished:
			busy = slices.DeleteFunc(busy, func(other string) bool { return other == host })
		case <-progress.C:
			j.OnProgress(next-len(busy), busy)
		}
	}
	return results, nil
}

func (j *Job[Task, Answer]) prepare() (load cargo, err error) {
	if j.Dir != "" && !path.IsAbs(j.Dir) {
		return load, fmt.Errorf("--ssh-dir must be an absolute path, not %q", j.Dir)
	}
	if _, err := exec.LookPath("ssh"); err != nil {
		return load, fmt.Errorf("OpenSSH's client is needed: %w", err)
	}
	for _, file := range append(slices.Clone(j.Binaries), "/proc/self/exe") {
		e, err := loadExecutable(file)
		if err != nil {
			return load, err
		}
		load.executables = append(load.executables, e)
	}
	if j.Program != nil {
		load.revision = j.Program.ID()
		load.archive = sync.OnceValues(func() ([]byte, error) {
			var archive bytes.Buffer
			err := j.Program.WriteArchive(&archive)
			return archive.Bytes(), err
		})
	}
	return load, nil
}
