package fetch

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"tend/internal/host/account"
	"tend/internal/host/command"
	"tend/internal/host/safepath"
	"tend/resource"
)

// git is one check of a checkout, and what follows from it.
type git struct {
	*checkout
	env *resource.Env
}

// splitCredentials takes the user and password out of an http URL.
func splitCredentials(address string) (string, *url.Userinfo) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.User == nil || !isURL(address, "http", "https") {
		return address, nil
	}
	user := parsed.User
	parsed.User = nil
	return parsed.String(), user
}

// remote is the URL as git gets it, and stores it.
func (g *git) remote() string {
	address, _ := splitCredentials(g.URL)
	return address
}

func (g *git) variables() map[string]string {
	variables := map[string]string{
		"LC_ALL": "C", "GIT_TERMINAL_PROMPT": "0", "GIT_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never",
		// A check must not write the index, and a broken checkout must not pass for part of one above it.
		"GIT_OPTIONAL_LOCKS": "0", "GIT_CEILING_DIRECTORIES": path.Dir(g.Path),
	}
	// In a variable, credentials show neither among the arguments nor in .git/config.
	if address, user := splitCredentials(g.URL); user != nil {
		password, _ := user.Password()
		variables["GIT_CONFIG_COUNT"], variables["GIT_CONFIG_KEY_0"] = "1", "http."+address+".extraHeader"
		variables["GIT_CONFIG_VALUE_0"] = "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password))
	}
	maps.Copy(variables, g.Env)
	return variables
}

// gitProgram drops the variables that point git at another repository, which tend has when a git hook runs it.
func gitProgram() []string {
	var unset []string
	for _, name := range []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH"} {
		if _, ok := os.LookupEnv(name); ok {
			unset = append(unset, "-u", name)
		}
	}
	if unset == nil {
		return []string{"git"}
	}
	return slices.Concat([]string{"env"}, unset, []string{"git"})
}

func (g *git) run(ctx context.Context, args ...string) (string, error) {
	return g.runAs(ctx, command.Spec{Dir: g.Path}, args...)
}

// vet refuses to run git as root where another user could swap the folder, or the settings in it, which name programs.
func (g *git) vet(ctx context.Context) error {
	keeper, err := safepath.KeeperAt(g.Path)
	if err != nil || keeper == safepath.Nobody || os.Geteuid() != 0 {
		return err
	}
	if g.User != "" {
		if user, err := account.LookupUser(ctx, g.User); err != nil || user.UID != 0 {
			return nil //nolint:nilerr // The first command reports an unknown user.
		}
	}
	return fmt.Errorf("git does not run as root in %s, which %s can change or replace; set user", g.Path, keeper)
}

// runToEnd is not cut off when tend stops or dies: half a checkout would look like local changes.
func (g *git) runToEnd(ctx context.Context, args ...string) error {
	_, err := g.runAs(context.WithoutCancel(ctx), command.Spec{Dir: g.Path, Outlast: true}, args...)
	return err
}

// runAs fills in the rest of spec.
func (g *git) runAs(ctx context.Context, spec command.Spec, args ...string) (string, error) {
	const outputLimit = 256 << 20
	if err := g.vet(ctx); err != nil {
		return "", err
	}
	settings := []string{"-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c", "gc.autoDetach=false", "-c", "maintenance.autoDetach=false"}
	spec.Command = resource.Command{Argv: slices.Concat(gitProgram(), settings, args)}
	// An apply from a shell must make the same checkout as the service.
	spec.User, spec.Env, spec.Limit, spec.Umask = g.User, g.variables(), outputLimit, "022"
	result, err := command.Run(ctx, spec)
	if err != nil {
		return "", err
	}
	if err := result.Err(); err != nil {
		words := err.Error()
		if g.URL != "" {
			words = strings.ReplaceAll(words, g.remote(), describeURL(g.env, g.URL))
		}
		return "", fmt.Errorf("git %s: %s", args[0], words)
	}
	return result.Stdout, nil
}

// tree is what is at a checkout's path.
type tree struct {
	exists, isEmpty, isRepository bool
	// head is empty until something is checked out, and branch while it is detached.
	origin, head, branch string
	// deleted lists tracked files that are only missing, and changed those that differ in any other way.
	changed, deleted []string
	submodulesOff    bool
}

func (g *git) observe(ctx context.Context) (have tree, err error) {
	if err := safepath.Vet(g.Path); err != nil {
		return have, err
	}
	entries, err := safepath.ReadDir(g.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return have, nil
	} else if err != nil {
		return have, err
	}
	have.exists, have.isEmpty = true, len(entries) == 0
	if have.isRepository = slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return entry.Name() == ".git" }); !have.isRepository {
		return have, nil
	}
	status, err := g.run(ctx, "status", "--porcelain=v2", "--branch", "-z", "--no-renames", "--untracked-files=no", "--ignore-submodules=untracked")
	if err != nil {
		return have, err
	}
	for record := range strings.SplitSeq(status, "\x00") {
		g.note(&have, record)
	}
	origin, err := g.run(ctx, "config", "--local", "--default=", "--get", "remote.origin.url")
	have.origin = strings.TrimSuffix(origin, "\n")
	if err == nil && g.Submodules && have.head != "" {
		status, err = g.run(ctx, "submodule", "status", "--recursive")
		have.submodulesOff = strings.Contains("\n"+status, "\n-") || strings.Contains("\n"+status, "\n+")
	}
	return have, err
}

// note takes in one record of git status.
func (g *git) note(have *tree, record string) {
	const ordinaryFields, unmergedFields = 9, 11
	if head, ok := strings.CutPrefix(record, "# branch.oid "); ok && isCommit(head) {
		have.head = head
	} else if branch, ok := strings.CutPrefix(record, "# branch.head "); ok && branch != "(detached)" {
		have.branch = branch
	} else if fields := strings.SplitN(record, " ", unmergedFields); fields[0] == "u" && len(fields) == unmergedFields {
		have.changed = append(have.changed, fields[unmergedFields-1])
	} else if fields := strings.SplitN(record, " ", ordinaryFields); fields[0] == "1" && len(fields) == ordinaryFields {
		name, state, submodule := fields[ordinaryFields-1], fields[1], fields[2]
		switch {
		case submodule[0] == 'S' && (!g.Submodules || submodule == "SC.."):
			// It is unmanaged, or only at another commit, which git submodule reports.
		case g.env.Internal.Claims != nil && g.env.Internal.Claims(path.Join(g.Path, name)):
		case state == ".D" && isPurged(g.env, g.Path, name):
		case state == ".D":
			have.deleted = append(have.deleted, name)
		default:
			have.changed = append(have.changed, name)
		}
	}
}

// splitNames reads the output of a command with -z.
func splitNames(output string) []string {
	return strings.FieldsFunc(output, func(r rune) bool { return r == 0 })
}

// listSome spells the first few names on one line.
func listSome(names []string) string {
	const shown = 3
	var words []string
	for _, name := range names[:min(len(names), shown)] {
		words = append(words, strconv.Quote(name))
	}
	if len(names) > shown {
		words = append(words, fmt.Sprintf("%d more", len(names)-shown))
	}
	return strings.Join(words, ", ")
}
