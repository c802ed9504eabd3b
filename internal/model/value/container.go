package value

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"strings"
)

// slotSize is what Size counts for each value, whatever it holds.
const slotSize = 16

// Entry is one key of a map, or one field of a record, with its value.
type Entry struct{ Key, Value Value }

// Field makes an Entry whose key is a str.
func Field(name string, v Value) Entry { return Entry{Str(name), v} }

// List makes a list, and takes ownership of items.
func List(items ...Value) Value {
	list := Value{kind: ListKind, object: items}
	for _, item := range items {
		list.absorb(item)
	}
	return list
}

// Strs makes a list of str.
func Strs(texts []string) Value {
	items := make([]Value, len(texts))
	for i, text := range texts {
		items[i] = Str(text)
	}
	return List(items...)
}

// Map makes a map, and takes ownership of entries. The last of equal keys wins.
func Map(entries ...Entry) Value { return keyed(MapKind, entries) }

// StrMap makes a map of str to str.
func StrMap(m map[string]string) Value {
	entries := make([]Entry, 0, len(m))
	for key, text := range m {
		entries = append(entries, Field(key, Str(text)))
	}
	return Map(entries...)
}

// Record makes a record, and takes ownership of entries. The last of equal names wins.
func Record(entries ...Entry) Value { return keyed(RecordKind, entries) }

func keyed(kind Kind, entries []Entry) Value {
	slices.SortStableFunc(entries, func(a, b Entry) int { return Compare(a.Key, b.Key) })
	v := Value{kind: kind}
	unique := entries[:0]
	for i, entry := range entries {
		if i+1 < len(entries) && Compare(entry.Key, entries[i+1].Key) == 0 {
			continue
		}
		v.absorb(entry.Key)
		v.absorb(entry.Value)
		unique = append(unique, entry)
	}
	v.object = unique
	return v
}

func (v *Value) absorb(part Value) {
	v.secret = v.secret || part.secret
	v.number = min(v.number+uint64(part.Size()), math.MaxInt64/4)
}

// Size is about how many bytes v would take if nothing in it were shared.
func (v Value) Size() int64 {
	switch v.kind {
	case StrKind:
		return slotSize + int64(len(v.Str()))
	case ListKind, MapKind, RecordKind:
		return slotSize + int64(v.number)
	}
	return slotSize
}

// Items gives a list's items, which the caller must not change.
func (v Value) Items() []Value {
	items, _ := v.object.([]Value)
	return items
}

// Entries gives a map's or record's entries in key order; the caller must not change them.
func (v Value) Entries() []Entry {
	entries, _ := v.object.([]Entry)
	return entries
}

// All gives a list's indexes and items, or a map's or record's keys and values.
func (v Value) All() iter.Seq2[Value, Value] {
	return func(yield func(key, item Value) bool) {
		for i, item := range v.Items() {
			if !yield(Int(int64(i)), item) {
				return
			}
		}
		for _, entry := range v.Entries() {
			if !yield(entry.Key, entry.Value) {
				return
			}
		}
	}
}

// Len counts a list's items, or a map's or record's entries.
func (v Value) Len() int { return len(v.Items()) + len(v.Entries()) }

// Get looks a key up in a map or record.
func (v Value) Get(key Value) (Value, bool) {
	entries := v.Entries()
	i, found := slices.BinarySearchFunc(entries, key, func(e Entry, key Value) int { return Compare(e.Key, key) })
	if !found {
		return Value{}, false
	}
	return entries[i].Value, true
}

// Field looks a str key up in a map or record.
func (v Value) Field(name string) (Value, bool) { return v.Get(Str(name)) }

// Compare is a total order over data. It ignores secrecy and origins, and
// compares ints with floats, and maps with records, by content.
func Compare(a, b Value) int {
	if a.kind == IntKind && b.kind == IntKind {
		return cmp.Compare(a.Int(), b.Int())
	}
	if byKind := cmp.Compare(a.kind.family(), b.kind.family()); byKind != 0 {
		return byKind
	}
	switch a.kind.family() {
	case FloatKind:
		return cmp.Compare(a.Float(), b.Float())
	case StrKind:
		return strings.Compare(a.Str(), b.Str())
	case ListKind:
		return slices.CompareFunc(a.Items(), b.Items(), Compare)
	case MapKind:
		return slices.CompareFunc(a.Entries(), b.Entries(), func(x, y Entry) int {
			return cmp.Or(Compare(x.Key, y.Key), Compare(x.Value, y.Value))
		})
	case RefKind:
		return a.Ref().Compare(b.Ref().ID)
	}
	return cmp.Compare(int64(a.number), int64(b.number))
}

func (k Kind) family() Kind {
	switch k {
	case IntKind:
		return FloatKind
	case RecordKind:
		return MapKind
	}
	return k
}

// Identical reports whether b can stand in for a everywhere: the same kind,
// content and secrecy. Origins do not count.
func Identical(a, b Value) bool {
	if a.kind != b.kind || a.secret != b.secret || a.number != b.number {
		return false
	}
	switch a.kind {
	case ListKind:
		return slices.EqualFunc(a.Items(), b.Items(), Identical)
	case MapKind, RecordKind:
		return slices.EqualFunc(a.Entries(), b.Entries(), func(x, y Entry) bool {
			return Identical(x.Key, y.Key) && Identical(x.Value, y.Value)
		})
	case FuncKind:
		return a.Func().Same(b.Func())
	case UnknownKind:
		return a.Unknown().Equal(b.Unknown())
	}
	return a.object == b.object
}
