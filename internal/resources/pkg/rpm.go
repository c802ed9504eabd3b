package pkg

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"tend/resource"
)

// rpmQuery has rpm print one line a package.
const rpmQuery = `%{NAME} %{ARCH} %{EPOCHNUM} %{VERSION} %{RELEASE}[ %{PROVIDENAME}]\n`

// The files in which dnf 4 and dnf 5 keep their holds.
const (
	versionlockList = "/etc/dnf/plugins/versionlock.list"
	versionlockTOML = "/etc/dnf/versionlock.toml"
)

func rpmFolders() []string { return []string{"/var/lib/rpm", "/usr/lib/sysimage/rpm"} }

func rpmWatches() []resource.Watch {
	watches := []resource.Watch{{Path: versionlockList}, {Path: versionlockTOML}}
	for _, folder := range rpmFolders() {
		watches = append(watches, resource.Watch{Path: folder, Scope: resource.Children, Follow: true})
	}
	return watches
}

// rpmStamp is not moved by a query, although each touches SQLite's log.
func rpmStamp(folder string) string {
	stamp := stampOf(versionlockList, versionlockTOML, folder+"/rpmdb.sqlite", folder+"/Packages", folder+"/Packages.db")
	if log := folder + "/rpmdb.sqlite-wal"; hasContent(log) {
		stamp += stampOf(log)
	}
	return stamp
}

// parseRPMs files each package by its name, and as name.architecture.
func parseRPMs(text string, held []string) *inventory {
	have := newInventory()
	for line := range strings.SplitSeq(text, "\n") {
		words := strings.Fields(line)
		if len(words) < 5 {
			continue
		}
		name, epoch, version, release := strings.Clone(words[0]), words[2], strings.Clone(words[3]), words[4]
		short, full := version+"-"+release, fmt.Sprintf("%s:%s-%s", epoch, version, release)
		for _, key := range []string{name, name + "." + words[1]} {
			// Some packages, such as the kernel, are installed in several versions at once.
			aliases := append(have.packages[key].aliases, version, short, full, epoch+":"+version) //nolint:gocritic // the entry is replaced
			found := installed{condition: working, version: full, aliases: aliases, held: slices.Contains(held, name), alias: key != name}
			if epoch == "0" {
				found.version = short
			}
			have.packages[key] = found
		}
		for _, provided := range words[5:] {
			if provided != name && !strings.ContainsAny(provided, "(/") {
				have.provided[strings.Clone(provided)] = true
			}
		}
	}
	return have
}

// readVersionlocks names the packages that are held.
func readVersionlocks() []string {
	list, _ := os.ReadFile(versionlockList) // no file is no holds
	table, _ := os.ReadFile(versionlockTOML)
	return parseVersionlocks(string(list), string(table))
}

func parseVersionlocks(list, table string) (names []string) {
	entry := regexp.MustCompile(`(?m)^(?:\d+:)?([^#!\s]\S*)-[^-\s]+-[^-\s]+$`)
	tableEntry := regexp.MustCompile(`(?m)^\s*name\s*=\s*"([^"]+)"`)
	for _, match := range append(entry.FindAllStringSubmatch(list, -1), tableEntry.FindAllStringSubmatch(table, -1)...) {
		names = append(names, match[1])
	}
	return names
}
