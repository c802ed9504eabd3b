// Package plugin gives programs kinds of their own, which executables implement.
//
// A kind's schema comes from the manifest beside the executable, so nothing is
// run until a resource is checked. A Host keeps the processes.
package plugin

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"tend/internal/host/sourcefiles"
	"tend/internal/host/watch"
	"tend/internal/model/schema"
	"tend/internal/plugin/wire"
)

const (
	// ManifestSuffix follows the executable's name in that of its manifest.
	ManifestSuffix = ".schema.json"

	manifestLimit = 1 << 20
	// sizeLimit is for all its files together.
	sizeLimit = 256 << 20
)

// Plugin is one version of an executable, with its manifest. It never changes.
type Plugin struct {
	schema.Plugin
	Kinds []*schema.Kind

	// host is nil where nothing may be run.
	host     *Host
	manifest wire.Manifest
	byName   map[string]*kind
}

// Files is the way to a plugin's files.
type Files interface {
	// Admit is called before a path is looked at.
	Admit(path string) error
	Read(path string, limit int64) ([]byte, error)
	// Shown gives a path for a message.
	Shown(path string) string
}

// Disk is the Files of a plugin that is part of no program.
type Disk struct{}

// Admit admits every path.
func (Disk) Admit(string) error { return nil }

// Shown gives the path as it is.
func (Disk) Shown(path string) string { return path }

// Read waits a while for a file that is being written.
func (Disk) Read(path string, limit int64) ([]byte, error) {
	const patience = 5 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return sourcefiles.Read(ctx, path, limit)
}

// Load reads the plugin at an absolute path, whose kinds are to join known. It runs nothing. The Host may be nil.
func (h *Host) Load(path string, files Files, known *schema.Set) (*Plugin, error) {
	p := &Plugin{Plugin: schema.Plugin{Path: path}, host: h}
	// Both are admitted first, so that a daemon notices whichever comes last.
	if err := files.Admit(path); err != nil {
		return nil, err
	}
	if err := files.Admit(path + ManifestSuffix); err != nil {
		return nil, err
	}
	if err := checkFile(files, path, true); err != nil {
		return nil, err
	}
	text, err := read(files, path+ManifestSuffix, manifestLimit)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("this plugin has no manifest; to write it, run: tend plugin schema %s", files.Shown(path))
	} else if err != nil {
		return nil, err
	}
	if err = decodeStrictly(text, &p.manifest); err == nil {
		err = p.describe(known)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", files.Shown(path+ManifestSuffix), err)
	}
	return p, p.identify(files)
}

// identify sees that all the files are there, and takes the digest if the plugin may be run.
func (p *Plugin) identify(files Files) (err error) {
	for _, name := range p.manifest.Files {
		path := filepath.Join(filepath.Dir(p.Path), name)
		if err := files.Admit(path); err != nil {
			return err
		}
		if err := checkFile(files, path, false); err != nil {
			return err
		}
	}
	if p.host != nil {
		p.Digest, err = p.digest(files, nil)
	}
	for _, kind := range p.Kinds {
		kind.Plugin = p.Plugin
	}
	return err
}

func checkFile(files Files, path string, executable bool) error {
	switch info, err := os.Stat(path); {
	case err != nil:
		return sourcefiles.Unreadable(files.Shown(path), err)
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a file", files.Shown(path))
	case executable && info.Mode()&0o111 == 0:
		return fmt.Errorf("%[1]s is not executable; run: chmod +x %[1]s", files.Shown(path))
	}
	return nil
}

func read(files Files, path string, limit int64) ([]byte, error) {
	content, err := files.Read(path, limit)
	switch {
	case errors.Is(err, watch.ErrTooLarge):
		return nil, fmt.Errorf("%s is larger than %d MB", files.Shown(path), limit>>20)
	case err != nil:
		return nil, sourcefiles.Unreadable(files.Shown(path), err)
	}
	return content, nil
}

// digest covers the names and content of the plugin's files. each, if it is set, is given them too.
func (p *Plugin) digest(files Files, each func(name string, content []byte) error) (string, error) {
	folder, executable := filepath.Split(p.Path)
	sum, size := sha256.New(), 0
	for _, name := range append([]string{executable, executable + ManifestSuffix}, p.manifest.Files...) {
		content, err := read(files, folder+name, sizeLimit)
		if size += len(content); size > sizeLimit {
			return "", fmt.Errorf("a plugin's files are limited to %d MB together", sizeLimit>>20)
		}
		if err == nil && each != nil {
			err = each(name, content)
		}
		if err != nil {
			return "", err
		}
		fmt.Fprintf(sum, "%q %x\n", name, sha256.Sum256(content))
	}
	return fmt.Sprintf("%x", sum.Sum(nil)), nil
}

// verify fails unless the files are still those that were loaded.
func (p *Plugin) verify(each func(name string, content []byte) error) error {
	digest, err := p.digest(Disk{}, each)
	if err == nil && digest != p.Digest {
		err = errors.New("it has changed since the program was loaded")
	}
	return err
}

func decodeStrictly[T any](text []byte, into *T) error {
	if !json.Valid(text) {
		return fmt.Errorf("it is not JSON: %w", json.Unmarshal(text, new(json.RawMessage)))
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if mistyped.Field == "" {
			return errors.New("it must be a JSON object")
		}
		return fmt.Errorf("%s cannot be a JSON %s", strings.TrimPrefix(mistyped.Field, "Manifest."), mistyped.Value)
	} else if err != nil {
		return errors.New(strings.Replace(err.Error(), "json: unknown field", "it has the unknown key", 1))
	}
	return nil
}

// spell gives a manifest as its file has it.
func spell(manifest wire.Manifest) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(manifest) // It was decoded from JSON.
	return out.Bytes()
}
