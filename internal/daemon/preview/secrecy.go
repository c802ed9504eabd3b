package preview

import (
	"path/filepath"
	"slices"
	"strings"

	"tend/internal/base/pathname"
	"tend/internal/model/decl"
	"tend/internal/model/desired"
	"tend/internal/model/report"
	"tend/internal/model/value"
)

// secrecy keeps the node's secrets out of a plan. A kind hides those of its own resource,
// but a revision can aim a resource with none at a file that holds one.
type secrecy struct {
	// places has the files and folders that hold secrets, by their declared and their real names.
	places []string
	// texts is for the copies elsewhere.
	texts *strings.Replacer
}

func (v *previewer) findSecrets() secrecy {
	values, places := v.readings.Secrets()
	places = slices.Concat(places, v.config.Identities, []string{v.config.StateDir, "/proc"})
	for _, running := range v.asked {
		if !running.spec.Fields.IsSecret() {
			continue
		}
		values = append(values, running.spec.Fields)
		for verb, claim := range running.spec.Claims() {
			if (verb == desired.Owns || verb == desired.Edits) && claim.IsPath() {
				places = append(places, claim.Name)
			}
		}
	}
	var pairs []string
	for _, text := range value.SecretTexts(values...) {
		pairs = append(pairs, text, value.Redacted)
	}
	return secrecy{withRealNames(places), strings.NewReplacer(pairs...)}
}

func withRealNames(paths []string) (all []string) {
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		path, _ = filepath.Abs(path) // Only a flag's may be relative, and then there is a working folder.
		all = append(all, path)
		if actual, err := filepath.EvalSymlinks(path); err == nil && actual != path {
			all = append(all, actual)
		}
	}
	return all
}

// isReachedBy reports whether a check of spec may look at a secret. Even its outcome would then tell of that.
func (s secrecy) isReachedBy(spec *desired.Spec) bool {
	paths := spec.Paths()
	for name, v := range spec.Fields.All() {
		if spec.Kind.Field(name.Str()).Path {
			paths = append(paths, decl.Texts(v)...)
		}
	}
	return slices.ContainsFunc(withRealNames(paths), func(path string) bool {
		return slices.ContainsFunc(s.places, func(place string) bool {
			return pathname.Within(path, place) || spec.Relations.Tree && pathname.Within(place, path)
		})
	})
}

func (s secrecy) scrub(entry *report.Resource) {
	clean := s.texts.Replace
	entry.Error = clean(entry.Error)
	for i, change := range entry.Changes {
		entry.Changes[i] = report.Change{Field: clean(change.Field), From: clean(change.From), To: clean(change.To), Diff: clean(change.Diff)}
	}
}
