package pkg

import (
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
)

type dnf struct {
	folder   cache[string]
	database cache[*inventory]
	index    cache[offers]
	// refreshes is part of the index's stamp: dnf's cache cannot be, as every query changes it.
	refreshes atomic.Int64
}

// stamp asks rpm once where its database is.
func (d *dnf) stamp(ctx context.Context) (string, error) {
	folder, err := d.folder.get("", func() (string, error) {
		result, err := run(ctx, "rpm", "--eval", "%{_dbpath}")
		return strings.TrimSpace(result.Stdout), err
	})
	return rpmStamp(folder), err
}

func (d *dnf) inventory(ctx context.Context) (*inventory, error) {
	stamp, err := d.stamp(ctx)
	if err != nil {
		return nil, err
	}
	return d.database.get(stamp, func() (*inventory, error) {
		result, err := run(ctx, "rpm", "--query", "--all", "--queryformat", rpmQuery)
		return parseRPMs(result.Stdout, readVersionlocks()), err
	})
}

func (d *dnf) offers(ctx context.Context) (offers, error) {
	stamp, err := d.stamp(ctx)
	if err != nil {
		return nil, err
	}
	stamp += stampOf(dnfSources) + strconv.FormatInt(d.refreshes.Load(), 10)
	return d.index.get(stamp, func() (offers, error) {
		have, err := d.inventory(ctx)
		if err != nil {
			return nil, err
		}
		found := offers{}
		if err := repoquery(ctx, found, "--upgrades"); err != nil {
			return nil, err
		}
		var virtual []string
		for name := range have.provided {
			if !have.packages[name].onDisk() && isPackageName(name) {
				virtual = append(virtual, name)
			}
		}
		if len(virtual) > 0 {
			err = repoquery(ctx, found, virtual...)
		}
		return found, err
	})
}

// repoquery adds to found the newest version of what the arguments select.
func repoquery(ctx context.Context, found offers, selection ...string) error {
	argv := []string{"dnf", "--quiet", "--assumeyes", "repoquery", "--latest-limit=1", "--queryformat", `%{name} %{arch} %{evr}\n`}
	result, err := run(ctx, append(argv, selection...)...)
	for line := range strings.SplitSeq(result.Stdout, "\n") {
		if words := strings.Fields(line); len(words) == 3 && words[1] != "src" {
			found[words[0]], found[words[0]+"."+words[1]] = words[2], words[2]
		}
	}
	return err
}

func (*dnf) lockHolder() int {
	// dnf 4 writes its process id in a file, and all the others lock one.
	if text, err := os.ReadFile("/var/lib/dnf/rpmdb_lock.pid"); err == nil {
		if pid, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil && exists(fmt.Sprintf("/proc/%d", pid)) {
			return pid
		}
	}
	locks := []string{"/run/dnf/rpmtransaction.lock"}
	for _, folder := range rpmFolders() {
		locks = append(locks, folder+"/.rpm.lock")
	}
	return recordLockHolder(locks...)
}

// resume has nothing to do: rpm keeps no record of an unfinished transaction.
func (*dnf) resume(context.Context) error { return nil }

// hasIndex is always true, as dnf fetches what it lacks.
func (*dnf) hasIndex() bool { return true }

func (d *dnf) refresh(ctx context.Context) error { return d.makeCache(ctx) }

func (d *dnf) makeCache(ctx context.Context, options ...string) error {
	defer d.refreshes.Add(1)
	_, err := run(ctx, slices.Concat([]string{"dnf", "--assumeyes", "--refresh"}, options, []string{"makecache"})...)
	return err
}

func dnfCommand(t transaction, answer string) []string {
	argv := []string{"dnf", answer, "--color=never", "--setopt=clean_requirements_on_remove=false", "--setopt=strict=true"}
	if t.recommends != "" {
		argv = append(argv, "--setopt=install_weak_deps="+t.recommends)
	}
	switch t.verb {
	case upgrade:
		argv = append(argv, "upgrade", "--best")
	case remove, purge:
		argv = append(argv, "remove")
	default:
		argv = append(argv, "install")
	}
	return append(argv, t.words(dnfWord)...)
}

// dnfWord spells a version. An architecture comes last, and only after a release.
func dnfWord(t target) string {
	name, architecture := cutArchitecture(t.name)
	if architecture != "" && !strings.Contains(t.version, "-") {
		t.version += "-*"
	}
	return name + "-" + t.version + architecture
}

func rpmArchitectures() []string {
	return []string{".noarch", ".x86_64", ".i386", ".i586", ".i686", ".aarch64", ".armv7hl", ".ppc64", ".ppc64le", ".s390", ".s390x", ".riscv64"}
}

// cutArchitecture leaves the dot with the architecture. Other names have dots too, as python3.12 does.
func cutArchitecture(name string) (bare, architecture string) {
	if suffix := path.Ext(name); slices.Contains(rpmArchitectures(), suffix) {
		return strings.TrimSuffix(name, suffix), suffix
	}
	return name, ""
}

func (*dnf) simulate(ctx context.Context, t transaction) ([]string, error) {
	result, err := run(ctx, dnfCommand(t, "--assumeno")...)
	output := result.Stdout + result.Stderr
	if err != nil && !strings.Contains(output, "Operation aborted") {
		return nil, err
	}
	return parseDNFRemovals(output), nil
}

// parseDNFRemovals reads the table of a transaction. A package's row begins with one space.
// Beneath it is what it replaces: a package that it makes obsolete, or with dnf 5 its own earlier version.
func parseDNFRemovals(table string) (removed []string) {
	removing, row := false, ""
	for line := range strings.SplitSeq(table, "\n") {
		switch words := strings.Fields(line); {
		case len(words) == 0 || line[0] != ' ':
			removing = strings.HasPrefix(line, "Removing")
		case line[1] != ' ':
			if row = words[0]; removing {
				removed = append(removed, row)
			}
		case words[0] == "replacing" && len(words) > 1:
			if name, _ := cutArchitecture(words[1]); name != row {
				removed = append(removed, name)
			}
		}
	}
	return removed
}

func (*dnf) commit(ctx context.Context, t transaction) error {
	_, err := runToEnd(ctx, dnfCommand(t, "--assumeyes")...)
	return err
}

func (*dnf) setHeld(ctx context.Context, names []string, held bool) error {
	action := "delete"
	if held {
		action = "add"
	}
	argv := []string{"dnf", "--assumeyes", "versionlock", action}
	for _, name := range names {
		// A hold covers all architectures, and is not found by a name that has one.
		bare, _ := cutArchitecture(name)
		argv = append(argv, bare)
	}
	_, err := runToEnd(ctx, argv...)
	return err
}
