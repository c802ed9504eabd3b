package modules

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// isolateGit keeps the machine's settings and proxies away from git.
func isolateGit(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	t.Setenv("no_proxy", "*")
}

// get syncs a new store that imports spec, and gives the folder that this means.
func get(t *testing.T, spec string) (folder string, err error) {
	s := Open(t.TempDir())
	_, err = s.Sync(t.Context(), func(Pin) bool { return false }, func() (err error) {
		folder, err = s.Locate(s.dir, spec, func(string) {})
		return err
	})
	return folder, err
}

func TestFilesComeAsTheyWereCommitted(t *testing.T) {
	isolateGit(t)
	dir := t.TempDir()
	prepare := exec.Command("sh", "-ec", `
		git init -q .
		printf '* text eol=crlf\nrun export-ignore\n' > .gitattributes
		printf 'a\n' > run && chmod +x run && : > 'em pty'
		git add . && git -c user.name=Test -c user.email=test@example.com commit -qm first
		git update-server-info`)
	prepare.Dir = dir
	if output, err := prepare.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer server.Close()

	for _, spec := range []string{"git+file://" + dir, "git+" + server.URL + "/.git"} {
		folder, err := get(t, spec)
		if err != nil {
			t.Fatal(err)
		}
		for name, want := range map[string]string{"run": "a\n", "em pty": ""} {
			if got, err := os.ReadFile(filepath.Join(folder, name)); err != nil || string(got) != want {
				t.Errorf("%s: %s has %q, %v", spec, name, got, err)
			}
		}
		if info, err := os.Stat(filepath.Join(folder, "run")); err != nil || info.Mode()&0o100 == 0 {
			t.Errorf("%s: run is not executable: %v", spec, err)
		}
	}
}

func TestEitherHashWorksWhateverGitsDefault(t *testing.T) {
	isolateGit(t)
	for theirs, ours := range map[string]string{"sha1": "sha256", "sha256": "sha1"} {
		t.Setenv("GIT_DEFAULT_HASH", ours)
		dir := t.TempDir()
		prepare := exec.Command("sh", "-ec", `git init -q --object-format=$0; printf $0 >main.tend
			git add .; git -c user.name=Test -c user.email=test@example.com commit -qm first; git rev-parse HEAD`, theirs)
		prepare.Dir = dir
		commit, err := prepare.Output()
		if err != nil {
			t.Fatal(err)
		}
		for _, ref := range []string{"", "?ref=" + strings.TrimSpace(string(commit))} {
			folder, err := get(t, "git+file://"+dir+ref)
			if got, _ := os.ReadFile(filepath.Join(folder, "main.tend")); err != nil || string(got) != theirs {
				t.Errorf("%s%s: got %q, %v", theirs, ref, got, err)
			}
		}
	}
}

func TestGitAsksNoQuestions(t *testing.T) {
	isolateGit(t)
	// It would answer at once, and the error would then be about the answer.
	t.Setenv("GIT_ASKPASS", "echo")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", "Basic")
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer server.Close()
	if _, err := get(t, "git+"+server.URL+"/repo.git"); err == nil || !strings.Contains(err.Error(), "terminal prompts disabled") {
		t.Errorf("got %v", err)
	}
}

func TestMissingGitIsNamed(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if _, err := get(t, "git+file://"+t.TempDir()); err == nil || !strings.Contains(err.Error(), "needs the git program") {
		t.Errorf("got %v", err)
	}
}
