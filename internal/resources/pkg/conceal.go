package pkg

import (
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"tend/internal/model/value"
)

// conceal takes the URLs in a private source file out of a tool's words. Tools
// respell a URL, and name files after it, so each part that could be a token goes too.
func conceal(words, source string) string {
	const shortestToken = 6
	var secrets []string
	for _, match := range regexp.MustCompile(`://(\S+)`).FindAllStringSubmatch(source, -1) {
		address := strings.TrimRight(match[1], "/")
		plain, _ := url.PathUnescape(address) // one that is badly escaped has no other spelling
		for _, spelling := range []string{address, plain} {
			parts := strings.FieldsFunc(spelling, func(r rune) bool { return strings.ContainsRune("/:@?&=_", r) })
			parts = append(parts, spelling[strings.LastIndex(spelling, "@")+1:])
			secrets = append(secrets, slices.DeleteFunc(parts, func(part string) bool { return len(part) < shortestToken })...)
			if user, _, found := strings.Cut(spelling, "@"); found {
				secrets = append(secrets, user+"@")
			}
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, secret := range secrets {
		pairs = append(pairs, secret, value.Redacted)
	}
	return strings.NewReplacer(pairs...).Replace(words)
}

// privateSources gives the text of the host's source files that only root may read.
func privateSources() string {
	var all strings.Builder
	for _, folder := range []string{aptSources, dnfSources} {
		entries, _ := os.ReadDir(folder) // no folder is no sources
		for _, entry := range entries {
			if path := filepath.Join(folder, entry.Name()); isPrivate(path) {
				text, _ := os.ReadFile(path) // what tend cannot read, its tools cannot either
				all.WriteString(string(text) + "\n")
			}
		}
	}
	return all.String()
}
