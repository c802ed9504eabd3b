package revision

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

var module = modulesDir + "/" + strings.Repeat("ab", 32)

func TestTheFormatOfAManifestIsFixed(t *testing.T) {
	r := files{"main.tend": "", "bin/run": "#!", "a b": "-> bin/run"}.pack(t)
	want := "tend revision 1\nlink\ta b\tbin/run\nexec\tbin/run\t2\t" + hashOf([]byte("#!")) +
		"\nfile\tmain.tend\t0\te3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855\n\n"
	if string(r.manifest) != want || string(r.ID()) != hashOf([]byte(want)) {
		t.Errorf("%s is of\n%s", r.ID(), r.manifest)
	}
}

func TestEverySourceGivesTheSameID(t *testing.T) {
	t.Parallel()
	dir := files{
		"main.tend": "x", "a/b/run": "#!/bin/sh", "a.b": "", "a/up": "-> ../main.tend", "dangling": "-> nowhere", "é " + strings.Repeat("n", 200): "long",
		IgnoreName: "*.log", "a/debug.log": "x", "main.tend~": "x", module + "/kept.log": "x",
	}.write(t)
	shell(t, dir, "mkdir empty; chmod 600 a.b; git init -q .; git add .; git -c user.name=Test -c user.email=test@example.com commit -qm first", "git", "tar")
	want := pack(t, dir)
	var own bytes.Buffer
	must(t, want.WriteArchive(&own))
	for name, archive := range map[string][]byte{
		"tar": shell(t, dir, "tar czf - ."), "pax": shell(t, dir, "tar --format=pax -czf - ."),
		"git": shell(t, dir, "git archive --format=tar.gz HEAD"), "own": own.Bytes(),
	} {
		got, err := ReadArchive(bytes.NewReader(archive))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if got.Close(); got.ID() != want.ID() {
			t.Errorf("%s gives\n%s\nand the folder\n%s", name, got.manifest, want.manifest)
		}
	}
	unpacked := filepath.Join(t.TempDir(), "new")
	must(t, want.Unpack(unpacked))
	must(t, compare(want.entries, unpacked))
	if pack(t, unpacked).ID() != want.ID() || pack(t, filepath.Join(dir, "main.tend")).ID() != want.ID() {
		t.Error("the unpacked tree, or the entry file, gives another ID")
	}
	if notes := strings.Join(want.Notes(), "\n"); !strings.Contains(notes, "a.b will be readable by all") {
		t.Errorf("notes: %s", notes)
	}
}

func TestWhatIsLeftOut(t *testing.T) {
	t.Parallel()
	const identity = "# created: today\nAGE-SECRET-KEY-1QQQ\n"
	for _, c := range []struct {
		name        string
		tree        files
		kept, noted string
	}{
		{"droppings", files{".git/config": "", "a/.git": "", "a~": "", ".a.swp": "", "#a#": "", ".#a": "-> me@host", ".tend/other": "", modulesDir + "/fetching-1/a": "", ".bashrc": ""}, ".bashrc", ""},
		{"patterns", files{IgnoreName: "# note\n/top\nany\nlogs/\nx/**/z\n*.o\n!keep.o\ndeep/**\n!a~\n", "top": "", "d/top": "", "d/any/a": "", "logs/a": "", "d/logs": "",
			"x/z": "", "x/1/2/z": "", "x/y": "", "a.o": "", "d/keep.o": "", "deep/a/b": "", "a~": ""}, ".tendignore a~ d/keep.o d/logs d/top x/y", ""},
		{"state", files{"state/state.db": "", "state/secrets/a": "", "n/cluster/member.json": ""}, "", "state is left out, since it looks like a state folder"},
		{"keys", files{"notes.txt": identity, "id": "-----BEGIN OPENSSH PRIVATE KEY-----\n", "doc": "say AGE-SECRET-KEY-1"}, "doc", "notes.txt is left out, since it looks like a private key"},
		{"wildcards ship no key", files{IgnoreName: "!*", "key": identity, "s/state.db": ""}, ".tendignore", "add !/key to .tendignore"},
		{"insisted", files{IgnoreName: "!/t/key\n!db/", "t/key": identity, "db/state.db": ""}, ".tendignore db/state.db t/key", ""},
		{"modules stay whole", files{IgnoreName: ".tend\n*~", module + "/a~": identity}, module + "/a~ .tendignore", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			c.tree["main.tend"] = ""
			dir := c.tree.write(t)
			archived, err := ReadArchive(bytes.NewReader(shell(t, dir, "tar czf - .", "tar")))
			must(t, err)
			defer archived.Close()
			for _, r := range []*Revision{pack(t, dir), archived} {
				got := strings.Join(strings.Fields(strings.Replace(paths(r), "main.tend", "", 1)), " ")
				if notes := strings.Join(r.Notes(), "\n"); got != c.kept || !strings.Contains(notes, c.noted) || c.noted == "" && notes != "" {
					t.Errorf("kept %q, with the notes %q", got, notes)
				}
			}
		})
	}
}

func TestAFileIsPackedAlone(t *testing.T) {
	dir := files{"site.tend": "site", "main.tend": "other", "diary": "", "state.db": "", lockName: "", module + "/a": ""}.write(t)
	r := pack(t, filepath.Join(dir, "site.tend"))
	if paths(r) != module+"/a main.tend tend.lock" || r.Size() != int64(len("site")) || !strings.Contains(r.Notes()[0], "packed alone") {
		t.Errorf("packed %s, with the notes %q", paths(r), r.Notes())
	}
}

func TestFoldersThatAreRefused(t *testing.T) {
	t.Parallel()
	for want, tree := range map[string]files{
		"has no main.tend":         {"site.tend": ""},
		"this is a state folder":   {"main.tend": "", "state.db": ""},
		"leads out of it":          {"main.tend": "", "a": "-> ../outside"},
		"malformed pattern \"[a\"": {"main.tend": "", IgnoreName: "[a"},
		"control character":        {"main.tend": "", "a\nb": ""},
		"no main.tend at its top":  {"main.tend": "", IgnoreName: "*.tend"},
	} {
		_, err := Pack(tree.write(t))
		wantError(t, err, ErrInvalid, want)
	}
	dir := files{"main.tend": "", "big": ""}.write(t)
	must(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o644))
	_, err := Pack(dir)
	wantError(t, err, ErrInvalid, `"pipe" is a device, a FIFO`)
	_, err = Pack(filepath.Join(dir, "pipe"))
	wantError(t, err, ErrInvalid, "a FIFO")
	must(t, os.Truncate(filepath.Join(dir, "big"), MaxSize+1))
	_, err = Pack(dir)
	wantError(t, err, ErrTooLarge, `512 MiB in all, and "big" goes beyond`)
	must(t, os.WriteFile(filepath.Join(dir, IgnoreName), []byte("big\npipe"), 0o644))
	pack(t, dir)
}
