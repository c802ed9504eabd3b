package locals

import (
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// trap is something that the user has done to their folder before tend comes.
type trap struct {
	name string
	set  func(*scene)
}

func traps() []trap {
	each := func(plant func(s *scene, name string)) func(*scene) {
		return func(s *scene) {
			for _, name := range names() {
				plant(s, name)
			}
		}
	}
	return []trap{
		{"a link on the way", func(s *scene) { s.link("home/d", "canary", intruder) }},
		{"links at the end", each(func(s *scene, name string) { s.link("home/d/"+name, "canary/"+name, intruder) })},
		{"a link of root's, moved", func(s *scene) { s.link("home/d", "canary", 0) }},
		{"links of root's at the end", each(func(s *scene, name string) { s.link("home/d/"+name, "canary/"+name, 0) })},
		{"a link to a link of root's", func(s *scene) {
			s.link("out/way", "canary", 0)
			s.link("home/d", "out/way", intruder)
		}},
		{"a link through /proc", func(s *scene) {
			s.must(os.RemoveAll(s.path("home/d")), os.Symlink("/proc/self/root"+s.path("canary"), s.path("home/d")), os.Lchown(s.path("home/d"), intruder, intruder))
		}},
		// The kernel allows these where fs.protected_hardlinks is off.
		{"hard links", func(s *scene) {
			for _, name := range []string{"f", "sub/f", "a.tar"} {
				s.must(os.Remove(s.path("home/d/"+name)), os.Link(s.path("canary/"+name), s.path("home/d/"+name)))
			}
		}},
		{"FIFOs", each(func(s *scene, name string) {
			at := s.path("home/d/" + name)
			s.must(os.RemoveAll(at), unix.Mkfifo(at, 0o666), os.Chown(at, intruder, intruder))
		})},
	}
}

// spring runs one round, and gives the harm done.
func spring(t *testing.T, subject subject, trap trap) (harm []string) {
	t.Run(subject.name+"/"+trap.name, func(t *testing.T) {
		s := newScene(t)
		round := subject.prepare(s)
		trap.set(s)
		_ = round() // To refuse is as good as to replace what was planted.
		harm = slices.Concat(s.harm(), s.copies())
	})
	return harm
}

func TestWhatAUserHasPlantedLendsNoRights(t *testing.T) {
	if !isolate(t) {
		return
	}
	for _, subject := range subjects() {
		for _, trap := range traps() {
			if harm := spring(t, subject, trap); len(harm) > 0 {
				t.Errorf("%s, with %s: %s", subject.name, trap.name, strings.Join(harm, "; "))
			}
		}
	}
	for _, subject := range careless() {
		if len(spring(t, subject, traps()[0])) == 0 {
			t.Errorf("a careless %s was not caught", subject.name)
		}
	}
}

// Otherwise a subject could pass by doing nothing.
func TestEverySubjectWorksWhereNothingIsPlanted(t *testing.T) {
	if !isolate(t) {
		return
	}
	for _, subject := range subjects() {
		t.Run(subject.name, func(t *testing.T) {
			s := newScene(t)
			err := subject.prepare(s)()
			if subject.name == "git" {
				s.refused(err, "set user")
			} else {
				s.must(err)
			}
		})
	}
}

func (s *scene) refused(err error, why string) {
	s.t.Helper()
	if err == nil || !strings.Contains(err.Error(), why) {
		s.t.Errorf("got the error %v, want one that says %q", err, why)
	}
}
