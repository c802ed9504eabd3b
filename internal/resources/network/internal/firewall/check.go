package firewall

import (
	"context"
	"errors"
	"fmt"

	"tend/internal/resources/network/internal/prior"
	"tend/resource"
)

const memoVersion = 1

// memo ties the rules that were last loaded to how they then looked. nft
// respells what it loads, so the two cannot be compared with each other.
type memo struct {
	Version int    `json:"version"`
	Table   table  `json:"table"`
	Body    string `json:"body"`
	Listing string `json:"listing"`
}

func (s *spec) Check(ctx context.Context, env *resource.Env) (resource.Plan, error) {
	t := s.table()
	if s.State == absent {
		return s.planRemoval(t)
	}
	var last memo
	if err := env.Recall(&last); err != nil || last.Version != memoVersion || last.Table != t {
		last = memo{}
	}
	listing, err := s.kernel.list(ctx, t)
	if err != nil {
		return resource.Plan{}, err
	}
	body := s.body()
	changes := last.compare(steady(listing), body)
	if len(changes) == 0 {
		return resource.Plan{}, nil
	}
	if len(env.Secrets) > 0 || env.SecretMemo {
		changes[0].Text = nil
	}
	plan := resource.Plan{Changes: changes, Apply: func(ctx context.Context) error {
		listing, err := s.kernel.load(ctx, t, t.replacement(body))
		if err != nil {
			return s.explain(env, err)
		}
		env.SecretMemo = len(env.Secrets) > 0
		return env.Remember(memo{memoVersion, t, body, listing})
	}}
	if env.DryRun {
		err = s.explain(env, rehearse(ctx, t.replacement(body)))
	}
	return plan, err
}

// compare shows like beside like where it can: two listings for drift, and two sources for an edit.
func (last memo) compare(listing, body string) []resource.Change {
	change := func(field, from, to, before, after string) []resource.Change {
		return []resource.Change{{Field: field, From: from, To: to, Text: &resource.Text{Before: before, After: after}}}
	}
	switch loaded := last.Version != 0; {
	case listing == "":
		return change("state", absent, present, "", body)
	case loaded && listing == last.Listing && body == last.Body:
		return nil
	case loaded && listing == last.Listing:
		return change("rules", "as last declared", "as declared", last.Body, body)
	case loaded && body == last.Body:
		return change("rules", "changed from outside", "as declared", listing, last.Listing)
	}
	return change("rules", "as found", "as declared", listing, body)
}

// explain marks a refusal that a link's arrival can end, and drops nft's words where they could quote a secret.
func (s *spec) explain(env *resource.Env, err error) error {
	if _, isRefusal := errors.AsType[*refusal](err); !isRefusal {
		return err
	}
	missing := s.kernel.firstMissing(s.links())
	switch {
	case len(env.Secrets) > 0:
		err = resource.Untouched(errors.New("nft refused the rules; its words are left out, as the rules hold a secret"))
	case missing != "":
		err = fmt.Errorf("the rules need interface %s, which does not exist yet: %w", missing, err)
	}
	if missing != "" {
		return resource.Missing(err)
	}
	return err
}

func (s *spec) planRemoval(t table) (resource.Plan, error) {
	if exists, err := s.kernel.exists(t); !exists {
		return resource.Plan{}, err
	}
	return resource.Plan{
		Changes: []resource.Change{{Field: "state", From: present, To: absent}},
		Apply:   func(ctx context.Context) error { return run(ctx, t.removal()+"\n") },
	}, nil
}

// priorTable is a table as it was. Its listing is empty if there was none.
type priorTable struct {
	Table   table  `json:"table"`
	Listing string `json:"listing"`
}

func (s *spec) Capture(ctx context.Context, env *resource.Env, earlier resource.Prior) (resource.Prior, error) {
	t := s.table()
	return prior.Extend(earlier, func(was priorTable) bool { return was.Table == t }, func() (priorTable, error) {
		// What tend itself loaded from secrets must not be stored in the clear, so undo removes it.
		if env.SecretMemo {
			return priorTable{Table: t}, nil
		}
		listing, err := s.kernel.list(ctx, t)
		return priorTable{t, listing}, err
	})
}

func (s *spec) Undo(ctx context.Context, _ *resource.Env, record resource.Prior) (resource.Plan, error) {
	return prior.Restore(record, func(was priorTable) (resource.Plan, error) {
		if was.Listing == "" {
			return s.planRemoval(was.Table)
		}
		listing, err := s.kernel.list(ctx, was.Table)
		if err != nil || steady(listing) == steady(was.Listing) {
			return resource.Plan{}, err
		}
		return resource.Plan{
			Changes: []resource.Change{{Field: "rules", From: "as declared", To: "as found"}},
			Apply:   func(ctx context.Context) error { return run(ctx, was.Table.removal()+"\n"+was.Listing) },
		}, nil
	})
}
