package edit

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"tend/internal/resources/internal/textedit"
	"tend/internal/resources/system/internal/edit/keyed"
	"tend/resource"
)

const sshdConfig = "sshd_config"

// sshdRoot gives the file where sshd starts reading, or nothing if no other file can override the setting.
func (s *setting) sshdRoot() string {
	if s.format() != string(keyed.SSHD) || !s.keyed().CanBeShadowed() {
		return ""
	}
	if path.Base(s.Path) == sshdConfig {
		return s.Path
	}
	if folder := path.Dir(s.Path); path.Base(folder) == sshdConfig+".d" {
		return path.Join(path.Dir(folder), sshdConfig)
	}
	return ""
}

// checkIncludes fails if sshd would take another value than ours from a file that it reads earlier.
func (s *setting) checkIncludes(ctx context.Context, env *resource.Env) error {
	r := sshdReader{setting: s, env: env}
	file, first := r.find(ctx, s.sshdRoot())
	same := slices.EqualFunc(strings.Fields(strings.Trim(first.Value, `"`)), strings.Fields(s.keyed().Value), strings.EqualFold)
	if file == "" || file == s.Path || same {
		return nil
	}
	place := fmt.Sprintf("%s:%d", file, first.Line)
	if env.Internal.Manages == nil || !env.Internal.Manages(file) {
		return fmt.Errorf("the setting would have no effect, as sshd first reads another value at %s; remove that line, or set the key in that file", place)
	}
	// The program may be about to change that line.
	if env.First {
		env.Log.Warn("the setting has no effect while sshd first reads another value", "at", place)
	}
	return nil
}

// sshdReader goes through sshd's files in its order, as they will be once the setting is made.
type sshdReader struct {
	*setting
	env     *resource.Env
	watches []resource.Watch
	seen    []string
}

// find gives the first line for the key in file or what it includes, or no file if there is none.
func (r *sshdReader) find(ctx context.Context, file string) (string, keyed.Pair) {
	if slices.Contains(r.seen, file) {
		return "", keyed.Pair{}
	}
	r.seen = append(r.seen, file)
	r.watch(resource.Watch{Path: file, Follow: true})
	k := r.keyed()
	doc, err := r.editor.Read(ctx, file)
	if err == nil && file == r.Path {
		doc, _, err = textedit.Cutter(k.Cuts).Make(doc)
	}
	if err != nil {
		return "", keyed.Pair{} // A file that cannot be read is for a validator to report.
	}
	for _, pair := range k.Pairs(doc) {
		if strings.EqualFold(pair.Key, k.Key) {
			return file, pair
		}
		for _, included := range r.includes(pair) {
			if at, first := r.find(ctx, included); at != "" {
				return at, first
			}
		}
	}
	return "", keyed.Pair{}
}

// includes gives the files that a line has sshd read.
func (r *sshdReader) includes(line keyed.Pair) (files []string) {
	if !strings.EqualFold(line.Key, "include") {
		return nil
	}
	for _, pattern := range sshdWords(line.Value) {
		if pattern = path.Clean(pattern); !path.IsAbs(pattern) {
			pattern = path.Join(path.Dir(r.sshdRoot()), pattern)
		}
		r.watch(resource.Watch{Path: path.Dir(pattern), Scope: resource.Children, Follow: true})
		matches, _ := filepath.Glob(pattern) // A bad pattern matches nothing.
		if isOurs, _ := path.Match(pattern, r.Path); isOurs {
			matches = append(matches, r.Path) // It may not exist yet.
		}
		// Unlike sshd's, Go's * also matches a leading dot.
		matches = slices.DeleteFunc(matches, func(match string) bool { return path.Base(match)[0] == '.' && path.Base(pattern)[0] != '.' })
		files = append(files, slices.Sorted(slices.Values(matches))...)
	}
	return files
}

// sshdWords splits a line's arguments as sshd does. A backslash that escapes nothing here is left for the glob.
func sshdWords(text string) (words []string) {
	var word []byte
	var quote byte
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text) && (strings.IndexByte(`"'\`, text[i+1]) >= 0 || quote == 0 && text[i+1] == ' '):
			i++
			word = append(word, text[i])
		case quote == 0 && (c == ' ' || c == '\t'):
			words, word = append(words, string(word)), nil
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote != 0 && c == quote:
			quote = 0
		default:
			word = append(word, c)
		}
	}
	return slices.DeleteFunc(append(words, string(word)), func(word string) bool { return word == "" })
}

func (r *sshdReader) watch(w resource.Watch) {
	r.watches = append(r.watches, w)
	r.env.Watch(slices.Clone(r.watches)...)
}
