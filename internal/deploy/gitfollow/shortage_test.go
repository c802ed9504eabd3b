package gitfollow

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"tend/internal/model/deploy"
)

// starveGit has the real git run with no descriptor to spare, on the call that the returned file counts down to.
func (l *lab) starveGit() (countdown string) {
	git, err := exec.LookPath("git")
	l.must(err)
	dir := l.TempDir()
	countdown = filepath.Join(dir, "countdown")
	l.must(os.WriteFile(filepath.Join(dir, "git"), fmt.Appendf(nil, `#!/bin/sh
		read n < %[1]q; echo $((n-1)) > %[1]q
		if test $n = 0; then ulimit -n 3; fi
		exec %[2]q "$@"`, countdown, git), 0o755))
	l.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	return countdown
}

func aShortageRefusesNothing(l *lab) {
	f, setup := l.voter(), l.setup()
	setup.Folder = ":si*te"
	l.configure(setup)
	l.sh("mkdir ':si*te'; touch ':si*te/main.tend'")
	l.push("one")
	l.want(l.look(f), Submitted, "", "one!")

	// The check of a revision that cannot read or write it calls it invalid.
	l.push("two")
	l.before = func() error {
		return fmt.Errorf("%w: %w", deploy.ErrInvalid, os.WriteFile("/dev/full", []byte("x"), 0))
	}
	l.want(l.look(f), Pending, "no space left", "one!")

	countdown := l.starveGit()
	// A fetch that fails is repeated at once, so the first call to spoil is the one after those.
	const fetching = 5
	for call := fetching; ; call++ {
		l.must(os.WriteFile(countdown, fmt.Appendln(nil, call), 0o644))
		status := l.look(f)
		if left, _ := os.ReadFile(countdown); left[0] != '-' {
			l.want(status, Submitted, "", "one! two!")
			return
		}
		l.want(status, Pending, "git", "one!")
	}
}
