package exec

import (
	"errors"
	"path"
	"slices"
	"sync"

	"tend/internal/host/command"
	"tend/resource"
)

type spec struct {
	Label       string            `tend:"label,name" doc:"Any name for the command."`
	Run         resource.Command  `tend:"run,required" doc:"The command. A list is the program and its arguments, used as they are; a string goes to sh -c."`
	Creates     []string          `tend:"creates,path,orone" doc:"Run only if one of these paths does not exist."`
	Unless      resource.Command  `tend:"unless" doc:"Run only if this read-only command exits with a code other than 0."`
	OnlyIf      resource.Command  `tend:"only_if" doc:"Run only if this read-only command exits with 0."`
	RefreshOnly bool              `tend:"refresh_only" doc:"Run only on a refresh."`
	Watch       []string          `tend:"watch,path,orone" doc:"Run the first time, and whenever the content of these files or folders has changed."`
	Always      bool              `tend:"always" doc:"Run once for each apply; in a daemon, once for each start, change of the resource or refresh."`
	Cwd         string            `tend:"cwd,path" doc:"The working directory of the command and its guards; / by default."`
	Env         map[string]string `tend:"env" doc:"Environment variables to set for the command and its guards. Programs are looked up in the PATH that results."`
	User        string            `tend:"user,orint" doc:"The user, by name or id, who runs the command and its guards, with that user's groups, HOME, USER and LOGNAME."`
	Stdin       *string           `tend:"stdin" doc:"The command's standard input; empty by default. Guards do not get it."`
	Returns     []int             `tend:"returns,orone" doc:"The exit codes that mean success."`
	Secret      bool              `tend:"secret" doc:"Make the outputs secret, and keep the command and what it writes out of plans, logs and errors."`

	// justRan holds the resource.ID of each exec that is between a run and the check that follows it.
	justRan *sync.Map
}

type outputs struct {
	Stdout string `tend:"stdout" doc:"What the command wrote to standard output, less one final newline."`
	Stderr string `tend:"stderr" doc:"What the command wrote to standard error."`
	Code   int    `tend:"code" doc:"The command's exit code."`
}

func (s *spec) hasGuard() bool { return len(s.Creates) > 0 || !s.Unless.IsZero() || !s.OnlyIf.IsZero() }

func (s *spec) hasTrigger() bool { return s.RefreshOnly || s.Always || len(s.Watch) > 0 }

func (s *spec) Validate() error {
	faults := []error{command.Validate("run", s.Run), command.Validate("unless", s.Unless), command.Validate("only_if", s.OnlyIf)}
	if !s.hasGuard() && !s.hasTrigger() {
		faults = append(faults, &resource.FieldError{
			Message: "an exec must say when it runs",
			Hint:    "add a guard (creates, unless or only_if), watch, refresh_only = true or always = true",
		})
	}
	if s.Always && s.RefreshOnly {
		faults = append(faults, resource.Invalid("always", "contradicts refresh_only"))
	}
	if len(s.Returns) == 0 || slices.Min(s.Returns) < 0 || slices.Max(s.Returns) > 255 {
		faults = append(faults, resource.Invalid("returns", "must list at least one exit code, each from 0 to 255"))
	}
	return errors.Join(append(faults, command.ValidateEnv(s.Env))...)
}

func (s *spec) Watches() []resource.Watch {
	var watches []resource.Watch
	for _, created := range s.Creates {
		watches = append(watches, resource.Watch{Path: created})
	}
	for _, watched := range s.Watch {
		watches = append(watches, resource.Watch{Path: watched, Scope: resource.Tree, Follow: true})
	}
	return watches
}

func (s *spec) Relations() resource.Relations {
	var relations resource.Relations
	for _, created := range s.Creates {
		relations.Makes = append(relations.Makes, resource.Path(created))
	}
	read := slices.Clone(s.Watch)
	for _, c := range []resource.Command{s.Run, s.Unless, s.OnlyIf} {
		if len(c.Argv) > 0 && path.IsAbs(c.Argv[0]) {
			read = append(read, path.Clean(c.Argv[0]))
		}
	}
	for _, file := range read {
		if !slices.Contains(s.Creates, file) {
			relations.Needs = append(relations.Needs, resource.Path(file), resource.Content(file))
		}
	}
	if s.Cwd != "" {
		relations.Needs = append(relations.Needs, resource.Path(s.Cwd))
	}
	if s.User != "" {
		relations.Needs = append(relations.Needs, resource.User(s.User))
	}
	return relations
}

func (s *spec) Scheduling() resource.Scheduling { return resource.Scheduling{Slow: true} }

// invocation says how the command, or one of its guards, is run.
func (s *spec) invocation(c resource.Command) command.Spec {
	return command.Spec{Command: c, Dir: s.Cwd, User: s.User, Env: s.Env}
}
