package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"
	"unicode"

	"tend/internal/host/command"
	"tend/internal/model/core"
	"tend/resource"
)

const (
	defaultGitPoll = 5 * time.Minute
	// askPause keeps a busy working tree from having the remote asked on every event.
	askPause = time.Second
)

type checkout struct {
	Path       string            `tend:"path,name,path" doc:"The folder of the checkout."`
	State      string            `tend:"state" enum:"present,absent" doc:"Whether the checkout exists."`
	URL        string            `tend:"url" doc:"The repository: a URL, user@host:path, or an absolute path."`
	Ref        string            `tend:"ref" doc:"A branch, a tag, or a commit's full id. Unset, it is the repository's default branch."`
	User       string            `tend:"user,orint" doc:"The user who runs git, and owns the checkout."`
	Force      bool              `tend:"force" doc:"Discard local work where it is in the way. Without it, the resource fails and the work stays."`
	Depth      int               `tend:"depth" doc:"Fetch only this many commits of the ref's history. With 0, all branches and tags are fetched."`
	Submodules bool              `tend:"submodules" doc:"Check out the submodules too, and theirs."`
	Env        map[string]string `tend:"env" doc:"Variables for git, such as GIT_SSH_COMMAND to name a key, or https_proxy."`

	// attach is a branch that an undo goes back to.
	attach string
	// applied is set for the check after an apply, which must not chase a branch that has moved on again.
	applied bool
}

type gitOutputs struct {
	Commit string `tend:"commit" doc:"The full id of the commit that is checked out."`
}

// resolution is what the remote last said of the ref. It is the resource's memo.
type resolution struct {
	Version int `json:"version"`
	// Question is a digest of the URL and the ref.
	Question string `json:"question"`
	// Ref is the full name, and is empty for a commit.
	Ref    string    `json:"ref,omitempty"`
	Commit string    `json:"commit"`
	Asked  time.Time `json:"asked"`
}

func isCommit(ref string) bool { return (len(ref) == 40 || len(ref) == 64) && isHex(ref) }

func (c *checkout) Validate() error {
	var faults []error
	refuse := func(wrong bool, field, message string) {
		if wrong {
			faults = append(faults, resource.Invalid(field, "%s", message))
		}
	}
	unfit := func(word string) bool {
		return strings.HasPrefix(word, "-") || strings.ContainsFunc(word, unicode.IsControl)
	}
	refuse(c.Path == "/", "", "/ cannot be a checkout")
	refuse(c.State == present && c.URL == "", "url", "must be set")
	refuse(unfit(c.URL) || c.URL != "" && !path.IsAbs(c.URL) && !strings.Contains(c.URL, ":"), "url", "must be a URL, user@host:path, or an absolute path")
	refuse(strings.HasPrefix(c.URL, "http") && strings.Contains(c.URL, "://") && !isURL(c.URL, "http", "https"), "url", "is malformed; a password in it must be percent-encoded")
	refuse(unfit(c.Ref) || strings.ContainsAny(c.Ref, " ~^:?*[\\") || strings.Contains(c.Ref, ".."), "ref", "must name one branch, tag or commit")
	refuse(unfit(c.User), "user", "must be one name or id")
	refuse(c.Depth < 0, "depth", "cannot be negative")
	for name := range c.Env {
		refuse(!command.IsVariableName(name), "env", "a variable's name cannot be empty or hold =")
	}
	return errors.Join(faults...)
}

func (c *checkout) Relations() resource.Relations {
	r := resource.Relations{
		// A dir may set the folder's mode, so only the repository in it is ours alone.
		Owns:  []resource.Claim{resource.Path(path.Join(c.Path, ".git"))},
		Edits: []resource.Claim{core.Undeclared(c.Path)},
		Makes: []resource.Claim{resource.Path(c.Path)},
		Needs: []resource.Claim{resource.Path(c.Path), {Class: "pkg", Name: "git"}},
		Tree:  true, Absent: c.State == absent,
	}
	if path.IsAbs(c.URL) {
		r.Needs = append(r.Needs, resource.Path(path.Clean(c.URL)))
	}
	if c.User != "" {
		r.Needs = append(r.Needs, resource.User(c.User))
	}
	return r
}

func (c *checkout) Watches() []resource.Watch {
	return []resource.Watch{{Path: c.Path, Scope: resource.Tree, Follow: true}}
}

func (c *checkout) Scheduling() resource.Scheduling {
	scheduling := resource.Scheduling{Slow: true, Timeout: 30 * time.Minute}
	if c.State == present && !isCommit(c.Ref) {
		scheduling.Poll = defaultGitPoll
	}
	return scheduling
}

func (c *checkout) Check(ctx context.Context, env *resource.Env) (resource.Plan, error) {
	g := &git{checkout: c, env: env}
	plan, err := g.plan(ctx)
	if command.IsMissing(err) || errors.Is(err, resource.ErrMissing) {
		return resource.Plan{Changes: []resource.Change{{Field: "state", To: c.State}}}, resource.Missing(err)
	}
	return plan, err
}

func (g *git) plan(ctx context.Context) (resource.Plan, error) {
	have, err := g.observe(ctx)
	if err != nil {
		return resource.Plan{}, err
	}
	if g.State == absent {
		return g.planRemoval(have)
	}
	want, err := g.resolve(ctx, have)
	if err != nil {
		return resource.Plan{}, err
	}
	plan := resource.Plan{Changes: g.differences(have, want), Outputs: gitOutputs{want.Commit}}
	plan.Apply = func(ctx context.Context) error {
		g.applied = true
		return g.update(ctx, have, want)
	}
	return plan, nil
}

func (g *git) differences(have tree, want resolution) (changes []resource.Change) {
	if !have.isRepository {
		changes = append(changes, resource.Change{Field: "state", From: absent, To: present})
	} else if have.origin != g.remote() {
		changes = append(changes, resource.Change{Field: "url", From: describeURL(g.env, have.origin), To: describeURL(g.env, g.URL)})
	}
	if have.head != want.Commit {
		changes = append(changes, resource.Change{Field: "commit", From: short(have.head), To: short(want.Commit)})
	}
	if len(have.changed) > 0 {
		changes = append(changes, resource.Change{Field: "local changes", From: listSome(have.changed), To: "none"})
	}
	if len(have.deleted) > 0 {
		changes = append(changes, resource.Change{Field: "deleted files", From: listSome(have.deleted), To: "restored"})
	}
	if have.submodulesOff {
		changes = append(changes, resource.Change{Field: "submodules", From: "out of step", To: "checked out"})
	}
	return changes
}

// resolve finds the commit that the ref stands for. A tag is asked for once.
func (g *git) resolve(ctx context.Context, have tree) (resolution, error) {
	if isCommit(g.Ref) {
		return resolution{Commit: strings.ToLower(g.Ref)}, nil
	}
	var last resolution
	question := digestOfText(g.URL + "\n" + g.Ref)
	known := g.env.Recall(&last) == nil && last.Version == formatVersion && last.Question == question && have.head != ""
	if known && g.stands(last, have) {
		return last, nil
	}
	want, err := g.ask(ctx)
	if known && g.env.Daemon && errors.Is(err, resource.ErrMissing) && ctx.Err() == nil {
		// As a failure, the remote's outage would block the repair of all that comes after the checkout.
		g.env.Log.Warn("the remote cannot be asked, so its last answer stands", "commit", short(last.Commit), "error", err)
		want, err = last, nil
	}
	if err != nil {
		return want, err
	}
	want.Version, want.Question, want.Asked = formatVersion, question, time.Now()
	return want, g.env.Remember(want)
}

// stands reports whether the last answer will do. A daemon repairs local damage without waiting for the network.
func (g *git) stands(last resolution, have tree) bool {
	if g.applied || strings.HasPrefix(last.Ref, tagPrefix) {
		return true
	}
	return g.env.Daemon && !g.env.First && (len(have.deleted) > 0 || g.Force && len(have.changed) > 0 || time.Since(last.Asked).Abs() < askPause)
}

const (
	branchPrefix = "refs/heads/"
	tagPrefix    = "refs/tags/"
)

func (g *git) ask(ctx context.Context) (resolution, error) {
	names := []string{branchPrefix + g.Ref, tagPrefix + g.Ref}
	if g.Ref == "" || g.Ref == "HEAD" || strings.HasPrefix(g.Ref, "refs/") {
		names = []string{cmp.Or(g.Ref, "HEAD")}
	}
	const peeled = "^{}"
	ctx, cancel := context.WithTimeoutCause(ctx, stallLimit, fmt.Errorf("the remote gave no answer within %s", stallLimit))
	defer cancel()
	output, err := g.runAs(ctx, command.Spec{Dir: "/"}, append([]string{"ls-remote", "--", g.remote(), names[len(names)-1] + peeled}, names...)...)
	if err != nil {
		// An earlier resource may bring the key, the certificates or the repository itself.
		return resolution{}, resource.Missing(err)
	}
	commits := map[string]string{}
	for line := range strings.Lines(output) {
		commit, name, _ := strings.Cut(strings.TrimSpace(line), "\t")
		commits[name] = commit
	}
	for _, name := range names {
		if commit := cmp.Or(commits[name+peeled], commits[name]); isCommit(commit) {
			return resolution{Ref: name, Commit: commit}, nil
		}
	}
	if g.Ref == "" {
		return resolution{}, errors.New("the repository has no default branch; set ref")
	}
	return resolution{}, errors.New("the repository has no branch or tag " + g.Ref + " (a commit needs its full id)")
}
