package process

import (
	"crypto/sha256"
	"fmt"
	"reflect"

	"tend/internal/host/command"
	"tend/resource"
)

const memoVersion = 1

// memo lets a plan, which is another process, know of the daemon's child.
type memo struct {
	Version int    `json:"version"`
	Pid     int    `json:"pid"`
	Birth   string `json:"birth"`
	// Digest is of the fields that it was started with.
	Digest string `json:"digest"`
}

func (s *spec) digest() string {
	fields := fmt.Appendf(nil, "%q %q %q %q %q %d %d", s.Run.Argv, s.Run.Script, s.Cwd, s.User, s.Env, s.stopSignal(), s.StopTimeout)
	return fmt.Sprintf("%x", sha256.Sum256(fields))
}

func (s *spec) remember(env *resource.Env) error {
	c := s.supervisor.child(s.Label)
	if c == nil {
		return nil
	}
	return env.Remember(memo{Version: memoVersion, Pid: c.process.Pid(), Birth: command.Birth(c.process.Pid()), Digest: s.digest()})
}

// sighting is how a process stands.
type sighting struct {
	state   string
	running bool
	// current is set if it runs as the spec says.
	current bool
}

func (s *spec) look(env *resource.Env) sighting {
	c := s.supervisor.child(s.Label)
	if c != nil || !env.DryRun {
		running := c.isRunning()
		return sighting{state: c.state(), running: running, current: running && reflect.DeepEqual(c.invocation, s.invocation())}
	}
	var last memo
	if env.Recall(&last) != nil || last.Version != memoVersion || last.Birth == "" || last.Birth != command.Birth(last.Pid) {
		return sighting{state: "stopped"}
	}
	return sighting{state: "running", running: true, current: last.Digest == s.digest()}
}
