package crash

import (
	"maps"
	"testing"
)

// rounds is how many changes a site goes through before it is undone.
const rounds = 3

func (s *site) startApply() { s.start("apply", programFolder, "--removal-limit", "100") }

func (s *site) startDaemon() { s.start("run", programFolder, "--removal-limit", "100") }

func (s *site) apply() {
	s.Helper()
	s.startApply()
	s.must(s.wait())
	s.must(s.checkSettled())
	s.must(s.checkHistory())
	s.last = s.want
}

// waver may change the program before a restart: to another version, or to one without its resources.
func (s *site) waver(version int) int {
	if s.oneIn(2) {
		version = s.random.IntN(1 + versions)
		s.edit(version)
	}
	return version
}

func TestKillsDuringAnApply(t *testing.T) {
	campaignFor(t, 40, []string{"first start", "converge", "undo"}, func(s *site) {
		s.undoes = true
		change := func(phase string, version int) int {
			s.edit(version)
			s.attack(phase, s.startApply, nil)
			for version = s.waver(version); s.oneIn(3); version = s.waver(version) {
				s.attack(recovery, s.startApply, nil)
			}
			s.apply()
			return version
		}
		version := change("first start", s.other(original))
		for range rounds {
			if version == original || s.oneIn(2) {
				version = change("converge", s.other(version))
			} else {
				version = change("undo", original)
			}
		}
		s.edit(original)
		s.apply()
	})
}

// Without undo, nothing in the next program or in the store leads to the files that were being written.
func TestKillsBeforeTheResourcesAreForgotten(t *testing.T) {
	campaignFor(t, 10, []string{"forget"}, func(s *site) {
		version := original
		for range rounds {
			version = s.other(version)
			s.edit(version)
			s.attack("forget", s.startApply, nil)
			s.edit(original)
			s.want = s.last
			s.apply()
			s.edit(version)
			s.apply()
		}
	})
}

func TestKillsDuringAReload(t *testing.T) {
	campaignFor(t, 24, []string{"reload", "live undo"}, func(s *site) {
		s.undoes = true
		restart := func() {
			s.startDaemon()
			s.must(s.awaitConverged(s.Context()))
			s.must(s.awaitSettled(s.Context()))
			s.last = s.want
		}
		version := s.other(original)
		s.edit(version)
		restart()
		for range 2 * rounds {
			phase := "reload"
			if version = s.other(version); !maps.Equal(s.last, hostAt(original)) && s.oneIn(2) {
				phase, version = "live undo", original
			}
			s.attack(phase, func() { s.edit(version) }, s.awaitSettled)
			for version = s.waver(version); s.oneIn(4); version = s.waver(version) {
				s.attack(recovery, s.startDaemon, s.awaitConverged)
			}
			restart()
		}
		s.edit(original)
		s.must(s.awaitSettled(s.Context()))
		s.must(s.checkHistory())
	})
}
