package pkg

import (
	"errors"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"

	"tend/resource"
)

type repo struct {
	Name          string            `tend:"name,name" doc:"The repository's name, which its files are called by."`
	State         string            `tend:"state" enum:"present,absent" doc:"Whether the repository is configured."`
	URLs          []string          `tend:"url,orone" doc:"Where the repository is: one URL, or a list of mirrors."`
	Suites        []string          `tend:"suites,orone" doc:"With apt, the suites, such as \"bookworm\", or \"./\" for a flat repository."`
	Components    []string          `tend:"components,orone" doc:"With apt, the components. Unset, it is main, or none for a flat repository."`
	Architectures []string          `tend:"architectures,orone" doc:"With apt, the architectures to fetch, in place of all that the host has."`
	Key           string            `tend:"key" doc:"The ASCII-armored public key that signs the repository."`
	KeySource     string            `tend:"key_source,source" doc:"A file that holds the key, armored or binary, in place of key."`
	Trusted       bool              `tend:"trusted" doc:"Check no signatures. Whoever can change the repository, or the way to it, then controls the host."`
	Enabled       bool              `tend:"enabled" doc:"Whether the package manager uses the repository."`
	Description   string            `tend:"description" doc:"A name for people to read."`
	Options       map[string]string `tend:"options" doc:"Further lines of the file, such as Types or Check-Valid-Until for apt, and priority or metalink for dnf. They replace tend's own of the same name."`
	backend
}

// repoPaths are the files of one repository.
type repoPaths struct{ source, key string }

func (r *repo) Validate() error {
	var f faults
	f.refuse(!isRepoName(r.Name), "", "a repository's name has letters, digits and - . _ only, and begins with a letter or digit")
	for field, words := range map[string][]string{"url": r.URLs, "suites": r.Suites, "components": r.Components, "architectures": r.Architectures} {
		f.refuse(slices.ContainsFunc(words, func(word string) bool { return !isOneWord(word) }), field, "each item must be one word, with no space or line end")
	}
	slices.SortFunc(f, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	f.refuse(slices.ContainsFunc(r.URLs, lacksScheme), "url", "must begin with a scheme, such as https: or file:")
	f.refuse(!isOneLine(r.Description), "description", "must be one line")
	for key, value := range r.Options {
		if !isWord(key, "-_") || !isOneLine(value) {
			f.refuse(true, "options", "each must have a name of letters, digits, - and _, and a value of one line")
			break
		}
	}
	f.refuse(r.Key != "" && r.KeySource != "", "key_source", "cannot be set together with key")
	// A source arrives as a path beneath the program's folder.
	f.refuse(strings.Contains(r.KeySource, "/http:/") || strings.Contains(r.KeySource, "/https:/"), "key_source", "must be a file; fetch a URL with a download, and name its path here")
	f.refuse(r.Key != "" && !isArmored(r.Key), "key", "must be an armored public key, which begins with "+armorBegin)
	f.refuse(r.Trusted && r.hasKey(), "trusted", "cannot be set together with a key, which would then not be checked")
	f.refuse(r.isFlat() && len(r.Components) > 0, "components", "cannot be set for a flat repository, whose suite ends with /")
	if r.State == present {
		f.refuse(len(r.URLs) == 0 && r.Options["metalink"] == "" && r.Options["mirrorlist"] == "", "url", "must be set")
		f.refuse(r.Provider == aptProvider && len(r.Suites) == 0, "suites", "must be set for apt")
	}
	return errors.Join(f...)
}

func isRepoName(name string) bool { return isWord(name, "-._") }

func isOneLine(text string) bool { return !strings.ContainsFunc(text, unicode.IsControl) }

func isOneWord(text string) bool {
	return text != "" && isOneLine(text) && !strings.ContainsFunc(text, unicode.IsSpace)
}

func lacksScheme(address string) bool {
	scheme, _, found := strings.Cut(address, ":")
	return !found || !isWord(scheme, "+-.")
}

func (r *repo) hasKey() bool { return r.Key != "" || r.KeySource != "" }

func (r *repo) isFlat() bool {
	return slices.ContainsFunc(r.Suites, func(suite string) bool { return strings.HasSuffix(suite, "/") })
}

func hasCredentials(address string) bool {
	_, rest, _ := strings.Cut(address, "://")
	authority, _, _ := strings.Cut(rest, "/")
	return strings.Contains(authority, "@")
}

// candidates gives the files for each provider that the spec allows.
func (r *repo) candidates() (paths []string) {
	for _, s := range []*system{r.host.apt, r.host.dnf} {
		if (r.Provider == detected || r.Provider == s.name) && isRepoName(r.Name) {
			files := s.repoPaths(r.Name)
			paths = append(paths, files.source, files.key)
		}
	}
	return paths
}

func (r *repo) Relations() resource.Relations {
	relations := resource.Relations{Makes: []resource.Claim{anyRepo()}, Absent: r.State == absent}
	for _, at := range r.candidates() {
		relations.Owns = append(relations.Owns, resource.Path(at), resource.Content(at))
		relations.Needs = append(relations.Needs, resource.Path(path.Dir(at)))
	}
	if r.KeySource != "" {
		relations.Needs = append(relations.Needs, resource.Path(r.KeySource))
	}
	return relations
}

func (r *repo) Watches() (watches []resource.Watch) {
	for _, at := range r.candidates() {
		watches = append(watches, resource.Watch{Path: at})
	}
	if r.KeySource != "" {
		watches = append(watches, resource.Watch{Path: r.KeySource, Follow: true})
	}
	return watches
}

func (*repo) Scheduling() resource.Scheduling {
	return resource.Scheduling{Slow: true, Timeout: 30 * time.Minute}
}
