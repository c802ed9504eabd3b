// Package crowd fills a running voter's store with what many clients would have posted. No process stands behind them.
package crowd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"tend/internal/cluster"
	"tend/internal/model/fleet"
	"tend/internal/model/report"
	"tend/internal/observe/insight"
	"tend/internal/observe/inventory"
	"tend/internal/observe/summary"
)

// Plant adds count members, through the voter with this state folder and name. Of each 100, one is stale, two fail, three have drifted and one is paused.
func Plant(ctx context.Context, stateDir, voter string, count int) (err error) {
	node, err := cluster.Start(ctx, cluster.Config{StateDir: stateDir, Name: voter, ReadOnly: true, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, node.Close()) }()
	store, sheet := node.Store(), summary.FactSheet{Version: summary.Version, Facts: inventory.Posted()}
	var writes []fleet.Write
	for i := range count {
		name, posted := fmt.Sprintf("%s%04d", []string{"web", "db", "cache"}[i%3], i), summaryOf(i)
		labels := map[string]string{"zone": string(rune('a' + i%3)), "environment": []string{"production", "staging"}[i%10/9]}
		writes = append(writes,
			write(fleet.Public+"nodes/"+name, record{name, 1_000_000 + i, fleet.Client, labels}),
			write(store.OwnKey(fleet.Confided, summary.Subject, name), posted),
			write(store.OwnKey(fleet.Confided, summary.FactsSubject, name), sheet))
		if i%100 != 17 {
			writes = append(writes, write(store.OwnKey(fleet.Alive, "", name), fleet.SignOfLife{Life: posted.Life}))
		}
	}
	for batch := range slices.Chunk(writes, 128) {
		if _, err := store.Commit(ctx, nil, batch...); err != nil {
			return err
		}
	}
	return nil
}

// record is as much of a member's as a client needs.
type record struct {
	Name   string            `json:"name"`
	Serial int               `json:"serial"`
	Role   fleet.Role        `json:"role"`
	Labels map[string]string `json:"labels"`
}

func write[T any](key string, value T) fleet.Write {
	// None of them has anything that JSON cannot hold.
	text, _ := json.Marshal(value)
	return fleet.Write{Key: key, Value: text}
}

func summaryOf(i int) summary.Summary {
	s := summary.Summary{
		Version: summary.Version, Life: "planted", Standing: insight.Compliant, Since: time.Now().Add(-time.Duration(i) * time.Minute).UTC(),
		Counts: report.Summary{Kept: 200 + i%50},
	}
	switch i % 100 {
	case 3, 41:
		s.Standing, s.Counts.Failed, s.Trouble, s.Detail = insight.Failing, 1, "service[nginx] fails", "exit status 1"
	case 8, 52, 77:
		s.Standing, s.Counts.Drifted, s.Trouble = insight.Drifted, 1, "file[/etc/ssh/sshd_config] has drifted"
	case 64:
		s.Standing, s.Trouble = insight.Paused, "paused by root: replacing a disk"
	}
	return s
}
