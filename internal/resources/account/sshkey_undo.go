package account

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"tend/internal/resources/internal/safefile"
	"tend/resource"
)

// keyPrior is the way back for an ssh_key. It is kept in a private file, as an earlier line may equal a secret one.
type keyPrior struct {
	versioned
	Files []keyEdit `json:"files"`
}

func loadKeyPrior(env *resource.Env, prior resource.Prior) (keyPrior, error) {
	p, err := decodePrior[keyPrior](prior)
	if err != nil || len(prior) == 0 {
		return p, err
	}
	record, err := readPrivate(env)
	if err != nil {
		return p, err
	}
	return decodePrior[keyPrior](record)
}

func (k *sshKey) Capture(ctx context.Context, env *resource.Env, earlier resource.Prior) (resource.Prior, error) {
	p, priorErr := loadKeyPrior(env, earlier)
	wanted, err := k.edit()
	if err := errors.Join(priorErr, err); err != nil {
		return nil, err
	}
	f, err := k.db.findKeyFile(ctx, wanted.keyPlace)
	if err == nil {
		err = f.read(ctx, wanted.only)
	} else if errors.Is(err, resource.ErrMissing) {
		f, err = &keyFile{fileType: safefile.Absent, folderType: safefile.Absent}, nil
	}
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(p.Files, func(file keyEdit) bool { return file.keyPlace == wanted.keyPlace })
	if at < 0 {
		at, p.Files = len(p.Files), append(p.Files, keyEdit{
			keyPlace: wanted.keyPlace, NewFile: f.fileType == safefile.Absent, NewFolder: f.folderType == safefile.Absent,
		})
	}
	p.Files[at].capture(wanted, f.text())
	record, err := json.Marshal(p)
	if err == nil {
		err = keepPrivate(env, record)
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(p.versioned)
}

// capture extends e, a way back, with the lines of text that wanted may change.
func (e *keyEdit) capture(wanted keyEdit, text string) {
	covered := e.Keys
	e.Keys = set(covered, wanted.Keys)
	for at, line := range slices.Collect(strings.Lines(text)) {
		key := fingerprintOf(line)
		if wanted.governs(line, key) && !slices.Contains(covered, key) {
			e.Keys, e.Lines = append(e.Keys, key), append(e.Lines, placedLine{[]byte(line), at})
		}
	}
	e.Keys = set(e.Keys)
}

func (k *sshKey) Undo(ctx context.Context, env *resource.Env, prior resource.Prior) (resource.Plan, error) {
	p, err := loadKeyPrior(env, prior)
	step := &keyStep{db: k.db, env: env}
	for _, back := range p.Files {
		if err == nil {
			_, err = step.consider(ctx, back.sparing(env))
		}
	}
	return step.plan(err)
}
