// Package gitrepo fetches commits into a bare repository, and writes out their files.
// It checks nothing out, so no hook, filter, attribute or submodule of a commit has any effect.
package gitrepo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"strings"

	"tend/internal/base/lazy"
	"tend/internal/host/command"
	"tend/resource"
)

// Protocols is all that may be used, spelled as git's GIT_ALLOW_PROTOCOL is.
const Protocols = "https:http:ssh:file"

// Access says how to reach other repositories. The zero value leaves it to the user's configuration.
type Access struct {
	// Protocols narrows the constant of that name.
	Protocols string
	// SSH is a shell command that replaces ssh.
	SSH string
}

// Repository is a bare one.
type Repository struct {
	Dir string
	Access
}

// spec runs git with no terminal and no helper that could ask a question.
func (r Repository) spec(args []string) command.Spec {
	env := map[string]string{
		"GIT_DIR": r.Dir, "GIT_OBJECT_DIRECTORY": filepath.Join(r.Dir, "objects"), "GIT_ALLOW_PROTOCOL": cmp.Or(r.Protocols, Protocols),
		"LC_ALL": "C", "GIT_TERMINAL_PROMPT": "0", "GIT_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never",
	}
	if r.SSH != "" {
		maps.Copy(env, map[string]string{"GIT_SSH_COMMAND": r.SSH, "GIT_SSH_VARIANT": "ssh"})
	}
	argv := []string{"git", "-c", "core.hooksPath=/dev/null", "-c", "gc.autoDetach=false", "-c", "maintenance.auto=false", "-c", "fetch.recurseSubmodules=no"}
	return command.Spec{Command: resource.Command{Argv: append(argv, args...)}, Env: env}
}

// Run runs a git command, and gives what it printed.
func (r Repository) Run(ctx context.Context, args ...string) (string, error) {
	result, err := command.Run(ctx, r.spec(args))
	if err == nil && result.Cut {
		err = fmt.Errorf("git %s printed more than %d MiB", args[0], command.DefaultLimit>>20)
	}
	return result.Stdout, outcome(args[0], result, err)
}

func outcome(verb string, result command.Result, err error) error {
	switch {
	case errors.Is(err, command.ErrNoProgram):
		return errors.New("it needs the git program, which is not installed")
	case err == nil && result.Code != 0:
		return fmt.Errorf("git %s: %w", verb, result.Err())
	}
	return err
}

// Init makes the repository, or leaves it as it is.
func (r Repository) Init(ctx context.Context) error {
	_, err := r.Run(ctx, "init", "--quiet", "--bare", "--template=")
	return err
}

// Commit gives the commit that a name stands for.
func (r Repository) Commit(ctx context.Context, name string) (string, error) {
	out, err := r.Run(ctx, "rev-parse", "--verify", "--quiet", name+"^{commit}")
	return strings.TrimSpace(out), err
}

var refName = lazy.Regexp(`^[\pL\pN_][\pL\pN_./@+-]*$`)

// IsRef admits no name that git would take for an option, a refspec or a revision expression.
func IsRef(name string) bool { return refName().MatchString(name) && !strings.Contains(name, "..") }
