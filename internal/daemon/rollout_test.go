package daemon

import (
	"archive/tar"
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tend/internal/engine"
	"tend/internal/host/sealed"
)

// survey gives the mode and content of all beneath a folder.
func (n *testNode) survey(folder string) map[string]string {
	found := map[string]string{}
	_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			text, _ := os.ReadFile(path)
			found[strings.TrimPrefix(path, folder)] = info.Mode().String() + " " + string(text)
		}
		return err
	})
	return found
}

func (n *testNode) tarOf(name, text string) string {
	var packed bytes.Buffer
	out := tar.NewWriter(&packed)
	n.must(out.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(text))}))
	_, err := out.Write([]byte(text))
	n.must(err)
	n.must(out.Close())
	return packed.String()
}

func TestARollbackLeavesTheHostAsItWas(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"at once", "after a restart", "after it was applied"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			n := newNode(t)
			n.fill(n.root, tree{"foreign": "theirs", "hosts": "one\n", "junk/stray": "precious", "unpacked/member": "by hand"})
			log := filepath.Join(t.TempDir(), "restarts")
			restart := `exec "restart" { run = "echo >> ` + log + `", refresh_only = true }` + "\n"
			stable := tree{"site/index": "v1", "main.tend": restart + `
				file "$ROOT/config" { content = "v1", notify = @exec["restart"] }
				file "$ROOT/dropped" { content = "kept by tend", on_remove = "undo" }
				dir "$ROOT/site" { source = "site" }`}
			trial := tree{"site/index": "v2", "site/new/page": "new", "app.tar": n.tarOf("member", "packed"), "main.tend": restart + `
				file "$ROOT/config" { content = "v2", mode = "0600", notify = @exec["restart"] }
				dir "$ROOT/site" { source = "site" }
				file "$ROOT/foreign" { content = "ours" }
				line "two" { path = "$ROOT/hosts", text = "two" }
				dir "$ROOT/junk" { purge = true }
				archive "$ROOT/unpacked" { source = "app.tar" }
				for i in range(30) { file "$ROOT/deep/er/f${i}" { content = "x", on_remove = if i % 2 == 0 { "undo" } else { "keep" } } }`}
			n.boot(stable, engine.Update{})
			before := n.survey(n.root)

			n.swap(trial, engine.Update{Begin: 2})
			// The engine's own writes come back as events, and it is not converged while it looks at those.
			converged := func() bool { return n.Report().Converged }
			if n.await(converged); n.read("junk/stray")+n.read("dropped")+n.read("unpacked/member") != "absentabsentpacked" {
				t.Fatalf("the trial has not taken hold: %+v", n.Report())
			}
			switch way {
			case "at once":
				n.swap(stable, engine.Update{RollBack: 2})
			case "after a restart":
				n.boot(trial, engine.Update{Begin: 2}).boot(stable, engine.Update{RollBack: 2})
			default:
				n.Send(engine.Update{Commit: 2})
				n.boot(trial, engine.Update{}).swap(stable, engine.Update{RollBack: 2, Begin: 3})
			}
			n.await(converged)
			if after := n.survey(n.root); !maps.Equal(before, after) {
				t.Errorf("before: %q\nafter: %q\n%+v", before, after, n.Report())
			}
			if restarts, _ := os.ReadFile(log); len(restarts) != 3 {
				t.Errorf("got %d restarts, want one for each swap", len(restarts))
			}
			n.await(func() bool { return len(n.survey(n.stateDir+"/journals/2")) == 0 })
			if n.swap(mainOnly("# nothing"), engine.Update{}); n.read("dropped") != "absent" {
				t.Error("a resource has lost its own way back")
			}
		})
	}
}

func TestAMovedSourceIsNeitherCopiedNorAChange(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	files := tree{"motd": "same", "site/same": "same", "site/page": "old page", "app.tar": n.tarOf("member", "packed"), "main.tend": `
		exec "restart" { run = "echo >> $ROOT/restarts", refresh_only = true }
		file "$ROOT/motd" { source = "motd", notify = @exec["restart"] }
		archive "$ROOT/app" { source = "app.tar", notify = @exec["restart"] }
		dir "$ROOT/site" { source = "site" }`}
	n.boot(files, engine.Update{})
	files["site/page"] = "new page"
	if got, want := n.describe(n.plan(files, false)), `change dir["/site"] source; drifted dir["/site"]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	n.swap(files, engine.Update{Begin: 1})
	var copies []string
	paths, _ := filepath.Glob(n.stateDir + "/journals/*/*/*")
	for _, path := range paths {
		content, _ := sealed.ReadFile(n.stateDir+"/kinds/dir", path)
		copies = append(copies, string(content))
	}
	if len(copies) != 1 || copies[0] != "old page" || n.read("restarts") != "\n" {
		t.Errorf("got the copies %q, and the restarts %q", copies, n.read("restarts"))
	}
}

func TestVanishedExportsNeedNoConfirmation(t *testing.T) {
	t.Parallel()
	program := mainOnly(`
		for i in range(str.to_int(fs.read("$ROOT/count"))) { export file "$ROOT/in/f${i}" { content = "x", on_remove = "undo" } }
		if fs.exists("$ROOT/wanted") { collect file "$ROOT/in/*" { allow = ["content"] } }`)
	n := newNode(t)
	n.fill(n.root, tree{"count": "10", "wanted": "", "in/other": ""})
	collected := func(count int) func() bool { return func() bool { return len(n.survey(n.root+"/in")) == 2+count } }
	n.boot(program, engine.Update{}).await(collected(10))

	n.fill(n.root, tree{"count": "0"})
	n.await(func() bool { return n.Engine.Confirm() == 10 })
	n.await(collected(0))

	n.fill(n.root, tree{"count": "10"})
	n.await(collected(10))
	n.must(os.Remove(n.root + "/wanted"))
	n.await(func() bool { return n.Report().HeldBack == 10 })
}
