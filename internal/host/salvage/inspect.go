package salvage

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"filippo.io/age"

	"tend/internal/host/durable"
)

const socketName = "control.sock"

// part is an entry of a state folder whose owner can do without it, but not with something else in its place.
type part struct {
	// name is a pattern, which for a folder ends in a slash.
	name string
	// check, if set, judges a file's content.
	check func([]byte) error
	// then says what follows from losing it.
	then string
}

// parts leaves out what has a recovery of its own, such as the databases and the history's segments, and what must never
// pass for missing: without its pauses or its generated secrets, a node would change what it was told to keep.
func parts() []part {
	const remade = "it is made anew"
	return []part{
		{"undo/", nil, "what it held cannot be put back"},
		{"journals/", nil, "what it held cannot be rolled back"},
		{"kinds/", nil, remade},
		{"feeds/", nil, "each feed goes on from now"},
		{"history/", nil, "the history begins anew"},
		{"known/", nil, remade},
		{"seats/", nil, "terms start again"},
		{"revisions/", nil, "revisions are fetched again"},
		{"timeline/", nil, remade},
		{"git/", nil, remade},
		{"lock", nil, remade},
		{"litter", nil, "temporary files that a crash has left may stay"},
		{"history/*.*", nil, "any events that it held are lost"},
		{"timeline/*", nil, remade},
		{"kinds/archive/*.json", nil, "files of an earlier archive may be left"},
		{socketName, nil, remade},
		{"reports-to", nil, remade},
		{"sequence.json", nil, remade},
		{"probation.jsonl", nil, "the policies judge only what the revision changes from now on"},
		{"console.pem", nil, "the console gets a new certificate"},
		{"feeds/*.json", nil, "the feed goes on from now"},
		{"state.key", checkSealingKey, remade},
		{"kinds/*/undo.key", checkAgeKey, "what it encrypted cannot be put back"},
		{"deployment.json", checkDocument, "the node takes its environment's revision afresh"},
		{"policy-ledger.json", checkDocument, "the policies admit resources afresh"},
		{"policy-held.json", checkDocument, "what the policies refuse is held, with nothing in its place"},
		{"access.json", checkDocument, "this node's tokens and sessions have ended"},
		{"seats/term.json", checkDocument, "terms start again"},
	}
}

// Inspect sets aside the damaged parts of a state folder, which the caller has locked.
func Inspect(stateDir string, log *slog.Logger) {
	folder := os.DirFS(stateDir)
	for _, p := range parts() {
		pattern, isFolder := strings.CutSuffix(p.name, "/")
		names, _ := fs.Glob(folder, pattern) // The pattern is valid.
		for _, name := range names {
			if fault := examine(filepath.Join(stateDir, name), isFolder, p.check); fault != nil {
				discard(stateDir, log, fmt.Sprintf("%s could not be used (%v); %s", name, fault, p.then), filepath.Join(stateDir, name))
			}
		}
	}
	mendFromTwin(stateDir, log, "cluster/member.json", "cluster/member.spare.json")
	mendFromTwin(stateDir, log, "cluster/member.spare.json", "cluster/member.json")
}

// discard is SetAside for a caller that goes on either way.
func discard(stateDir string, log *slog.Logger, why string, paths ...string) {
	if folder, err := SetAside(stateDir, why, paths...); err != nil {
		log.Error(why, "error", err)
	} else {
		log.Error(why, "set_aside_in", folder)
	}
}

// examine finds no fault in what is missing, or cannot be read for a reason that may pass.
func examine(path string, isFolder bool, check func([]byte) error) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil //nolint:nilerr // See above.
	case isFolder && !info.IsDir():
		return errors.New("it is not a folder")
	case filepath.Base(path) == socketName && info.Mode().Type() == fs.ModeSocket:
		return nil
	case !isFolder && !info.Mode().IsRegular():
		return durable.ErrNotFile
	case check == nil:
		return nil
	}
	content, err := durable.Read(path)
	if err == nil {
		return check(content)
	} else if errors.Is(err, syscall.EIO) {
		return syscall.EIO
	}
	return nil
}

func mendFromTwin(stateDir string, log *slog.Logger, name, twin string) {
	path := filepath.Join(stateDir, name)
	content, err := durable.Read(filepath.Join(stateDir, twin))
	if err != nil || checkDocument(content) != nil || versionOf(content) != 1 {
		return
	}
	if fault := examine(path, false, checkDocument); fault != nil {
		discard(stateDir, log, fmt.Sprintf("%s could not be used (%v); it is restored from %s", name, fault, twin), path)
	}
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		_ = durable.Create(path, content, 0o600) // Meanwhile the twin serves.
	}
}

// checkDocument leaves a newer format for its owner to refuse.
func checkDocument(content []byte) error {
	switch version := versionOf(content); {
	case version < 1:
		return errors.New("it is not whole")
	case version == 1:
		return Verify(content)
	}
	return nil
}

func versionOf(content []byte) int {
	var header struct{ Version int }
	if json.Unmarshal(content, &header) != nil {
		return 0
	}
	return header.Version
}

// SealingKeySize is the length of state.key.
const SealingKeySize = 32

// IsSealingKey reports whether content may be that of state.key. A crash can leave a file of zeros.
func IsSealingKey(content []byte) bool {
	return len(content) == SealingKeySize && strings.Trim(string(content), "\x00") != ""
}

func checkSealingKey(content []byte) error {
	if !IsSealingKey(content) {
		return errors.New("it is not a key")
	}
	return nil
}

func checkAgeKey(content []byte) error {
	if _, err := age.ParseX25519Identity(strings.TrimSpace(string(content))); err != nil {
		return errors.New("it is not a key")
	}
	return nil
}
