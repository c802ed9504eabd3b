package watch

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"tend/internal/testkit/testns"
	"tend/resource"
)

// mount mounts a new tmpfs if from is empty, and otherwise binds it.
func (r *rig) mount(from, to string) {
	r.Helper()
	if from == "" {
		must(r, unix.Mount("none", r.path(to), "tmpfs", 0, ""))
	} else {
		must(r, unix.Mount(r.path(from), r.path(to), "", unix.MS_BIND, ""))
	}
	r.Cleanup(func() { _ = unix.Unmount(r.path(to), unix.MNT_DETACH) })
}

func (r *rig) unmount(name string) {
	r.Helper()
	must(r, unix.Unmount(r.path(name), unix.MNT_DETACH))
}

func TestMountsOverAnAncestor(t *testing.T) {
	if !testns.User(t, 0) {
		return
	}
	r := newRig(t)
	r.sh("mkdir -p 'm n/d'; echo under >'m n/d/f'")
	for _, w := range []resource.Watch{{Path: "m n/d/f"}, {Path: ".", Scope: resource.Tree}} {
		v := r.view(w)
		r.mount("", "m n")
		r.await("the mount", v.isCurrent)
		r.follows(v, "mkdir 'm n/d'; echo 1 >'m n/d/f'", "echo 2 >'m n/d/f'")
		r.unmount("m n")
		r.await("the unmount", v.isCurrent)
		r.follows(v, "echo more >>'m n/d/f'")
		v.Close()
	}
	r.awaitEmpty()
}

func TestAMountReplacedByItsTwin(t *testing.T) {
	if !testns.User(t, 0) {
		return
	}
	r := newRig(t)
	r.sh("mkdir m")
	r.mount("", "m")
	v := r.view(resource.Watch{Path: "m/f"})
	for range 20 {
		r.unmount("m")
		r.mount("", "m")
		must(t, os.WriteFile(r.path("m/f"), nil, 0o600))
		r.await("the new mount", v.isCurrent)
		r.follows(v, "echo 1 >m/f")
	}
}

func TestMountPointsHaveTheirOwnWatch(t *testing.T) {
	if !testns.User(t, 0) {
		return
	}
	r := newRig(t)
	r.sh("mkdir etc elsewhere m; echo under >etc/hosts; echo over >elsewhere/hosts")
	for _, w := range []resource.Watch{{Path: "etc/hosts"}, {Path: "etc", Scope: resource.Children}} {
		v := r.view(w)
		r.mount("elsewhere/hosts", "etc/hosts")
		r.await("the mount", v.isCurrent)
		r.follows(v, "echo 1 >etc/hosts", "echo 2 >elsewhere/hosts", "mv elsewhere/hosts elsewhere/moved; echo 3 >etc/hosts",
			"echo 4 >etc/hosts; mv elsewhere/moved elsewhere/hosts")
		r.unmount("etc/hosts")
		r.await("the unmount", v.isCurrent)
		v.Close()
	}
	r.mount("", "m")
	r.follows(r.view(resource.Watch{Path: "m"}), "chmod 700 m", "chmod 750 m")
}

func TestOneDirectoryByTwoMounts(t *testing.T) {
	if !testns.User(t, 0) {
		return
	}
	r := newRig(t)
	r.sh("mkdir d m")
	r.mount("d", "m")
	first, second := r.view(resource.Watch{Path: "d/f"}), r.view(resource.Watch{Path: "m/f"})
	r.follows(first, "echo 1 >m/f")
	r.follows(second, "echo 2 >d/f")
	first.Close()
	r.follows(second, "echo 3 >d/f", "echo 4 >d/f")
	first = r.view(resource.Watch{Path: "d/f"})
	r.follows(first, "mv d e; mkdir d; echo 5 >d/f", "echo 6 >d/f")
	r.follows(second, "echo 7 >e/f", "echo 8 >e/f")
}

func TestMountsFeed(t *testing.T) {
	if !testns.User(t, 0) {
		return
	}
	r := newRig(t)
	r.sh("mkdir m")
	c := r.count(resource.Watch{Feed: Mounts{}})
	r.mount("", "m")
	r.await("the mount", func() bool { return c.Load() > 0 })
}
