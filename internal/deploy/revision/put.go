package revision

import (
	"context"
	"fmt"
	"strings"
	"time"

	"tend/internal/base/routine"
	"tend/internal/model/fleet"
)

// Put stores a revision and adds its signatures. It writes only the chunks that the shelf lacks.
func (s *Shelf) Put(ctx context.Context, r *Revision) error {
	var hashes []chunk
	if err := split(r.stream(), func(data []byte) error {
		hashes = append(hashes, chunk(hashOf(data)))
		return ctx.Err()
	}); err != nil {
		return err
	}
	claim, stocked := claimPrefix+string(r.id), fleet.Write{Key: stockedKey, Value: []byte(r.id)}
	for {
		if _, err := s.store.Commit(ctx, nil, stocked, fleet.Write{Key: claim, Value: encodeIndex(hashes)}); err != nil {
			return err
		}
		swept, err := s.store.Get(ctx, sweptKey)
		if err != nil {
			return err
		}
		chunks, err := s.upload(ctx, r, hashes)
		if err != nil {
			s.release(ctx, claim)
			return err
		}
		writes := []fleet.Write{stocked, {Key: claim}, {Key: indexPrefix + string(r.id), Value: encodeIndex(chunks)}}
		for _, signature := range r.signatures {
			writes = append(writes, fleet.Write{Key: signaturesOf(r.id) + hashOf(signature.PublicKey.Marshal()), Value: signatures{signature}.armor()})
		}
		if landed, err := s.store.Commit(ctx, []fleet.Guard{{Key: sweptKey, Version: swept.Version}}, writes...); landed || err != nil {
			return err
		}
	}
}

// release lets the next Prune take what a failed Put has left. If it fails too, the claim runs out.
func (s *Shelf) release(ctx context.Context, claim string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_, _ = s.store.Commit(ctx, nil, fleet.Write{Key: claim})
}

// upload stores what is missing of the chunks with the given hashes, and gives their names.
func (s *Shelf) upload(ctx context.Context, r *Revision, hashes []chunk) (chunks []chunk, err error) {
	keys, err := s.store.Keys(ctx, chunkPrefix)
	if err != nil {
		return nil, err
	}
	stored, taken := map[string]chunk{}, int64(0)
	for _, key := range keys {
		c := chunk(strings.TrimPrefix(key.Key, chunkPrefix))
		stored[c.hash()], taken = c, taken+c.size()
	}
	encoder, err := newEncoder()
	if err != nil {
		return nil, err
	}
	batch := batch{store: s.store}
	err = split(r.stream(), func(data []byte) error {
		hash := hashes[len(chunks)].hash()
		if stored[hash] == "" {
			packed := encoder.EncodeAll(data, nil)
			if taken += int64(len(packed)); taken > s.room {
				return fmt.Errorf("%w: stored revisions may take %d MiB in all, and one is kept for %.0f minutes at least", ErrFull, s.room>>20, s.grace.Minutes())
			}
			stored[hash] = chunkOf(hash, packed)
			if err := batch.add(ctx, fleet.Write{Key: chunkPrefix + string(stored[hash]), Value: packed}); err != nil {
				return err
			}
		}
		chunks = append(chunks, stored[hash])
		return nil
	})
	if err != nil {
		return nil, err
	}
	return chunks, batch.flush(ctx)
}

// maxWrites leaves room in a commit for a few more.
const maxWrites = 120

// batch writes chunks in small commits, one at a time, and rests between them
// for as long as the last one took. So the cluster's own writes never queue for long.
type batch struct {
	store  fleet.Store
	writes []fleet.Write
	size   int
	rested time.Time
}

func (b *batch) add(ctx context.Context, write fleet.Write) error {
	if b.size+len(write.Value) > maxChunk || len(b.writes) == maxWrites {
		if err := b.flush(ctx); err != nil {
			return err
		}
	}
	b.writes, b.size = append(b.writes, write), b.size+len(write.Value)
	return nil
}

func (b *batch) flush(ctx context.Context) error {
	if len(b.writes) == 0 {
		return nil
	}
	if !routine.Sleep(ctx, time.Until(b.rested)) {
		return ctx.Err()
	}
	start := time.Now()
	_, err := b.store.Commit(ctx, nil, b.writes...)
	b.writes, b.size, b.rested = nil, 0, time.Now().Add(min(time.Since(start), time.Second))
	return err
}
