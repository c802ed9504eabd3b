package pkg

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"tend/resource"
)

const aptLists = "/var/lib/apt/lists"

type apt struct {
	database cache[*inventory]
	index    cache[offers]
}

func aptWatches(withIndex bool) []resource.Watch {
	watches := []resource.Watch{{Path: dpkgStatus}}
	if withIndex {
		watches = append(watches, resource.Watch{Path: aptLists, Scope: resource.Children})
	}
	return watches
}

func (a *apt) inventory(context.Context) (*inventory, error) {
	return a.database.get(stampOf(dpkgStatus, dpkgJournal), func() (*inventory, error) { return readDpkg(dpkgStatus, dpkgJournal) })
}

func (a *apt) offers(ctx context.Context) (offers, error) {
	stamp := stampOf(dpkgStatus, aptLists, "/etc/apt/preferences", "/etc/apt/preferences.d", "/etc/apt/sources.list", aptSources)
	return a.index.get(stamp, func() (offers, error) {
		have, err := a.inventory(ctx)
		if err != nil {
			return nil, err
		}
		argv := aptTool("apt-cache", "policy", "--")
		for name, found := range have.packages {
			if found.onDisk() && !found.alias {
				argv = append(argv, name)
			}
		}
		result, err := run(ctx, slices.AppendSeq(argv, maps.Keys(have.provided))...)
		return parsePolicy(result.Stdout, have.native), err
	})
}

// parsePolicy reads the output of apt-cache policy, which leaves the native architecture out of names.
func parsePolicy(text, native string) offers {
	found := offers{}
	var name, current string
	for line := range strings.SplitSeq(text, "\n") {
		if heading, ok := strings.CutSuffix(line, ":"); ok && !strings.HasPrefix(line, " ") {
			name = strings.Clone(heading)
		} else if version, ok := strings.CutPrefix(line, "  Installed: "); ok {
			current = version
		} else if version, ok := strings.CutPrefix(line, "  Candidate: "); ok && version != "(none)" && version != current {
			found[name] = strings.Clone(version)
			if !strings.Contains(name, ":") {
				found[name+":"+native], found[name+":all"] = found[name], found[name]
			}
		}
	}
	return found
}

func (*apt) lockHolder() int {
	return recordLockHolder("/var/lib/dpkg/lock-frontend", "/var/lib/dpkg/lock", aptLists+"/lock", "/var/cache/apt/archives/lock")
}

func (*apt) resume(ctx context.Context) error {
	if len(journalFiles(dpkgJournal)) == 0 {
		return nil
	}
	_, err := runToEnd(ctx, "dpkg", "--force-confdef", "--force-confold", "--configure", "--pending")
	return err
}

func (*apt) hasIndex() bool {
	entries, _ := os.ReadDir(aptLists) // no folder is no index
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return strings.Contains(entry.Name(), "_Packages") })
}

func (*apt) refresh(ctx context.Context) error { return aptUpdate(ctx) }

func aptUpdate(ctx context.Context, options ...string) error {
	// Otherwise a source that cannot be reached is only a warning.
	_, err := run(ctx, append([]string{"apt-get", "update", "--quiet", "-o", "APT::Update::Error-Mode=any"}, options...)...)
	return err
}

func aptTool(program string, args ...string) []string {
	return append([]string{
		program,
		// Without it, an unknown name with a dot or a plus is taken for a pattern.
		"-o", "APT::Cmd::Pattern-Only=true",
		// apt's cache of what is installed misses a change within the same second, which is when repairs come.
		"-o", "Dir::Cache::pkgcache=",
	}, args...)
}

func aptCommand(t transaction, options ...string) []string {
	argv := append(aptTool(
		"apt-get", "--yes", "--quiet",
		"-o", "APT::Get::AutomaticRemove=false",
		"-o", "Dpkg::Options::=--force-confdef", "-o", "Dpkg::Options::=--force-confold", "-o", "Dpkg::Use-Pty=false",
		// Another process may take the lock just after tend has seen it free.
		"-o", "DPkg::Lock::Timeout=60",
	), options...)
	if t.recommends != "" {
		argv = append(argv, "-o", "APT::Install-Recommends="+t.recommends)
	}
	if slices.ContainsFunc(t.targets, func(t target) bool { return t.version != "" }) {
		argv = append(argv, "--allow-downgrades")
	}
	switch t.verb {
	case mend:
		argv = append(argv, "--fix-broken", "install")
	case reinstall:
		argv = append(argv, "--reinstall", "install")
	case remove:
		argv = append(argv, "remove")
	case purge:
		argv = append(argv, "purge")
	default:
		argv = append(argv, "install")
	}
	return append(append(argv, "--"), t.words(func(t target) string { return t.name + "=" + t.version })...)
}

func (*apt) simulate(ctx context.Context, t transaction) (removed []string, err error) {
	result, err := run(ctx, aptCommand(t, "--simulate")...)
	// apt explains a conflict on standard output.
	if _, reasons, ok := strings.Cut(result.Stdout, "The following packages have unmet dependencies:"); ok && err != nil {
		return nil, fmt.Errorf("%w (%s)", err, strings.Join(strings.Fields(reasons), " "))
	}
	for line := range strings.SplitSeq(result.Stdout, "\n") {
		if words := strings.Fields(line); len(words) > 1 && (words[0] == "Remv" || words[0] == "Purg") {
			removed = append(removed, words[1])
		}
	}
	return removed, err
}

func (*apt) commit(ctx context.Context, t transaction) error {
	result, err := runToEnd(ctx, aptCommand(t)...)
	if err == nil || !strings.Contains(result.Stderr, "dpkg: ") {
		return err
	}
	// A package's script may have said what went wrong on standard output.
	const tail = 5
	lines := strings.Split(strings.TrimSpace(conceal(result.Stdout, privateSources())), "\n")
	return fmt.Errorf("%w\nits output ended with:\n%s", err, strings.Join(lines[max(0, len(lines)-tail):], "\n"))
}

func (*apt) setHeld(ctx context.Context, names []string, held bool) error {
	action := "unhold"
	if held {
		action = "hold"
	}
	_, err := runToEnd(ctx, append(aptTool("apt-mark", action, "--"), names...)...)
	return err
}
