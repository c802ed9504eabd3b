package history

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"tend/internal/host/durable"
)

const (
	markName = "sequence.json"
	// markSize is one sector. The mark is written in place, which a full disk still allows.
	markSize = 512
	// markLag is more than the mark on disk is ever behind an event that anyone was given.
	markLag = 1000
)

// mark says where the history ends. It lies beside the history's folder, so that it outlasts the folder's loss.
type mark struct {
	Format int    `json:"format"`
	Seq    uint64 `json:"seq"`
	Hash   string `json:"hash"`
	// Open is set while a process writes, and so after a crash.
	Open bool `json:"open,omitempty"`
	// Lost counts the events that a process could not store before it ended.
	Lost int `json:"lost,omitempty"`
	// Retention is the daemon's, for a writer that has none of its own.
	Retention Retention `json:"retention"`
}

// readMark gives the zero mark if there is none, or if it is damaged.
func readMark(stateDir string) (m mark, err error) {
	file, err := durable.Open(filepath.Join(stateDir, markName))
	if errors.Is(err, fs.ErrNotExist) {
		return mark{}, nil
	} else if err != nil {
		return mark{}, err
	}
	defer file.Close()
	// The lock keeps a half-written mark from being read. A file system without locks only risks that.
	_ = unix.Flock(int(file.Fd()), unix.LOCK_SH)
	if err := json.NewDecoder(file).Decode(&m); m.Format > format {
		return mark{}, errNewerFormat
	} else if err != nil || m.Format == 0 || m.Seq >= 1<<53 {
		return mark{}, nil
	}
	return m, nil
}

func (m mark) write(stateDir string, sync bool) error {
	m.Format = format
	text, err := json.Marshal(m)
	if err != nil {
		return err
	}
	text = append(append(text, bytes.Repeat([]byte{' '}, markSize-len(text)-1)...), '\n')
	path := filepath.Join(stateDir, markName)
	file, err := durable.OpenFile(path, os.O_WRONLY, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return durable.Write(path, text, fileMode)
	} else if err != nil {
		return err
	}
	_ = unix.Flock(int(file.Fd()), unix.LOCK_EX)
	_, err = file.Write(text)
	if _ = unix.Flock(int(file.Fd()), unix.LOCK_UN); err == nil && sync {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}
