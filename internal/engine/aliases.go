package engine

import (
	"path"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"tend/internal/model/desired"
)

// pathView answers one run's questions about managed paths. It knows a path
// by every name that symbolic links give it, so that a purge of /run/app spares
// what the program declares under /var/run/app.
type pathView struct {
	index *pathIndex
	// names lists the declared folders that lead to each real one, and leads has the real folders on the way to those.
	names map[string][]string
	leads map[string]bool
	real  realFolders
}

func (v *pathView) manages(at string) bool {
	return v.index.manages(at) || slices.ContainsFunc(v.aliases(at), func(alias string) bool {
		return v.leads[alias] || v.index.manages(alias)
	})
}

func (v *pathView) claims(at string) bool {
	return v.index.claims(at) || slices.ContainsFunc(v.aliases(at), v.index.claims)
}

// aliases looks at the disk, but only a run that meets something undeclared gets this far.
func (v *pathView) aliases(at string) []string {
	if v.real == nil {
		v.survey()
	}
	folder, name := v.real.resolve(path.Dir(at)), path.Base(at)
	aliases := []string{path.Join(folder, name)}
	for _, declared := range v.names[folder] {
		aliases = append(aliases, path.Join(declared, name))
	}
	return aliases
}

func (v *pathView) survey() {
	v.names, v.leads, v.real = map[string][]string{}, map[string]bool{}, realFolders{}
	for _, declared := range v.index.folders() {
		folder := v.real.resolve(declared)
		if folder == declared {
			continue
		}
		v.names[folder] = append(v.names[folder], declared)
		for ; !v.leads[folder]; folder = path.Dir(folder) {
			v.leads[folder] = true
		}
	}
}

// realFolders remembers where folders lead.
type realFolders map[string]string

func (r realFolders) resolve(folder string) string {
	if _, known := r[folder]; !known {
		r[folder] = realFolder(folder)
	}
	return r[folder]
}

// realFolder asks the kernel first whether there is any link on the way, which spares most folders a look at each name.
func realFolder(folder string) string {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	if fd, err := unix.Openat2(unix.AT_FDCWD, folder, &how); err == nil {
		_ = unix.Close(fd)
		return folder
	}
	if resolved, err := filepath.EvalSymlinks(folder); err == nil {
		return resolved
	}
	return folder
}

// otherNames lists the real names of a spec's paths, where they differ.
func (r realFolders) otherNames(spec *desired.Spec) []string {
	var names []string
	for _, at := range spec.Paths() {
		if folder := path.Dir(at); r.resolve(folder) != folder {
			names = append(names, path.Join(r.resolve(folder), path.Base(at)))
		}
	}
	return names
}
