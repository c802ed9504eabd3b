package system

import (
	"os"
	"strings"
	"testing"

	"tend/internal/conformance"
)

func tmpfs(options string) fields {
	return fields{"device": "tmpfs", "fstype": "tmpfs", "options": options}
}

func (h *host) flags(point string) string {
	return h.sh("findmnt -n -o FSTYPE,VFS-OPTIONS --raw --mountpoint '" + point + "' || ls")
}

func TestMountConforms(t *testing.T) {
	if needMount(t); !isolate(t) {
		return
	}
	subject := func(h *host, point string, f fields, want string, drifts ...string) conformance.Subject {
		s := conformance.Subject{Name: h.dir + "/" + point, Fields: f, Want: want}
		s.Observe = func() string { return h.flags(s.Name) + strings.ReplaceAll(h.read("/etc/fstab"), h.dir, "") }
		for _, script := range drifts {
			s.Drifts = append(s.Drifts, h.drift(script))
		}
		return s
	}
	conform(t, "mount", func(h *host) conformance.Subject {
		return subject(h, "a/b c", tmpfs("noexec,size=1M"), "tmpfs rw,noexec,relatime\n# mine\ntmpfs /a/b\\040c tmpfs noexec,size=1M 0 0\n",
			"umount 'a/b c'", "mount -o remount,exec,ro 'a/b c'", "mount -t ramfs x 'a/b c'", "sed -i 2d /etc/fstab", "sed -i s/noexec/exec/ /etc/fstab")
	}, func(h *host) conformance.Subject {
		h.sh("mkdir m; mount -t tmpfs -o noexec,noatime other m; echo \"tmpfs  $PWD/m/  tmpfs noexec 0 2\" >>/etc/fstab")
		return subject(h, "m", tmpfs("nodev"), "tmpfs rw,nodev,relatime\n# mine\ntmpfs /m tmpfs nodev 0 2\n", "umount m")
	}, func(h *host) conformance.Subject {
		h.sh("mkdir src")
		return subject(h, "m", fields{"device": h.dir + "/src", "options": []string{"bind", "ro"}}, "tmpfs ro,relatime\n# mine\n/src /m none bind,ro 0 0\n",
			"mount -o remount,bind,rw m", "umount m", "mv src old; mkdir src")
	}, func(h *host) conformance.Subject {
		h.sh("mkdir m; mount -t ramfs -o nosuid x m; echo \"x $PWD/m ramfs nosuid\" >>/etc/fstab")
		return subject(h, "m", fields{"state": "absent"}, "m\n# mine\n", "mount -t tmpfs x m")
	})
}

func TestMountOptions(t *testing.T) {
	if needMount(t); !isolate(t) {
		return
	}
	h := newHost(t)
	point := h.dir + "/m"
	// The kernel respells the first two, hides the third, and never sees the rest.
	const respelled = "size=1%,nr_inodes=1k,mode=1777,nofail,x-mine=1"
	declared := func(options string) fields {
		f := tmpfs(options)
		f["persist"] = false
		return f
	}
	r := declare(t, "mount", point, declared("noexec,"+respelled))
	expectChanges(t, r, "state: unmounted -> mounted")
	h.sh("touch m/kept")
	expectChanges(t, r, "")
	r.Redeclare(declared(respelled))
	expectChanges(t, r, "options: noexec -> exec")
	h.sh("mount --options-mode ignore -o remount,size=8k m")
	expectChanges(t, r, "options: size=8k -> size=1%")
	r.Redeclare(declared("size=2M,ro,strictatime"))
	r.MustConverge()
	expect(t, h.flags(point)+h.sh("ls m; cat /etc/fstab"), "tmpfs ro\nkept\n# mine\n")
	expectChanges(t, declare(t, "mount", point, fields{"device": "none", "fstype": "tmpfs", "persist": false}), "")

	h.sh("umount m; mount -t tmpfs -o mode=700 tmpfs m")
	expectFailure(t, declare(t, "mount", point, tmpfs("mode=0755")), "a remount did not change mode=700 to mode=0755")
	expect(t, h.read("/etc/fstab"), "# mine\n")
}

func TestBindMounts(t *testing.T) {
	if needMount(t); !isolate(t) {
		return
	}
	h := newHost(t)
	h.sh("mkdir src; mount -t tmpfs -o nosuid,noexec x src; echo text >src/file")
	r := declare(t, "mount", h.dir+"/m", fields{"device": h.dir + "/src", "options": "bind,exec"})
	r.MustConverge()
	expect(t, h.flags(h.dir+"/m")+h.flags(h.dir+"/src"), "tmpfs rw,nosuid,relatime\ntmpfs rw,nosuid,noexec,relatime\n")

	declare(t, "mount", h.dir+"/file", fields{"device": h.dir + "/src/file", "options": "bind"}).MustConverge()
	expect(t, h.sh("cat file"), "text\n")

	h.sh("mkdir self; ln -s self link")
	r = declare(t, "mount", h.dir+"/link", fields{"device": h.dir + "/self", "options": "bind,noexec"})
	r.MustConverge()
	r.Redeclare(fields{"device": h.dir + "/self", "options": "bind"})
	r.MustConverge()
	expect(t, h.flags(h.dir+"/self"), "tmpfs rw,relatime\n")
}

func TestAFailedMountLeavesAllAsItWas(t *testing.T) {
	if needMount(t); !isolate(t) {
		return
	}
	h := newHost(t)
	point := h.dir + "/m"
	expectFailure(t, declare(t, "mount", point+"/deep/down", fields{"device": "x", "fstype": "nosuchfs"}), "mount: ")
	expectFailure(t, declare(t, "mount", point, fields{"device": h.dir + "/disk"}), "does not exist")
	expect(t, h.sh("ls; cat /etc/fstab"), "# mine\n")

	declare(t, "mount", point, tmpfs("nodev")).MustConverge()
	state := func() string { return h.flags(point) + h.sh("ls m; cat /etc/fstab") }
	busy, err := os.Create(point + "/open")
	if err != nil {
		t.Fatal(err)
	}
	defer busy.Close()
	before := state()
	expectFailure(t, declare(t, "mount", point, fields{"device": "x", "fstype": "nosuchfs"}), "mount: ")
	expectFailure(t, declare(t, "mount", point, fields{"device": "x", "fstype": "ramfs"}), "busy")
	expectFailure(t, declare(t, "mount", point, fields{"state": "absent"}), "busy")
	expect(t, state(), before)
}

func TestALineCannotTakeBackAnotherKindsEdit(t *testing.T) {
	if needMount(t); !isolate(t) {
		return
	}
	h, kinds := newHost(t), Kinds()
	beside := func(kind, name string, f fields) *conformance.Resource {
		return conformance.Declare(t, conformance.Find(t, kinds, kind), name, f)
	}
	beside("mount", h.dir+"/m", tmpfs("nodev")).MustConverge()
	beside("hostname", "web1", nil).MustConverge()
	before := h.sh("cat /etc/fstab /etc/hostname")
	expectFailure(t, beside("line", "a", fields{"path": "/etc/fstab", "match": "^tmpfs", "state": "absent"}), "take back the edit of mount[")
	expectFailure(t, beside("line", "b", fields{"path": "/etc/hostname", "text": "web2"}), `take back the edit of hostname["web1"]`)
	expect(t, h.sh("cat /etc/fstab /etc/hostname"), before)
}
