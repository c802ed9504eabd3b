package gitfollow

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"tend/internal/deploy/revision"
	"tend/internal/lang"
	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
	"tend/internal/testkit/clustertest"
)

// TestFollowing runs its parts in turn, in one cluster.
func TestFollowing(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	config := filepath.Join(t.TempDir(), "gitconfig")
	if err := os.WriteFile(config, []byte("[user]\nname = Test\nemail = test@example.com\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	t.Setenv("GIT_CONFIG_GLOBAL", config)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	t.Setenv("no_proxy", "*")
	store := clustertest.Found(t).Store()
	for name, part := range map[string]func(*lab){
		"the life of a branch":       theLifeOfABranch,
		"voters come and go":         votersComeAndGo,
		"a shortage refuses nothing": aShortageRefusesNothing,
		"polls and hooks":            pollsAndHooks,
		"a commit runs nothing":      aCommitRunsNothing,
		"modules come by their lock": modulesComeByTheirLock,
		"over ssh":                   overSSH,
		"secrets are kept":           secretsAreKept,
		"hooks are verified":         hooksAreVerified,
	} {
		t.Run(name, func(t *testing.T) { part(newLab(t, store)) })
	}
}

func theLifeOfABranch(l *lab) {
	f := l.voter()
	l.configure(l.setup())
	l.want(l.look(f), Missing, "no branch main", "")
	first := l.push("one")
	l.want(l.look(f), Submitted, "", "one!")
	l.want(l.look(f), Submitted, "", "one!")
	if run := l.runs[0]; run.Request.Commit != first || !strings.Contains(run.Act.Reason, "admin set to be approved") {
		l.Errorf("submitted %+v", run)
	}

	l.push("broken")
	l.want(l.look(f), Refused, "main.tend:1:1:  [2Jbroken", "one!")
	l.before = func() error { return errors.New("no quorum") }
	l.want(l.look(f), Refused, "broken", "one!")
	l.push("two")
	l.want(l.look(f), Pending, "no quorum", "one!")
	l.want(l.look(f), Submitted, "", "one! two!")

	l.sh("git reset -q --hard HEAD~2")
	status := l.look(f)
	if l.want(status, Submitted, "", "one! two! one"); !status.Environments["production"].Forced {
		l.Error("the forced push is not reported")
	}
	l.sh("git branch -m other")
	l.want(l.look(f), Missing, "no branch main", "one! two! one")
	l.sh("git branch -m main; mv .git away")
	if status := l.look(f); !strings.Contains(status.Error, "does not appear to be a git repository") {
		l.Errorf("the error is %q", status.Error)
	}

	// A git that was killed has left the mirror locked.
	l.must(os.WriteFile(filepath.Join(f.config.Dir, "mirror/refs/heads/main.lock"), nil, 0o644))
	l.sh("mv away .git")
	l.push("three")
	status = l.look(f)
	if l.want(status, Submitted, "", "one! two! one three!"); status.Error != "" || status.Environments["production"].Forced {
		l.Errorf("%+v", status)
	}
}

func votersComeAndGo(l *lab) {
	a, b := l.voter(), l.voter()
	l.configure(l.setup())
	lost := func() error { return errors.New("the answer was lost") }

	l.push("one")
	l.after = lost
	l.look(a)
	l.want(l.look(b), Submitted, "", "one!")

	// The branch moves on before anybody has learnt of the run.
	l.push("two")
	l.after = lost
	l.look(a)
	l.push("three")
	l.want(l.look(b), Submitted, "", "one! two! three!")

	// One that was frozen wakes with an old commit.
	l.push("four")
	l.before = func() error { l.push("five"); l.look(b); return nil }
	status := l.look(a)
	if l.want(status, Submitted, "", "one! two! three! five!"); status.Environments["production"].Commit != l.runs[3].Request.Commit {
		l.Errorf("%+v", status)
	}

	// One that began under other settings submits nothing.
	l.push("six")
	stale, err := a.begin(l.Context())
	l.must(err)
	setup := l.setup()
	setup.Branches = []Branch{{"main", "production", false}, {"main", "staging", true}}
	l.configure(setup)
	if err := stale.run(l.Context()); !errors.Is(err, errOvertaken) {
		l.Errorf("the stale look gave %v", err)
	}
	if l.want(l.look(a), Submitted, "", "one! two! three! five! six six!"); l.runs[5].Environment != "staging" {
		l.Errorf("submitted %+v", l.runs[5])
	}
}

func pollsAndHooks(l *lab) {
	l.push("one")
	l.start(l.voter())
	secret := l.configure(l.setup()).WebhookSecret
	l.await("one!")

	l.push("two")
	request := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(`{"after": "not looked at"}`))
	request.Header.Set("X-Gitlab-Token", secret)
	l.voter().Receive(request)
	l.await("one! two!")

	setup := l.setup()
	setup.Poll = fleet.Duration(time.Second)
	l.push("three")
	l.configure(setup)
	l.await("one! two! three!")
	l.push("four")
	l.await("one! two! three! four!")
}

func aCommitRunsNothing(l *lab) {
	f, ran := l.voter(), filepath.Join(l.TempDir(), "ran")
	// Even the voter's own configuration gives a commit nothing to set off.
	l.sh(`mkdir hooks site; printf '#!/bin/sh\ntouch ` + ran + `\n' > hooks/reference-transaction; chmod +x hooks/*
		printf '* filter=mark eol=crlf\nkept export-ignore\n' > site/.gitattributes; echo a > site/kept; echo b > site/main.tend; echo c > site/--upload-pack=x
		git add -A; git update-index --add --cacheinfo 160000,` + strings.Repeat("1", 40) + `,site/sub; git commit -qm one`)
	config := filepath.Join(l.TempDir(), "gitconfig")
	l.must(os.WriteFile(config, []byte("[core]\nhooksPath = "+l.repo+"/hooks\n[filter \"mark\"]\nsmudge = touch "+ran+"\n"), 0o644))
	setup, usual := l.setup(), os.Getenv("GIT_CONFIG_GLOBAL")
	setup.Folder = "site"
	l.configure(setup)
	l.Setenv("GIT_CONFIG_GLOBAL", config)
	l.want(l.look(f), Submitted, "", "one!")
	l.Setenv("GIT_CONFIG_GLOBAL", usual)
	folder, err := revision.Pack(filepath.Join(l.repo, "site"))
	l.must(err)
	defer folder.Close()
	if _, err := os.Stat(ran); err == nil || folder.ID() != l.runs[0].Revision.ID() {
		l.Errorf("something ran (%v), or the files are not those of the folder", err)
	}

	outside := l.TempDir()
	for _, c := range []struct{ script, want string }{
		{"ln -s " + outside + " site/.tend; : > site/tend.lock", ".tend is a link"},
		{"rm site/.tend site/tend.lock; ln -s ../main.tend site/up", "leads out"},
		{"rm site/up site/main.tend", "no site/main.tend"},
		{"rm -r site; ln -s " + outside + " site", "no folder site"},
	} {
		l.sh(c.script)
		l.push("next")
		l.want(l.look(f), Refused, c.want, "one!")
	}
	// git itself would not make a tree with a link and a folder of one name.
	l.sh(`blob=$(printf ` + outside + ` | git hash-object -w --stdin)
		inner=$(printf '100644 blob %s\tfile\n' $blob | git mktree)
		site=$(printf '120000 blob %s\ta\n040000 tree %s\ta\n' $blob $inner | git mktree)
		git update-ref HEAD $(git commit-tree -m forged $(printf '040000 tree %s\tsite\n' $site | git mktree))`)
	l.want(l.look(f), Refused, "both a file and a folder", "one!")
	if found, _ := os.ReadDir(outside); len(found) > 0 {
		l.Errorf("%v was written outside", found)
	}
}

func modulesComeByTheirLock(l *lab) {
	f, shared := l.voter(), l.TempDir()
	l.sh(`echo 'import "git+file://` + shared + `" as shared' > main.tend; echo .tend/ > .gitignore
		cd ` + shared + `; git init -q .; : > main.tend; git add .; git commit -qm first`)
	_, err := lang.FetchModules(l.Context(), l.repo, func(lang.Module) bool { return false })
	l.must(err)
	l.sh("git add -A; git commit -qm one; cd " + shared + "; git commit -q --allow-empty -m moved; mv .git away")
	l.configure(l.setup())
	l.want(l.look(f), Pending, "cannot fetch git+file://", "")
	l.sh("cd " + shared + "; mv away .git")
	l.want(l.look(f), Submitted, "", "one!")
	l.must(lang.VerifyImports(l.Context(), l.runs[0].dir))
	// So a signature that is made in the work tree holds.
	folder, err := revision.Pack(l.repo)
	l.must(err)
	defer folder.Close()
	if folder.ID() != l.runs[0].Revision.ID() {
		l.Error("the work tree has another ID")
	}

	// A repository on another host cannot have the voter read a local one.
	server := httptest.NewServer(http.FileServer(http.Dir(l.repo)))
	defer server.Close()
	l.sh("git commit -q --allow-empty -m two; git update-server-info")
	setup := l.setup()
	setup.URL = server.URL + "/.git"
	l.configure(setup)
	l.want(l.look(f), Pending, "transport 'file' not allowed", "one!")
}

func secretsAreKept(l *lab) {
	f := l.voter()
	_, err := f.Status(l.Context())
	if !errors.Is(err, deploy.ErrNotFound) || !errors.Is(f.Look(l.Context()), deploy.ErrNotFound) {
		l.Errorf("before any setup: %v", err)
	}
	first, second := l.configure(l.setup()), l.configure(l.setup())
	if first.WebhookSecret == "" || second.WebhookSecret != "" || first.PublicKey != second.PublicKey || !strings.HasPrefix(first.PublicKey, "ssh-ed25519 ") {
		l.Errorf("first %+v, then %+v", first, second)
	}
	setup := l.setup()
	setup.DeployKey, _, err = generateSecrets()
	l.must(err)
	if l.configure(setup).PublicKey == first.PublicKey {
		l.Error("the key that was given is not used")
	}
	l.push("one")
	l.look(f)
	if files := l.sh(`grep -rl "PRIVATE KEY" "` + f.config.Dir + `" || true`); files != "" {
		l.Errorf("the key is left in %s", files)
	}
	l.must(f.Remove(l.Context()))
	f.lookOnce(l.Context())
	if _, err := os.Stat(f.config.Dir); err == nil || l.configure(l.setup()).PublicKey == first.PublicKey {
		l.Error("the mirror or the key has outlasted Remove")
	}
}
