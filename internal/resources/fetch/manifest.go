package fetch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"tend/internal/host/durable"
	"tend/internal/host/salvage"
	"tend/internal/resources/internal/safefile"
	"tend/resource"
)

// manifest records what an archive has put in its folder.
type manifest struct {
	Version int `json:"version"`
	origin
	Items listing `json:"items"`
}

// origin is all that decides a listing.
type origin struct {
	Dest   string `json:"dest"`
	Source string `json:"source"`
	Digest string `json:"sha256"`
	Strip  int    `json:"strip"`
}

// isLike reports whether other differs at most in where the archive is kept.
func (o origin) isLike(other origin) bool {
	o.Source = other.Source
	return o == other
}

// manifestPath is in the state folder, as a listing is too large for a memo.
func manifestPath(env *resource.Env) string {
	return filepath.Join(env.StateDir, digestOfText(env.ID.Name)+".json")
}

// loadManifest gives an empty manifest if there is none for dest.
func loadManifest(env *resource.Env, dest string) (manifest, error) {
	var m manifest
	data, err := durable.Read(manifestPath(env))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return m, nil
	case err != nil:
		return m, err
	case cmp.Or(json.Unmarshal(data, &m), salvage.Verify(data)) != nil && m.Version <= formatVersion:
		env.Log.Warn("the manifest is damaged, so files of an earlier archive may be left", "path", manifestPath(env))
		return manifest{}, nil // The archive itself tells all else again.
	case m.Version != formatVersion:
		return m, fmt.Errorf("%s has version %d, and this release reads %d", manifestPath(env), m.Version, formatVersion)
	case m.Dest != dest:
		return manifest{}, nil
	}
	return m, nil
}

func (m manifest) save(ctx context.Context, env *resource.Env) error {
	m.Version = formatVersion
	data, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return keepPrivately(ctx, env, manifestPath(env), salvage.Stamp(data))
}

func dropManifest(ctx context.Context, env *resource.Env) error {
	return (&safefile.Entry{Path: manifestPath(env), Type: safefile.Absent}).Enforce(ctx, env)
}

// keepPrivately durably writes one of tend's own files.
func keepPrivately(ctx context.Context, env *resource.Env, path string, data []byte) error {
	if err := durable.MakeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	return (&safefile.Entry{Path: path, Type: safefile.File, Content: safefile.Text(string(data)), Secret: true}).Enforce(ctx, env)
}
