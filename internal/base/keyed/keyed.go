// Package keyed finds things by a key that they hold themselves.
//
// A map would store each key a second time. For the keys of resources that
// is four times the room that a Set takes, in each of several large indexes.
package keyed

import (
	"hash/maphash"
	"iter"
	"math/bits"
)

// Item is a pointer to something with a key, which must not change while it is in a Set.
type Item[K comparable] interface {
	comparable
	IndexKey() K
}

// Set holds at most one item for each key. The zero Set is empty. It is not safe for concurrent use.
type Set[K comparable, T Item[K]] struct {
	seed maphash.Seed
	// An item lies at the slot that its hash picks, or after it with no gap between. A hash of zero marks a gap.
	hashes []uint32
	items  []T
	count  int
}

const fewestSlots = 8

// Len counts the items.
func (s *Set[K, T]) Len() int { return s.count }

// Get gives the item with that key, or nil.
func (s *Set[K, T]) Get(key K) (item T) {
	if s.count == 0 {
		return item
	}
	return s.items[s.find(key, s.hash(key))]
}

// Put adds an item, in place of any with the same key.
func (s *Set[K, T]) Put(item T) {
	s.Expect(s.count + 1)
	key := item.IndexKey()
	hash := s.hash(key)
	slot := s.find(key, hash)
	if s.hashes[slot] == 0 {
		s.count++
	}
	s.hashes[slot], s.items[slot] = hash, item
}

// Delete removes the item with that key, if there is one.
func (s *Set[K, T]) Delete(key K) {
	if s.count == 0 {
		return
	}
	gap, mask := s.find(key, s.hash(key)), len(s.hashes)-1
	if s.hashes[gap] == 0 {
		return
	}
	for slot := s.next(gap); s.hashes[slot] != 0; slot = s.next(slot) {
		// An item moves back unless that would put it before its own slot.
		if (slot-s.home(s.hashes[slot]))&mask >= (slot-gap)&mask {
			s.hashes[gap], s.items[gap], gap = s.hashes[slot], s.items[slot], slot
		}
	}
	var none T
	s.hashes[gap], s.items[gap] = 0, none
	if s.count--; len(s.hashes) > fewestSlots && s.count < len(s.hashes)/8 {
		s.resize(len(s.hashes) / 2)
	}
}

// All yields the items in no particular order. The Set must not change meanwhile.
func (s *Set[K, T]) All() iter.Seq[T] {
	return func(yield func(T) bool) {
		for slot, hash := range s.hashes {
			if hash != 0 && !yield(s.items[slot]) {
				return
			}
		}
	}
}

// Expect makes room for this many items in all, which is quicker than growing to it.
func (s *Set[K, T]) Expect(count int) {
	if slots := count + count/4 + 1; slots > len(s.hashes) {
		s.resize(max(fewestSlots, 1<<bits.Len(uint(slots-1))))
	}
}

func (s *Set[K, T]) resize(slots int) {
	hashes, items := s.hashes, s.items
	if hashes == nil {
		s.seed = maphash.MakeSeed()
	}
	s.hashes, s.items = make([]uint32, slots), make([]T, slots)
	for old, hash := range hashes {
		if hash == 0 {
			continue
		}
		slot := s.home(hash)
		for s.hashes[slot] != 0 {
			slot = s.next(slot)
		}
		s.hashes[slot], s.items[slot] = hash, items[old]
	}
}

// find gives the slot that has the key, or else the gap where it would go.
func (s *Set[K, T]) find(key K, hash uint32) int {
	slot := s.home(hash)
	for s.hashes[slot] != 0 && (s.hashes[slot] != hash || s.items[slot].IndexKey() != key) {
		slot = s.next(slot)
	}
	return slot
}

func (s *Set[K, T]) hash(key K) uint32 { return max(1, uint32(maphash.Comparable(s.seed, key))) }

func (s *Set[K, T]) home(hash uint32) int { return int(hash) & (len(s.hashes) - 1) }

func (s *Set[K, T]) next(slot int) int { return (slot + 1) & (len(s.hashes) - 1) }
