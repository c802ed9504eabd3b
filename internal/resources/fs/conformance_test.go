package fs_test

import (
	"os"
	"syscall"
	"testing"

	"tend/internal/conformance"
	"tend/internal/resources/fs"
)

type (
	subject = conformance.Subject
	drifts  = []conformance.Drift
)

// on makes a case on a fresh host, all of which is observed unless the subject says otherwise.
func on(name string, setup func(h host) subject) conformance.Case {
	return conformance.Case{Name: name, Setup: func(t *testing.T) subject {
		h := newHost(t)
		s := setup(h)
		if s.Name = h.path(s.Name); s.Observe == nil {
			s.Observe = h.all
		}
		return s
	}}
}

func TestFileConforms(t *testing.T) {
	conformance.Run(t, conformance.Find(t, fs.Kinds(), "file"),
		on("new", func(h host) subject {
			return subject{
				Name: "a/b/f", Fields: fields{"content": "good", "mode": "0640"},
				Want: `a/ 755, a/b/ 755, a/b/f 640 "good"`,
				Drifts: drifts{
					{Name: "overwritten", Do: func() { h.write("a/b/f", "evil", 0o640) }},
					{Name: "chmod", Do: func() { h.chmod("a/b/f", 0o666) }},
					{Name: "deleted", Do: func() { h.remove("a/b/f") }},
					{Name: "ancestor renamed", Do: func() { h.must(os.Rename(h.path("a"), h.t.TempDir()+"/a")) }},
					{Name: "link", Do: func() { h.link("a/b/f", "nowhere") }},
					{Name: "fifo", Do: func() { h.remove("a/b/f"); h.must(syscall.Mkfifo(h.path("a/b/f"), 0o600)) }},
					{Name: "empty folder", Do: func() { h.remove("a/b/f"); h.mkdir("a/b/f") }},
				},
			}
		}),
		on("secret over a link", func(h host) subject {
			h.write("other", "keep", 0o644)
			h.link("f", "other")
			return subject{
				Name: "f", Fields: fields{"content": conformance.Secret("hunter2"), "validate": "test -s {}"},
				Want:   `f 600 "hunter2", other 644 "keep"`,
				Drifts: drifts{{Name: "appended", Do: func() { h.write("f", "hunter2 and more", 0o600) }}},
			}
		}),
		on("source", func(h host) subject {
			h.write("f", "old", 0o600)
			h.write("real", "one", 0o644)
			h.link("src", "real")
			return subject{
				Name: "f", Fields: fields{"source": h.path("src")},
				Want: `f 600 "one", real 644 "one", src -> real`,
				Drifts: drifts{{
					Name: "source edited", Do: func() { h.write("real", "two", 0o644) },
					Want: `f 600 "two", real 644 "two", src -> real`,
				}},
			}
		}),
		on("metadata only", func(h host) subject {
			h.write("f", "theirs", 0o666)
			return subject{
				Name: "f", Fields: fields{"mode": "go-w"}, Want: `f 644 "theirs"`,
				Drifts: drifts{{Name: "chmod", Do: func() { h.chmod("f", 0o664) }}},
			}
		}),
		on("absent", func(h host) subject {
			h.write("f", "old", 0o751)
			return subject{
				Name: "f", Fields: fields{"state": "absent"},
				Drifts: drifts{{Name: "back", Do: func() { h.write("f", "", 0o644) }}},
			}
		}),
	)
}

func TestSymlinkConforms(t *testing.T) {
	conformance.Run(t, conformance.Find(t, fs.Kinds(), "symlink"),
		on("new", func(h host) subject {
			return subject{
				Name: "d/l", Fields: fields{"target": "../nowhere"}, Want: "d/ 755, d/l -> ../nowhere",
				Drifts: drifts{
					{Name: "retargeted", Do: func() { h.link("d/l", "elsewhere") }},
					{Name: "deleted", Do: func() { h.remove("d") }},
				},
			}
		}),
		on("over a file", func(h host) subject {
			h.write("l", "old", 0o640)
			return subject{
				Name: "l", Fields: fields{"target": "t"}, Want: "l -> t",
				Drifts: drifts{{Name: "folder", Do: func() { h.remove("l"); h.mkdir("l") }}},
			}
		}),
		on("absent", func(h host) subject {
			h.link("l", "t")
			return subject{
				Name: "l", Fields: fields{"state": "absent"},
				Drifts: drifts{{Name: "back", Do: func() { h.link("l", "u") }}},
			}
		}),
	)
}

func TestDirConforms(t *testing.T) {
	conformance.Run(t, conformance.Find(t, fs.Kinds(), "dir"),
		on("new", func(h host) subject {
			return subject{
				Name: "a/d", Fields: fields{"mode": "2750"}, Want: "a/ 755, a/d/ 2750",
				Drifts: drifts{
					{Name: "chmod", Do: func() { h.chmod("a/d", 0o777) }},
					{Name: "file", Do: func() { h.remove("a/d"); h.write("a/d", "", 0o644) }},
					{Name: "dangling link", Do: func() { h.link("a/d", "nowhere") }},
				},
			}
		}),
		on("source", func(h host) subject {
			h.write("src/bin/run", "#!", 0o755)
			h.write("src/conf", "new", 0o644)
			h.link("src/link", "conf")
			h.write("to/d/conf", "old", 0o600)
			h.write("to/d/own", "own", 0o644)
			const rest = `d/conf 644 "new", d/link -> conf, d/own 644 "own"`
			return subject{
				Name: "to/d", Fields: fields{"source": h.path("src")}, Observe: func() string { return h.list("to") },
				Want: `d/ 755, d/bin/ 755, d/bin/run 755 "#!", ` + rest,
				Drifts: drifts{
					{Name: "copy edited", Do: func() { h.write("to/d/bin/run", "x", 0o755) }},
					{Name: "folder deleted", Do: func() { h.remove("to/d/bin") }},
					{
						Name: "source grew", Do: func() { h.write("src/bin/stop", "", 0o700) },
						Want: `d/ 755, d/bin/ 755, d/bin/run 755 "#!", d/bin/stop 700 "", ` + rest,
					},
				},
			}
		}),
		on("recurse", func(h host) subject {
			h.write("d/sub/plain", "", 0o666)
			h.write("d/sub/script", "", 0o744)
			h.write("d/managed", "", 0o666)
			h.write("outside", "", 0o666)
			h.link("d/link", "../outside")
			return subject{
				Name: "d", Fields: fields{"mode": "2750", "recurse": true}, Managed: []string{h.path("d/managed")},
				Want:   `d/ 2750, d/link -> ../outside, d/managed 666 "", d/sub/ 2750, d/sub/plain 640 "", d/sub/script 750 "", outside 666 ""`,
				Drifts: drifts{{Name: "deep chmod", Do: func() { h.chmod("d/sub/plain", 0o604) }}},
			}
		}),
		on("purge", func(h host) subject {
			for _, name := range []string{"d/kept", "d/odd\xff\n", "d/junk/deep/f", "d/way/kept", "d/way/stray", "d/owned/theirs", "outside/f"} {
				h.write(name, "x", 0o640)
			}
			h.link("d/link", "../outside")
			return subject{
				Name: "d", Fields: fields{"purge": true},
				Managed: []string{h.path("d/kept"), h.path("d/way/kept"), h.path("d/owned")},
				Want: `d/ 755, d/kept 640 "x", d/owned/ 755, d/owned/theirs 640 "x", d/way/ 755, d/way/kept 640 "x", ` +
					`outside/ 755, outside/f 640 "x"`,
				Drifts: drifts{{Name: "deep stray", Do: func() { h.write("d/way/new", "", 0o644) }}},
			}
		}),
		on("absent tree", func(h host) subject {
			h.write("d/sub/f", "x", 0o600)
			h.link("d/l", "sub")
			return subject{
				Name: "d", Fields: fields{"state": "absent", "recurse": true},
				Drifts: drifts{{Name: "back", Do: func() { h.write("d/f", "", 0o644) }}},
			}
		}),
	)
}
