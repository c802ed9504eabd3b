package foreign

import (
	"fmt"
	"hash/maphash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"tend/internal/model/data"
	"tend/internal/model/value"
	"tend/resource"
)

// common has the fields that the three kinds share.
type common struct {
	Watch       []string `tend:"watch,path,orone" doc:"Files or folders that the module manages or reads. A daemon looks again when one changes."`
	Always      bool     `tend:"always" doc:"Run with no check, once for each apply; in a daemon, once for each start, change of the resource or of a watched path, or refresh."`
	RefreshOnly bool     `tend:"refresh_only" doc:"Run with no check, and only on a refresh."`
	Secret      bool     `tend:"secret" doc:"Make the outputs secret, and keep what the module writes out of plans, logs and errors."`

	// seed makes a stamp mean something to this process alone.
	seed maphash.Seed
	eras *eras
}

func (c *common) validate() error {
	switch {
	case c.RefreshOnly && c.Always:
		return resource.Invalid("always", "contradicts refresh_only")
	case c.RefreshOnly && len(c.Watch) > 0:
		return resource.Invalid("watch", "contradicts refresh_only")
	}
	return nil
}

// watches and relations take the module's own file, which may be empty.
func (c *common) watches(file string) (watches []resource.Watch) {
	for _, path := range c.Watch {
		watches = append(watches, resource.Watch{Path: path, Scope: resource.Tree, Follow: true})
	}
	if file != "" {
		watches = append(watches, resource.Watch{Path: file, Follow: true})
	}
	return watches
}

func (c *common) relations(file string) resource.Relations {
	relations := resource.Relations{Needs: []resource.Claim{resource.Path(file), resource.Content(file)}}
	for _, path := range c.Watch {
		relations.Follows = append(relations.Follows, resource.Path(path), resource.Content(path))
	}
	return relations
}

// stamp sums up a text, and the state of some paths and all beneath them. It is never zero.
func stamp(seed maphash.Seed, text string, paths ...string) uint64 {
	var sum maphash.Hash
	sum.SetSeed(seed)
	_, _ = io.WriteString(&sum, text)
	for _, root := range paths {
		if resolved, err := filepath.EvalSymlinks(root); err == nil {
			root = resolved
		}
		// What cannot be read counts as absent.
		_ = filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error {
			if info, err := os.Lstat(path); err == nil {
				stat := info.Sys().(*syscall.Stat_t)
				fmt.Fprintln(&sum, path, stat.Ino, stat.Size, stat.Mode, stat.Uid, stat.Gid, stat.Ctim)
			}
			return nil
		})
	}
	return sum.Sum64() | 1
}

// decoded gives a field's data, which is null while it is unset.
func decoded(field resource.Data) value.Value {
	v, _ := data.JSON.Decode("", field.JSON) // It fails only while it is unset.
	return v
}

// encoded is for what was decoded from JSON or YAML.
func encoded(v value.Value) string {
	text, _ := data.JSON.Encode(v)
	return text
}

func validateKeyed(name string, field resource.Data) error {
	if v := decoded(field); !v.IsNull() && !data.IsKeyed(v) {
		return resource.Invalid(name, "must be a record or a map")
	}
	return nil
}

// at gives the value under some keys, or null.
func at(v value.Value, keys ...string) value.Value {
	for _, key := range keys {
		v, _ = v.Field(key)
	}
	return v
}

// without gives the entries of v, less some.
func without(v value.Value, keys ...string) []value.Entry {
	return slices.DeleteFunc(slices.Clone(v.Entries()), func(e value.Entry) bool { return slices.Contains(keys, e.Key.Str()) })
}

// plain gives a scalar as it is, and anything else as JSON.
func plain(v value.Value) string {
	if v.IsNull() {
		return ""
	}
	if text, isScalar := v.Text(); isScalar {
		return text
	}
	return encoded(v)
}
