package revision

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
)

// Prune deletes all but the revisions to keep and those that were put lately, which a run may be about to name.
func (s *Shelf) Prune(ctx context.Context, keep []deploy.RevisionID) error {
	for {
		if done, err := s.sweep(ctx, keep); done || err != nil {
			return err
		}
	}
}

// Fit gives the revisions to keep: all that are needed, and as many of the wanted, from the first,
// as leave half the shelf free. So a history of large revisions never keeps out the next one.
func (s *Shelf) Fit(ctx context.Context, needed, wanted []deploy.RevisionID) ([]deploy.RevisionID, error) {
	all := slices.Concat(needed, wanted)
	counted, taken := map[chunk]bool{}, int64(0)
	for n, id := range all {
		i, err := s.index(ctx, id)
		if err != nil && !errors.Is(err, ErrMissing) {
			return nil, err
		}
		for _, c := range i.Chunks {
			if !counted[c] {
				counted[c], taken = true, taken+c.size()
			}
		}
		if n >= len(needed) && taken > s.room/2 {
			return all[:n], nil
		}
	}
	return all, nil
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
		swept := fleet.Write{Key: sweptKey, Value: []byte(some[0].Key)}
		if landed, err := s.store.Commit(ctx, guards, append(some, swept)...); !landed || err != nil {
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
