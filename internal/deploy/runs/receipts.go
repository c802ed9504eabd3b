package runs

import (
	"context"
	"slices"

	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
)

// receipt names the run that a request with a key has made.
// Receipts are kept apart from the environment, which is written again at each step of every run.
type receipt struct {
	Version int `json:"version"`
	Run     int `json:"run"`
}

func receiptKey(environment, key string) string { return receiptsPrefix + environment + "/" + key }

func (t *transaction) giveReceipt(run *record) {
	if run.Key != "" {
		t.writes = append(t.writes, fleet.Write{Key: receiptKey(run.Environment, run.Key), Value: encode(receipt{deploy.Version, run.ID})})
	}
}

// madeBy gives the kept run that has a key, or 0. A receipt is written with its environment, whose version thus guards it.
func (s *Service) madeBy(ctx context.Context, env environment, key string) (int, error) {
	if key == "" {
		return 0, nil
	}
	entry, err := s.store.Get(ctx, receiptKey(env.Name, key))
	if err != nil || entry.Version == 0 {
		return 0, err
	}
	found, err := decode[receipt](entry)
	if err != nil || !slices.Contains(env.kept(), found.Run) {
		return 0, err
	}
	return found.Run, nil
}
