// Package gitrepo fetches commits into a bare repository, and writes out their files.
// It checks nothing out, so no hook, filter, attribute or submodule of a commit has any effect.
package gitrepo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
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

// Fetch runs git fetch, and first makes the repository if there is none.
func (r Repository) Fetch(ctx context.Context, args ...string) error {
	fetch := append([]string{"fetch", "--quiet"}, args...)
	if _, err := os.Stat(r.Dir); !errors.Is(err, fs.ErrNotExist) {
		_, err = r.Run(ctx, fetch...)
		return err
	}
	// Only a fetch tells which hash the other side uses, and git's default need not be it.
	err := r.fetchAfresh(ctx, "sha1", fetch)
	if err != nil && otherHash().MatchString(err.Error()) {
		err = r.fetchAfresh(ctx, "sha256", fetch)
	}
	return err
}

// otherHash is how versions 2 and 0 of git's protocol refuse a client with another hash.
var otherHash = lazy.Regexp(`mismatched algorithms|does not support this repository's object format`)

// fetchAfresh leaves no repository if it fails, so that the next attempt chooses the hash again.
func (r Repository) fetchAfresh(ctx context.Context, hash string, fetch []string) error {
	initialize := r.spec([]string{"init", "--quiet", "--bare", "--template="})
	initialize.Env["GIT_DEFAULT_HASH"] = hash // A git before 2.29 would refuse the option.
	result, err := command.Run(ctx, initialize)
	if err = outcome("init", result, err); err == nil {
		_, err = r.Run(ctx, fetch...)
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(r.Dir))
	}
	return nil
}

// Commit gives the commit that a name stands for.
func (r Repository) Commit(ctx context.Context, name string) (string, error) {
	out, err := r.Run(ctx, "rev-parse", "--verify", "--quiet", name+"^{commit}")
	return strings.TrimSpace(out), err
}

var refName = lazy.Regexp(`^[\pL\pN_][\pL\pN_./@+-]*$`)

// IsRef admits no name that git would take for an option, a refspec or a revision expression.
func IsRef(name string) bool { return refName().MatchString(name) && !strings.Contains(name, "..") }
