package gitfollow

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"tend/internal/deploy/revision"
	"tend/internal/host/command"
	"tend/internal/host/durable"
	"tend/internal/host/gitrepo"
	"tend/internal/host/sourcefiles"
	"tend/internal/lang"
)

const (
	listTimeout  = time.Minute
	fetchTimeout = 10 * time.Minute
)

// mirror is the voter's copy of the followed branches, with their history.
type mirror struct {
	gitrepo.Repository
	Settings
	// work lasts for one look. It holds the deploy key meanwhile, since ssh takes only a file.
	work string
}

func openMirror(dir string, setup Setup) (*mirror, error) {
	protocol, err := protocolOf(setup.URL)
	if err != nil {
		return nil, err
	}
	// git runs in another folder.
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	m := &mirror{Settings: setup.Settings, work: filepath.Join(dir, durable.TempName("work"))}
	key, hosts := filepath.Join(m.work, "key"), filepath.Join(m.work, "known_hosts")
	// A lock file cannot name a local or a plain HTTP repository, unless the control repository is one.
	m.Repository = gitrepo.Repository{Dir: filepath.Join(dir, "mirror"), Access: gitrepo.Access{Protocols: "https:ssh:" + protocol, SSH: sshCommand(key, hosts)}}
	if err := errors.Join(os.RemoveAll(m.work), os.MkdirAll(m.work, 0o700)); err != nil {
		return nil, err
	}
	return m, errors.Join(
		os.WriteFile(key, []byte(strings.TrimSpace(setup.DeployKey)+"\n"), 0o600),
		os.WriteFile(hosts, []byte(strings.Join(setup.HostKeys, "\n")+"\n"), 0o600))
}

func (m *mirror) close() { _ = os.RemoveAll(m.work) } // The next look begins with the same.

// sshCommand uses the deploy key and the pinned host keys, and nothing of the voter's own.
func sshCommand(key, hosts string) string {
	escape := strings.NewReplacer(`%`, `%%`, `\`, `\\`, `"`, `\"`).Replace
	text := "ssh -F /dev/null"
	for _, option := range []string{
		`IdentityFile="` + escape(key) + `"`, "IdentitiesOnly=yes", "IdentityAgent=none", "PreferredAuthentications=publickey", "BatchMode=yes",
		`UserKnownHostsFile="` + escape(hosts) + `"`, "GlobalKnownHostsFile=/dev/null", "StrictHostKeyChecking=yes", "UpdateHostKeys=no", "CheckHostIP=no",
		"ConnectTimeout=20", "ServerAliveInterval=15",
	} {
		text += " -o " + command.Quote(option)
	}
	return text
}

func within(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, limit, fmt.Errorf("git took more than %s", limit))
}

const heads = "refs/heads/"

// tips asks the server for the commit of each branch.
func (m *mirror) tips(ctx context.Context) (map[string]string, error) {
	ctx, cancel := within(ctx, listTimeout)
	defer cancel()
	args := []string{"ls-remote", "--heads", "--", m.URL}
	for _, b := range m.Branches {
		args = append(args, heads+b.Name)
	}
	// It needs no repository, so no damage to the mirror stops it.
	listing, err := gitrepo.Repository{Dir: filepath.Join(m.work, "none"), Access: m.Access}.Run(ctx, args...)
	tips := map[string]string{}
	for line := range strings.Lines(listing) {
		commit, ref, _ := strings.Cut(strings.TrimSpace(line), "\t")
		tips[strings.TrimPrefix(ref, heads)] = commit
	}
	return tips, err
}

// fetch gives a branch's tip. It starts anew if the mirror is at fault, as one is that a killed git has left locked.
func (m *mirror) fetch(ctx context.Context, branch string) (tip string, err error) {
	ctx, cancel := within(ctx, fetchTimeout)
	defer cancel()
	existed := sourcefiles.Exists(m.Dir)
	if tip, err = m.update(ctx, branch); err != nil && existed && ctx.Err() == nil {
		if err := os.RemoveAll(m.Dir); err != nil {
			return "", err
		}
		return m.update(ctx, branch)
	}
	return tip, err
}

func (m *mirror) update(ctx context.Context, branch string) (tip string, err error) {
	if err := m.Fetch(ctx, "--no-tags", "--update-shallow", "--", m.URL, "+"+heads+branch+":"+heads+branch); err != nil {
		return "", err
	}
	if _, err := m.Run(ctx, "gc", "--auto", "--quiet"); err != nil {
		return "", err
	}
	return m.Commit(ctx, heads+branch)
}

// drops reports whether a tip's history lacks the last commit, if there was one. So does the mirror then, perhaps.
// Like hasFolder, it has git say no by what it prints, since a git that fails may only have been short of something.
func (m *mirror) drops(ctx context.Context, tip, last string) (bool, error) {
	if last == "" {
		return false, nil
	}
	if known, err := m.Run(ctx, "rev-list", "--ignore-missing", "--max-count=1", last, "--"); err != nil || known == "" {
		return err == nil, err
	}
	dropped, err := m.Run(ctx, "rev-list", "--max-count=1", last, "^"+tip, "--")
	return dropped != "", err
}

func (m *mirror) hasFolder(ctx context.Context, commit string) (bool, error) {
	if m.Folder == "" {
		return true, nil
	}
	entry, err := m.Run(ctx, "ls-tree", commit, "--", ":(literal)"+m.Folder)
	return strings.HasPrefix(entry, "040000 tree "), err
}

func (m *mirror) subject(ctx context.Context, commit string) (string, error) {
	subject, err := m.Run(ctx, "log", "-1", "--no-show-signature", "--format=%<(400,trunc)%s", commit, "--")
	return shorten(strings.TrimSpace(subject), 200), err
}

// pack makes the revision of a commit, with the modules that it pins.
func (m *mirror) pack(ctx context.Context, commit string) (*revision.Revision, error) {
	ctx, cancel := within(ctx, fetchTimeout)
	defer cancel()
	dir, tree := filepath.Join(m.work, "tree"), commit+":"+m.Folder
	defer os.RemoveAll(dir)
	if found, err := m.hasFolder(ctx, commit); err != nil {
		return nil, err
	} else if !found {
		return nil, fmt.Errorf("%w: it has no folder %s", gitrepo.ErrUnfit, m.Folder)
	}
	if err := m.Export(ctx, tree, dir, gitrepo.Limits{Files: revision.MaxFiles, Size: revision.MaxSize}); err != nil {
		return nil, err
	}
	if _, err := os.Lstat(filepath.Join(dir, sourcefiles.Entry)); err != nil {
		return nil, fmt.Errorf("%w: it has no %s", gitrepo.ErrUnfit, filepath.Join(m.Folder, sourcefiles.Entry))
	}
	if pinned, err := hasLock(dir); err != nil {
		return nil, err
	} else if pinned {
		if err := lang.RestoreModules(ctx, dir, m.Access); err != nil {
			return nil, err
		}
	}
	return revision.Pack(dir)
}

// hasLock refuses links where modules are read and written, since nothing has yet checked where the commit's links lead.
func hasLock(dir string) (bool, error) {
	for _, name := range []string{"tend.lock", ".tend", ".tend/modules"} {
		if _, err := os.Readlink(filepath.Join(dir, name)); err == nil {
			return false, fmt.Errorf("%w: %s is a link", gitrepo.ErrUnfit, name)
		}
	}
	cached, _ := os.ReadDir(filepath.Join(dir, ".tend/modules"))
	for _, module := range cached {
		if module.Type() == os.ModeSymlink {
			return false, fmt.Errorf("%w: the module %s is a link", gitrepo.ErrUnfit, module.Name())
		}
	}
	return sourcefiles.Exists(filepath.Join(dir, "tend.lock")), nil
}
