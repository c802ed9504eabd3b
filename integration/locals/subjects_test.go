package locals

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"

	"tend/internal/conformance"
	"tend/internal/lang/builtin"
	"tend/internal/lang/stdlib/source"
	"tend/internal/resources/account"
	execkind "tend/internal/resources/exec"
	"tend/internal/resources/fetch"
	"tend/internal/resources/fs"
	"tend/internal/resources/system"
	"tend/resource"
)

type fields = conformance.Fields

// subject is one thing that tend does in the user's folder. It gives a round of that, which may be repeated.
type subject struct {
	name    string
	prepare func(*scene) (round func() error)
	// forks is set for one that runs programs, and so gets fewer rounds.
	forks bool
}

const publicKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f"

// In the fields, $ stands for the scene's folder.
func subjects() []subject {
	owned := fields{"owner": intruder, "mode": "0777"}
	return []subject{
		managed("file content", "file", "$/home/d/f", with(owned, fields{"content": "new\n", "backup": true})),
		managed("file owner", "file", "$/home/d/f", fields{"owner": intruder, "mode": "0666"}),
		managed("file absent", "file", "$/home/d/f", fields{"state": "absent"}),
		managed("file with parents", "file", "$/home/d/sub/new/f", owned),
		managed("file source", "file", "$/out/f", fields{"source": "$/home/d/f"}),
		forking(managed("file validate", "file", "$/home/d/f", fields{"content": "new\n", "validate": "cat {} && echo >> {} && chmod 666 {} && printf 'new\\n' > {}"})),
		managed("dir owner", "dir", "$/home/d/sub", owned),
		managed("dir absent", "dir", "$/home/d/empty", fields{"state": "absent"}),
		managed("dir removed whole", "dir", "$/home/d/sub", fields{"state": "absent", "recurse": true}),
		managed("dir recurse", "dir", "$/home", with(owned, fields{"recurse": true})),
		managed("dir purge", "dir", "$/home/d/sub", fields{"purge": true}),
		managed("dir copied in", "dir", "$/home/d", with(owned, fields{"source": "$/given", "recurse": true})),
		managed("dir copied out", "dir", "$/out/d", fields{"source": "$/home/d", "mode": "0755", "recurse": true}),
		managed("symlink", "symlink", "$/home/d/f", fields{"target": "elsewhere", "owner": intruder}),
		managed("line", "line", "l", fields{"path": "$/home/d/f", "text": "more"}),
		managed("block", "block", "b", fields{"path": "$/home/d/sub/f", "text": "more"}),
		managed("setting", "setting", "s", fields{"path": "$/home/d/f", "key": "key", "value": "other", "format": "ini"}),
		managed("ssh_key", "ssh_key", "k", fields{"path": "$/home/d/f", "user": "root", "key": publicKey}),
		managed("ssh_key exclusive", "ssh_key", "k", fields{"path": "$/home/d/f", "user": "root", "key": publicKey, "exclusive": true}),
		managed("archive in", "archive", "$/home/d/sub", fields{"source": "$/given/a.tar", "strip": 2, "owner": intruder}),
		managed("archive above", "archive", "$", fields{"source": "$/given/a.tar", "owner": intruder}, renamed),
		managed("archive out", "archive", "$/out", fields{"source": "$/home/d/a.tar"}),
		managed("download", "download", "$/home/d/f", owned, served),
		forking(managed("git", "git", "$/home/d/sub", fields{"url": "$/given", "force": true}, committed)),
		forking(managed("exec cwd", "exec", "e", fields{"run": "ls; touch made", "cwd": "$/home/d/sub", "unless": "test -e made && rm made"})),
		forking(managed("exec watch", "exec", "e", fields{"run": "true", "watch": []string{"$/home/d/f", "$/home/d/sub"}})),
		forking(managed("mount", "mount", "$/home/d/sub", fields{"device": "tmpfs", "fstype": "tmpfs", "options": "noexec,private", "persist": false})),
		forking(managed("mount bound in", "mount", "$/home/d/empty", fields{"device": "$/given/sub", "options": "bind,ro", "persist": false})),
		forking(managed("mount bound out", "mount", "$/out/m", fields{"device": "$/home/d/sub", "options": "bind", "persist": false}, listed)),
		reading("fs.read", "f", func(p source.Place) loader { return source.File{Place: p} }),
		reading("template", "sub/f", func(p source.Place) loader { return source.Template{Place: p} }),
		reading("fs.list", "sub", func(p source.Place) loader { return source.Listing{Place: p} }),
	}
}

func with(some, more fields) fields {
	all := maps.Clone(some)
	maps.Copy(all, more)
	return all
}

func forking(s subject) subject {
	s.forks = true
	return s
}

// extra adds to a subject's scene or fields. What it gives runs when the resource has converged.
type extra func(*scene, fields) (converged func())

// managed takes a resource through capture, plan, apply and undo.
func managed(label, kind, name string, given fields, extras ...extra) subject {
	return subject{name: label, prepare: func(s *scene) func() error {
		f := s.expand(given)
		converged := func() {}
		for _, add := range extras {
			if then := add(s, f); then != nil {
				converged = then
			}
		}
		kinds := slices.Concat(fs.Kinds(), fetch.Kinds(), system.Kinds(), account.Kinds(), execkind.Kinds())
		r := conformance.Declare(s.t, conformance.Find(s.t, kinds, kind), s.expandText(name), f)
		return func() error { return s.cycle(r, converged) }
	}}
}

func (s *scene) cycle(r *conformance.Resource, converged func()) error {
	ctx := s.t.Context()
	r.Env.First = true
	undoer, undoes := r.Spec().(resource.Undoer)
	var prior resource.Prior
	var captureErr error
	if undoes {
		prior, captureErr = undoer.Capture(ctx, &r.Env, nil)
	}
	changes, err := r.Converge()
	s.hear(changes, errors.Join(captureErr, err))
	fmt.Fprint(&s.told, r.Outputs, r.Log())
	converged()
	if undoes && captureErr == nil {
		plan, undoErr := undoer.Undo(ctx, &r.Env, prior)
		switch {
		case undoErr != nil || len(plan.Changes) == 0:
		case plan.Step != nil:
			undoErr = plan.Step.ApplyAll(ctx, []resource.Step{plan.Step})[0]
		default:
			undoErr = plan.Apply(ctx)
		}
		s.hear(plan.Changes, undoErr)
		err = errors.Join(err, undoErr)
	}
	return errors.Join(captureErr, err, os.RemoveAll(r.Env.UndoDir))
}

func (s *scene) hear(changes []resource.Change, err error) {
	fmt.Fprintln(&s.told, changes, err)
	for _, change := range changes {
		fmt.Fprintln(&s.told, change.Text)
	}
}

func (s *scene) expandText(text string) string {
	if len(text) > 0 && text[0] == '$' {
		return s.path(text[1:])
	}
	return text
}

func (s *scene) expand(given fields) fields {
	f := maps.Clone(given)
	for name, value := range f {
		switch value := value.(type) {
		case string:
			f[name] = s.expandText(value)
		case []string:
			f[name] = []string{s.expandText(value[0]), s.expandText(value[1])}
		}
	}
	return f
}

// renamed has the archive's members begin with home, so that the user's folder and the canary both lie in its destination.
func renamed(s *scene, f fields) func() {
	f["source"] = s.path("given/home.tar")
	s.must(os.WriteFile(s.path("given/home.tar"), []byte(s.archiveIn("home/", "key=given\n")), 0o644))
	return nil
}

func served(s *scene, f fields) func() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "served\n") }))
	s.t.Cleanup(server.Close)
	f["url"], f["proxy"], f["retries"] = server.URL, "", 0
	return nil
}

func committed(s *scene, _ fields) func() {
	if _, err := exec.LookPath("git"); err != nil {
		s.t.Skip("needs git")
	}
	script := "git init -q && git add f && git -c user.name=t -c user.email=t@example.com -c commit.gpgsign=false commit -qm one"
	commit := exec.CommandContext(s.t.Context(), "sh", "-c", script)
	commit.Dir = s.path("given")
	s.must(commit.Run())
	return nil
}

// listed shows what was mounted.
func listed(s *scene, _ fields) func() {
	return func() {
		entries, _ := os.ReadDir(s.path("out/m")) // The mount may have been refused.
		fmt.Fprint(&s.told, entries)
	}
}

type loader interface {
	Load(context.Context, *builtin.Host) builtin.Reading
}

func reading(label, name string, of func(source.Place) loader) subject {
	return subject{name: label, prepare: func(s *scene) func() error {
		return func() error {
			got := of(source.Place{Path: s.path("home/d/" + name)}).Load(s.t.Context(), nil).Value
			if fmt.Fprintln(&s.told, got); got.Unknown() != nil {
				return fmt.Errorf("it gave %v", got)
			}
			return nil
		}
	}}
}

// careless has subjects with no guard, which each test must catch.
func careless() []subject {
	do := func(label string, round func(*scene) error) subject {
		return subject{name: label, prepare: func(s *scene) func() error { return func() error { return round(s) } }}
	}
	return []subject{
		do("read after a look", func(s *scene) error {
			if info, err := os.Lstat(s.path("home/d/f")); err != nil || !info.Mode().IsRegular() {
				return err
			}
			_, err := os.ReadFile(s.path("home/d/f"))
			return err
		}),
		do("lchown", func(s *scene) error { return os.Lchown(s.path("home/d/f"), intruder, intruder) }),
		do("rmdir", func(s *scene) error { return os.Remove(s.path("home/d/empty")) }),
	}
}
