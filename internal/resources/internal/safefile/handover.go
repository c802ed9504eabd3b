package safefile

import (
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"tend/internal/host/safepath"
)

// What another user has made must not gain rights by passing through our hands. The rules for that are here.

// needsNewInode reports whether a file with the right content is to be written anew, to get this metadata.
// Its owner may have changed it since it was compared, and may hold it open or mapped for later.
func (s *step) needsNewInode(want metadata) bool {
	if s.Type != File || !s.Content.set || want == s.found.metadata() {
		return false
	}
	return s.takenFromUser(want) || want.mode&(setuid|setgid) != 0
}

func (s *step) takenFromUser(want metadata) bool {
	return want.uid != s.found.uid && !safepath.Trusted(s.found.uid)
}

// awaitsSecret reports whether any user could have made the file that was found, to be handed the secret that replaces it.
func (s *step) awaitsSecret() bool {
	if !s.Secret || safepath.Trusted(s.found.uid) || s.Owner.set && s.Owner.id == s.found.uid {
		return false
	}
	folder, err := s.parent.describe()
	return err != nil || folder.mode&unix.S_IWOTH != 0
}

// inheritedMode drops setuid and setgid bits that only the old file asks for, where a user may have moved that into place.
func (s *step) inheritedMode(want metadata) uint32 {
	if want.mode&(setuid|setgid) == 0 {
		return want.mode
	}
	keeper, err := safepath.KeeperOf(s.parent.fd)
	if err == nil && (keeper == safepath.Nobody || !safepath.Trusted(s.found.uid)) {
		return want.mode
	}
	return s.over(s.found, s.found.mode&^(setuid|setgid)).mode
}

// leavesTree reports whether a link in a directory at some depth of a tree, whose top has depth 1, may lead out of it.
func leavesTree(target string, depth int) bool {
	names := strings.Split(target, "/")
	up := 0
	for up < len(names) && names[up] == ".." {
		up++
	}
	// After another name, which may be a link, nobody can tell where .. leads.
	return path.IsAbs(target) || up >= depth || slices.Contains(names[up:], "..")
}

// staysUsers reports whether a link keeps its owner, whatever the tree asks: in other hands it would be followed further.
func (w *walker) staysUsers(link info, target string) bool {
	return !safepath.Trusted(link.uid) && leavesTree(target, w.depth)
}
