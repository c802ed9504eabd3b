package pkg

import (
	"context"
	"fmt"
	"strings"

	"tend/internal/host/command"
	"tend/resource"
)

// manager is one package manager, with its database.
type manager interface {
	// inventory says what is installed. It starts no process while the database is unchanged.
	inventory(ctx context.Context) (*inventory, error)
	// offers says what the index has for what is installed or provided. It starts no process while neither has changed.
	offers(ctx context.Context) (offers, error)
	// lockHolder gives the id of a process that holds one of the locks, or 0.
	lockHolder() int

	// resume finishes a transaction that was interrupted.
	resume(ctx context.Context) error
	// hasIndex reports whether the index has ever been fetched.
	hasIndex() bool
	refresh(ctx context.Context) error
	// simulate names the packages that a transaction would remove, or says why it cannot be done.
	simulate(ctx context.Context, t transaction) (removed []string, err error)
	commit(ctx context.Context, t transaction) error
	setHeld(ctx context.Context, names []string, held bool) error

	// repoPaths says where a repository's files are kept.
	repoPaths(name string) repoPaths
	// describe gives the text of a repository's file, with its key at keyPath.
	describe(r *repo, keyPath string) (string, error)
	// vetRepo says why a repository's file could not stand beside the host's others. It may use the empty folder.
	vetRepo(ctx context.Context, name, text, folder string) error
	// refreshRepo fetches the index of the one repository that the file at source describes.
	refreshRepo(ctx context.Context, source string) error
}

// inventory is the package database at one moment. It is never changed.
type inventory struct {
	packages map[string]installed
	// provided holds the names that installed packages provide.
	provided map[string]bool
	// native is the architecture that dpkg itself has.
	native string
}

func newInventory() *inventory {
	return &inventory{packages: map[string]installed{}, provided: map[string]bool{}}
}

// installed is what the database says of one package. The zero value is one that it does not have.
type installed struct {
	condition condition
	// status is the database's own word for a condition that is broken.
	status string
	// version is the fullest spelling. A program may also use one of aliases.
	version   string
	aliases   []string
	held      bool
	essential bool
	// alias is set under the other names of a package that is also filed by its bare name.
	alias bool
}

type condition uint8

const (
	missing condition = iota
	// configOnly is a removed package whose configuration files remain.
	configOnly
	// unconfigured is unpacked, and damaged must be unpacked again.
	unconfigured
	damaged
	working
)

func (i installed) onDisk() bool { return i.condition >= unconfigured }

func (i installed) differs(other installed) bool {
	return i.condition != other.condition || i.version != other.version
}

func (i installed) String() string {
	switch i.condition {
	case missing:
		return absent
	case configOnly:
		return "removed"
	case working:
		return present
	}
	return i.status
}

// hasVersion matches a version, in which a final * stands for any rest.
func (i installed) hasVersion(pattern string) bool {
	prefix, open := strings.CutSuffix(pattern, "*")
	for _, spelling := range append([]string{i.version}, i.aliases...) {
		if spelling == pattern || open && strings.HasPrefix(spelling, prefix) {
			return true
		}
	}
	return false
}

// offers holds, by name, the version that the index would put in place of what is installed.
type offers map[string]string

// verb is what a transaction does. Transactions run in this order, so that a
// replacement is there before what it replaces goes.
type verb uint8

const (
	// mend brings what an interrupted transaction has left out. It has no targets.
	mend verb = iota
	reinstall
	install
	upgrade
	remove
	purge
	noVerb
)

// manner is what the packages of one transaction have in common.
type manner struct {
	verb verb
	// recommends is "true", "false", or empty for the manager's own setting.
	recommends string
}

type transaction struct {
	manner
	targets []target
}

type target struct{ name, version string }

// words spells the targets, through versioned for those that have a version.
func (t transaction) words(versioned func(target) string) []string {
	words := make([]string, len(t.targets))
	for i, target := range t.targets {
		if words[i] = target.name; target.version != "" {
			words[i] = versioned(target)
		}
	}
	return words
}

// tool sets up a package tool so that it asks nothing and answers in English.
func tool(argv []string) command.Spec {
	const outputLimit = 64 << 20
	return command.Spec{
		Command: resource.Command{Argv: argv},
		Limit:   outputLimit,
		Env: map[string]string{
			"LC_ALL": "C.UTF-8", "LANGUAGE": "",
			"DEBIAN_FRONTEND": "noninteractive", "UCF_FORCE_CONFFOLD": "1", "NEEDRESTART_MODE": "l",
			"APT_LISTCHANGES_FRONTEND": "none", "APT_LISTBUGS_FRONTEND": "none",
		},
	}
}

func run(ctx context.Context, argv ...string) (command.Result, error) {
	return runTool(ctx, tool(argv))
}

func runTool(ctx context.Context, spec command.Spec) (command.Result, error) {
	result, err := command.Run(ctx, spec)
	if err == nil && result.Code != 0 {
		private := privateSources()
		// The result stays as it is: dnf lists what it would remove, and then fails.
		shown := result
		shown.Stdout, shown.Stderr = conceal(result.Stdout, private), conceal(result.Stderr, private)
		err = shown.Err()
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", spec.Command.Argv[0], err)
	}
	return result, err
}

// runToEnd is run for a tool that changes the database. Only its deadline cuts it off, not tend's stopping or death.
func runToEnd(ctx context.Context, argv ...string) (command.Result, error) {
	lasting := context.WithoutCancel(ctx)
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		lasting, cancel = context.WithDeadline(lasting, deadline)
		defer cancel()
	}
	spec := tool(argv)
	spec.Outlast = true
	return runTool(lasting, spec)
}
