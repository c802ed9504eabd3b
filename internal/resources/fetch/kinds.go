// Package fetch provides the download, archive and git kinds.
package fetch

import (
	"encoding/json"
	"net/url"
	"path"
	"strings"

	"tend/internal/model/core"
	"tend/internal/model/value"
	"tend/internal/resources/internal/ownership"
	"tend/internal/resources/internal/undorecord"
	"tend/resource"
)

const (
	present = "present"
	absent  = "absent"

	// formatVersion is that of all that these kinds store.
	formatVersion = 1
)

// Kinds gives the download, archive and git kinds.
func Kinds() []resource.Kind {
	owned, sums := ownership.New(), checksums{new(digestStore)}
	return []resource.Kind{
		{Name: "download", Doc: downloadDoc, Example: downloadExample, New: func() resource.Spec {
			return &download{State: present, Retries: defaultRetries, Fields: owned, checksums: sums}
		}},
		{Name: "archive", Doc: archiveDoc, Example: archiveExample, New: func() resource.Spec {
			return &archive{State: present, MaxSize: defaultMaxSize, Fields: owned, checksums: sums}
		}},
		{Name: "git", Doc: gitDoc, Example: gitExample, Outputs: gitOutputs{}, New: func() resource.Spec {
			return &checkout{State: present}
		}},
	}
}

// shownURL leaves out the parts of a URL that may let one in: the user, the password and the query.
func shownURL(address string) string {
	parsed, err := url.Parse(address)
	switch {
	case err == nil:
		parsed.User, parsed.RawQuery, parsed.Fragment = nil, "", ""
		if parsed.Scheme == "" {
			return parsed.Path
		}
		return parsed.String()
	case strings.Contains(address, "://"):
		return "a malformed URL"
	}
	return address // as in git@host:path
}

// describeURL gives the field url as a plan or an error may show it.
func describeURL(env *resource.Env, address string) string {
	if env.IsSecret("url") {
		return value.Redacted
	}
	return shownURL(address)
}

// isPurged reports whether a name lies in a subfolder that a dir purges, which then decides what stays.
func isPurged(env *resource.Env, folder, name string) bool {
	for above := path.Dir(name); above != top; above = path.Dir(above) {
		if core.Wants(env, core.Undeclared(path.Join(folder, above))) {
			return !env.Internal.Manages(path.Join(folder, name))
		}
	}
	return false
}

// short gives enough of a digest or a commit to tell it from another.
func short(hex string) string {
	const length = 12
	return hex[:min(len(hex), length)]
}

func isHex(text string) bool { return strings.Trim(text, "0123456789abcdefABCDEF") == "" }

// decodePrior fills prior, of which version is a field.
func decodePrior[T any](encoded resource.Prior, prior *T, version *int) error {
	err := json.Unmarshal(encoded, prior)
	return undorecord.Check(*version, formatVersion, err)
}
