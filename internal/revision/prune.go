package revision

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"tend/internal/deploy"
	"tend/internal/fleet"
)

// Prune deletes all but the revisions to keep and those that were put lately, which a run may be about to name.
func (s *Shelf) Prune(ctx context.Context, keep []deploy.RevisionID) error {
	for {
		if done, err := s.sweep(ctx, keep); done || err != nil {
			return err
		}
	}
}

// sweep stops short if a Put comes between.
func (s *Shelf) sweep(ctx context.Context, keep []deploy.RevisionID) (done bool, err error) {
	stocked, err := s.store.Get(ctx, stockedKey)
	if err != nil {
		return false, err
	}
	garbage, err := s.garbage(ctx, keep)
	if err != nil {
		return false, err
	}
	guards := []fleet.Guard{{Key: stockedKey, Version: stocked.Version}}
	for some := range slices.Chunk(garbage, maxWrites) {
		writes := append(some, fleet.Write{Key: sweptKey, Value: []byte(some[0].Key)})
		if landed, err := s.store.Commit(ctx, guards, writes...); !landed || err != nil {
			return false, err
		}
	}
	return true, nil
}

// garbage lists the deletions that are due, with indexes before their chunks.
func (s *Shelf) garbage(ctx context.Context, keep []deploy.RevisionID) (deletions []fleet.Write, err error) {
	// The names of claimed chunks are not known yet, so they are spared by their hashes.
	live := map[string]bool{}
	for _, prefix := range []string{indexPrefix, claimPrefix} {
		records, err := s.store.List(ctx, prefix)
		if err != nil {
			return nil, err
		}
		for _, record := range records {
			id := strings.TrimPrefix(record.Key, prefix)
			i, err := decodeIndex(record.Value)
			if err != nil {
				return nil, fmt.Errorf("nothing is pruned, since %s may need any chunk: %w", record.Key, err)
			}
			if time.Since(i.StoredAt) >= s.grace && (prefix == claimPrefix || !slices.Contains(keep, deploy.RevisionID(id))) {
				deletions = append(deletions, fleet.Write{Key: record.Key})
				continue
			}
			live[signaturePrefix+id] = true
			for _, c := range i.Chunks {
				live[chunkPrefix+c.hash()] = true
			}
		}
	}
	for _, prefix := range []string{signaturePrefix, chunkPrefix} {
		keys, err := s.store.Keys(ctx, prefix)
		if err != nil {
			return nil, err
		}
		for _, key := range keys {
			// Each has a hash after its prefix.
			if !live[key.Key[:min(len(key.Key), len(prefix)+hashLength)]] {
				deletions = append(deletions, fleet.Write{Key: key.Key})
			}
		}
	}
	return deletions, nil
}
