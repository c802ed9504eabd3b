package eval

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strconv"

	"tend/internal/lang/ir"
	"tend/internal/model/value"
)

// iterable is nil if the loop can go over v.
func iterable(loop ir.Loop, v value.Value) *value.Unknown {
	switch v.Kind() {
	case value.UnknownKind, value.ListKind:
		return v.Unknown()
	case value.MapKind, value.RecordKind:
		if loop.Key != nil {
			return nil
		}
		u := mismatch(loop.Over, v, "a list").Unknown()
		u.Hint = "a loop over a map needs two names: for key, value in …"
		return u
	}
	return mismatch(loop.Over, v, "a list or a map").Unknown()
}

func (e *Evaluator) runFor(s *site, stmt *ir.For) outcome {
	over := e.eval(stmt.Over, scope{frame: s.frame})
	result := e.conclude(s, iterable(stmt.Loop, over))
	if result.cause == nil {
		result.cause = worse(e.makeRoomForLoop(s, stmt, over.Len()), e.spend(stmt.Over, over.Size()/bytesPerStep))
	}
	if result.cause != nil {
		e.removeChildren(s)
		return result
	}
	keys, wanted := roundKeys(over)
	rounds := make([]*site, len(keys))
	for _, round := range s.children {
		if i, kept := wanted[round.Key]; kept {
			rounds[i] = round
		} else {
			e.remove(round)
		}
	}
	i := 0
	for key, item := range over.All() {
		if rounds[i] == nil {
			rounds[i] = e.newRound(s, keys[i], stmt)
		}
		e.bind(rounds[i].frame, stmt.Loop.Key, key, result.trace)
		e.bind(rounds[i].frame, stmt.Value, item, result.trace)
		i++
	}
	s.children, s.rounds = rounds, int32(len(rounds))
	return result
}

func (e *Evaluator) newRound(loop *site, key string, stmt *ir.For) *site {
	round := e.newBody(loop, key, stmt.Body, loop.frame)
	round.frame.loop = loop
	return round
}

// bind sets a variable of a body from the statement that is running. v may be nil.
func (e *Evaluator) bind(f *frame, v *ir.Var, to value.Value, t *trace) {
	if v == nil {
		return
	}
	c := &f.cells[v.Slot]
	c.settable = len(e.reads) > e.current.reads
	if t != nil && c.trace != nil && slices.Equal(t.origins, c.trace.origins) {
		t = c.trace
	}
	e.assign(c, to, t)
}

// roundKeys names each round by its item, or its key in a map, so that it keeps its sites while others come and go.
func roundKeys(over value.Value) (keys []string, indexes map[string]int) {
	keys, indexes = make([]string, 0, over.Len()), make(map[string]int, over.Len())
	repeats := map[string]int{}
	for identity, item := range over.All() {
		if over.Kind() == value.ListKind {
			identity = item
		}
		key := keyOf(identity)
		if _, repeated := indexes[key]; repeated {
			repeats[key]++
			key += " #" + strconv.Itoa(repeats[key]+1)
		}
		indexes[key] = len(keys)
		keys = append(keys, key)
	}
	return keys, indexes
}

// keyOf names a value. Keys are stored, so a secret gets no more than its position among the secrets.
func keyOf(v value.Value) string {
	const longest = 64
	if text, scalar := v.Text(); scalar && !v.IsSecret() && len(text) <= longest {
		return v.String()
	}
	sum := sha256.Sum256(appendIdentity(nil, v))
	return "#" + hex.EncodeToString(sum[:12])
}

func appendIdentity(out []byte, v value.Value) []byte {
	out = append(out, byte(v.Kind()))
	out = binary.AppendUvarint(out, uint64(v.Len()))
	for key, item := range v.All() {
		out = appendIdentity(appendIdentity(out, key), item)
	}
	if v.IsSecret() {
		return out
	}
	text, _ := v.Text()
	if v.Kind() == value.RefKind {
		text = v.Ref().String()
	}
	return append(binary.AppendUvarint(out, uint64(len(text))), text...)
}
