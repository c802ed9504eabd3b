package locals

import (
	"encoding/binary"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"tend/internal/conformance"
	"tend/internal/host/durable"
	"tend/internal/host/facts"
	"tend/internal/host/litter"
	"tend/internal/resources/fetch"
	fskinds "tend/internal/resources/fs"
	"tend/resource"
)

// TestWhatAUserMadeGainsNothingFromTend has the moves that need one exact moment, or two steps.
func TestWhatAUserMadeGainsNothingFromTend(t *testing.T) {
	if !isolate(t) {
		return
	}
	for name, play := range map[string]func(*scene){
		"content swapped before a setuid":  swapBeforeSetuid,
		"a file held open over a chown":    holdOpenOverChown,
		"an ACL on a file that root takes": grantSelfAnACL,
		"a setuid file moved into place":   moveSetuidFile,
		"a link that root takes or copies": launderLink,
		"a file that waits for a secret":   squatOnSecret,
		"a candidate swapped":              swapCandidate,
		"a folder swapped in an archive":   swapArchivedFolder,
		"a link before a sweep":            linkBeforeSweep,
		"a fact that another user wrote":   plantFact,
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			play(s)
			for _, harm := range slices.Concat(s.harm(), s.copies()) {
				t.Error(harm)
			}
		})
	}
}

func (s *scene) declare(kind, name string, f fields) *conformance.Resource {
	kinds := slices.Concat(fskinds.Kinds(), fetch.Kinds())
	return conformance.Declare(s.t, conformance.Find(s.t, kinds, kind), s.path(name), s.expand(f))
}

// between checks a resource, lets the user move, and applies the plan.
func (s *scene) between(r *conformance.Resource, move func()) error {
	plan, err := r.Check()
	s.must(err)
	move()
	if plan.Step != nil {
		return plan.Step.ApplyAll(s.t.Context(), []resource.Step{plan.Step})[0]
	}
	return plan.Apply(s.t.Context())
}

func (s *scene) expect(name, want string) {
	s.t.Helper()
	var stat syscall.Stat_t
	content, err := os.ReadFile(s.path(name))
	s.must(err, syscall.Stat(s.path(name), &stat))
	if got := fmt.Sprintf("%d %o %s", stat.Uid, stat.Mode&0o7777, content); got != want {
		s.t.Errorf("%s is %q, want %q", name, got, want)
	}
}

func swapBeforeSetuid(s *scene) {
	r := s.declare("file", "home/d/f", fields{"content": "key=plain\n", "owner": 0, "mode": "4755"})
	s.must(s.between(r, func() { s.must(os.WriteFile(s.path("home/d/f"), []byte("theirs"), 0)) }))
	s.expect("home/d/f", "0 4755 key=plain\n")
}

func holdOpenOverChown(s *scene) {
	var held *os.File
	r := s.declare("file", "home/d/f", fields{"content": "key=plain\n", "owner": 0})
	s.must(s.between(r, func() {
		var err error
		held, err = os.OpenFile(s.path("home/d/f"), os.O_WRONLY, 0)
		s.must(err)
	}))
	_, err := held.WriteString("theirs")
	s.must(err, held.Close())
	s.expect("home/d/f", "0 644 key=plain\n")
}

func grantSelfAnACL(s *scene) {
	const name, anyID = "system.posix_acl_access", ^uint32(0)
	type entry struct {
		Tag, Rights uint16
		ID          uint32
	}
	acl, err := binary.Append([]byte{2, 0, 0, 0}, binary.LittleEndian, []entry{{1, 6, anyID}, {2, 4, intruder}, {4, 4, anyID}, {16, 4, anyID}, {32, 0, anyID}})
	if s.must(err); unix.Setxattr(s.path("home/d/f"), name, acl, 0) != nil {
		s.t.Skip("needs ACLs")
	}
	s.declare("file", "home/d/f", fields{"content": "private", "owner": 0, "group": 0, "mode": "0640"}).MustConverge()
	if _, err := unix.Getxattr(s.path("home/d/f"), name, nil); err == nil {
		s.t.Error("the user can still read the file")
	}
}

func moveSetuidFile(s *scene) {
	s.must(os.Chown(s.path("home/d/f"), 0, 0), os.Chmod(s.path("home/d/f"), fs.ModeSetuid|0o755))
	s.declare("file", "home/d/f", fields{"content": "other"}).MustConverge()
	s.expect("home/d/f", "0 755 other")
}

func squatOnSecret(s *scene) {
	s.must(os.Chmod(s.path("out"), fs.ModeSticky|0o777), os.Rename(s.path("home/d/f"), s.path("out/f")))
	s.declare("file", "out/f", fields{"content": conformance.Secret("hunter2")}).MustConverge()
	s.expect("out/f", "0 600 hunter2")
}

func launderLink(s *scene) {
	s.link("home/d/way", "canary", intruder)
	s.must(os.Symlink("../f", s.path("home/d/sub/near")), os.Lchown(s.path("home/d/sub/near"), intruder, intruder))
	s.declare("dir", "out/copy", fields{"source": "$/home/d"}).MustConverge()
	s.declare("dir", "home", fields{"owner": 0, "recurse": true}).MustConverge()
	for _, folder := range []string{"out/copy", "home/d"} {
		_, err := s.declare("file", folder+"/way/f", fields{"owner": intruder}).Converge()
		s.refused(err, "is not followed")
		var near syscall.Stat_t
		if s.must(syscall.Lstat(s.path(folder+"/sub/near"), &near)); near.Uid != 0 {
			s.t.Errorf("in %s, a link within the tree has stayed the user's", folder)
		}
	}
}

// The validator itself plays the user, so that the swap comes just before it opens the candidate.
func swapCandidate(s *scene) {
	script := fmt.Sprintf("ln -sf %s %s/.tend-*; cat {}; false", s.path("canary/f"), s.path("home/d"))
	_, err := s.declare("file", "home/d/f", fields{"content": "new", "validate": script}).Converge()
	s.refused(err, "validate refused")
	s.hear(nil, err)
}

func swapArchivedFolder(s *scene) {
	f := fields{"owner": intruder}
	renamed(s, f)
	s.must(os.RemoveAll(s.path("home/d/sub")))
	r := s.declare("archive", "", f)
	r.Env.UndoDir = "" // Otherwise the copy for undo meets the link first.
	s.refused(s.between(r, func() {
		s.must(os.RemoveAll(s.path("home/d")), os.Symlink("../canary", s.path("home/d")), os.Lchown(s.path("home/d"), intruder, intruder))
	}), "is not followed")
}

func linkBeforeSweep(s *scene) {
	temp, state := durable.TempName("x"), s.t.TempDir()
	s.must(os.Mkdir(s.path("given/sub/"+temp), 0o700))
	crashed := litter.With(s.t.Context(), litter.Open(state))
	litter.Note(crashed, s.path("home/d/sub/"+temp))
	litter.Note(crashed, s.path("home/d/empty"))
	s.link("home/d/sub", "given/sub", intruder)
	s.link("home/d/empty", "canary", intruder)
	next := litter.Open(state)
	defer next.Close()
	s.refused(next.SweepHost(), "is not followed")
	_, err := os.Stat(s.path("given/sub/" + temp))
	s.must(err)
}

func plantFact(s *scene) {
	script := s.path("out/fact")
	s.must(os.WriteFile(script, []byte("#!/bin/sh\ncat "+s.path("canary/f")), 0o755), os.Chown(script, intruder, intruder))
	_, err := facts.Custom(s.t.Context(), []string{s.path("out")})
	s.refused(err, "belongs to another user")
	s.must(os.Chown(script, 0, 0), os.Chmod(s.path("out"), 0o777))
	_, err = facts.Custom(s.t.Context(), []string{s.path("out")})
	s.refused(err, "anyone may write")
}
