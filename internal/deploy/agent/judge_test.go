package agent

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tend/internal/lang"
	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
	"tend/internal/model/schema"
	"tend/internal/testkit/clustertest"
	"tend/internal/testkit/scarcity"
	"tend/internal/testkit/testns"
)

// compiler is a host that gets no further with a plan than compiling it.
type compiler struct {
	Host
	t       *testing.T
	starved bool
}

func (c *compiler) Preview(_ context.Context, revision Proposal) deploy.NodePlan {
	if c.starved {
		defer scarcity.Starve(c.t, os.Getpid())()
	}
	_, faults := lang.New(lang.Config{Kinds: new(schema.Set)}).Compile(revision.Folder)
	return deploy.NodePlan{Error: faults.Error()}
}

func TestARevisionThatCannotBeJudgedForLackOfDescriptorsIsNotRefused(t *testing.T) {
	if !testns.Process(t) {
		return
	}
	host, store, folder := &compiler{t: t}, clustertest.Found(t).Store(), t.TempDir()
	a, err := New(Config{Store: store, Host: host, StateDir: t.TempDir(), Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	a.record.Policies = []deploy.Policy{{Version: deploy.Version, Name: "p", Level: deploy.HardMandatory}}
	text, _ := json.Marshal(a.record.Policies[0])
	_, err = store.Commit(t.Context(), nil, fleet.Write{Key: deploy.PoliciesPrefix + "p", Value: text})
	if err := errors.Join(err, os.WriteFile(filepath.Join(folder, "main.tend"), []byte("let a = nonsense"), 0o644)); err != nil {
		t.Fatal(err)
	}
	for starved, says := range map[bool]string{true: "too many open files", false: "nonsense"} {
		host.starved = starved
		_, err := a.judge(t.Context(), folder, record{})
		if _, refused := errors.AsType[refusal](err); err == nil || refused == starved || !strings.Contains(err.Error(), says) {
			t.Errorf("refused is %t after %v", refused, err)
		}
	}
}
