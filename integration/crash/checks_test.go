package crash

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

func isTemporary(path string) bool {
	name := filepath.Base(path)
	// A running etcd keeps its next log file ready.
	return strings.HasPrefix(name, ".tend-") || strings.HasSuffix(name, ".tmp") && filepath.Base(filepath.Dir(path)) != "wal"
}

// look gives the host, and the temporary files there and in the state folder.
func (s *site) look() (host picture, temporary []string, err error) {
	host = picture{}
	err = filepath.WalkDir(s.path(watchedFolder), func(path string, entry fs.DirEntry, err error) error {
		name, onHost := strings.CutPrefix(path, s.path(hostFolder)+"/")
		switch {
		case err != nil:
		case isTemporary(path):
			if temporary = append(temporary, path); entry.IsDir() {
				return fs.SkipDir
			}
		case !onHost:
		case entry.IsDir():
			host[name] = folder
		case entry.Type() == fs.ModeSymlink:
			var target string
			target, err = os.Readlink(path)
			host[name] = linkTo + target
		default:
			var text []byte
			text, err = os.ReadFile(path)
			host[name] = s.disguise(name, string(text))
		}
		return err
	})
	return host, temporary, err
}

// disguise gives somePassword for the first whole password that the site has had, and no other.
func (s *site) disguise(name, text string) string {
	const shortest = 20
	if name != "file/password" || len(text) < shortest {
		return text
	}
	if s.password = cmp.Or(s.password, text); text != s.password {
		return text
	}
	return somePassword
}

// readBy gives what a way's refresh reads: the files in its folder, and then those one deeper. Its links lead nowhere.
func (p picture) readBy(way string) string {
	var text strings.Builder
	for depth := 1; depth <= 2; depth++ {
		for _, name := range p.paths() {
			if entry := p[name]; strings.HasPrefix(name, way+"/") && strings.Count(name, "/") == depth && entry != folder && !strings.HasPrefix(entry, linkTo) {
				text.WriteString(entry)
			}
		}
	}
	return text.String()
}

// checkWhole fails unless each path is as it last was, or as it is wanted.
func (s *site) checkWhole(host picture) error {
	for _, name := range slices.Concat(host.paths(), s.last.paths()) {
		if host[name] != s.last[name] && host[name] != s.want[name] {
			return fmt.Errorf("%s is neither old nor new: it has %d bytes, %.50q, was %.50q, and should be %.50q", name, len(host[name]), host[name], s.last[name], s.want[name])
		}
	}
	return nil
}

// checkSettled fails unless the host is as it is wanted, each refresh has seen it so, and nothing temporary is left.
func (s *site) checkSettled() error {
	host, temporary, err := s.look()
	if err != nil {
		return err
	}
	if s.disk != nil && s.forgotten {
		// The note of a single file's temporary one is not synced, and nothing else leads to it.
		temporary = slices.DeleteFunc(temporary, s.isOnHost)
	}
	if len(temporary) > 0 {
		return fmt.Errorf("temporary files are left: %q", temporary)
	}
	for _, name := range slices.Concat(host.paths(), s.want.paths()) {
		if host[name] != s.want[name] {
			return fmt.Errorf("%s is %.50q, and should be %.50q", name, host[name], s.want[name])
		}
	}
	for _, way := range ways() {
		seen, err := os.ReadFile(s.path(seenFolder, way))
		if want := strings.Replace(host.readBy(way), somePassword, s.password, 1); err != nil || string(seen) != want {
			return errors.Join(err, fmt.Errorf("a refresh of %s is lost", way))
		}
	}
	if s.undoes && maps.Equal(host, hostAt(original)) {
		if copies, _ := os.ReadDir(s.path(stateFolder, "undo")); len(copies) > 0 {
			return fmt.Errorf("all is undone, and undo/ still has %d folders", len(copies))
		}
	}
	return nil
}

func (s *site) checkHistory() error {
	if _, err := os.Stat(s.path(stateFolder, "history")); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	_, err := s.ask(s.Context(), "history", "--verify")
	return err
}

// checkLog fails if tend has taken anything for damaged, since it mends some damage without failing.
func (s *site) checkLog() error {
	log, err := os.ReadFile(s.path(logName))
	for line := range strings.Lines(string(log)) {
		if strings.Contains(line, "damaged") || strings.HasPrefix(line, "panic: ") {
			return errors.New("the log says: " + line)
		}
	}
	return err
}
