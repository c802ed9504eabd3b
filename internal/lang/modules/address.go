// Package modules keeps the git repositories that a program imports: a lock
// file pins each, and a cache beside it holds its files. Only Sync and Restore run git.
package modules

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"tend/internal/host/gitrepo"
)

const (
	prefix  = "git+"
	example = `"git+https://host/org/repo.git//folder?ref=v1.2"`
)

// Source is one version of a repository, as imports name it.
type Source struct {
	// URL is as git takes it.
	URL string `toml:"url" json:"url"`
	// Ref is a tag, a branch or a commit, or empty for the default branch.
	Ref string `toml:"ref,omitempty" json:"ref,omitempty"`
}

// Address is what an import from git names.
type Address struct {
	Source
	// Path is the file or folder in the repository.
	Path string
}

// IsRemote tells a URL, well formed or not, from a path.
func IsRemote(spec string) bool {
	return strings.Contains(spec, "://") || strings.HasPrefix(spec, "git@")
}

// Parse reads git+URL//path?ref=REF. Its errors never quote the URL, which may hold a password.
func Parse(spec string) (Address, error) {
	rest, isGit := strings.CutPrefix(spec, prefix)
	rest, query, hasQuery := strings.Cut(rest, "?")
	scheme, rest, hasScheme := strings.Cut(rest, "://")
	if !isGit || !hasScheme {
		return Address{}, errors.New("a module in git is written " + example + `, or "git+ssh://git@host/org/repo.git"`)
	}
	ref, isRef := strings.CutPrefix(query, "ref=")
	if hasQuery && (!isRef || ref == "") {
		return Address{}, errors.New("only ?ref=NAME can follow a module's URL, as in " + example)
	}
	repository, path, _ := strings.Cut(rest, "//")
	address := Address{Source{scheme + "://" + strings.TrimSuffix(repository, "/"), ref}, filepath.Clean(path)}
	if !filepath.IsLocal(address.Path) {
		return Address{}, fmt.Errorf("the path %q leads out of the repository", path)
	}
	return address, address.validate()
}

func (s Source) validate() error {
	parsed, err := url.Parse(s.URL)
	if err != nil {
		return errors.New("this is not a valid URL; a colon after the host starts a port, and a slash the path")
	}
	_, hasPassword := parsed.User.Password()
	switch isFile := parsed.Scheme == "file"; {
	case !slices.Contains(strings.Split(gitrepo.Protocols, ":"), parsed.Scheme):
		return errors.New("a module's URL starts with git+https, git+http, git+ssh or git+file")
	case hasPassword:
		return errors.New("a password in a URL would end up in the lock file; give it to git's credential helper")
	case isFile && (parsed.Host != "" || parsed.Path == ""):
		return errors.New("a local repository is written git+file:///absolute/path")
	case !isFile && parsed.Hostname() == "":
		return errors.New("this URL has no host")
	case strings.HasPrefix(parsed.Host, "-") || strings.HasPrefix(parsed.User.Username(), "-"):
		return errors.New("a host or user cannot start with a dash")
	case s.Ref != "" && !gitrepo.IsRef(s.Ref):
		return fmt.Errorf("%q is not the name of a tag, branch or commit", s.Ref)
	}
	return nil
}

// String gives the source as an import spells it.
func (s Source) String() string {
	if s.Ref == "" {
		return prefix + s.URL
	}
	return prefix + s.URL + "?ref=" + s.Ref
}

// Name is the repository's name with neither scheme, user nor version, so that it outlasts an update.
func (s Source) Name() string {
	_, name, _ := strings.Cut(s.URL, "://")
	if user, rest, found := strings.Cut(name, "@"); found && !strings.Contains(user, "/") {
		name = rest
	}
	return strings.Trim(strings.TrimSuffix(name, ".git"), "/")
}

func (s Source) isLocal() bool { return strings.HasPrefix(s.URL, "file:") }

func (s Source) compare(other Source) int {
	return cmp.Or(strings.Compare(s.URL, other.URL), strings.Compare(s.Ref, other.Ref))
}

// LocalName gives the path from which an import with no `as` takes its name.
func LocalName(spec string) string {
	if address, err := Parse(spec); err == nil {
		return filepath.Join(address.Name(), address.Path)
	}
	return spec
}
