package probation

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"tend/internal/host/durable"
	"tend/internal/model/deploy"
	"tend/resource"
)

const docketVersion = 1

// docket is the file that takes a probation across a restart. It has a head, and then a line for each batch of changes that was let through.
type docket string

func docketIn(stateDir string) docket { return docket(filepath.Join(stateDir, "probation.jsonl")) }

type docketHead struct {
	Version int           `json:"version"`
	Run     int           `json:"run"`
	Edits   []deploy.Edit `json:"edits"`
	// Reverts is set for a rollback, whose journals undo Undone.
	Reverts bool          `json:"reverts,omitempty"`
	Undone  []resource.ID `json:"undone,omitempty"`
}

func (d docket) open(head docketHead) error {
	head.Version = docketVersion
	line, err := json.Marshal(head)
	if err == nil {
		err = durable.Write(string(d), append(line, '\n'), 0o600)
	}
	return unrecorded(err)
}

// add comes before the changes are made.
func (d docket) add(effects []deploy.Effect) error {
	file, err := durable.OpenFile(string(d), os.O_RDWR|os.O_APPEND, 0)
	if err != nil {
		return unrecorded(err)
	}
	defer file.Close()
	if err := dropCutLine(file); err != nil {
		return unrecorded(err)
	}
	return unrecorded(cmp.Or(json.NewEncoder(file).Encode(effects), file.Sync()))
}

// dropCutLine removes what a crash or a full disk has left of a line, or the next would run into it.
func dropCutLine(file *os.File) error {
	if _, err := file.Seek(-1, io.SeekEnd); err != nil {
		return err
	}
	if last, err := io.ReadAll(file); err != nil || string(last) == "\n" {
		return err
	}
	text, err := durable.Read(file.Name())
	if err != nil {
		return err
	}
	return file.Truncate(int64(len(wholeLines(text))))
}

func wholeLines(text []byte) []byte { return text[:bytes.LastIndexByte(text, '\n')+1] }

func unrecorded(err error) error {
	if err != nil {
		return fmt.Errorf("cannot record the revision's changes for the policies: %w", err)
	}
	return nil
}

// reopen gives a nil head if there is no docket of the run. It passes over a line that was cut short, since its changes were not made, and needs no writable disk.
func (d docket) reopen(run int) (head *docketHead, effects []deploy.Effect, err error) {
	text, err := durable.Read(string(d))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	lines := json.NewDecoder(bytes.NewReader(wholeLines(text)))
	head = &docketHead{}
	switch err := lines.Decode(head); {
	case err != nil:
		return nil, nil, fmt.Errorf("%s is damaged: %w", d, err)
	case head.Version != docketVersion:
		return nil, nil, fmt.Errorf("%s has version %d, and this tend knows only %d", d, head.Version, docketVersion)
	case head.Run != run:
		return nil, nil, nil
	}
	for lines.More() {
		var batch []deploy.Effect
		if err := lines.Decode(&batch); err != nil {
			return nil, nil, fmt.Errorf("%s is damaged: %w", d, err)
		}
		effects = append(effects, batch...)
	}
	return head, effects, nil
}

// close may fail: a docket that stays only has the policies watch its run again after a restart.
func (d docket) close() { _ = os.Remove(string(d)) }
