package facts

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"tend/internal/host/command"
	"tend/internal/host/safepath"
	"tend/internal/host/watch"
	"tend/internal/model/data"
	"tend/internal/model/value"
	"tend/resource"
)

// scriptTimeout is how long a program in a facts folder may run.
const scriptTimeout = 30 * time.Second

// Custom reads the external facts in dirs, in Facter's formats. Later folders
// and later file names win. One bad file fails the whole, since a fact that
// went missing could pass for one that was never set.
func Custom(ctx context.Context, dirs []string) (value.Value, error) {
	var entries []value.Entry
	for _, dir := range dirs {
		files, err := safepath.ReadDir(dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return value.Value{}, err
		}
		if info, err := safepath.Stat(dir); err == nil && info.Mode()&0o002 != 0 {
			return value.Value{}, fmt.Errorf("%s is not read, because anyone may write to it; use chmod o-w", dir)
		}
		for _, file := range files {
			if isLeftover(file.Name()) {
				continue
			}
			path := filepath.Join(dir, file.Name())
			found, err := readCustom(ctx, path)
			if err != nil {
				return value.Value{}, err
			}
			if !found.IsNull() && !data.IsKeyed(found) {
				return value.Value{}, fmt.Errorf("%s holds a %s, not a map of facts", path, found.Kind())
			}
			for _, entry := range found.Entries() {
				name, _ := entry.Key.Text()
				entries = append(entries, value.Field(name, entry.Value))
			}
		}
	}
	return value.Map(entries...), nil
}

// isLeftover spots what editors and package managers leave behind.
func isLeftover(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "#") || strings.HasSuffix(name, "~") ||
		strings.Contains(name, ".dpkg-") ||
		slices.Contains([]string{".bak", ".orig", ".tmp", ".rpmnew", ".rpmsave"}, filepath.Ext(name))
}

// readCustom gives null for a file that holds no facts.
func readCustom(ctx context.Context, path string) (value.Value, error) {
	info, err := safepath.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return value.Null(), nil
	} else if err != nil {
		return value.Null(), err
	}
	decode, isData := map[string]func(file, text string) (value.Value, error){
		".txt": keyValues, ".json": data.JSON.Decode, ".yaml": data.YAML.Decode, ".yml": data.YAML.Decode,
	}[filepath.Ext(path)]
	if !isData {
		return runScript(ctx, path, info, scriptTimeout)
	}
	content, err := watch.ReadSettled(path, maxFileSize)
	if err != nil {
		return value.Null(), err
	}
	return decode(path, string(content))
}

func runScript(ctx context.Context, path string, info fs.FileInfo, timeout time.Duration) (value.Value, error) {
	if info.Mode()&0o111 == 0 {
		return value.Null(), nil
	}
	if info.Mode()&0o002 != 0 {
		return value.Null(), fmt.Errorf("%s is not run, because anyone may write to it; use chmod o-w", path)
	}
	// The folder's owner is trusted by whoever named it.
	if folder, err := safepath.Stat(filepath.Dir(path)); err != nil {
		return value.Null(), err
	} else if owner := ownerOf(info); owner != ownerOf(folder) && !safepath.Trusted(owner) {
		return value.Null(), fmt.Errorf("%s is not run, because it belongs to another user (uid %d)", path, owner)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("it ran for more than %s", timeout))
	defer cancel()
	result, err := command.Run(ctx, command.Spec{Command: resource.Command{Argv: []string{path}}, Limit: maxFileSize})
	switch {
	case errors.Is(err, syscall.ETXTBSY):
		err = watch.ErrBusy
	case err == nil && result.Cut:
		err = fmt.Errorf("it printed more than %d MB", maxFileSize>>20)
	case err == nil:
		err = result.Err()
	}
	if err != nil {
		return value.Null(), fmt.Errorf("%s: %w", path, err)
	}
	return scriptFacts(path+" (output)", result.Stdout)
}

func ownerOf(info fs.FileInfo) uint32 { return info.Sys().(*syscall.Stat_t).Uid }

// scriptFacts tells the format by the first line, so that "a=b: c" is not taken for YAML.
func scriptFacts(name, output string) (value.Value, error) {
	for line := range strings.Lines(output) {
		line = strings.TrimSpace(line)
		key, _, assigns := strings.Cut(line, "=")
		switch {
		case line == "" || line[0] == '#':
			continue
		case line[0] == '{':
			return data.JSON.Decode(name, output)
		case assigns && !strings.Contains(key, ": "):
			return keyValues(name, output)
		}
		break
	}
	return data.YAML.Decode(name, output)
}

// keyValues reads lines of key=value. Like Facter, it drops empty values.
func keyValues(file, text string) (value.Value, error) {
	var entries []value.Entry
	for i, line := range strings.Split(data.Clean(text), "\n") {
		if line = strings.TrimSpace(line); strings.Contains(line, "\r") {
			return value.Null(), fmt.Errorf("%s:%d: a carriage return has no line feed after it; use LF or CRLF line ends", file, i+1)
		} else if line == "" || line[0] == '#' {
			continue
		}
		key, fact, found := strings.Cut(line, "=")
		key, fact = strings.TrimSpace(key), strings.TrimSpace(fact)
		if !found || key == "" {
			return value.Null(), fmt.Errorf("%s:%d: expected key=value", file, i+1)
		}
		if fact != "" {
			entries = append(entries, value.Field(key, value.Str(fact).WithOrigin(&value.Origin{File: file, Key: key, Line: i + 1})))
		}
	}
	return value.Map(entries...), nil
}
