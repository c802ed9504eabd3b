package revision

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
)

const (
	// A revision's index is written after its chunks and deleted before them, so one that can be seen is whole.
	indexPrefix     = fleet.Public + "deploy/revisions/"
	chunkPrefix     = fleet.Public + "deploy/chunks/"
	signaturePrefix = fleet.Public + "deploy/signatures/"
	// claimPrefix has an index, of bare hashes, for each Put under way.
	claimPrefix = fleet.Private + "deploy/shelf/claims/"
	// Put writes stockedKey and is guarded by sweptKey, and Prune the other way round. So neither acts on a view that the other has spoilt.
	stockedKey = fleet.Private + "deploy/shelf/stocked"
	sweptKey   = fleet.Private + "deploy/shelf/swept"

	indexVersion = 1
)

// Shelf keeps revisions in the cluster. Any node may fetch; Put and Prune are for voters.
type Shelf struct {
	store fleet.Store
	// room bounds the compressed bytes, well under the half of the store's quota at which that is pressed.
	room int64
	// grace is how long Prune spares a revision that no run refers to yet.
	grace time.Duration
}

// NewShelf gives the shelf in a store.
func NewShelf(store fleet.Store) *Shelf {
	return &Shelf{store: store, room: 768 << 20, grace: 15 * time.Minute}
}

// index lists the chunks of a revision's stream.
type index struct {
	Version  int       `json:"version"`
	StoredAt time.Time `json:"stored_at"`
	Chunks   []chunk   `json:"chunks"`
}

func encodeIndex(chunks []chunk) []byte {
	text, _ := json.Marshal(index{indexVersion, time.Now().UTC(), chunks}) // It has nothing that can fail.
	return text
}

func decodeIndex(text []byte) (i index, err error) {
	if err := json.Unmarshal(text, &i); err != nil {
		return index{}, invalid("its index is damaged: %w", err)
	} else if i.Version != indexVersion {
		return index{}, invalid("its index has version %d, which this tend does not know", i.Version)
	}
	return i, nil
}

// Has reports whether a revision is stored.
func (s *Shelf) Has(ctx context.Context, id deploy.RevisionID) (bool, error) {
	if err := checkID(id); err != nil {
		return false, err
	}
	keys, err := s.store.Keys(ctx, indexPrefix+string(id))
	return len(keys) > 0, err
}

func (s *Shelf) index(ctx context.Context, id deploy.RevisionID) (index, error) {
	stored, err := s.store.Get(ctx, indexPrefix+string(id))
	if err != nil {
		return index{}, err
	} else if stored.Version == 0 {
		return index{}, fmt.Errorf("%w: %.12s", ErrMissing, id)
	}
	i, err := decodeIndex(stored.Value)
	if slices.ContainsFunc(i.Chunks, func(c chunk) bool { return c.size() == 0 }) {
		return index{}, invalid("its index is damaged")
	}
	return i, err
}

// chunk gives a chunk as it is stored.
func (s *Shelf) chunk(ctx context.Context, c chunk) ([]byte, error) {
	stored, err := s.store.Get(ctx, chunkPrefix+string(c))
	if err == nil && stored.Version == 0 {
		return nil, fmt.Errorf("%w: its chunk %.12s has gone", ErrMissing, c)
	}
	return stored.Value, err
}

func signaturesOf(id deploy.RevisionID) string { return signaturePrefix + string(id) + "/" }

// signatures gives those that hold.
func (s *Shelf) signatures(ctx context.Context, id deploy.RevisionID) (all signatures, err error) {
	stored, err := s.store.List(ctx, signaturesOf(id))
	for _, one := range stored {
		good, _ := parseSignatures(one.Value, id)
		all = all.with(good...)
	}
	return all, err
}
