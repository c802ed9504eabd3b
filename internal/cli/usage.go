package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"tend/internal/api/control"
)

// respelt turns the other usual ways to ask for help, or for the version, into tend's own.
func respelt(args []string) []string {
	switch {
	case len(args) == 0:
		return []string{"--help"}
	case args[0] == "help":
		return slices.Concat(args[1:], []string{"--help"})
	case args[0] == "--version":
		return slices.Concat([]string{"version"}, args[1:])
	}
	return args
}

// misuse adds to a mistake on the command line where to look next.
func misuse(err error, args []string) error {
	command := "tend"
	if fault, ok := errors.AsType[*kong.ParseError](err); ok && fault.Context != nil {
		for _, step := range fault.Context.Path {
			if step.Command != nil && slices.Contains(args, step.Command.Name) {
				command += " " + step.Command.Name
			}
		}
	}
	if flag, unknown := strings.CutPrefix(err.Error(), "unknown flag "); unknown {
		flag, _, _ = strings.Cut(flag, ",")
		if hint := dryRunOf(command); hint != "" && slices.Contains([]string{"--noop", "--check", "--dry-run", "--why-run"}, flag) {
			return fmt.Errorf("unknown flag %s; to change nothing, use: %s", flag, hint)
		}
	}
	return fmt.Errorf("%w (see %s --help)", err, command)
}

// dryRunOf gives what does the job of other tools' flags for a dry run.
func dryRunOf(command string) string {
	switch command {
	case "tend apply":
		return "tend plan"
	case "tend run":
		return "tend run --audit"
	case "tend deploy":
		return "tend deploy --plan-only"
	}
	return ""
}

// suggestSudo is for a user who has no daemon, on a host where root's tend has its state in systemDir.
func (f *globalFlags) suggestSudo(err error, systemDir string) error {
	if !errors.Is(err, control.ErrNotRunning) && !errors.Is(err, errNoStateFolder) || f.StateDir != "" {
		return err
	}
	own, _ := f.stateDir() // It has just been used.
	if _, missing := os.Stat(systemDir); missing != nil || own == systemDir {
		return err
	}
	return fmt.Errorf("%w; to reach root's, in %s, use sudo", err, systemDir)
}
