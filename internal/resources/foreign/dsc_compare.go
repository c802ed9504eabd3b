package foreign

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"tend/internal/model/data"
	"tend/internal/model/diag"
	"tend/internal/model/value"
)

// stateSchema is a part of a resource's JSON schema. It is null where there is none.
type stateSchema struct{ root, here value.Value }

// property follows references within the schema.
func (s stateSchema) property(name string) stateSchema {
	const mostReferences = 16
	s.here = at(s.here, "properties", name)
	for range mostReferences {
		pointer, isLocal := strings.CutPrefix(at(s.here, "$ref").Str(), "#/")
		if !isLocal || s.isWriteOnly() {
			break
		}
		s.here = at(s.root, strings.Split(pointer, "/")...)
	}
	return s
}

func (s stateSchema) isWriteOnly() bool { return isTrue(at(s.here, "writeOnly")) }

// admits finds the properties that are missing or misspelt. The rest of the schema is for the resource to enforce.
func (s stateSchema) admits(desired value.Value) error {
	var known []string
	for name := range at(s.here, "properties").All() {
		known = append(known, name.Str())
	}
	if plain(at(s.here, "additionalProperties")) == "false" && at(s.here, "patternProperties").IsNull() {
		for name := range desired.All() {
			if !slices.Contains(known, name.Str()) {
				hint := cmp.Or(diag.DidYouMean(name.Str(), known), "it has "+strings.Join(known, ", "))
				return fmt.Errorf("it has no property %q; %s", name.Str(), oneLine(hint))
			}
		}
	}
	for _, name := range at(s.here, "required").Items() {
		if _, found := desired.Field(name.Str()); !found {
			return fmt.Errorf("it requires the property %q", name.Str())
		}
	}
	return nil
}

// exists also takes "false" as a string, which DSC's own samples give.
func exists(state value.Value) bool { return plain(at(state, "_exist")) != "false" }

// differences lists the desired properties that the actual state lacks. Of what should not exist, no other counts.
func (s stateSchema) differences(desired, actual value.Value) (names []string) {
	if exists(desired) != exists(actual) {
		names = append(names, "_exist")
	}
	if !exists(desired) {
		return names
	}
	for _, entry := range without(desired, "_exist", "$schema") {
		name := entry.Key.Str()
		property := s.property(name)
		have, found := actual.Field(name)
		if !found {
			have = at(property.here, "default")
		}
		if !property.isWriteOnly() && !property.matches(entry.Value, have) {
			names = append(names, name)
		}
	}
	return names
}

func (s stateSchema) matches(want, have value.Value) bool {
	switch {
	case data.IsKeyed(want):
		return (data.IsKeyed(have) || have.IsNull()) && len(s.differences(want, have)) == 0
	case want.Kind() == value.ListKind:
		return have.Kind() == value.ListKind && want.Len() == have.Len() && pairUp(want.Items(), have.Items())
	case want.IsNumber() && have.IsNumber() && want.Kind() != have.Kind():
		return want.Float() == have.Float()
	}
	return encoded(want) == encoded(have)
}

// pairUp reports whether each wanted item can have a match of its own. An object may match several, so it gives way where it can.
func pairUp(want, have []value.Value) bool {
	partners := slices.Repeat([]int{-1}, len(have))
	var place func(item int, tried []bool) bool
	place = func(item int, tried []bool) bool {
		for i, other := range have {
			if tried[i] || !(stateSchema{}).matches(want[item], other) {
				continue
			}
			if tried[i] = true; partners[i] < 0 || place(partners[i], tried) {
				partners[i] = item
				return true
			}
		}
		return false
	}
	for item := range want {
		if !place(item, make([]bool, len(have))) {
			return false
		}
	}
	return true
}
