package agent

import (
	"strconv"
	"testing"

	"tend/internal/model/deploy"
)

func TestOldTroublesNeitherHideANewOneNorPassForNew(t *testing.T) {
	numbered := func(from, to int) (troubles []deploy.Trouble) {
		for i := from; i < to; i++ {
			troubles = append(troubles, deploy.Trouble{Key: strconv.Itoa(i)})
		}
		return troubles
	}
	var node triage
	baseline := map[string]bool{}
	for _, trouble := range node.pick(1, numbered(0, 100)) {
		baseline[trouble.Key] = true
	}
	news := func(troubles []deploy.Trouble) (keys string) {
		for _, trouble := range node.pick(2, troubles) {
			if !trouble.Old && !baseline[trouble.Key] {
				keys += trouble.Key + " "
			}
		}
		return keys
	}
	if got := news(numbered(0, 101)); got != "100 " {
		t.Errorf("with one more after a hundred, the new ones are %q", got)
	}
	if got := news(numbered(50, 99)); got != "" {
		t.Errorf("with the first fifty mended, the new ones are %q", got)
	}
	if got := news(numbered(50, 100)); got != "99 " {
		t.Errorf("with one that had ended back again, the new ones are %q", got)
	}
}
