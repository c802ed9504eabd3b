package fetch

import (
	"cmp"
	"errors"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"tend/internal/conformance"
	"tend/internal/testkit/testns"
)

type repository struct {
	t    *testing.T
	path string
}

// newRepository has the commits "one", tagged v1, and "two".
func newRepository(t *testing.T) repository {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	r := repository{t, t.TempDir()}
	r.git("init", "--initial-branch=main")
	r.commit("one")
	r.git("tag", "--annotate", "--message=first", "v1")
	r.commit("two")
	return r
}

func (r repository) git(args ...string) string {
	r.t.Helper()
	output, err := exec.Command("git", append([]string{"-C", r.path, "-c", "user.name=Ada", "-c", "user.email=ada@example.com"}, args...)...).CombinedOutput()
	if err != nil {
		r.t.Fatalf("git %v: %v: %s", args, err, output)
	}
	return strings.TrimSpace(string(output))
}

func (r repository) commit(text string) {
	write(r.t, r.path+"/file", text)
	r.git("add", ".")
	r.git("commit", "--message="+text)
}

func declareCheckout(t *testing.T, more fields) (*conformance.Resource, repository) {
	clone := repository{t, t.TempDir() + "/clone"}
	return conformance.Declare(t, kindOf(t, "git"), clone.path, more), clone
}

func TestGitConforms(t *testing.T) {
	subject := func(cloned bool) func(*testing.T) conformance.Subject {
		return func(t *testing.T) conformance.Subject {
			origin, clone := newRepository(t), repository{t, t.TempDir() + "/clone"}
			if cloned {
				origin.git("clone", ".", clone.path)
				origin.commit("three")
			}
			return conformance.Subject{
				Name: clone.path, Fields: fields{"url": origin.path, "ref": "v1", "force": true},
				Observe: func() string {
					_, branch, _ := strings.Cut(contentOf(clone.path+"/.git/HEAD"), "ref:")
					return contentOf(clone.path+"/file") + branch
				},
				Want: "one",
				Drifts: []conformance.Drift{
					{Name: "an edit", Do: func() { write(t, clone.path+"/file", "edited") }},
					{Name: "another commit", Do: func() { clone.commit("local") }},
					{Name: "a removal", Do: func() { must(t, os.RemoveAll(clone.path)) }},
				},
			}
		}
	}
	conformance.Run(t, kindOf(t, "git"), conformance.Case{Name: "new", Setup: subject(false)}, conformance.Case{Name: "cloned", Setup: subject(true)})
}

func TestGitFollowsItsRef(t *testing.T) {
	origin := newRepository(t)
	for _, depth := range []int{0, 1} {
		r, clone := declareCheckout(t, fields{"url": origin.path})
		for _, ref := range []string{"", "main", "main", "v1", origin.git("rev-parse", "HEAD"), "refs/heads/main"} {
			origin.git("commit", "--allow-empty", "--message=more")
			r.Redeclare(fields{"url": "file://" + origin.path, "ref": ref, "depth": depth})
			r.MustConverge()
			want := origin.git("rev-parse", cmp.Or(ref, "HEAD")+"^0")
			expect(t, clone.git("rev-parse", "HEAD"), want)
			expect(t, r.Outputs.(gitOutputs).Commit, want)
		}
	}
}

func TestTheUmaskPlaysNoPartInACheckout(t *testing.T) {
	if !testns.Process(t) {
		return
	}
	origin := newRepository(t)
	for _, umask := range []int{0, 0o077} {
		r, clone := declareCheckout(t, fields{"url": origin.path})
		before := syscall.Umask(umask)
		r.MustConverge()
		syscall.Umask(before)
		for name, want := range map[string]os.FileMode{".": 0o755, "file": 0o644, ".git": 0o755, ".git/config": 0o644} {
			info, err := os.Stat(filepath.Join(clone.path, name))
			must(t, err)
			if got := info.Mode().Perm(); got != want {
				t.Errorf("under the umask %03o, %s has the mode %o", umask, name, got)
			}
		}
	}
}

func TestACheckoutHasTheHashOfItsOrigin(t *testing.T) {
	for theirs, ours := range map[string]string{"sha1": "sha256", "sha256": "sha1"} {
		t.Setenv("GIT_DEFAULT_HASH", theirs)
		origin := newRepository(t)
		t.Setenv("GIT_DEFAULT_HASH", ours)
		r, clone := declareCheckout(t, fields{"url": origin.path})
		r.MustConverge()
		expect(t, clone.git("rev-parse", "HEAD"), origin.git("rev-parse", "HEAD"))
	}
}

func TestGitFollowsARewrittenBranch(t *testing.T) {
	origin := newRepository(t)
	r, clone := declareCheckout(t, fields{"url": origin.path})
	r.MustConverge()
	origin.git("reset", "--hard", "v1")
	origin.commit("rewritten")
	r.MustConverge()
	expect(t, contentOf(clone.path+"/file"), "rewritten")
}

func TestGitLosesNoLocalWork(t *testing.T) {
	origin := newRepository(t)
	r, clone := declareCheckout(t, fields{"url": origin.path})
	r.MustConverge()
	must(t, os.Remove(clone.path+"/file"))
	r.MustConverge()
	expect(t, contentOf(clone.path+"/file"), "two")

	write(t, clone.path+"/file", "edited")
	_ = expectFailure(t, r, `local changes in "file"`)
	clone.commit("edited")
	_ = expectFailure(t, r, "local commit")
	r.Redeclare(fields{"state": "absent"})
	_ = expectFailure(t, r, "local commit")
	expect(t, contentOf(clone.path+"/file"), "edited")

	r.Redeclare(fields{"url": origin.path, "force": true})
	write(t, clone.path+"/upload", "data")
	r.MustConverge()
	r.Redeclare(fields{"state": "absent"})
	_ = expectFailure(t, r, `"upload"`)
	must(t, os.Remove(clone.path+"/upload"))
	r.MustConverge()
	expect(t, describeTree(filepath.Dir(clone.path)), "")
}

func TestGitRemovesNoLinkToItsFolder(t *testing.T) {
	r, clone := declareCheckout(t, fields{"url": newRepository(t).path})
	must(t, os.Symlink(t.TempDir(), clone.path))
	r.Capture()
	r.MustConverge()
	r.MustUndo()
	r.Redeclare(fields{"state": "absent"})
	_ = expectFailure(t, r, "is a symlink")
	expect(t, contentOf(clone.path+"/file"), "two")
}

func TestGitFailureLeavesNothing(t *testing.T) {
	origin := newRepository(t)
	for words, more := range map[string]fields{
		"no branch or tag nope":            {"url": origin.path, "ref": "nope"},
		"not our ref":                      {"url": origin.path, "ref": strings.Repeat("1", 40)},
		"does not appear to be a git repo": {"url": origin.path + "/nope"},
	} {
		r, clone := declareCheckout(t, more)
		_ = expectFailure(t, r, words)
		expect(t, describeTree(filepath.Dir(clone.path)), "")
	}
	r, clone := declareCheckout(t, fields{"url": origin.path})
	write(t, clone.path+"/data", "mine")
	_ = expectFailure(t, r, "is not empty")
	r.Redeclare(fields{"state": "absent", "force": true})
	_ = expectFailure(t, r, "is no checkout")
}

func TestGitTakesBackHalfACheckout(t *testing.T) {
	origin := newRepository(t)
	r, clone := declareCheckout(t, fields{"url": origin.path})
	r.MustConverge()
	write(t, clone.path+"/upload", "data")
	before := describeTree(clone.path)
	for name, text := range map[string]string{".gitattributes": "last filter=refusing", "folder/new": "", "last": "x"} {
		write(t, origin.path+"/"+name, text)
	}
	origin.commit("three")
	clone.git("config", "filter.refusing.required", "true")
	clone.git("config", "filter.refusing.smudge", "false")
	_ = expectFailure(t, r, "smudge filter refusing failed")
	expect(t, describeTree(clone.path), before)
	clone.git("config", "filter.refusing.required", "false")
	r.MustConverge()
	expect(t, contentOf(clone.path+"/file"), "three")
}

func TestGitDaemonRidesOutAnOutage(t *testing.T) {
	origin := newRepository(t)
	r, clone := declareCheckout(t, fields{"url": origin.path})
	r.MustConverge()
	must(t, errors.Join(os.RemoveAll(origin.path+"/.git"), os.Remove(clone.path+"/file")))
	_ = expectFailure(t, r, "does not appear to be a git repo")
	r.Env.Daemon, r.Env.First = true, true
	r.MustConverge()
	expect(t, contentOf(clone.path+"/file"), "two")
	if !strings.Contains(r.Log(), "its last answer stands") {
		t.Errorf("the log should tell of the outage: %s", r.Log())
	}
}

func TestGitChecksSubmodulesOut(t *testing.T) {
	origin, inner := newRepository(t), newRepository(t)
	t.Setenv("GIT_ALLOW_PROTOCOL", "file")
	origin.git("submodule", "add", inner.path, "inner")
	origin.commit("three")
	r, clone := declareCheckout(t, fields{"url": origin.path, "submodules": true})
	r.MustConverge()
	repository{t, clone.path + "/inner"}.git("checkout", "v1")
	r.MustConverge()
	expect(t, contentOf(clone.path+"/inner/file"), "two")
}

func TestGitIgnoresTheRepositoryOfAHook(t *testing.T) {
	origin := newRepository(t)
	t.Setenv("GIT_DIR", origin.path+"/.git")
	r, clone := declareCheckout(t, fields{"url": origin.path, "ref": "v1"})
	r.MustConverge()
	expect(t, contentOf(clone.path+"/file")+contentOf(origin.path+"/.git/HEAD"), "oneref: refs/heads/main\n")
}

func TestGitNeitherPromptsForNorStoresAPassword(t *testing.T) {
	origin := newRepository(t)
	program, _ := exec.LookPath("git")
	backend := &cgi.Handler{Path: program, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + origin.path, "GIT_HTTP_EXPORT_ALL=1"}}
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "hunter2" {
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	})
	t.Setenv("no_proxy", "*")
	r, clone := declareCheckout(t, fields{"url": s.URL + "/.git"})
	_ = expectFailure(t, r, "prompts disabled")
	r.Redeclare(fields{"url": strings.Replace(s.URL, "//", "//ada:hunter2@", 1) + "/.git"})
	r.MustConverge()
	expect(t, contentOf(clone.path+"/file"), "two")
	if err := exec.Command("grep", "-r", "hunter2", clone.path).Run(); !errors.As(err, new(*exec.ExitError)) {
		t.Errorf("the password is in the checkout: %v", err)
	}
}
