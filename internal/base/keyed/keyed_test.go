package keyed

import (
	"maps"
	"math/rand/v2"
	"testing"
)

type thing struct{ key int }

func (t *thing) IndexKey() int { return t.key }

func TestASetAgreesWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, keys := range []int{1, 6, 50, 800} {
		var set Set[int, *thing]
		model := map[int]*thing{}
		for step := range 80 * keys {
			// It fills and empties by turns.
			filling, key := step/(10*keys)%2 == 0, random.IntN(keys)
			if (random.IntN(20) > 0) == filling {
				model[key] = &thing{key}
				set.Put(model[key])
			} else {
				delete(model, key)
				set.Delete(key)
			}
			if key = random.IntN(keys); set.Get(key) != model[key] || set.Len() != len(model) {
				t.Fatalf("after step %d, key %d gives %v of %d, not %v of %d", step, key, set.Get(key), set.Len(), model[key], len(model))
			}
		}
		listed := map[int]*thing{}
		for item := range set.All() {
			listed[item.key] = item
		}
		if !maps.Equal(listed, model) {
			t.Errorf("it lists %v, not %v", listed, model)
		}
	}
}

func TestAnEmptiedSetGivesItsRoomBack(t *testing.T) {
	var set Set[int, *thing]
	for key := range 1000 {
		set.Put(&thing{key})
	}
	for key := range 1000 {
		set.Delete(key)
	}
	if len(set.items) != fewestSlots {
		t.Errorf("it keeps %d slots", len(set.items))
	}
}
